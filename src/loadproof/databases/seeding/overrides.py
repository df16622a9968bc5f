"""The values that a plan gives a column."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from loadproof.databases.seeding.drawing import Values, listed, rank_at
from loadproof.databases.seeding.schema import Column, Value
from loadproof.databases.seeding.vocabulary import Vocabulary
from loadproof.language.templates import Scope, as_text, fields_of, parse_template, render, strings_in, whole_field
from loadproof.plan.tables import ROW, RowValue, SeededColumn

_MARK = "\ue000row\ue000"  # Stands for the row's number, so that a template is rendered once and not for each row.
_WHOLE_MARK = "\ue000whole\ue000"
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples spread evenly between 0 and 1.


def numbers_rows(section: SeededColumn) -> bool:
    return any(map(_has_row, _cells(section)))


def is_distinct(section: SeededColumn) -> bool:
    return bool(_cells(section)) and all(map(_has_row, _cells(section)))


def given_values(section: SeededColumn, column: Column, scope: Scope, vocabulary: Vocabulary) -> Values | None:
    """If it numbers its rows, these are each row's in turn. Raises ValueError."""
    skew = section.skew or 0.0
    if section.span:
        low, high = section.span
        return Values(high - low + 1, lambda index: low + index, skew)
    if section.fake:
        made = (_stored(_plain(value), column) for value in vocabulary.from_provider(section.fake))
        cut = (value[: column.longest] if isinstance(value, str) else value for value in made)
        return listed(list(dict.fromkeys(cut)), skew)
    makers = [_compiled(cell, column, scope) for cell in _cells(section)]
    if not numbers_rows(section):
        return listed([make(0) for make in makers], skew) if makers else None
    return Values(2**53, lambda index: makers[rank_at(index * _GOLDEN % 1, len(makers), skew)](index + 1))


def _cells(section: SeededColumn) -> tuple[RowValue, ...]:
    return section.choice or ((section.value,) if section.value else ())


def _has_row(cell: RowValue) -> bool:
    return any(field.root == ROW for text in strings_in(cell.json) for field in fields_of(parse_template(text)))


def _compiled(cell: RowValue, column: Column, scope: Scope) -> Callable[[int], Value]:
    rendered = _rendered(cell.json, {**scope, ROW: _MARK})
    if rendered == _WHOLE_MARK and column.kind in ("integer", "decimal"):
        return int
    value = _stored(rendered, column)
    if not isinstance(value, str):
        return lambda row: value
    pieces = value.replace(f'"{_WHOLE_MARK}"', _MARK).replace(_WHOLE_MARK, _MARK).split(_MARK)
    return lambda row: str(row).join(pieces)


def _rendered(value: Any, scope: Scope) -> Any:
    if isinstance(value, Mapping):
        return {render(key, scope): _rendered(item, scope) for key, item in value.items()}
    if isinstance(value, list):
        return [_rendered(item, scope) for item in value]
    if not isinstance(value, str):
        return value
    field = whole_field(parse_template(value))
    return render(value, scope) if field is None else _WHOLE_MARK if field.root == ROW else field.lookup(scope)


def _plain(value: Any) -> Any:
    return value if isinstance(value, bytes) else json.loads(json.dumps(value, default=str))


def _stored(value: Any, column: Column) -> Value:
    if value is None or isinstance(value, bytes):
        return value
    if column.kind == "json":
        return json.dumps(value, ensure_ascii=False)
    if column.kind == "array" and isinstance(value, list):
        items = (as_text(item).replace("\\", "\\\\").replace('"', '\\"') for item in value)
        return "{" + ",".join(f'"{item}"' for item in items) + "}"
    is_number = isinstance(value, int | float) and column.kind != "text" and abs(value) < 2**63
    return value if is_number else as_text(value)
