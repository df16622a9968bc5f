"""`loadproof stop`: end this user's live runs in good order, and undo what dead ones left."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from loadproof.evidence.folder import RunFolder
from loadproof.rig.journal import Owner, Undone, clear, is_of_this_boot, journals, owner_of
from loadproof.rig.processes import is_alive, send

ANSWER_SECONDS = 5.0  # A runner that has not taken the request by then is killed.
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Stopped:
    run: str
    how: str
    undone: list[Undone]


def found_runs() -> dict[Path, Owner]:
    """By their journals. A run has one whenever it has a rig."""
    return {path: owner for path in journals() if (owner := owner_of(path))}


def stop_runs(runs: dict[Path, Owner]) -> Iterator[Stopped]:
    """Ask all at once, and then wait for each."""
    live = [path for path, owner in runs.items() if is_of_this_boot(owner) and is_alive(owner.runner)]
    for path in live:
        with suppress(OSError):
            RunFolder(Path(runs[path].run_folder)).stop_request.touch()
        send(runs[path].runner, signal.SIGCONT)  # Ctrl-Z leaves its faults on.
    for path, owner in runs.items():
        how = _await_end(owner, path) if path in live else "was dead"
        yield Stopped(owner.run_folder, how, clear(path))


def _await_end(owner: Owner, journal: Path) -> str:
    folder = RunFolder(Path(owner.run_folder))

    def has_answered() -> bool:
        is_taken = folder.path.is_dir() and not folder.stop_request.exists()
        return is_taken or not journal.exists() or not is_alive(owner.runner)

    is_in_order = _wait(has_answered, ANSWER_SECONDS)
    if not is_in_order:
        send(owner.runner, signal.SIGKILL)
    _wait(lambda: not is_alive(owner.runner) or (not journal.exists() and not folder.is_running()), float("inf"))
    with suppress(OSError):
        folder.stop_request.unlink()
    return "was stopped" if is_in_order else "did not answer, and was killed"


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True
