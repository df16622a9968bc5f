"""`loadproof compare` and `loadproof history`. They import their work only when they run."""

import shlex
import sys
from pathlib import Path

import click

_out = click.option("--out", type=Path, metavar="DIR", help="Where runs are stored.  [default: .loadproof/runs]")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")


@click.command()
@click.argument("baseline")
@click.argument("candidate")
@click.option("--metric", help="The figure that decides, such as p95 or 'p95(step=order)'.  [default: mean]")
@click.option("--require", multiple=True, metavar="CRITERION", help="A limit on the change: 'change < -20%'.")
@_out
@_json
def compare(
    baseline: str, candidate: str, metric: str | None, require: tuple[str, ...], out: Path | None, as_json: bool
) -> None:
    """Tell a regression from noise, in stored runs.

    Each side is a folder, an id or a number; or several, as in: loadproof compare 1,2,3 4,5,6. One run a side cannot
    tell. The exit code is that of the verdict.
    """
    from loadproof.cli.output import standard_output
    from loadproof.evidence.folder import DEFAULT_STORE
    from loadproof.history.compare_view import compared_lines
    from loadproof.history.comparing import Request, compare_stored
    from loadproof.history.lines import print_lines

    flags = [("--metric", metric), *(("--require", each) for each in require), ("--out", out)]
    words = [word for flag, value in flags if value for word in (flag, str(value))]
    command = shlex.join(["loadproof", "compare", baseline, candidate, *words])
    compared = compare_stored(Request(baseline, candidate, out or DEFAULT_STORE, metric, require, command))
    with standard_output() as file:
        if as_json:
            file.buffer.write(compared.to_json().encode())
        else:
            print_lines(compared_lines(compared), file)
    sys.exit(compared.result.exit_code)


@click.command()
@click.argument("name", required=False)
@click.option("--last", type=click.IntRange(1), default=20, metavar="N", help="Runs to show.  [default: 20]")
@_out
@_json
def history(name: str | None, last: int, out: Path | None, as_json: bool) -> None:
    """List stored runs, their trends, and findings as new, known or gone.

    NAME chooses the runs of one plan. The JSON has every run.
    """
    from loadproof.cli.output import standard_output
    from loadproof.evidence.folder import DEFAULT_STORE
    from loadproof.history.history_view import history_lines
    from loadproof.history.lines import print_lines
    from loadproof.history.listing import read_history
    from loadproof.report.strips import BARS, PLAIN_BARS

    found = read_history(out or DEFAULT_STORE, name)
    with standard_output() as file:
        if as_json:
            file.buffer.write(found.to_json().encode())
        else:
            bars = BARS if file.encoding.lower().startswith("utf") else PLAIN_BARS
            print_lines(history_lines(found, last, bars), file)
