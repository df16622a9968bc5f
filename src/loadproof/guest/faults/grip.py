"""The guest's hold on one lock or pool."""

from __future__ import annotations

from collections.abc import Callable


class Grip:
    """It counts the callers that `asked`; those of them that found nothing free, as `waited`; and the `refused`."""

    def __init__(self, count: Callable[..., None]) -> None:
        self._count = count
        self.wanted: int | None = None  # None is all.
        self.most_held = 0
        self.has_ended = False
        self.failure = ""  # Why the last try to take something failed.
        self.residue = ""  # Why something could not be given back.

    def want(self, wanted: int | None) -> None:
        self.wanted = wanted

    def tend(self) -> None:
        """Look for waiters."""
        raise NotImplementedError

    def end(self) -> None:
        raise NotImplementedError

    def abandon(self) -> None:
        raise NotImplementedError

    @property
    def is_over(self) -> bool:
        raise NotImplementedError
