"""A limit on memory. What cannot be reclaimed is killed, within the service's own cgroup."""

import asyncio
from contextlib import suppress
from time import monotonic

import psutil

from loadproof.faults.injection import Proof
from loadproof.faults.resources.caps import CgroupCap
from loadproof.language.text import counted
from loadproof.language.units import show
from loadproof.rig.commands import BlockedError
from loadproof.rig.controllers import Memory
from loadproof.rig.undoing import ResidueError

_NEWS_SECONDS = 0.5  # From a kill until the keeper has reported an exit, if there is one.


class MemoryCap(CgroupCap[Memory]):
    kind = Memory
    default_floor = 256 * 2**20
    spare_noun = "of available memory"
    _hits = _kills = _peak = _squeezed_from = 0
    _last_kill = float("-inf")
    _started_again: float | None = None

    def spare(self, cap: float) -> float:
        return psutil.virtual_memory().available

    def begin(self) -> None:
        self._earlier_hits, self._earlier_kills = self.controller.hits(), self.controller.kills()
        self._was_up = self.service.is_watched or bool(self.service.blamed_fault)

    async def impose(self, cap: float) -> None:
        self.service.observe()  # An exit from before is not this fault's doing.
        self._take_the_blame()
        if (used := self.controller.used()) > cap:
            self._squeezed_from = self._squeezed_from or used
        await super().impose(cap)

    def look(self) -> None:
        self._take_the_blame()
        self._peak = max(self._peak, self.controller.used())
        self._hits = self.controller.hits() - self._earlier_hits
        if (kills := self.controller.kills() - self._earlier_kills) > self._kills:
            self._kills, self._last_kill = kills, monotonic()

    async def lift(self) -> None:
        service = self.service
        try:
            await super().lift()
            with suppress(TimeoutError):
                async with asyncio.timeout(max(self._last_kill + _NEWS_SECONDS - monotonic(), 0)):
                    await service.command.ended.wait()
            if service.blamed_fault == self.name and service.command.ended.is_set() and self._was_up:
                self._started_again = monotonic()
                await service.start_again()
        finally:
            if service.blamed_fault == self.name:
                service.blamed_fault = ""

    async def confirm(self) -> None:
        if self._started_again is None:
            return
        try:
            await self.service.await_ready(self._started_again)
        except BlockedError as error:
            if not self.service.blamed_fault:  # Or the next fault has taken it over.
                raise ResidueError(f"{self.service.name} is down. Started again, {error}") from None

    def proof(self) -> Proof:
        name, cap = self.service.name, show(self.cap, "bytes")
        effects = []
        if self._squeezed_from:
            effects.append(f"it had been using {show(self._squeezed_from, 'bytes')}")
        if self._hits:
            effects.append(f"it hit the cap {counted(self._hits, 'time')}")
        if self._kills:
            effects.append(f"it suffered {counted(self._kills, 'out-of-memory kill')}")
        if not effects:
            return Proof(False, f"{name} used about {show(self._peak, 'bytes')}, and never reached its cap of {cap}")
        return Proof(True, f"held {name} to {cap}: {', '.join(effects)}")

    def _take_the_blame(self) -> None:
        """Unless a process fault has it, which then also starts the service again."""
        self.service.blamed_fault = self.service.blamed_fault or self.name
