"""The account of one database's plans. Its size is bounded."""

from loadproof.databases.postgres_log.plans import Explained, heaviest_walk, plan_lines, rows_returned, rows_visited
from loadproof.evidence.topics.queries import Statement
from loadproof.guest.sql import postgres_shape
from loadproof.guest.sqlite.ledger import MOST_SHAPES, OTHERS

_MOST_TEXTS = 1000
_LONGEST_KEPT_TEXT = 4000


class Ledger:
    def __init__(self) -> None:
        self._statements: dict[tuple[str, bool], Statement] = {}
        self._most_rows: dict[tuple[str, bool], float] = {}
        self._shapes: dict[str, str] = {}

    @property
    def statements(self) -> list[Statement]:
        return list(self._statements.values())

    def take(self, explained: Explained, weight: float, is_nested: bool) -> None:
        """`weight` is how many executions this one stands for. The plan that is kept is the one with the most rows."""
        key = (self._shape(explained.sql), is_nested)
        if key not in self._statements:
            key = key if len(self._statements) < MOST_SHAPES else (OTHERS, is_nested)
            self._statements.setdefault(key, Statement(key[0], 0.0, 0.0, is_nested=is_nested))
        statement, rows = self._statements[key], rows_visited(explained.root)
        statement.calls += weight
        statement.variance += weight * (weight - 1)
        statement.rows = (statement.rows or 0.0) + rows * weight
        statement.returned += rows_returned(explained.root) * weight
        if rows > self._most_rows.get(key, -1.0):
            self._most_rows[key] = rows
            statement.plan, statement.walk = plan_lines(explained.root), heaviest_walk(explained.root)

    def _shape(self, sql: str) -> str:
        if (shape := self._shapes.get(sql)) is None:
            shape = postgres_shape(sql)
            if len(self._shapes) >= _MOST_TEXTS:
                self._shapes.clear()
            if len(sql) <= _LONGEST_KEPT_TEXT:
                self._shapes[sql] = shape
        return shape
