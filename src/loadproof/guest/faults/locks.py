"""Holding a `threading.Lock` or `RLock`, and seeing who wants it.

These are built in, so their calls cannot be watched. Two things make up for that. Threads are sampled, to find those
that stand at the lock. And its name leads to a stand-in for a while, which sees the tries that do not wait at all.
"""

from __future__ import annotations

import sys
from _thread import RLock, allocate_lock
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..names import Found
from ..own import IS_OWN, sleep, start_thread
from .grip import Grip
from .pools import TRY_SECONDS
from .waiters import stands_at

BUILT_IN_LOCKS = (type(allocate_lock()), type(RLock()))
_POLL_SECONDS = 0.005


class StandIn:
    """Whoever keeps it beyond the fault still reaches the same lock."""

    def __init__(self, lock: Any, refused: Callable[[], None]) -> None:
        self.lock = lock
        self._refused = refused

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if not (has_it := bool(self.lock.acquire(blocking, timeout))):
            self._refused()
        return has_it

    def __enter__(self) -> Any:
        return self.lock.acquire()

    def __exit__(self, *error: object) -> None:
        self.lock.release()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.lock, name)


class LockHolder(Grip):
    def __init__(self, lock: Any, found: Found, count: Callable[..., None]) -> None:
        super().__init__(count)
        self._lock = lock
        self._found = found
        self._is_held = False
        self._is_running = True
        self._waiting: dict[int, Any] = {}  # The frame in which each thread was seen to wait.
        self._stand_in = StandIn(lock, self._refused)
        count("tried")
        start_thread(self._hold)
        for _ in range(round(TRY_SECONDS / 0.001)):  # A new worker should not get there first.
            if not self._is_held:
                sleep(0.001)
        self._rebind(lock, self._stand_in)

    @property
    def is_over(self) -> bool:
        return not self._is_running

    def tend(self) -> None:
        if self._is_held:
            frames = sys._current_frames()
            waiting = {
                thread: frame
                for thread, frame in frames.items()
                if frame.f_code is not _HOLDING and stands_at(frame, self._lock)
            }
            for thread, frame in waiting.items():
                if self._waiting.get(thread) is not frame:
                    self._count("waited")
            self._waiting = waiting

    def end(self) -> None:
        self._rebind(self._stand_in, self._lock)
        self.has_ended, self._waiting = True, {}

    def abandon(self) -> None:
        self.end()
        if self._is_held:
            self._lock._at_fork_reinit()

    def _rebind(self, old: Any, new: Any) -> None:
        owner, attribute, _ = self._found
        with suppress(Exception):  # It has slots, or is frozen.
            if vars(owner).get(attribute) is old:
                setattr(owner, attribute, new)

    def _refused(self) -> None:
        if self._is_held and not self.has_ended and not IS_OWN.get():
            self._count("refused")
            if sys._getframe(1) not in self._waiting.values():
                self._count("waited", is_proof=True)

    def _hold(self) -> None:
        """An RLock can be released only by the thread that took it."""
        try:
            while not self.has_ended and not self._is_held:
                self._is_held = self._lock.acquire(True, TRY_SECONDS)
            self.most_held = int(self._is_held)
            while not self.has_ended:
                sleep(_POLL_SECONDS)
            if self._is_held:
                self._is_held = False
                with suppress(RuntimeError):  # Any thread may release a plain lock, and one has.
                    self._lock.release()
        finally:
            self._is_running = False


_HOLDING = LockHolder._hold.__code__
