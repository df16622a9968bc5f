"""Putting a log's requests in the order in which they began, in bounded memory.

A server writes a line when a request ends, so a slow request stands after later ones. And most logs have whole
seconds: sent as written, each second's requests would come as one burst that the service never had.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from typing import TypeVar

Item = TypeVar("Item")

MOST_HELD_BYTES = 20 * 2**20
MOST_DELAY_SECONDS = 300


def in_order(
    timed: Iterable[tuple[float, int, Item]], *, has_whole_seconds: bool
) -> Iterator[tuple[float, Item | None]]:
    """From each item's time and size, to times that never fall.

    One that comes too late for its place follows at once, unless it is very late. Then None stands for it.
    """
    held: list[tuple[float, int, int, Item]] = []
    held_bytes = 0
    clock = _Clock(has_whole_seconds)
    for number, (at, size, item) in enumerate(timed):
        if at < clock.written - MOST_DELAY_SECONDS:
            yield clock.now, None
            continue
        heappush(held, (clock.admit(at), number, size, item))
        held_bytes += size
        while held_bytes > MOST_HELD_BYTES:
            at, _, size, item = heappop(held)
            held_bytes -= size
            yield clock.advance(at), item
    while held:
        at, _, _, item = heappop(held)
        yield clock.advance(at), item


class _Clock:
    def __init__(self, has_whole_seconds: bool) -> None:
        self._has_whole_seconds = has_whole_seconds
        self._counts: Counter[float] = Counter()  # Of the seconds that are held, in whole or in part.
        self._given = 0  # Of the current second.
        self.written = self.now = -math.inf

    def admit(self, at: float) -> float:
        if not self._has_whole_seconds:
            return max(at, self.written)
        # A request's duration may have been taken off its second, which it was in the middle of on average.
        second = max(math.floor(at + 0.5), self.written)
        self._counts[second] += 1
        return second

    def advance(self, at: float) -> float:
        if self._has_whole_seconds:
            if at != self.written:
                self._counts.pop(self.written, None)
                self._given = 0
            self.now = max(self.now, at + self._given / self._counts[at])
            self._given += 1
        else:
            self.now = at
        self.written = at
        return self.now
