"""What a journey awaits while its request is open.

An asyncio future would wake the journey on the loop's next round, which costs a good part of a request and makes the
next one late. A task accepts anything that behaves as a future does (see `asyncio.isfuture`), so this one lets the
journey go on within the callback that brings the reply. It serves one request after another, until one goes wrong.

Its lane sets `_asyncio_future_blocking` before each wait, and gives the answer with `context.run(wake, answer)`. That
must be from a callback of the loop, since one task cannot run within another.
"""

import asyncio
from collections.abc import Callable, Generator
from contextvars import Context
from itertools import repeat
from typing import TYPE_CHECKING, Self


class Answer:
    __slots__ = (
        "__await__",
        "_asyncio_future_blocking",
        "_error",
        "_loop",
        "context",
        "get_loop",
        "is_spent",
        "result",
        "wake",
    )

    if TYPE_CHECKING:

        def __await__(self) -> Generator[Self, None, None]: ...

    def __init__(self) -> None:
        self._asyncio_future_blocking = False
        self._loop = asyncio.get_running_loop()
        self._error: BaseException | None = None
        self.is_spent = False
        # These three are called for each request, and they cost least when no Python is behind them.
        setattr(self, "__await__", (self,).__iter__)  # noqa: B010
        self.get_loop = repeat(self._loop).__next__
        self.result: Callable[[], object] = tuple

    def fail(self, error: BaseException) -> bool:
        """False if nothing waits any more."""
        if self.is_spent:
            return False
        self.is_spent, self._error, self.result = True, error, self._raise
        self._loop.call_soon(self.wake, self, context=self.context)
        return True

    def add_done_callback(self, wake: Callable[["Answer"], object], *, context: Context) -> None:
        self.wake = wake
        self.context = context

    def _raise(self) -> None:
        if self._error:
            raise self._error

    def cancel(self, msg: object = None) -> bool:
        return self.fail(asyncio.CancelledError(msg))
