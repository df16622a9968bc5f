"""From what a user calls a run to its folder."""

import os
import re
from pathlib import Path

from loadproof.evidence.folder import latest_names, run_named
from loadproof.language.problems import PlanError, Problem, no_such


def find_run(name: str | None, store: Path) -> Path:
    """By folder, id or number. With no name, the latest."""
    latest = latest_names(store)
    if name is None and latest:
        return store / latest[0]
    folder = run_named(name or "", store)
    if name is None or folder is None:
        message = no_such("run", name, latest) if name else "there are no runs yet."
        raise PlanError([Problem(str(store), None, "", f"{message} Name a run's folder, or its store with --out.")])
    if exists(Path(name)) and Path(name).is_file() and not exists(folder / "run.json"):
        message = 'this file is not a stored run. Name a run\'s number or folder; "loadproof history" lists them.'
        raise PlanError([Problem(name, None, "", message)])
    return folder


def without_repeat(name: str) -> str:
    """The test that "NAME (2 of 3)" is a repeat of."""
    return re.sub(r" \([0-9]+ of [0-9]+\)$", "", name)


def exists(path: Path) -> bool:
    """What is too long for a file's name, such as a list of runs, names none."""
    return os.access(path, os.F_OK)
