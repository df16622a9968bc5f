"""One process's account of the statements in one database. Each is counted; some are measured."""

from __future__ import annotations

from _random import Random
from _thread import RLock
from typing import Any

from ..sql import is_query, sqlite_shape
from .program import UNKNOWN, Program

MOST_SHAPES = 300
OTHERS = "other statements"
_MOST_TEXTS = 1000
_LONGEST_KEPT_TEXT = 4000
_FIRST_MEASURED = 5
_LEAST_CHANCE = 0.02

LEDGERS: dict[str, Ledger] = {}  # By the database's path, while it is being recorded.


class Entry:
    """The sums are over the measured executions, each weighted by the number that it stands for."""

    def __init__(self, shape: str) -> None:
        self.shape = shape
        self.program: Program | None = None
        self.calls = 0
        self.weight = self.steps = self.returned = 0.0
        self.counted: float | None = None  # Rows of full scans, where SQLite tells.
        self.has_only_steps = False

    def report(self) -> dict[str, Any]:
        program, weight = self.program or UNKNOWN, self.weight
        report = {"text": self.shape, "calls": self.calls, "plan": program.plan}
        if weight and (self.counted is not None or (self.has_only_steps and program is not UNKNOWN)):
            counted = None if self.counted is None else self.counted / weight
            rows, loop = program.visited(counted, self.steps / weight, self.returned / weight)
            report.update(rows=rows * self.calls, returned=self.returned / weight * self.calls)
            report["is_estimate"] = counted is None or (loop is not None and not loop.is_counted)
            if loop:
                report["walk"] = {"table": loop.table, "columns": loop.columns, "is_plain": loop.is_plain}
        return report


class Ledger:
    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._by_text: dict[str, Entry | None] = {}
        self._lock = RLock()
        self._chance = Random(0).random  # Not the service's own source, whose sequence must stay as it is.

    def note(self, sql: str) -> tuple[Entry | None, float]:
        """Count an execution. If it is to be measured, the number is how many it stands for; else it is 0."""
        with self._lock:
            try:
                entry = self._by_text[sql]
            except KeyError:
                entry = self._entry(sql)
            if entry is None:
                return None, 0.0
            entry.calls += 1
            chance = min(1.0, max(_LEAST_CHANCE, _FIRST_MEASURED / entry.calls))
            return entry, 1 / chance if self._chance() < chance else 0.0

    def report(self) -> list[dict[str, Any]]:
        return [entry.report() for entry in list(self._entries.values())]

    def _entry(self, sql: str) -> Entry | None:
        shape, entry = sqlite_shape(sql), None
        if is_query(shape):
            if shape not in self._entries and len(self._entries) >= MOST_SHAPES:
                shape = OTHERS
            entry = self._entries.setdefault(shape, Entry(shape))
            if shape == OTHERS:
                entry.program = UNKNOWN
        if len(self._by_text) >= _MOST_TEXTS:
            self._by_text.clear()
        if len(sql) <= _LONGEST_KEPT_TEXT:
            self._by_text[sql] = entry
        return entry
