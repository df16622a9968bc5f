"""What the resource faults share: a cap on the service, a floor for the machine, and a watch on both."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import ClassVar, Generic

from loadproof.faults.injection import Injection, Proof
from loadproof.language.units import Unit, show
from loadproof.plan.faults import Fault
from loadproof.rig.cgroups import CgroupError
from loadproof.rig.commands import BlockedError
from loadproof.rig.limits import SomeController
from loadproof.rig.undoing import Lift, ResidueError

LOOK_SECONDS = 0.1
_GLANCE_SECONDS = 0.002


class Cap(Injection):
    unit: ClassVar[Unit] = "bytes"
    default_floor: ClassVar[float]
    spare_noun: ClassVar[str]  # What `spare` measures.
    cap = 0.0  # That of the current level, once it is in force.

    def spare(self, cap: float) -> float:
        """What the machine has left, with the service at this cap."""
        raise NotImplementedError

    def arrange(self) -> None:
        """Make what the cap needs, and find out whether it can be enforced."""

    async def impose(self, cap: float) -> None:
        raise NotImplementedError

    def look(self) -> None:
        """Gather proof, and keep the cap in force."""

    async def lift(self) -> None:
        raise NotImplementedError

    def proof(self) -> Proof:
        raise NotImplementedError

    def awaits_a_glimpse(self) -> bool:
        """Whether the proof is a state that may last only a moment, and has not been seen yet."""
        return False

    async def prepare(self) -> None:
        if sys.platform != "linux":
            raise BlockedError("it needs Linux. Run loadproof there, or in a virtual machine.")
        with self._enforcing():
            self.arrange()
            for level in self.fault.levels:
                self._keep_floor(level.amount("cap") or 0.0)

    async def apply(self, level: Fault) -> None:
        cap = level.amount("cap") or 0.0
        with self._enforcing():
            self._keep_floor(cap)
            if self.cap:
                self.look()
            await self.impose(cap)
            self.cap = cap

    async def hold(self) -> None:
        checked = monotonic()
        while True:
            began = monotonic()
            with self._enforcing():
                self.look()
                if began - checked >= LOOK_SECONDS:
                    self._keep_floor(self.cap)
                    checked = began
            pause = _GLANCE_SECONDS if self.awaits_a_glimpse() else LOOK_SECONDS
            await asyncio.sleep(max(pause, min(10 * (monotonic() - began), 1.0)))  # Looking takes CPU too.

    async def undo(self) -> Proof:
        try:
            await self.lift()
        except (CgroupError, OSError) as error:
            raise ResidueError(f"the cap on {self.service.name} could not be lifted: {error}") from None
        return self.proof() if self.cap else Proof(False, "its cap was never in force")

    @property
    def floor(self) -> float:
        floor = self.fault.amount("floor")
        return self.default_floor if floor is None else floor

    def _keep_floor(self, cap: float) -> None:
        if (spare := max(self.spare(cap), 0)) < self.floor:
            raise BlockedError(
                f"this machine is left with {show(spare, self.unit)} {self.spare_noun}, and the floor is "
                f"{show(self.floor, self.unit)}. Lower the floor, or use a machine with more to spare."
            )

    @contextmanager
    def _enforcing(self) -> Iterator[None]:
        try:
            yield
        except CgroupError as error:
            raise BlockedError(str(error)) from None
        except OSError as error:
            raise BlockedError(f"{error.strerror}{f' ({error.filename})' if error.filename else ''}.") from None


class CgroupCap(Cap, Generic[SomeController]):
    kind: type[SomeController]
    _entry: int | None = None

    def arrange(self) -> None:
        self.controller = self.rig.confinement.controller(self.service, self.kind)

    def begin(self) -> None:
        """Read the counters that the proof starts from."""

    async def impose(self, cap: float) -> None:
        if self._entry is None:
            self.begin()
            self._lifting = Lift(str(self.controller.group.path), self.controller.settings(self.controller.own_limit))
            self._entry = self.rig.site.journal.note(self._lifting)
        await asyncio.to_thread(self.controller.limit, cap)  # The kernel may have memory to reclaim first.

    async def lift(self) -> None:
        if self._entry is not None:
            self._lifting.undo()
            self.rig.site.journal.strike(self._entry)
            self.look()
