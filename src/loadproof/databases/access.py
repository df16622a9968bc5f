"""Long work on a database of the rig, in a thread that a deadline or an interrupt can end at once."""

import asyncio
import os
import socket
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from loadproof.databases.locating import PostgresDatabase, SqliteFile, connect

T = TypeVar("T")

_LOCK_SECONDS = 2.0  # SQLite cannot be interrupted while it waits for a lock.


class DatabaseError(Exception):
    """The database refused something. The text is its own."""


class _StoppedError(Exception):
    pass


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Access:
    """One connection, which begins no transaction by itself."""

    connection: Any = None
    refusal: type[Exception] = sqlite3.Error  # What its driver raises.

    def __init__(self, database: SqliteFile | PostgresDatabase, writes: bool) -> None:
        self.database = database
        self.is_postgres = isinstance(database, PostgresDatabase)
        self._writes = writes
        self._is_stopped = False
        self._closing = threading.Lock()

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        self.heed_stop()
        cursor = self.connection.execute(sql, parameters) if parameters else self.connection.execute(sql)
        return list(cursor.fetchall()) if cursor.description else []

    def heed_stop(self) -> None:
        if self._is_stopped:
            raise _StoppedError

    def run(self, work: Callable[["Access"], T]) -> T:
        try:
            self._open()
            return work(self)
        except self.refusal as error:
            raise DatabaseError(" ".join(str(error).split())) from None
        finally:
            with self._closing:
                if self.connection is not None:
                    self.connection.close()
                    self.connection = None

    def stop(self) -> None:
        """From another thread."""
        self._is_stopped = True
        with self._closing:
            if self.connection is not None and not self.is_postgres:
                self.connection.interrupt()
            elif self.connection is not None:
                with suppress(self.refusal):
                    self.connection.cancel_safe(timeout=1)
                # A server that is stuck would answer neither the statement nor the request to cancel it.
                with suppress(OSError, self.refusal), socket.socket(fileno=os.dup(self.connection.fileno())) as line:
                    line.shutdown(socket.SHUT_RDWR)

    def _open(self) -> None:
        if isinstance(self.database, SqliteFile):
            uri = f"{self.database.path.as_uri()}?mode=rw"
            self.connection = sqlite3.connect(uri, _LOCK_SECONDS, isolation_level=None, cached_statements=0, uri=True)
            self.query(f"PRAGMA query_only = {int(not self._writes)}")
        else:
            self.connection = connect(self.database, prepare_threshold=None, client_encoding="UTF8")
            self.refusal = self.connection.Error
            self.query("SET statement_timeout = 0")
            self.query(f"SET default_transaction_read_only = {not self._writes}")


async def work_on(
    database: SqliteFile | PostgresDatabase, work: Callable[[Access], T], seconds: float, *, writes: bool = False
) -> T:
    """Raises TimeoutError, DatabaseError or BlockedError. However it ends, the connection is closed by then."""
    access = Access(database, writes)
    working = asyncio.get_running_loop().run_in_executor(None, access.run, work)
    try:
        if not (await asyncio.wait([working], timeout=seconds))[0]:
            raise TimeoutError
        return working.result()
    finally:
        working.add_done_callback(lambda done: done.exception())  # Or asyncio would print why stopped work ended.
        while not working.done():
            await asyncio.to_thread(access.stop)
            await asyncio.wait([working], timeout=0.1)
