"""Ctrl-C, SIGTERM, SIGHUP and `loadproof stop`, as events that a run can wait for."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from loadproof.evidence import events

T = TypeVar("T")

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
            loop.add_signal_handler(number, self.take, "Ctrl-C" if number == signal.SIGINT else number.name)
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
                self.take("loadproof stop")

    def take(self, name: str) -> None:
        self._name = self._name or name
        (self.hurry if self.stop.is_set() else self.stop).set()


def run_blocking(work: Callable[[Signals], Coroutine[None, None, T]]) -> T:
    """On a loop of its own. Where one already runs, as in a notebook or an async test, that takes another thread."""
    signals = Signals()
    if not _has_running_loop():
        # With a factory, the loop that the caller may have set for this thread is left in its place.
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            return runner.run(work(signals))
    loop = asyncio.new_event_loop()

    def run_there() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(work(signals))

    def interrupt() -> None:
        with suppress(RuntimeError):  # It has just ended.
            loop.call_soon_threadsafe(signals.take, "Ctrl-C")

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(run_there)
        try:
            while not outcome.done():
                try:
                    outcome.exception()
                except KeyboardInterrupt:
                    interrupt()
        finally:
            if not outcome.done():  # Another signal's handler has raised, such as a test's timeout.
                interrupt()
        return outcome.result()


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
