"""Something that the runner has the guest do for a while, such as one fault.

An order's `kind` names a module of this package, whose `ACTIVITY` is the class that carries it out. That module is
imported before the service's own code, and only if the plan needs it.
"""

from __future__ import annotations

from _thread import RLock
from collections.abc import Callable
from typing import Any

Order = dict[str, Any]

IDLE_SECONDS = 1.0
REPORT_SECONDS = 0.1
SEEKING_SECONDS = 0.005


class Activity:
    """`lineage` tells a service's processes apart, the same way in every run. `tell` sends the reports now."""

    def __init__(self, lineage: str, tell: Callable[[], None]) -> None:
        self.lineage = lineage
        self.awaited_modules: set[str] = set()  # `tend` is called as soon as one of these is imported.
        self._tell = tell
        self._counts: dict[str, float] = {}
        self._counting = RLock()  # A signal handler may count in the midst of a count.

    @classmethod
    def prepare(cls) -> None:
        """Once, as the interpreter starts."""

    def follow(self, order: Order) -> None:
        """Begin, or go on with other settings."""
        raise NotImplementedError

    def tend(self) -> float:
        """Look after it, and give the seconds until that is next needed."""
        return REPORT_SECONDS

    def end(self) -> None:
        raise NotImplementedError

    def abandon(self) -> None:
        """End the copy that a forked child has. Its threads are gone, and what they took may be the parent's."""
        self.end()

    @property
    def is_over(self) -> bool:
        """After `end`: whether all is back."""
        return True

    def count(self, what: str, amount: float = 1, *, is_proof: bool = False) -> None:
        """The first proof is sent at once, since the process may not live until the next report."""
        with self._counting:
            is_first = what not in self._counts
            self._counts[what] = self._counts.get(what, 0) + amount
        if is_proof and is_first:
            self._tell()

    def report(self) -> dict[str, Any]:
        """All that it has seen so far."""
        return {"counts": self._counts.copy()}
