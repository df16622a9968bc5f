"""What a journey awaits while its request is open.

An asyncio future would wake the journey on the loop's next round, which costs a good part of a request and makes the
next one late. A task accepts anything that behaves as a future does (see `asyncio.isfuture`), so this one lets the
journey go on within the callback that brings the reply. It serves one request after another, until one goes wrong.
"""

import asyncio
from collections.abc import Callable, Generator
from contextvars import Context
from itertools import repeat
from typing import Self


class Answer:
    __slots__ = ("_asyncio_future_blocking", "_context", "_error", "_loop", "_wake", "get_loop", "is_spent", "result")

    def __init__(self) -> None:
        self._asyncio_future_blocking = False
        self._loop = asyncio.get_running_loop()
        self._error: BaseException | None = None
        self.is_spent = False
        # The task calls these two for each request, and they cost least when no Python is behind them.
        self.get_loop = repeat(self._loop).__next__
        self.result: Callable[[], object] = tuple

    def give(self) -> None:
        """Only from a callback of the loop, since one task cannot run within another."""
        self._context.run(self._wake, self)

    def fail(self, error: BaseException) -> bool:
        """False if nothing waits any more."""
        if self.is_spent:
            return False
        self.is_spent, self._error, self.result = True, error, self._raise
        self._loop.call_soon(self._wake, self, context=self._context)
        return True

    def __await__(self) -> Generator[Self, None, None]:
        self._asyncio_future_blocking = True
        yield self

    def add_done_callback(self, wake: Callable[["Answer"], object], *, context: Context) -> None:
        self._wake = wake
        self._context = context

    def _raise(self) -> None:
        if self._error:
            raise self._error

    def cancel(self, msg: object = None) -> bool:
        return self.fail(asyncio.CancelledError(msg))
