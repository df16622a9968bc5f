"""Calling back at an exact time.

The event loop's timers move in steps of a millisecond, and since latency runs from the due time,
their lateness would be charged to the service. On Linux, one timerfd wakes the loop instead.
"""

import asyncio
import ctypes
import os
import sys
import time
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from math import inf

_ABSOLUTE = 1
_MOST_AT_ONCE = 64  # Then replies get their turn, so that a backlog does not become a flood of connections.


class Alarms:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._heap: list[tuple[float, int, Callable[[], None]]] = []
        self._order = count()
        self._set_for = inf
        self._fallback: asyncio.TimerHandle | None = None
        self._timer = -1
        if sys.platform == "linux":
            libc = ctypes.PyDLL(None)
            self._timer = libc.timerfd_create(time.CLOCK_MONOTONIC, os.O_NONBLOCK | os.O_CLOEXEC)
            self._set_timer = libc.timerfd_settime
            self._setting = (ctypes.c_long * 4)()
        if self._timer >= 0:
            self._loop.add_reader(self._timer, self._ring)

    def call_at(self, when: float, callback: Callable[[], None]) -> None:
        heappush(self._heap, (when, next(self._order), callback))
        if when < self._set_for:
            self._set(when)

    def _ring(self) -> None:
        heap = self._heap
        self._set_for = -inf
        now = time.monotonic()
        for _ in range(_MOST_AT_ONCE):
            if not heap or heap[0][0] > now:
                break
            heappop(heap)[2]()
        self._set(heap[0][0] if heap else inf)

    def _set(self, when: float) -> None:
        self._set_for = when
        if self._timer >= 0:
            # Setting the timer also clears it, so it is never read. Zero switches it off.
            nanoseconds = 0 if when == inf else int(when * 1e9) + 1
            self._setting[2], self._setting[3] = divmod(nanoseconds, 10**9)
            self._set_timer(self._timer, _ABSOLUTE, self._setting, None)
            return
        if self._fallback:
            self._fallback.cancel()
        if when != inf:
            self._fallback = self._loop.call_later(when - time.monotonic(), self._ring)
