"""A limit on the open files of each of a service's processes.

Only the soft limit is lowered, since raising a hard one back takes privilege. A limit ends with its process, so
there is nothing to journal.
"""

import os
import resource
from contextlib import suppress
from pathlib import Path
from time import monotonic

import psutil

from loadproof.faults.injection import Proof
from loadproof.faults.resources.caps import LOOK_SECONDS, Cap
from loadproof.rig.commands import BlockedError
from loadproof.rig.processes import Identity, identify, is_alive
from loadproof.rig.undoing import ResidueError

_MOST_PASSES = 20


class DescriptorCap(Cap):
    unit = "count"
    default_floor = 1000
    spare_noun = "free file handles"

    def spare(self, cap: float) -> float:
        used, _, most = map(int, Path("/proc/sys/fs/file-nr").read_text().split())
        return most - used

    def arrange(self) -> None:
        self._limits_given: set[int] = set()
        self._originals: dict[Identity, int] = {}
        self._capped: set[Identity] = set()
        self._exhausted: set[Identity] = set()
        self._most_open = 0

    async def impose(self, cap: float) -> None:
        self._limits_given.add(int(cap))
        self._cap_all(int(cap))

    def look(self) -> None:
        if monotonic() - self._capped_at >= LOOK_SECONDS:  # One may have been started, or have raised its own limit.
            self._cap_all(int(self.cap))
        self._count_open()

    def awaits_a_glimpse(self) -> bool:
        return not self._exhausted

    async def lift(self) -> None:
        """In several passes, since one may fork before its turn."""
        if not self._limits_given:
            return
        self._count_open()
        restored: set[Identity] = set()
        for _ in range(_MOST_PASSES):
            processes = self.service.command.processes() - restored
            restored |= processes
            if not sum(map(self._restore, _oldest_first(processes))):
                return

    def proof(self) -> Proof:
        name, cap = self.service.name, f"{int(self.cap):,}"
        if self._exhausted:
            processes = "1 process" if len(self._exhausted) == 1 else f"{len(self._exhausted):,} processes"
            return Proof(True, f"left {processes} of {name} with no free descriptor under a cap of {cap}")
        return Proof(
            False, f"no process of {name} was seen with over {self._most_open:,} descriptors; the cap is {cap}"
        )

    def _cap_all(self, cap: int) -> None:
        self._capped_at = monotonic()
        self._capped = set()
        for process in _oldest_first(self.service.command.processes()):
            try:
                soft, hard = resource.prlimit(process.pid, resource.RLIMIT_NOFILE)
                original = self._original_of(process, soft)
                if soft != min(cap, original, hard) and is_alive(process):
                    resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (min(cap, original, hard), hard))
            except ProcessLookupError:
                continue
            except PermissionError:
                raise BlockedError(
                    f"its process {process.pid} belongs to another user. Run all of the service as the user "
                    "who runs loadproof, or run loadproof as root with CAP_SYS_RESOURCE."
                ) from None
            self._originals[process] = original
            if original > cap:  # Or it is its own limit that it reaches.
                self._capped.add(process)

    def _restore(self, process: Identity) -> bool:
        try:
            soft, hard = resource.prlimit(process.pid, resource.RLIMIT_NOFILE)
            self._originals[process] = original = min(self._original_of(process, soft), hard)
            if soft != original and is_alive(process):
                resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (original, hard))
                return True
        except ProcessLookupError:
            pass
        except PermissionError:
            if process in self._originals:
                raise ResidueError(f"process {process.pid} has changed its user, and keeps the cap") from None
        return False

    def _original_of(self, process: Identity, soft: int) -> int:
        """The limit that it would have without the fault. One that was forked meanwhile has inherited the cap."""
        if soft not in self._limits_given or not self.cap:
            return soft
        if process in self._originals:
            return self._originals[process]
        with suppress(psutil.Error):
            if (parent := identify(psutil.Process(process.pid).ppid())) in self._originals and parent:
                return self._originals[parent]
        return next(iter(self._originals.values()), soft)  # An orphan gets that of the main process.

    def _count_open(self) -> None:
        """The limit is on a descriptor's number, so a process is out of them when every lower number is taken."""
        for process in self._capped - self._exhausted:
            with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
                numbers = os.listdir(f"/proc/{process.pid}/fd")  # noqa: PTH208  It runs too often for Path objects.
                self._most_open = max(self._most_open, len(numbers))
                if len(numbers) >= self.cap > 0 and sum(int(number) < self.cap for number in numbers) >= int(self.cap):
                    self._exhausted.add(process)


def _oldest_first(processes: set[Identity]) -> list[Identity]:
    return sorted(processes, key=lambda process: (process.started, process.pid))
