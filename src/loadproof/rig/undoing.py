"""What can stand in the journal, and how each entry is undone.

An entry is data, so that a process which knows nothing of the run can act on it. Undoing one twice does no harm.
"""

import os
import shutil
import signal
import stat
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from loadproof.rig.membership import members_of, move_members
from loadproof.rig.processes import GRACE_SECONDS, Identity, descendants, end_all, identify, send, session_of

COMMAND_SECONDS = 60.0
_OUTPUT_BYTES = 4096
_EMPTYING_SECONDS = 10.0


class ResidueError(Exception):
    """Something could not be put back. The text names what is left."""


class Entry(Struct, frozen=True, tag=True):
    def undo(self) -> None:
        raise NotImplementedError

    def describe(self) -> str:
        """What undoing it does, in the past tense."""
        raise NotImplementedError


class End(Entry, frozen=True):
    """A process, its descendants and its session."""

    leader: Identity

    def undo(self) -> None:
        # Longer than a keeper's own grace, so that it gets to finish its work.
        end_all(lambda: session_of(self.leader) | descendants(self.leader), GRACE_SECONDS + 1)

    def describe(self) -> str:
        return f"ended what was left of process {self.leader.pid}"


class Resume(Entry, frozen=True):
    process: Identity

    def undo(self) -> None:
        send(self.process, signal.SIGCONT)

    def describe(self) -> str:
        return f"resumed process {self.process.pid}"


class Remove(Entry, frozen=True):
    """A folder, with all that is in it."""

    path: str

    def undo(self) -> None:
        for folder, children, _ in os.walk(self.path):
            for child in (Path(folder, name) for name in children):
                with suppress(OSError):
                    if not child.is_symlink():
                        child.chmod(stat.S_IRWXU)  # A service may have left it read-only.
        shutil.rmtree(self.path, ignore_errors=True)

    def describe(self) -> str:
        return f"removed {self.path}"


class Restore(Entry, frozen=True):
    """A file's content, from a copy. It is written in place, since a service may have the file open."""

    copy: str
    path: str

    def undo(self) -> None:
        with suppress(FileNotFoundError), Path(self.copy).open("rb") as copy, Path(self.path).open("r+b") as file:
            shutil.copyfileobj(copy, file)
            file.truncate()
        Path(self.copy).unlink(missing_ok=True)

    def describe(self) -> str:
        return f"restored {self.path}"


class Move(Entry, frozen=True):
    source: str
    destination: str

    def undo(self) -> None:
        if os.path.lexists(self.source):
            Path(self.source).replace(self.destination)

    def describe(self) -> str:
        return f"put {self.destination} back"


class Run(Entry, frozen=True):
    """The user's own undo. What it starts is left running, since that may be the very thing that it puts back."""

    fault: str
    argv: tuple[str, ...]
    variables: dict[str, str]  # Added to the environment of whoever undoes it.
    cwd: str

    def undo(self) -> None:
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                self.argv,
                env=os.environ | self.variables,
                cwd=self.cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            leader = identify(process.pid)
            try:
                how = f"exited with code {process.wait(COMMAND_SECONDS)}"
            except subprocess.TimeoutExpired:
                how = f"took over {COMMAND_SECONDS:g} s"
                if leader:
                    End(leader).undo()
            if process.wait() or not how.startswith("exited"):
                output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_BYTES, 0))
                last = output.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise ResidueError(f"its undo {how}" + f": {last}" * bool(last))

    def describe(self) -> str:
        return f"ran the undo of {self.fault}"


class Lift(Entry, frozen=True):
    """A cap on a cgroup. It goes before the processes do, since one that waits for throttled I/O cannot die."""

    cgroup: str
    settings: dict[str, str]

    def undo(self) -> None:
        for file, text in self.settings.items():
            with suppress(FileNotFoundError):
                Path(self.cgroup, file).write_text(text)

    def describe(self) -> str:
        return f"lifted the cap on {self.cgroup}"


class RemoveCgroup(Entry, frozen=True):
    """A service's cgroup, with the processes and cgroups in it."""

    path: str

    def undo(self) -> None:
        for folder, _, _ in os.walk(self.path, topdown=False):
            _remove_cgroup(Path(folder), lambda cgroup: end_all(lambda: members_of(cgroup), grace_seconds=0))

    def describe(self) -> str:
        return f"removed the cgroup {self.path}"


class Rejoin(Entry, frozen=True):
    """The cgroup that loadproof's own processes moved to, so that its parent could hand controllers down."""

    path: str

    def undo(self) -> None:
        refuge = Path(self.path)
        if refuge.exists():
            handed_down = refuge.parent / "cgroup.subtree_control"
            for controller in handed_down.read_text().split():
                handed_down.write_text(f"-{controller}")
            _remove_cgroup(refuge, lambda cgroup: move_members(cgroup, cgroup.parent))

    def describe(self) -> str:
        return f"removed the cgroup {self.path}"


def _remove_cgroup(cgroup: Path, empty: Callable[[Path], None]) -> None:
    """A cgroup stays busy for a moment after its last process has ended."""
    deadline = time.monotonic() + _EMPTYING_SECONDS
    while cgroup.exists():
        empty(cgroup)
        try:
            cgroup.rmdir()
        except OSError as error:
            if time.monotonic() > deadline:
                raise ResidueError(f"the cgroup {cgroup} is left ({error.strerror})") from None
            time.sleep(0.01)


AnyEntry = End | Resume | Remove | Restore | Move | Run | Lift | RemoveCgroup | Rejoin
