"""What the commands do: progress goes to standard error, and the summary or result to standard output."""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import click

from loadproof.cli.output import standard_output
from loadproof.evidence.display import Account
from loadproof.evidence.folder import DEFAULT_STORE, RunFolder
from loadproof.evidence.result import EXIT_CODES
from loadproof.evidence.secrets import Masker
from loadproof.experiment.schedule import timeline_lines
from loadproof.history.naming import find_run
from loadproof.language.problems import PlanError, Problem
from loadproof.plan.parsing import read_document
from loadproof.plan.tree import Document
from loadproof.plan.writing import plan_text, plan_values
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
    folder = RunFolder(find_run(name, out or DEFAULT_STORE))
    if folder.is_running():
        raise PlanError([Problem(str(folder.path), None, "", "this run is still going on. Wait for it, or stop it.")])
    account = publish(folder)
    return _show(account, as_json, EXIT_CODES[account.result.verdict])


def _show(account: Account, as_json: bool, exit_code: int) -> int:
    with standard_output() as file:
        if as_json:
            file.buffer.write(account.result.to_json().encode())
        else:
            print_summary(account, file, exit_code)
    return exit_code
