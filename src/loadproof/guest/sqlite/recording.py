"""The activity that keeps a ledger of one SQLite file. Its order is `{path}`."""

from __future__ import annotations

from _thread import get_ident
from contextlib import suppress
from importlib import import_module
from time import monotonic
from typing import Any

from ..activity import Activity, Order
from .driver import instrument
from .ledger import LEDGERS, Ledger

_DRIVERS = ("sqlite3", "pysqlite3")
_REFRESH_SECONDS = 0.5
_MAIN_THREAD = get_ident()


class Recording(Activity):
    @classmethod
    def prepare(cls) -> None:
        for name in _DRIVERS:
            with suppress(ImportError):
                instrument(import_module(name))

    def follow(self, order: Order) -> None:
        self._path = order["path"]
        self._ledger = LEDGERS[self._path] = Ledger()
        self._report: dict[str, Any] = {}
        self._stale_at = 0.0

    def end(self) -> None:
        if LEDGERS.get(self._path) is self._ledger:
            del LEDGERS[self._path]
        self._stale_at = 0.0

    def report(self) -> dict[str, Any]:
        """Made anew only now and then, since that takes the service's time. The main thread asks as it exits."""
        if monotonic() >= self._stale_at or get_ident() == _MAIN_THREAD:
            self._report = {"statements": self._ledger.report()}
            self._stale_at = monotonic() + _REFRESH_SECONDS
        return self._report


ACTIVITY = Recording
