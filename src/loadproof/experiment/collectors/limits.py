"""Reading back the services' limits, and what those did to them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import TypeVar

from msgspec.structs import replace

from loadproof.evidence.topics.limits import Limited, LimitsUsed, OomWatched
from loadproof.experiment.collectors.collector import Collector
from loadproof.experiment.shape import cores
from loadproof.plan.leaks import metrics_named
from loadproof.plan.sections import Limits, SharedSections
from loadproof.rig.cgroups import CgroupError
from loadproof.rig.commands import BlockedError
from loadproof.rig.controllers import Cpu, Memory, Processes, Throttling
from loadproof.rig.limits import Confinement, SomeController
from loadproof.rig.rig import SAMPLE_SECONDS

Source = TypeVar("Source")


class _Gauges:
    """Those of one service. A controller that only a fault asked for is none of them."""

    def __init__(self, service: str, confinement: Confinement) -> None:
        def limiting(kind: type[SomeController]) -> SomeController | None:
            controller = confinement.find(service, kind)
            return controller if controller and controller.own_limit else None

        self.memory, self.cpu, self.processes = limiting(Memory), limiting(Cpu), limiting(Processes)
        self.used = LimitsUsed(service=service)
        self._last: Throttling | None = None

    def read_back(self) -> Limited:
        return Limited(
            service=self.used.service,
            memory_bytes=self.memory.in_force() if self.memory else None,
            cpus=self.cpu.in_force() if self.cpu else None,
            processes=self.processes.in_force() if self.processes else None,
            machine_cores=cores(),
        )

    def begin(self) -> None:
        """The count of periods starts anew. The peaks go on."""
        used = self.used
        self.used = LimitsUsed(
            service=used.service, memory_peak_bytes=used.memory_peak_bytes, processes_peak=used.processes_peak
        )
        self._last = None

    def read(self) -> None:
        used = self.used
        with suppress(CgroupError):
            if self.memory:
                used.memory_peak_bytes = max(used.memory_peak_bytes or 0, self.memory.peak())
        with suppress(CgroupError, KeyError):
            if self.processes:
                used.processes_peak = max(used.processes_peak or 0, self.processes.peak())
                used.processes_refused = self.processes.refusals()
        with suppress(CgroupError, KeyError):
            last, self._last = self._last, self.cpu.throttling() if self.cpu and not self.cpu.is_lowered() else None
            if last and (now := self._last):
                used.periods = (used.periods or 0) + now.periods - last.periods
                used.throttled_periods += now.throttled - last.throttled
                used.throttled_seconds = round(used.throttled_seconds + now.seconds - last.seconds, 6)


class LimitsCollector(Collector):
    _has_loaded = False

    async def prepare(self) -> None:
        rig = self.stand.rig
        rig.oom_watch.emit = self.stand.context.emit  # A kill counts even in a load that is outside the figures.
        limited = [name for name, service in rig.plan.services.items() if service.limits != Limits()]
        self._gauges = [_Gauges(name, rig.confinement) for name in limited]
        try:
            self._limits = [gauges.read_back() for gauges in self._gauges]
        except CgroupError as error:
            raise BlockedError(f"the limits cannot be read back: {error}") from None
        asked = metrics_named((*rig.plan.required, *rig.plan.healthy))
        self._counted = [
            name
            for name, service in rig.plan.services.items()
            if service.limits.memory or "oom_kills" in asked
            if _can_read(f"the out-of-memory kills of {name}", rig.oom_watch.check, name, "oom_kills" in asked)
        ]
        for gauges in self._gauges:
            if gauges.cpu:
                _can_read(f"the throttling of {gauges.used.service}", Cpu.throttling, gauges.cpu, "throttled" in asked)
        self._say_the_limits()

    async def watch(self, plan: SharedSections, zero: float) -> None:
        if self._has_loaded:
            self._say_the_limits()  # Each load is judged by itself.
        self._has_loaded = True
        for gauges in self._gauges:
            gauges.begin()
        await asyncio.sleep(zero - monotonic())
        while self._gauges:
            for gauges in self._gauges:
                gauges.read()
            await asyncio.sleep(SAMPLE_SECONDS)
        await super().watch(plan, zero)

    async def end_load(self) -> None:
        for gauges in self._gauges:
            gauges.read()
            self.stand.emit(gauges.used)
        if self._counted:
            self.stand.emit(OomWatched(services=self._counted))

    async def close(self) -> None:
        self.stand.rig.oom_watch.look()

    def _say_the_limits(self) -> None:
        for limits in self._limits:
            self.stand.emit(replace(limits))


def _can_read(what: str, read: Callable[[Source], object], source: Source, is_needed: bool) -> bool:
    """A counter that no criterion needs blocks nothing."""
    try:
        read(source)
    except (CgroupError, KeyError) as error:
        if is_needed:
            why = error if isinstance(error, CgroupError) else f"this kernel keeps no {error}. Use a later one."
            raise BlockedError(f"{what} cannot be counted: {why}") from None
        return False
    return True
