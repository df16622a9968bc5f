"""What simple CHECKs allow: bounds, lengths, lists of values, and the order of two columns.

Any other is passed over. Plausible values often meet it, and the database says so if they do not.
"""

import logging
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from fractions import Fraction
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from loadproof.databases.seeding.schema import Column, Comparison, Value

_OPERATORS = {exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<=", exp.EQ: "=", exp.NEQ: "<>"}
_MIRRORED = str.maketrans("<>", "><")


def sqlite_checks(definition: str) -> Iterator[tuple[str, str]]:
    """The name, if it has one, and the condition of each CHECK in a CREATE TABLE. SQLite keeps only that text."""
    try:
        tokens = sqlglot.tokenize(definition, read="sqlite")
    except SqlglotError:
        return
    words = [definition[token.start : token.end + 1].upper() for token in tokens]
    for start in (index for index in range(2, len(words)) if words[index : index + 2] == ["CHECK", "("]):
        depth = 0
        for end in range(start + 1, len(words)):
            depth += {"(": 1, ")": -1}.get(words[end], 0)
            if not depth:
                name = tokens[start - 1].text if words[start - 2] == "CONSTRAINT" else ""
                yield name, definition[tokens[start + 1].end + 1 : tokens[end].start]
                break


def narrow(columns: Mapping[str, Column], condition: str, dialect: str) -> list[Comparison]:
    """Narrow the columns to what the condition allows, and give what it demands of pairs of them."""
    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)
    try:
        tree = sqlglot.parse_one(condition, read=dialect)
    except (SqlglotError, RecursionError):
        return []
    return list(_Reader(columns).read(tree))


class _Reader:
    def __init__(self, columns: Mapping[str, Column]) -> None:
        self._columns = {name.lower(): column for name, column in columns.items()} | dict(columns)

    def read(self, node: Any) -> Iterator[Comparison]:
        node = _bare(node)
        if isinstance(node, exp.And):
            for part in node.flatten():
                yield from self.read(part)
        elif isinstance(node, exp.Or):
            yield from self._read_alternatives([_bare(part) for part in node.flatten()])
        elif isinstance(node, exp.Between):
            yield from self._compare(node.this, ">=", node.args["low"])
            yield from self._compare(node.this, "<=", node.args["high"])
        elif membership := self._membership(node):
            _allow(*membership)
        elif type(node) in _OPERATORS:
            yield from self._compare(node.this, _OPERATORS[type(node)], node.expression)
        elif _is_call(node, "json_valid") and (column := self._column(node.expressions[0])):
            column.kind = "json"

    def _read_alternatives(self, parts: list[Any]) -> Iterator[Comparison]:
        """Several values of one column are a list. Otherwise it is enough to meet the first."""
        if any(map(_is_presence_test, parts)):  # The seeder leaves few columns NULL, so that one is met.
            return
        parts = [part for part in parts if not _is_null_test(part)]
        memberships = [membership for part in parts if (membership := self._membership(part))]
        if parts and len(memberships) == len(parts) and len({column.name for column, _ in memberships}) == 1:
            _allow(memberships[0][0], [value for _, values in memberships for value in values])
        elif parts:
            yield from self.read(parts[0])

    def _membership(self, node: Any) -> tuple[Column, list[Value]] | None:
        if isinstance(node, exp.In):
            items = node.expressions
        elif isinstance(node, exp.EQ):
            right = _bare(node.expression)
            items = _bare(right.this).expressions if isinstance(right, exp.Any) else [right]
        else:
            return None
        values: list[Value] = [value for item in items if (value := self._literal(item)) is not None]
        return (column, values) if values and (column := self._column(node.this)) else None

    def _compare(self, left: Any, operator: str, right: Any) -> Iterator[Comparison]:
        if self._literal(left) is not None:
            left, right = right, left
            operator = operator if operator == "<>" else operator.translate(_MIRRORED)
        column, other, limit = self._column(left), self._column(right), self._literal(right)
        if column and other:
            yield Comparison(column.name, operator, other.name)
        elif column and limit is not None and operator == "<>":
            column.choices = column.choices and tuple(value for value in column.choices if value != limit)
        elif column and limit is not None:
            with suppress(ValueError):
                _bound(column, operator, limit)
        elif isinstance(length := _bare(left), exp.Length) and isinstance(limit, int):
            inner = _bare(length.this)
            if measured := self._column(inner.this if isinstance(inner, exp.Trim) else inner):
                _bound_length(measured, operator, limit)

    def _column(self, node: Any) -> Column | None:
        node = _bare(node)
        if not isinstance(node, exp.Column):
            return None
        return self._columns.get(node.name) or self._columns.get(node.name.lower())

    def _literal(self, node: Any) -> Value:
        node = _bare(node)
        if isinstance(node, exp.Neg) and isinstance(number := self._literal(node.this), int | float):
            return -number
        if isinstance(node, exp.Boolean):
            return bool(node.this)
        if isinstance(node, exp.Literal):
            return node.name if node.is_string else int(node.name) if node.name.isdecimal() else float(node.name)
        is_loose_text = isinstance(node, exp.Column) and node.this.args.get("quoted") and not self._column(node)
        return str(node.name) if is_loose_text else None  # SQLite takes "text" that names no column as 'text'.


def _bare(node: Any) -> Any:
    while isinstance(node, exp.Paren | exp.Cast):
        node = node.this
    return node


def _is_null_test(node: Any) -> bool:
    node = _bare(node)
    return isinstance(node, exp.Is) and isinstance(node.expression, exp.Null)


def _is_presence_test(node: Any) -> bool:
    """sqlglot reads IS NOT NULL in one of two ways, by dialect."""
    if isinstance(node, exp.Not):
        return _is_null_test(node.this)
    return _is_null_test(node) and bool(node.args.get("negate"))


def _is_call(node: Any, name: str) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() == name and bool(node.expressions)


def _allow(column: Column, values: list[Value]) -> None:
    allowed = (value for value in dict.fromkeys(values) if column.choices is None or value in column.choices)
    column.choices = tuple(allowed) or column.choices


def _bound(column: Column, operator: str, limit: Value) -> None:
    if column.kind in ("date", "timestamp"):
        moment = datetime.fromisoformat(str(limit))
        number = Fraction(math.floor(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()))
    else:
        number = Fraction(str(limit))
    margin = 0 if "=" in operator else Fraction(1, 10**12)
    if operator[0] == ">":
        column.low = number + margin if column.low is None else max(column.low, number + margin)
    elif operator[0] == "<":
        column.high = number - margin if column.high is None else min(column.high, number - margin)


def _bound_length(column: Column, operator: str, limit: int) -> None:
    if operator in (">", ">=", "="):
        column.shortest = max(column.shortest, limit + (operator == ">"))
    if operator in ("<", "<=", "="):
        column.longest = min(column.longest or limit, limit - (operator == "<"))
