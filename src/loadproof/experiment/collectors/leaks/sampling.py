"""Reading every process tree of a rig, into a bounded number of events however long the load is."""

import asyncio
from time import monotonic

from msgspec.structs import replace

from loadproof.evidence.events import Emit
from loadproof.evidence.topics.leaks import Held, Moment
from loadproof.rig.holdings import Tree
from loadproof.rig.rig import Rig

_MOST_SAMPLES = 400
_PAUSE_SECONDS = (0.2, 1.0)  # The least, and the most.


class Sampler:
    def __init__(self, rig: Rig, emit: Emit) -> None:
        self._rig = rig
        self._emit = emit
        self.trees = {name: Tree(name) for name in (*rig.plan.services, *rig.plan.watch)}
        self.latest: dict[str, list[Held]] = {}  # What `follow` last recorded.

    def read(self, moment: Moment, zero: float) -> list[Held]:
        roots = self._rig.roots
        readings = (tree.read(roots.get(name), moment, monotonic(), zero) for name, tree in self.trees.items())
        return [held for held in readings if held]

    def record(self, moment: Moment) -> None:
        for held in self.read(moment, monotonic()):
            self._emit(held)

    async def follow(self, moment: Moment, zero: float, end: float) -> None:
        """From now until `end`, on the clock that began at `zero`."""
        slot_seconds = (zero + end - monotonic()) / _MOST_SAMPLES
        pause = min(max(slot_seconds / 4, _PAUSE_SECONDS[0]), _PAUSE_SECONDS[1])
        self.latest = {name: [] for name in self.trees}
        slots: dict[str, Held] = {}
        try:
            while (began := monotonic()) < zero + end:
                for held in self.read(moment, zero):
                    slot = slots.get(held.service)
                    if slot and slot.generation == held.generation and held.clock < slot.clock + slot_seconds:
                        held = _least(slot, held)
                    elif slot:
                        self._keep(slot)
                    slots[held.service] = held
                spent = monotonic() - began
                await asyncio.sleep(max(pause - spent, 5 * spent))  # A large tree takes CPU to read.
        finally:
            for slot in slots.values():
                self._keep(slot)

    def _keep(self, held: Held) -> None:
        self.latest[held.service].append(held)
        self._emit(held)


def _least(first: Held, later: Held) -> Held:
    descriptors = [each.descriptors for each in (first, later) if each.descriptors is not None]
    return replace(
        first,
        memory=min(first.memory, later.memory),
        descriptors=min(descriptors, default=None),
        threads=min(first.threads, later.threads),
        children=min(first.children, later.children),
    )
