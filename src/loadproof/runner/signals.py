"""Ctrl-C, SIGTERM and SIGHUP, as events that a run can wait for."""

import asyncio
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from loadproof.evidence import events


class Signals:
    """The first asks the run to end in good order, and the second to hurry."""

    def __init__(self) -> None:
        self.stop = asyncio.Event()
        self.hurry = asyncio.Event()
        self.reported = False
        self._name = ""

    @contextmanager
    def caught(self) -> Iterator["Signals"]:
        loop = asyncio.get_running_loop()
        numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
        if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:  # Under nohup.
            numbers.pop()
        is_main = threading.current_thread() is threading.main_thread()
        before = {number: signal.getsignal(number) for number in numbers if is_main}
        for number in before:
            loop.add_signal_handler(number, self._take, number)
        try:
            yield self
        finally:
            for number, handler in before.items():
                loop.remove_signal_handler(number)
                signal.signal(number, handler or signal.SIG_DFL)

    async def report(self, emit: events.Emit) -> None:
        await self.stop.wait()
        self.reported = True
        emit(events.Interrupted(signal=self._name))

    def _take(self, number: signal.Signals) -> None:
        self._name = self._name or ("Ctrl-C" if number == signal.SIGINT else number.name)
        (self.hurry if self.stop.is_set() else self.stop).set()
