"""Calls of a named function raise an error, or are delayed, before its body runs."""

from __future__ import annotations

import builtins
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from random import Random
from typing import Any

from ..activity import Order
from ..calls import Callee, Watcher, callee_of, stop_watching, watch
from ..names import Found, Seeking, UnusableError, find, in_any_module
from ..own import own_work

_NAP_SECONDS = 0.05  # A delay is slept in pieces, so that it ends when the fault does.
_MOST_ARGUMENTS = 5


class FunctionFault(Seeking, Watcher):
    def __init__(self, lineage: str, tell: Callable[[], None]) -> None:
        super().__init__(lineage, tell)
        self._order: Order = {}
        self._watched: set[tuple[int, int]] = set()
        self._error: type[BaseException] | None = None
        self._has_ended = False

    def follow(self, order: Order) -> None:
        if not self._order:
            self._random = Random(f"{order['seed']} {self.lineage}")
        self._order, self.names = order, [order["function"]]

    def attach(self, name: str, found: list[Found]) -> None:
        for callee in [callee_of(name, each) for each in found]:
            if "error" in self._order and self._error is None:
                self._error = _error_named(self._order["error"], callee)
            if (key := (id(callee.function), id(callee.receiver))) not in self._watched:
                watch(callee, self)
                self._watched.add(key)

    def end(self) -> None:
        self._has_ended = True
        stop_watching(self)
        super().end()

    def call(self, proceed: Callable[[], Any]) -> Any:
        with own_work():
            for seconds in self._strike():
                time.sleep(seconds)  # Looked up now: under gevent, it lets other greenlets run.
        return proceed()

    async def call_async(self, proceed: Callable[[], Awaitable[Any]]) -> Any:
        with own_work():
            for seconds in self._strike():
                await _async_library().sleep(seconds)
        return await proceed()

    def _strike(self) -> Iterator[float]:
        """Raise the error, or give the times to sleep."""
        order = self._order
        self.count("calls")
        if self._random.random() >= order["probability"]:
            return
        self.count("struck", is_proof=True)
        if self._error:
            raise _made(self._error, order["message"])
        now = time.monotonic()
        deadline = now + order["delay"] + self._random.uniform(-order["jitter"], order["jitter"])
        while now < deadline and not self._has_ended:
            yield min(deadline - now, _NAP_SECONDS)
            before, now = now, time.monotonic()
            self.count("seconds", now - before)


def _async_library() -> Any:
    asyncio = sys.modules.get("asyncio")
    return asyncio if asyncio and asyncio._get_running_loop() else sys.modules.get("trio", asyncio)


def _error_named(name: str, callee: Callee) -> type[BaseException]:
    """`module:Name`, `module.Name`, or a name as the function itself would see it."""
    visible = {**vars(builtins), **callee.function.__globals__}
    if ":" in name:
        value = find(name)[0].value
    elif (first := name.partition(".")[0]) in visible:
        value = visible[first]
        for part in name.split(".")[1:]:
            value = getattr(value, "__dict__", {}).get(part)
    elif "." in name:
        value = find(":".join(name.rsplit(".", 1)))[0].value
    else:

        def known() -> list[str]:
            return [key for key, each in {**visible, **in_any_module(name)}.items() if _is_error(each)]

        raise UnusableError(f"no exception is named {name}", sought=name, known=known)
    if not _is_error(value):
        raise UnusableError(f"{name} is not an exception class")
    return value  # type: ignore[no-any-return]


def _is_error(value: Any) -> bool:
    return issubclass(type(value), type) and issubclass(value, BaseException)


def _made(kind: type[BaseException], message: str) -> BaseException:
    """Many exceptions need more than a message."""
    for padding in range(_MOST_ARGUMENTS):
        with suppress(Exception):
            return kind(message, *[None] * padding)
    error = kind.__new__(kind)
    error.args = (message,)
    return error


ACTIVITY = FunctionFault
