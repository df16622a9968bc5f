"""The guest's own threads and work, which no fault touches and no count includes."""

from __future__ import annotations

import signal
from _thread import start_new_thread
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import sleep

__all__ = ["IS_OWN", "own_work", "sleep", "start_thread"]  # This `sleep` stays the real one under gevent.

IS_OWN = ContextVar("loadproof", default=False)


@contextmanager
def own_work() -> Iterator[None]:
    before = IS_OWN.get()
    IS_OWN.set(True)
    try:
        yield
    finally:
        IS_OWN.set(before)


def start_thread(work: Callable[[], None]) -> None:
    """A real thread, which `threading` does not list, no exit waits for, and no signal is delivered to."""

    def run() -> None:
        IS_OWN.set(True)
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        work()

    start_new_thread(run, ())
