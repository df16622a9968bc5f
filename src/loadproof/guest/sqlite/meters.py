"""Measuring one execution as the service runs it. Nothing is ever run a second time.

SQLite keeps counters for each prepared statement, and most builds show them in the table `sqlite_stmt`. For the other
builds there is the progress handler, which tells only roughly how many steps were taken.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .ledger import Entry
from .program import UNKNOWN, Ask, explain

# SQLite keeps a statement's text only as far as its semicolon.
_COUNTERS = """SELECT total(nscan + naidx), total(nstep) FROM sqlite_stmt
    WHERE sql = ? OR (substr(sql, -1) = ';' AND instr(?, sql) = 1)"""
_WRAP = 2**32
_STEPS_A_CALL = 1000  # Each call of a handler has to wait for the interpreter's lock.


class Meter:
    """`around` makes each call of the driver that belongs to the execution."""

    def __init__(self, connection: Any, entry: Entry, weight: float) -> None:
        self._connection = connection
        self._entry = entry
        self._weight = weight
        entry.weight += weight

    def around(self, call: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        raise NotImplementedError

    def gave(self, rows: int) -> None:
        self._entry.returned += rows * self._weight

    def settle(self) -> None:
        """Bring the account up to date."""

    def failed(self) -> None:
        if self._entry.program is UNKNOWN:  # It does not compile, so it visits nothing.
            self._entry.counted = self._entry.counted or 0.0


class CounterMeter(Meter):
    def __init__(self, connection: Any, entry: Entry, weight: float, sql: str) -> None:
        self._texts = (sql, sql)
        self._last = connection._loadproof_ask(_COUNTERS, self._texts)[0]
        super().__init__(connection, entry, weight)

    def around(self, call: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        return call(*arguments, **named)

    def settle(self) -> None:
        try:
            now = self._connection._loadproof_ask(_COUNTERS, self._texts)[0]
        except Exception:  # Such as a connection that has been closed.
            return
        scanned, steps = ((new - old) % _WRAP for new, old in zip(now, self._last))  # noqa: B905
        self._last = now
        if now[1] and max(scanned, steps) < _WRAP / 2:  # Else the statement has left the driver's cache.
            self._entry.counted = (self._entry.counted or 0.0) + scanned * self._weight
            self._entry.steps += steps * self._weight


class ProgressMeter(Meter):
    """The service's own handler, such as a time limit, is still called as often as it asked."""

    def around(self, call: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        self._entry.has_only_steps = True
        theirs, their_steps = self._connection._loadproof_handler
        steps = their_steps if theirs and their_steps > 0 else _STEPS_A_CALL

        def handler() -> Any:
            self._entry.steps += steps * self._weight
            return theirs() if theirs and their_steps > 0 else 0

        self._connection._loadproof_handle(handler, steps)
        try:
            return call(*arguments, **named)
        finally:
            self._connection._loadproof_handle(*self._connection._loadproof_handler)


def meter_for(connection: Any, entry: Entry, weight: float, sql: str, parameters: Any) -> Meter | None:
    """`parameters` are None where they cannot be looked at twice. Whatever goes wrong, the statement still runs."""
    ask: Ask = connection._loadproof_ask
    try:
        if entry.program is None and parameters is not None:
            entry.program = UNKNOWN
            entry.program = explain(ask, sql, parameters)
    except Exception:  # The service is about to get the same error, or its authorizer forbids our questions.
        pass
    try:
        if connection._loadproof_has_counters():
            return CounterMeter(connection, entry, weight, sql)
        return ProgressMeter(connection, entry, weight)
    except Exception:
        return None
