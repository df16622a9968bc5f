"""What each cgroup controller limits and counts, behind one face for both versions."""

import errno
import mmap
import signal
import time
from contextlib import suppress
from typing import ClassVar, NamedTuple

import psutil

from loadproof.language.units import show
from loadproof.rig.cgroups import Cgroup, CgroupError
from loadproof.rig.membership import members_of
from loadproof.rig.processes import Identity, is_alive, send

_PERIOD_MICROSECONDS = 100_000
_DYING_SECONDS = 2.0
_NO_LIMIT_BYTES = 2**62  # Version 1 has no word for it.


class Controller:
    name: ClassVar[str]

    def __init__(self, group: Cgroup) -> None:
        self.group = group
        self.own_limit: float | None = None  # From the service's `limits`.

    def settings(self, amount: float | None) -> dict[str, str]:
        """What to write to which file. None is no limit."""
        raise NotImplementedError

    def limit(self, amount: float) -> None:
        """Never to more than the service's own limit. What was written is read back."""
        for file, text in self.settings(min(amount, self.own_limit or amount)).items():
            self.group.write(file, text)
            if not set(text.split()) <= set((found := self.group.read(file)).split()):
                raise CgroupError(f'{file} reads "{found}" after "{text}" was written. Use a smaller figure.')

    def in_force(self) -> float | None:
        """The limit that the kernel has now. None is no limit."""
        raise NotImplementedError

    def is_lowered(self) -> bool:
        """Whether a fault has put a limit in place of the service's own."""
        settings = self.settings(self.own_limit)
        return self.in_force() is not None and any(self.group.read(file) != text for file, text in settings.items())

    def try_out(self, amount: float) -> None:
        """Set a limit and take it away again, before the service starts."""
        self.limit(amount)
        for file, text in self.settings(self.own_limit).items():
            self.group.write(file, text)


class Throttling(NamedTuple):
    periods: int
    throttled: int
    seconds: float


class Cpu(Controller):
    name = "cpu"

    def settings(self, amount: float | None) -> dict[str, str]:
        quota = amount and round(amount * _PERIOD_MICROSECONDS)
        if self.group.version == 2:
            return {"cpu.max": f"{quota or 'max'} {_PERIOD_MICROSECONDS}"}
        return {"cpu.cfs_period_us": str(_PERIOD_MICROSECONDS), "cpu.cfs_quota_us": str(quota or -1)}

    def in_force(self) -> float | None:
        files = ("cpu.max",) if self.group.version == 2 else ("cpu.cfs_quota_us", "cpu.cfs_period_us")
        quota, period = " ".join(map(self.group.read, files)).split()
        return int(quota) / int(period) if quota.isdigit() else None

    def throttling(self) -> Throttling:
        counters = self.group.counters("cpu.stat")
        seconds = counters["throttled_usec"] / 1e6 if self.group.version == 2 else counters["throttled_time"] / 1e9
        return Throttling(counters["nr_periods"], counters["nr_throttled"], seconds)


class Processes(Controller):
    name = "pids"

    def settings(self, amount: float | None) -> dict[str, str]:
        return {"pids.max": str(int(amount)) if amount else "max"}

    def in_force(self) -> int | None:
        return int(text) if (text := self.group.read("pids.max")).isdigit() else None

    def peak(self) -> int:
        """An older kernel keeps no peak, and gives the present count."""
        return int(self.group.read("pids.peak" if self.group.has("pids.peak") else "pids.current"))

    def refusals(self) -> int:
        return self.group.counters("pids.events")["max"]


class Memory(Controller):
    name = "memory"

    def __init__(self, group: Cgroup) -> None:
        super().__init__(group)
        self._own_kills = 0
        # With swap, a service could use more than its limit.
        if group.version == 1:
            group.write("memory.swappiness", "0")
            group.write("memory.oom_control", "0")  # It inherits this, and 1 would hang it instead of killing it.
        elif group.has("memory.swap.max"):
            group.write("memory.swap.max", "0")

    def settings(self, amount: float | None) -> dict[str, str]:
        size = amount and max(int(amount) // mmap.PAGESIZE, 1) * mmap.PAGESIZE
        if self.group.version == 2:
            return {"memory.max": str(size or "max")}
        return {"memory.limit_in_bytes": str(size or -1)}

    def limit(self, amount: float) -> None:
        """Where reclaiming is not enough, version 2 kills. Version 1 refuses, so the same is done for it here."""
        deadline = time.monotonic() + _DYING_SECONDS
        while True:
            try:
                return super().limit(amount)
            except CgroupError as error:
                if getattr(error.__cause__, "errno", None) != errno.EBUSY:
                    raise
            if self._kill_the_largest():
                deadline = time.monotonic() + _DYING_SECONDS
            elif time.monotonic() > deadline:
                held = show(self.used(), "bytes")
                raise CgroupError(f"{held} stay in use with no process left, such as files in memory. Raise the cap.")
            time.sleep(0.01)

    def in_force(self) -> int | None:
        return memory_limit_of(self.group)

    def peak(self) -> int:
        """An older kernel keeps no peak, and gives the present use."""
        file = "memory.peak" if self.group.version == 2 else "memory.max_usage_in_bytes"
        return int(self.group.read(file)) if self.group.has(file) else self.used()

    def used(self) -> int:
        return int(self.group.read("memory.current" if self.group.version == 2 else "memory.usage_in_bytes"))

    def hits(self) -> int:
        """How often an allocation has met the limit."""
        if self.group.version == 2:
            return self.group.counters("memory.events")["max"]
        return int(self.group.read("memory.failcnt"))

    def kills(self) -> int:
        with suppress(CgroupError):
            return self._own_kills + oom_kills_in(self.group)
        return self._own_kills

    def _kill_the_largest(self) -> bool:
        if not (members := members_of(self.group.path)):
            return False
        victim = max(members, key=_resident_bytes)
        self._own_kills += 1
        send(victim, signal.SIGKILL)
        deadline = time.monotonic() + _DYING_SECONDS
        while is_alive(victim):
            if time.monotonic() > deadline:
                raise CgroupError(f"process {victim.pid} holds more than that, and cannot be killed. Raise the cap.")
            time.sleep(0.005)
        return True


class Io(Controller):
    """Reads and writes each get the limit."""

    name = "io"
    device = ""  # A whole disk, as major:minor.

    def settings(self, amount: float | None) -> dict[str, str]:
        rate = int(amount or 0)
        if self.group.version == 2:
            return {"io.max": f"{self.device} rbps={rate or 'max'} wbps={rate or 'max'}"}
        return {f"blkio.throttle.{way}_bps_device": f"{self.device} {rate}" for way in ("read", "write")}

    def moved(self) -> tuple[int, int]:
        """Bytes read and written."""
        file = "io.stat" if self.group.version == 2 else "blkio.throttle.io_service_bytes"
        lines = [words for words in map(str.split, self.group.read(file).splitlines()) if words[0] == self.device]
        if self.group.version == 2:
            figures = dict(word.split("=") for words in lines for word in words if "=" in word)
            return int(figures.get("rbytes", 0)), int(figures.get("wbytes", 0))
        figures = {way: size for _, way, size in lines}
        return int(figures.get("Read", 0)), int(figures.get("Write", 0))


def memory_limit_of(group: Cgroup) -> int | None:
    text = group.read("memory.max" if group.version == 2 else "memory.limit_in_bytes")
    return int(text) if text.isdigit() and int(text) < _NO_LIMIT_BYTES else None


def oom_kills_in(group: Cgroup, *, with_children: bool = True) -> int:
    """Whichever limit was met, the machine's too. Version 1 never counts those in child cgroups."""
    file = "memory.oom_control" if group.version == 1 else "memory.events" if with_children else "memory.events.local"
    if (count := group.counters(file).get("oom_kill")) is None:
        raise CgroupError(f"{file} has no count of them. Use Linux 4.13 or later.")
    return count


def _resident_bytes(process: Identity) -> int:
    with suppress(psutil.Error):
        return psutil.Process(process.pid).memory_info().rss
    return 0
