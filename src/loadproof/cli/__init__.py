"""The command line. Commands import the engine only when they run, so that `--help` is quick."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from loadproof.cli.authoring import init
from loadproof.cli.proxy import proxy
from loadproof.cli.reviewing import review
from loadproof.cli.stored import compare, history

Command = Callable[..., None]


def _running_options(command: Command) -> Command:
    """The flags of whatever runs."""
    options = [
        click.option("--require", multiple=True, metavar="CRITERION", help="One more criterion: 'p99 < 200ms'."),
        click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change the plan: load.rate=50/s."),
        click.option("--allow", multiple=True, metavar="HOST", help="Let traffic go to this host, besides loopback."),
        click.option("--approve", is_flag=True, help="Agree to a run whose environment is production."),
        click.option("--seed", type=int, help="Replay the random choices of an earlier run."),
        click.option("--workers", type=int, help="Load processes. By default, as many as the load needs."),
        click.option("--out", type=Path, metavar="DIR", help="Where runs are stored.  [default: .loadproof/runs]"),
        click.option("--json", "as_json", is_flag=True, help="Print the result as JSON, and nothing else."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        from loadproof.cli.exits import exit_code_of

        ctx.exit(exit_code_of(lambda: super(_Commands, self).invoke(ctx)))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="loadproof")
def main() -> None:
    """Start a service, load it, and get a verdict that is never green without evidence.

    \b
    Exit codes: 0 PASS, 1 FAIL, 2 a mistake in the plan or the command,
                3 INCONCLUSIVE, 4 ENVIRONMENT-BLOCKED, 130 interrupted.
    """


@main.command()
@click.option("--print-plan", is_flag=True, help="Print its plan, and run nothing.")
@_running_options
def demo(print_plan: bool, **flags: Any) -> None:
    """Load a built-in shop, slow its dependency and crash it."""
    plan = Path(__file__).parent.parent / "demo" / "plan.yaml"
    if print_plan:
        click.echo(plan.read_text(encoding="utf-8"), nl=False)
        return
    from loadproof.cli.actions import Flags, run_file

    sys.exit(run_file(plan, ["demo"], Flags(**flags)))


main.add_command(init)
main.add_command(review)


@main.command()
@click.argument("plan", type=Path, default=Path("loadproof.yaml"))
@click.option("--only", multiple=True, metavar="TEST", help="Run only this entry of tests:.")
@click.option("--dry-run", is_flag=True, help="Print the plan as it would run, and its faults. Start nothing.")
@_running_options
def run(plan: Path, **flags: Any) -> None:
    """Run a plan file. The default is loadproof.yaml."""
    from loadproof.cli.actions import Flags, run_file

    sys.exit(run_file(plan, ["run", str(plan)], Flags(**flags)))


@main.command()
@click.argument("url")
@click.option("--rate", help="Requests started a second, such as 200/s.  [default: 10/s]")
@click.option("--users", metavar="INTEGER", help="Users that each send one request after another, instead of a rate.")
@click.option("--duration", help="How long to measure.  [default: 10s]")
@click.option("--warmup", help="Load before that, which counts in no figure.")
@click.option("--timeout", help="For each request.  [default: 10s]")
@click.option("--method", "-X", help="[default: GET, or POST with a body]")
@click.option("--header", "-H", multiple=True, metavar="'NAME: VALUE'", help="A header to send.")
@click.option("--body", help="A body to send, or @FILE.")
@click.option("--insecure", is_flag=True, help="Accept any TLS certificate.")
@click.option("--print-plan", is_flag=True, help="Print the plan that this builds, and run nothing.")
@_running_options
def load(url: str, **given: Any) -> None:
    """Load one URL, with no plan file."""
    from loadproof.cli.actions import Flags, run_document
    from loadproof.cli.shorthand import LoadFlags, load_document

    own = LoadFlags(url, **{name: given.pop(name) for name in LoadFlags._fields[1:]})
    sys.exit(run_document(*load_document(own), own.words(), Flags(**given)))


@main.command()
@click.argument("run", required=False)
@click.option("--out", type=Path, metavar="DIR", help="Where runs are stored.  [default: .loadproof/runs]")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON, and nothing else.")
def report(run: str | None, out: Path | None, as_json: bool) -> None:
    """Rebuild a run's reports from its evidence, even if it was killed.

    RUN is a folder, an id or a number. The default is the latest. The exit code is that of its verdict.
    """
    from loadproof.cli.actions import report_run

    sys.exit(report_run(run, out, as_json))


main.add_command(compare)
main.add_command(history)


@main.command()
@click.argument("run", required=False)
def stop(run: str | None) -> None:
    """The kill switch: end your runs, undo their faults, and clear what dead runs left.

    RUN is a folder, an id or a number. The default is all of yours on this machine.
    """
    from loadproof.cli.stopping import stop

    sys.exit(stop(run))


main.add_command(proxy)


@main.command()
def schema() -> None:
    """Print the JSON Schema of plans, for editors."""
    from loadproof.modes.catalog import plan_schema

    click.echo(plan_schema(), nl=False)
