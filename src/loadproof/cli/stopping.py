"""What `loadproof stop` says. It imports little, since a kill switch must be quick."""

from pathlib import Path

import click

from loadproof.evidence.result import EXIT_CODES
from loadproof.language.problems import PlanError, Problem, no_such
from loadproof.language.text import one_line
from loadproof.runner.stopping import found_runs, stop_runs


def stop(name: str | None) -> int:
    runs = found_runs()
    if name is not None:
        chosen = {path: owner for path, owner in runs.items() if _is_named(Path(owner.run_folder), name)}
        if not chosen:
            known = [_whole_run(Path(owner.run_folder)).name for owner in runs.values()]
            raise PlanError(
                [
                    Problem(
                        "RUN", None, "", f"of those that are going on or left something, {no_such('run', name, known)}"
                    )
                ]
            )
        runs = chosen
    if not runs:
        click.echo("No run is going on, and none left anything.")
    has_residue = False
    for stopped in stop_runs(runs):
        problems = [each for each in stopped.undone if each.problem]
        has_residue = has_residue or bool(problems)
        click.echo(one_line(f"{stopped.run} {stopped.how}.", 1000))
        for entry, problem in stopped.undone:
            click.echo("  " + one_line(f"NOT UNDONE ({entry.describe()}): {problem}" if problem else entry.describe()))
    return EXIT_CODES["ENVIRONMENT-BLOCKED"] if has_residue else 0


def _whole_run(folder: Path) -> Path:
    return folder.parent.parent if folder.parent.name == "tests" else folder


def _is_named(folder: Path, name: str) -> bool:
    run = _whole_run(folder)
    number = run.name.partition("-")[0]
    return name == run.name or Path(name).resolve() == run.resolve() or name.lstrip("0") == number.lstrip("0")
