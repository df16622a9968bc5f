"""Keeping what a pool has, and seeing who goes without.

Taking begins when this process first asks the pool for something. That shows which event loop the pool belongs to. It
also keeps a master process from opening connections that its workers would inherit.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from math import inf
from typing import Any

from ..calls import Watcher, stop_watching, watch
from ..own import IS_OWN, own_work, sleep, start_thread
from .grip import Grip
from .pools import Pool

MOST_TAKEN = 1000  # Where neither the plan nor the pool gives a number.
_POLL_SECONDS = 0.02
_HEAD_START_SECONDS = 0.5
_WAIT_SECONDS = 0.1  # Where a pool does not show that it is empty, a call that takes this long has waited.


class Borrower(Grip, Watcher):
    def __init__(self, pool: Pool, count: Callable[..., None], wanted: int | None) -> None:
        super().__init__(count)
        self.wanted = wanted
        self.pool = pool
        self._taken: list[Any] = []
        self._giving: list[Any] = []
        self._asking: dict[object, float] = {}
        self._unclaimed = [True]  # Whoever pops this begins the taking.
        self._head_start_until = inf
        watch(pool.door, self)

    @property
    def held(self) -> int:
        return len(self._taken)

    @property
    def is_over(self) -> bool:
        return not self._taken and not self._giving

    def tend(self) -> None:
        for caller, began in self._asking.copy().items():
            if time.monotonic() - began > _WAIT_SECONDS and self._asking.pop(caller, 0.0):
                self._count("waited", is_proof=True)

    def end(self) -> None:
        self.has_ended = True
        stop_watching(self)

    def abandon(self) -> None:
        self.has_ended = True
        stop_watching(self)
        if self.pool.is_in_memory:
            self._give_back(0)
        _parents.append(self._taken)

    def call(self, proceed: Callable[[], Any]) -> Any:
        with own_work():
            self._begin()
            while not self.pool.is_async and self._has_head_start():
                time.sleep(0.001)
        with self._asked() as answered:
            return answered(proceed())

    async def call_async(self, proceed: Callable[[], Awaitable[Any]]) -> Any:
        with own_work():
            self._begin()
            while self._has_head_start():
                await sys.modules["asyncio"].sleep(0.001)
        with self._asked() as answered:
            return answered(await proceed())

    def _start_taking(self) -> None:
        raise NotImplementedError

    def _begin(self) -> None:
        with suppress(IndexError):
            self._unclaimed.pop()
            self._head_start_until = time.monotonic() + _HEAD_START_SECONDS
            try:
                self._start_taking()
            except Exception as error:
                self._failed(error)

    def _has_head_start(self) -> bool:
        """The first callers stand back until what is free has been taken."""
        is_empty = self.pool.is_empty
        if (
            self._shortfall() <= 0
            or time.monotonic() > self._head_start_until
            or (is_empty and is_empty() and self.held)
        ):
            self._head_start_until = 0.0
        return self._head_start_until > 0

    def _shortfall(self) -> float:
        wanted = 0 if self.has_ended else self.wanted or self.pool.size or MOST_TAKEN
        return min(wanted, self.pool.size or inf) - self.held

    def _keep(self, taken: Any) -> None:
        if taken is not False:
            self._taken.append(taken)
            if not self.has_ended:
                self.most_held = max(self.most_held, self.held)

    def _failed(self, error: Exception) -> None:
        self._head_start_until = 0.0
        self.failure = f"{type(error).__name__}: {error}".removesuffix(": ")

    def _give_back(self, keeping: float) -> None:
        while self.held > keeping:
            with self._one_to_give() as some:
                for taken in some:
                    self.pool.give(taken)

    @contextmanager
    def _one_to_give(self) -> Iterator[list[Any]]:
        self._giving.append(None)
        try:
            some = []
            with suppress(IndexError):  # Another thread was quicker.
                some.append(self._taken.pop())
            yield some
        except Exception as error:
            self.residue = f"{type(error).__name__}: {error}"
        finally:
            self._giving.pop()

    @contextmanager
    def _asked(self) -> Iterator[Callable[[Any], Any]]:
        """Count a caller that finds the pool empty while some of it is held here, and how that ends."""
        is_empty, caller, answers = self.pool.is_empty, object(), []
        with own_work():
            self._count("asked")
            may_lack = bool(self.held) and (is_empty is None or is_empty())
            if may_lack and is_empty:
                self._count("waited", is_proof=True)
            elif may_lack:
                self._asking[caller] = time.monotonic()

        def answered(answer: Any) -> Any:
            answers.append(answer)
            return answer

        try:
            yield answered
        finally:
            is_uncounted = self._asking.pop(caller, 0.0)
            if may_lack and not self.has_ended and (not answers or answers[0] is False):
                self._count("refused")
                if is_uncounted:
                    self._count("waited", is_proof=True)


class ThreadBorrower(Borrower):
    def end(self) -> None:
        super().end()
        if self._taken:
            start_thread(lambda: self._give_back(0))  # The taker may be waiting for one more.

    def _start_taking(self) -> None:
        start_thread(self._take)

    def _take(self) -> None:
        while not self.has_ended:
            if self._shortfall() > 0:
                try:
                    self._keep(self.pool.take())
                    continue
                except Exception as error:
                    self._failed(error)
            self._give_back(self.held + self._shortfall())
            sleep(_POLL_SECONDS)
        self._give_back(0)


class TaskBorrower(Borrower):
    """One task takes and gives, since some locks belong to the task that took them."""

    _task: Any = None
    _is_taking = False
    _was_interrupted = False

    @property
    def is_over(self) -> bool:
        return super().is_over or self._task.get_loop().is_closed()

    def want(self, wanted: int | None) -> None:
        super().want(wanted)
        self._wake()

    def end(self) -> None:
        super().end()
        self._wake()

    def _start_taking(self) -> None:
        self._task = sys.modules["asyncio"].get_running_loop().create_task(self._take())

    def _wake(self) -> None:
        def interrupt() -> None:
            if self._is_taking and self._shortfall() <= 0:
                self._was_interrupted = True
                self._task.cancel()

        if self._task:
            with suppress(RuntimeError):  # The loop is closed.
                self._task.get_loop().call_soon_threadsafe(interrupt)

    async def _take(self) -> None:
        IS_OWN.set(True)
        try:
            while not self.has_ended:
                if self._shortfall() <= 0 or not await self._take_one():
                    await self._give_back_async(self.held + self._shortfall())
                    await sys.modules["asyncio"].sleep(0 if self.has_ended else _POLL_SECONDS)
        finally:
            await self._give_back_async(0)

    async def _take_one(self) -> bool:
        self._is_taking, self._was_interrupted = True, False
        try:
            self._keep(await self.pool.take())
            return True
        except sys.modules["asyncio"].CancelledError:
            if not self._was_interrupted:
                raise
        except Exception as error:
            self._failed(error)
        finally:
            self._is_taking = False
        return False

    async def _give_back_async(self, keeping: float) -> None:
        while self.held > keeping:
            with self._one_to_give() as some:
                for taken in some:
                    if hasattr(giving := self.pool.give(taken), "__await__"):
                        await giving


_parents: list[Any] = []  # What a forked child inherited. Collecting it would close its parent's connections.
