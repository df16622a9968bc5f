"""Putting subclasses of a driver's `Connection` and `Cursor` in their place, before the service imports them.

A service's own factories then derive from ours. A trace callback would be simpler, but the service may want the only
one there is, and a callback can deadlock two threads that share a connection.
"""

from __future__ import annotations

import os
import sys
from _thread import RLock
from functools import wraps
from types import ModuleType
from typing import Any
from urllib.parse import unquote, urlsplit

from .ledger import LEDGERS
from .meters import Meter, meter_for


def instrument(package: ModuleType) -> None:
    """`package` is sqlite3, or one that is made like it."""
    plain_connect = package.connect
    cursor = _cursor_class(package.Cursor)
    connection = _connection_class(package.Connection, package.Cursor, cursor)

    @wraps(plain_connect)
    def connect(*arguments: Any, **named: Any) -> Any:
        if len(arguments) <= 5:  # The sixth is the factory.
            named.setdefault("factory", connection)
        return plain_connect(*arguments, **named)

    for module in (package, package.dbapi2):
        vars(module).update(connect=connect, Connection=connection, Cursor=cursor)


def _path_of(database: Any) -> str:
    name = os.fsdecode(database)
    return os.path.realpath(unquote(urlsplit(name).path) if name.startswith("file:") else name)


def _connection_class(plain: Any, plain_cursor: Any, own_cursor: Any) -> type:
    has_counters: list[bool] = []

    class Connection(plain):  # type: ignore[misc]
        __module__ = plain.__module__
        __qualname__ = "Connection"
        _loadproof_path = ""
        _loadproof_handler: tuple[Any, int] = (None, 0)
        _loadproof_handle = plain.set_progress_handler

        def __init__(self, database: Any, *arguments: Any, **named: Any) -> None:
            plain.__init__(self, database, *arguments, **named)
            self._loadproof_path = _path_of(database)
            self._loadproof_turn = RLock()  # SQLite lets threads into a connection one at a time anyway.

        def cursor(self, factory: Any = own_cursor) -> Any:
            return plain.cursor(self, factory)

        if plain.__module__ == "sqlite3" and sys.version_info >= (3, 11):  # Older ones call `cursor` themselves.

            def execute(self, sql: str, parameters: Any = (), /) -> Any:
                return plain.cursor(self, own_cursor).execute(sql, parameters)

            def executemany(self, sql: str, rows: Any, /) -> Any:
                return plain.cursor(self, own_cursor).executemany(sql, rows)

        def set_progress_handler(self, progress_handler: Any, n: int) -> None:
            plain.set_progress_handler(self, progress_handler, n)
            self._loadproof_handler = (progress_handler, n)

        def _loadproof_ask(self, sql: str, parameters: Any) -> list[Any]:
            return list(plain_cursor(self).execute(sql, parameters).fetchall())

        def _loadproof_has_counters(self) -> bool:
            if not has_counters:
                has_counters.extend(self._loadproof_ask("SELECT sqlite_compileoption_used('ENABLE_STMTVTAB')", ())[0])
            return has_counters[0]

    return Connection


def _cursor_class(plain: Any) -> type:
    class Cursor(plain):  # type: ignore[misc]
        __module__ = plain.__module__
        __qualname__ = "Cursor"
        _loadproof_meter: Meter | None = None
        _loadproof_turn: Any = None  # Its connection's, from the first statement that is recorded.
        _loadproof_taken = 0

        def execute(self, sql: str, parameters: Any = (), /) -> Any:
            return _execute(self, plain.execute, sql, parameters, parameters)

        def executemany(self, sql: str, rows: Any, /) -> Any:
            first = rows[0] if isinstance(rows, (list, tuple)) and rows else None
            return _execute(self, plain.executemany, sql, rows, first)

        def fetchall(self) -> Any:
            return _fetch(self, plain.fetchall)

        def fetchmany(self, *size: Any, **named: Any) -> Any:
            return _fetch(self, plain.fetchmany, *size, **named)

        def fetchone(self) -> Any:
            try:
                return Cursor.__next__(self)
            except StopIteration:
                return None

        def __next__(self) -> Any:
            if self._loadproof_turn is None:
                return plain.__next__(self)
            with self._loadproof_turn:
                meter = self._loadproof_meter
                return plain.__next__(self) if meter is None else _measure_row(self, meter, plain.__next__)

    return Cursor


def _execute(cursor: Any, call: Any, sql: str, parameters: Any, example: Any) -> Any:
    connection = cursor.connection
    cursor._loadproof_meter = None
    ledger = LEDGERS.get(getattr(connection, "_loadproof_path", ""))
    if ledger is None or not isinstance(sql, str):
        return call(cursor, sql, parameters)
    entry, weight = ledger.note(sql)
    cursor._loadproof_turn = turn = connection._loadproof_turn
    with turn:
        meter = meter_for(connection, entry, weight, sql, example) if entry and weight else None
        if meter is None:
            return call(cursor, sql, parameters)
        cursor._loadproof_meter, cursor._loadproof_taken = meter, 0
        try:
            meter.around(call, cursor, sql, parameters)
        except Exception:
            meter.failed()
            raise
        finally:
            meter.settle()
        if cursor.description is None:
            meter.gave(max(0, cursor.rowcount))
        return cursor


def _fetch(cursor: Any, call: Any, *arguments: Any, **named: Any) -> Any:
    if cursor._loadproof_turn is None:
        return call(cursor, *arguments, **named)
    with cursor._loadproof_turn:
        meter = cursor._loadproof_meter
        if meter is None:
            return call(cursor, *arguments, **named)
        try:
            rows = meter.around(call, cursor, *arguments, **named)
        finally:
            meter.settle()
        meter.gave(len(rows))
        return rows


def _measure_row(cursor: Any, meter: Meter, call: Any) -> Any:
    """Any row may be the last that is asked for, so the counters are read after 1, 2, 4, 8 and so on."""
    try:
        row = meter.around(call, cursor)
    except BaseException:
        meter.settle()
        raise
    meter.gave(1)
    cursor._loadproof_taken = taken = cursor._loadproof_taken + 1
    if not taken & (taken - 1):
        meter.settle()
    return row
