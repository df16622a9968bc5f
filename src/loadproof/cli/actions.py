"""What the commands do: progress goes to standard error, and the summary or result to standard output."""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from io import TextIOWrapper
from pathlib import Path

import click

from loadproof.evidence.display import Account
from loadproof.evidence.folder import DEFAULT_STORE, RunFolder, numbered_runs
from loadproof.evidence.result import EXIT_CODES
from loadproof.evidence.secrets import Masker
from loadproof.experiment.schedule import timeline_lines
from loadproof.language.problems import PlanError, Problem, no_such
from loadproof.plan.parsing import read_document
from loadproof.plan.tree import Document
from loadproof.plan.writing import plan_text, plan_values
from loadproof.report.console import discard
from loadproof.report.live import LiveView
from loadproof.report.terminal import print_summary
from loadproof.runner.accounts import publish
from loadproof.runner.reading import Changes, Checked, check
from loadproof.runner.running import Options, execute, masker_for


@dataclass(frozen=True)
class Flags:
    require: Sequence[str]
    overrides: Sequence[str]
    allow: Sequence[str]
    approve: bool
    seed: int | None
    workers: int | None
    out: Path | None
    as_json: bool
    only: Sequence[str] = ()
    dry_run: bool = False
    print_plan: bool = False


def run_file(path: Path, command: Sequence[str], flags: Flags) -> int:
    return run_document(*read_document(path), command, flags)


def run_document(document: Document, problems: Iterable[Problem], command: Sequence[str], flags: Flags) -> int:
    changes = Changes(flags.overrides, flags.require, flags.allow, flags.only, flags.approve)
    checked = check(document, problems, changes, guarded=not flags.print_plan)
    if flags.dry_run or flags.print_plan:
        # A printed plan is for saving and running, so it keeps what the user has just typed.
        masker = masker_for(checked) if flags.dry_run else None
        if flags.as_json:
            plans = [plan_values(each.tree, masker) for each in checked.runs]
            click.echo(json.dumps(plans if checked.tests else plans[0], indent=2))
            click.echo("".join(_timeline(each, masker) for each in checked.runs), nl=False, err=True)
        else:
            texts = (plan_text(each.tree, masker) + _timeline(each, masker) for each in checked.runs)
            click.echo("---\n".join(texts), nl=False)
        if flags.dry_run:
            click.echo("The plan has no problems. Nothing was started.", err=True)
        return 0
    with closing(LiveView(sys.stderr)) as live:
        account = execute(checked, changes, Options(command, flags.seed, flags.workers, flags.out), live.take)
    return _show(account, flags.as_json, account.result.exit_code)


def _timeline(checked: Checked, masker: Masker | None) -> str:
    """As comments, so that the output is still a plan."""
    return "".join(f"# {line}\n" for line in timeline_lines(checked.plan, checked.folder, masker)) if masker else ""


def report_run(name: str | None, out: Path | None, as_json: bool) -> int:
    folder = RunFolder(_find_run(name, out or DEFAULT_STORE))
    if folder.is_running():
        raise PlanError([Problem(str(folder.path), None, "", "this run is still going on. Wait for it, or stop it.")])
    account = publish(folder)
    return _show(account, as_json, EXIT_CODES[account.result.verdict])


def _find_run(name: str | None, store: Path) -> Path:
    if name and Path(name).exists():
        return Path(name) if Path(name).is_dir() else Path(name).parent
    runs = numbered_runs(store)
    if name is None and runs:
        return runs[max(runs)]
    if name and name.isdecimal() and int(name[:18]) in runs:
        return runs[int(name[:18])]
    if name and (store / name).is_dir():
        return store / name
    latest = [runs[number].name for number in sorted(runs, reverse=True)]
    message = no_such("run", name, latest) if name else "there are no runs yet."
    raise PlanError([Problem(str(store), None, "", f"{message} Name a run's folder, or its store with --out.")])


def _show(account: Account, as_json: bool, exit_code: int) -> int:
    try:
        if as_json:
            sys.stdout.buffer.write(account.result.to_json().encode())
        else:
            if isinstance(sys.stdout, TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")
            print_summary(account, sys.stdout, exit_code)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has left, as `head` does. The verdict stands.
        discard(sys.stdout.fileno())
    return exit_code
