"""Ctrl-C, SIGTERM, SIGHUP and `loadproof stop`, as events that a run can wait for."""

import asyncio
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from loadproof.evidence import events

_POLL_SECONDS = 0.05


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
            loop.add_signal_handler(number, self._take, "Ctrl-C" if number == signal.SIGINT else number.name)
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

    async def watch(self, request: Path) -> None:
        """A file, and not a signal, since the runner may be a thread in someone else's program."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if request.exists():
                request.unlink(missing_ok=True)
                self._take("loadproof stop")

    def _take(self, name: str) -> None:
        self._name = self._name or name
        (self.hurry if self.stop.is_set() else self.stop).set()
