"""Seeing the kernel's out-of-memory kills, and whose they were.

A service with a memory cgroup has a count of its own. Every other command shares the cgroup of loadproof, perhaps
with strangers. A kill there is put down to a service only if one of its processes ended at about that time.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from time import monotonic

from loadproof.evidence.events import Emit
from loadproof.evidence.topics.limits import OomKilled
from loadproof.language.units import show
from loadproof.plan.sections import SharedSections
from loadproof.rig.cgroups import Cgroup, CgroupError, memory_homes
from loadproof.rig.controllers import Memory, oom_kills_in
from loadproof.rig.limits import Confinement
from loadproof.rig.processes import Identity
from loadproof.rig.service import Service

_DYING_SECONDS = 2.0  # A kill is counted before its victim is gone.


class OomWatch:
    def __init__(self, plan: SharedSections, services: Mapping[str, Service], confinement: Confinement) -> None:
        self.emit: Emit = lambda event: None
        self._services = services
        self._confinement = confinement
        self._memory_faults = {name for name, fault in plan.active_faults.items() if fault.type == "memory"}
        self._confined_kills: Counter[str] = Counter()
        self._shared_kills: Counter[str] = Counter()
        self._home: Cgroup | None = None
        self._home_kills = self._unclaimed = 0
        self._unclaimed_at = 0.0
        self._members: dict[str, set[Identity]] = {}

    def begin(self) -> None:
        """Once every cgroup is made, since that can move loadproof itself."""
        with suppress(CgroupError):
            self._home_kills = oom_kills_in(home := _home(), with_children=False)
            self._home = home
        for service in self._services.values():
            service.on_change = self.look

    def check(self, service: str) -> None:
        """Raises CgroupError if its kills would go unseen."""
        memory = self._confinement.find(service, Memory)
        oom_kills_in(memory.group if memory else _home(), with_children=bool(memory))

    def look(self) -> None:
        for service in self._services.values():
            memory = self._confinement.find(service.name, Memory)
            if memory and (count := memory.kills() - self._confined_kills[service.name]) > 0:
                self._confined_kills[service.name] += count
                is_faults = service.blamed_fault in self._memory_faults or memory.is_lowered()
                self.emit(OomKilled(service=service.name, count=count, fault=service.blamed_fault * is_faults))
        if self._home:
            with suppress(CgroupError):
                self._look_at_home(self._home)

    def explain(self) -> Iterator[str]:
        """Sentences for a start that failed."""
        self.look()
        for name in self._services:
            memory = self._confinement.find(name, Memory)
            if self._confined_kills[name] and memory and memory.own_limit:
                limit = show(memory.own_limit, "bytes")
                yield f"{name} had an out-of-memory kill, under its limit of {limit}. Raise limits.memory."
            elif self._confined_kills[name] or self._shared_kills[name]:
                yield f"{name} had an out-of-memory kill, since the machine had no more for it. Free some memory."

    def _look_at_home(self, home: Cgroup) -> None:
        # The processes are read first: if one is gone, its kill has been counted.
        before, self._members = self._members, {name: self._sharing(each) for name, each in self._services.items()}
        if (kills := oom_kills_in(home, with_children=False)) > self._home_kills:
            self._unclaimed += kills - self._home_kills
            self._home_kills, self._unclaimed_at = kills, monotonic()
        elif monotonic() - self._unclaimed_at > _DYING_SECONDS:
            self._unclaimed = 0
        for name, members in before.items():
            if count := min(self._unclaimed, len(members - self._members[name])):
                self._unclaimed -= count
                self._shared_kills[name] += count
                self.emit(OomKilled(service=name, count=count))

    def _sharing(self, service: Service) -> set[Identity]:
        """With the keepers, which stand for whatever is too brief to be seen."""
        confined = service.command if self._confinement.find(service.name, Memory) else None
        running = [each for each in service.commands if each is not confined and not each.ended.is_set()]
        return {member for each in running if each.keeper for member in (each.keeper, *each.processes())}


def _home() -> Cgroup:
    if not (homes := memory_homes()):
        raise CgroupError("no cgroup tree with the memory controller is mounted here. Mount /sys/fs/cgroup.")
    return homes[0]
