"""From what a user calls a run to its folder."""

import os
import re
from pathlib import Path

from loadproof.evidence.folder import numbered_runs
from loadproof.language.problems import PlanError, Problem, no_such


def find_run(name: str | None, store: Path) -> Path:
    """By folder, id or number. With no name, the latest."""
    if name and exists(Path(name)):
        return Path(name) if Path(name).is_dir() else _run_around(name)
    runs = numbered_runs(store)
    if name is None and runs:
        return runs[max(runs)]
    if name and name.isdecimal() and int(name[:18]) in runs:
        return runs[int(name[:18])]
    if name and exists(store / name) and (store / name).is_dir():
        return store / name
    latest = [runs[number].name for number in sorted(runs, reverse=True)]
    message = no_such("run", name, latest) if name else "there are no runs yet."
    raise PlanError([Problem(str(store), None, "", f"{message} Name a run's folder, or its store with --out.")])


def _run_around(file: str) -> Path:
    folder = Path(file).parent
    if not exists(folder / "run.json"):
        message = 'this file is not a stored run. Name a run\'s number or folder; "loadproof history" lists them.'
        raise PlanError([Problem(file, None, "", message)])
    return folder


def without_repeat(name: str) -> str:
    """The test that "NAME (2 of 3)" is a repeat of."""
    return re.sub(r" \([0-9]+ of [0-9]+\)$", "", name)


def exists(path: Path) -> bool:
    """What is too long for a file's name, such as a list of runs, names none."""
    return os.access(path, os.F_OK)
