"""Named locks, or what a named pool has, are held until the fault ends."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any

from ..activity import Order
from ..names import Found, Seeking, UnusableError
from .borrowing import TaskBorrower, ThreadBorrower
from .grip import Grip
from .locks import BUILT_IN_LOCKS, LockHolder, StandIn
from .pools import pool_of

_SAMPLE_SECONDS = 0.01


class Holding(Seeking):
    def __init__(self, lineage: str, tell: Callable[[], None]) -> None:
        super().__init__(lineage, tell)
        self._grips: dict[tuple[str, int], Grip] = {}
        self._let_go: list[tuple[str, Grip]] = []

    def follow(self, order: Order) -> None:
        self._order, self.names = order, order["names"]
        for grip in self._grips.values():
            grip.want(order["count"])

    def attach(self, name: str, found: list[Found]) -> None:
        current = {self._grip(name, each) for each in found}
        for key in [key for key in self._grips if key[0] == name and key not in current]:
            self._let_go.append((name, self._grips.pop(key)))  # The name has moved on, as after `engine.dispose()`.
            self._let_go[-1][1].end()

    def tend(self) -> float:
        seconds = super().tend()
        for grip in self._grips.values():
            grip.tend()
        return min(seconds, _SAMPLE_SECONDS)

    def end(self) -> None:
        for grip in self._grips.values():
            grip.end()
        super().end()

    def abandon(self) -> None:
        for _, grip in self._all():
            grip.abandon()

    @property
    def is_over(self) -> bool:
        return all(grip.is_over for _, grip in self._all())

    def report(self) -> dict[str, Any]:
        report = super().report()
        for name, grip in self._all():
            report["counts"][f"held {name}"] = max(grip.most_held, report["counts"].get(f"held {name}", 0))
        return {
            **report,
            "failures": {name: grip.failure for name, grip in self._all() if grip.failure and not grip.most_held},
            "residues": {name: grip.residue for name, grip in self._all() if grip.residue},
        }

    def _all(self) -> list[tuple[str, Grip]]:
        return [*self._let_go, *((name, grip) for (name, _), grip in self._grips.items())]

    def _grip(self, name: str, found: Found) -> tuple[str, int]:
        """Take hold of this, unless that has been done."""

        def count(what: str, is_proof: bool = False) -> None:
            self.count(f"{what} {name}", is_proof=is_proof)

        value = found.value.lock if isinstance(found.value, StandIn) else found.value
        if hasattr(value, "notify_all") and hasattr(value, "_lock"):
            value = value._lock  # A condition.
        if isinstance(value, BUILT_IN_LOCKS):
            if (key := (name, id(value))) not in self._grips:
                self._grips[key] = LockHolder(value, found, count)
            return key
        pool = pool_of(name, value, self._order["noun"])
        if pool.size == inf and not self._order["count"]:
            raise UnusableError(f"{name} has no limit, so it cannot be used up. Give the pool a size")
        if (key := (name, id(pool.door.receiver))) not in self._grips:
            self._grips[key] = (TaskBorrower if pool.is_async else ThreadBorrower)(pool, count, self._order["count"])
        return key


ACTIVITY = Holding
