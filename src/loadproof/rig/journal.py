"""The journal of what a run must undo: a private file in the temporary folder.

The runner writes each entry before it acts, and holds the file's lock for as long as it lives. Whoever gets the
lock next undoes what is left, newest first, and removes the file. That is the guardian, at the usual ending and
after SIGKILL alike; or `loadproof stop`, if the guardian was killed too.
"""

import fcntl
import os
import stat
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec
from msgspec import Struct

from loadproof.links.lifelines import keep_from_forks
from loadproof.rig.processes import Identity, identify
from loadproof.rig.undoing import AnyEntry, End, Resume

SUFFIX = ".journal"


class Owner(Struct, frozen=True):
    """A journal's first line."""

    runner: Identity
    boot: str
    run_folder: str


class Undone(NamedTuple):
    entry: AnyEntry
    problem: str | None


class Journal:
    def __init__(self, path: Path, run_folder: Path) -> None:
        self._path = path
        self._numbers = count()
        # The guardian comes first, so that there is no moment at which a kill would leave the file behind.
        self._guardian = subprocess.Popen(
            [sys.executable, "-P", "-m", "loadproof.rig.guardian", str(path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        keep_from_forks(self._guardian.stdin)
        self._file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600), "ab", 0)
        keep_from_forks(self._file)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        runner = identify(os.getpid())
        assert runner is not None
        self._write(Owner(runner, _boot(), str(run_folder.absolute())))

    def note(self, entry: AnyEntry) -> int:
        """Call this before doing what the entry undoes."""
        number = next(self._numbers)
        self._write((number, entry))
        return number

    def strike(self, number: int) -> None:
        """The runner has undone this entry itself."""
        with suppress(OSError):  # On a full disk, it is undone once more.
            self._write((number, None))

    def close(self) -> None:
        """Have everything undone, and wait for that."""
        assert self._guardian.stdin
        self._file.close()
        self._guardian.stdin.close()
        if self._guardian.wait():
            clear(self._path)  # The guardian was killed.

    def _write(self, line: object) -> None:
        self._file.write(msgspec.json.encode(line) + b"\n")


def journals() -> list[Path]:
    return sorted(Path(tempfile.gettempdir()).glob(f"loadproof-*{SUFFIX}"))


def owner_of(path: Path) -> Owner | None:
    with suppress(OSError, msgspec.DecodeError), _opened(path) as file:
        return msgspec.json.decode(file.readline(), type=Owner)
    return None


def is_of_this_boot(owner: Owner) -> bool:
    """Start times count from the boot, so an older identity could match a stranger."""
    return owner.boot == _boot()


def clear(path: Path) -> list[Undone]:
    """Wait for the journal's lock, undo what is left in it, and remove it."""
    with suppress(FileNotFoundError), _opened(path) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if os.fstat(file.fileno()).st_nlink:  # Or someone else has just done it.
            undone = [_undo(entry) for entry in _left_in(file)]
            path.unlink()
            return undone
    return []


def _opened(path: Path) -> BinaryIO:
    """A journal holds commands, and lies in a shared folder. So it is read only if nobody else could have made it."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        os.close(descriptor)
        raise PermissionError(f"{path} is not a private file of this user")
    return os.fdopen(descriptor, "rb")


def _left_in(file: BinaryIO) -> Iterator[AnyEntry]:
    first, *lines = file.read().split(b"\n")
    if not lines:
        return
    has_processes = is_of_this_boot(msgspec.json.decode(first, type=Owner))
    entries: dict[int, AnyEntry | None] = {}
    decoder = msgspec.json.Decoder(tuple[int, AnyEntry | None])
    for line in lines[:-1]:
        with suppress(msgspec.DecodeError):  # A full disk cut it short.
            number, entry = decoder.decode(line)
            entries[number] = entry
    for entry in reversed(entries.values()):
        if entry and (has_processes or not isinstance(entry, End | Resume)):
            yield entry


def _undo(entry: AnyEntry) -> Undone:
    try:
        entry.undo()
    except Exception as error:  # One that fails must not keep the others from being undone.
        return Undone(entry, str(error))
    return Undone(entry, None)


def _boot() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return ""  # Elsewhere, start times are on the wall clock.
