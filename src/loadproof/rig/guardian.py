"""The journal of what must be undone, and the process that undoes it.

The runner writes each entry down a pipe before it acts. When the pipe closes, because the run is over
or because the runner is dead, the guardian undoes what is left, newest first. So the usual ending and
SIGKILL take the same road.
"""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from loadproof.rig.processes import GRACE_SECONDS, Identity, descendants, end_all, session_of


class Journal:
    def __init__(self) -> None:
        self._numbers = count()
        self._guardian = subprocess.Popen(
            [sys.executable, "-P", "-m", "loadproof.rig.guardian"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def will_remove(self, path: Path) -> int:
        return self._write(next(self._numbers), {"remove": str(path)})

    def will_end(self, leader: Identity) -> int:
        """The process, its descendants and its session."""
        return self._write(next(self._numbers), {"end": leader})

    def strike(self, number: int) -> None:
        """The runner has undone this entry itself."""
        self._write(number, None)

    def close(self) -> None:
        """Have everything undone, and wait for that."""
        assert self._guardian.stdin
        self._guardian.stdin.close()
        self._guardian.wait()

    def _write(self, number: int, entry: dict[str, Any] | None) -> int:
        assert self._guardian.stdin
        with suppress(BrokenPipeError):  # Without a guardian, keepers still end their services.
            self._guardian.stdin.write(json.dumps([number, entry]).encode() + b"\n")
        return number


def undo(entry: dict[str, Any]) -> None:
    if "end" in entry:
        leader = Identity(*entry["end"])
        # Longer than a keeper's own grace, so that it gets to finish its work.
        end_all(lambda: session_of(leader) | descendants(leader), GRACE_SECONDS + 1)
    else:
        remove_folder(Path(entry["remove"]))


def remove_folder(path: Path) -> None:
    for folder, children, _ in os.walk(path):
        for child in (Path(folder, name) for name in children):
            with suppress(OSError):
                if not child.is_symlink():
                    child.chmod(stat.S_IRWXU)  # A service may have left it read-only.
    shutil.rmtree(path, ignore_errors=True)


def main() -> None:
    for ignored in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(ignored, signal.SIG_IGN)
    entries: dict[int, dict[str, Any]] = {}
    for line in sys.stdin.buffer:
        if line.endswith(b"\n"):
            number, entry = json.loads(line)
            if entry:
                entries[number] = entry
            else:
                entries.pop(number, None)
    for entry in reversed(entries.values()):
        with suppress(Exception):  # One that fails must not keep the others from being undone.
            undo(entry)


if __name__ == "__main__":
    main()
