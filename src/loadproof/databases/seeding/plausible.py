"""Values that suit a column, by its type, its constraints and its name."""

import hashlib
import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from fractions import Fraction

from loadproof.databases.seeding.drawing import Values, listed
from loadproof.databases.seeding.schema import Column, Value
from loadproof.databases.seeding.vocabulary import Vocabulary

_DAY = 86400
_YEAR = 365 * _DAY
_EPOCH = datetime(1970, 1, 1)
_ENDLESS = 2**53
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_GONE = r"deleted|removed|archived|discarded|revoked|disabled|banned|blocked|locked|suspended|hidden"
_MOMENT = r"(^|_)(at|timestamp|datetime|time)$|^(created|updated|modified|last_modified)$"
_NUMBERS = {
    r"quantity|qty": (1, 10),
    r"age": (18, 90),
    r"year": (1970, 2025),
    r"month": (1, 12),
    r"day": (1, 28),
    r"rating|stars|priority|level": (1, 5),
    r"status|state|type|kind|flag|version": (1, 3),
    r"percent(age)?|pct|score": (0, 100),
    r"lat(itude)?": (-90, 90),
    r"lng|lon(gitude)?": (-180, 180),
    r"cents": (100, 100_000),
}


def stays_null(column: Column) -> bool:
    """A row whose deleted_at is set would be hidden from the service."""
    return column.is_nullable and bool(re.search(rf"(^|_)({_GONE})_(at|on|by|by_id|until)$", _name(column)))


def is_moment(column: Column) -> bool:
    return _typed(column).kind in ("date", "timestamp")


@dataclass(frozen=True)
class Plausible:
    """For the columns of one table."""

    table: str
    vocabulary: Vocabulary
    seed: str
    today: int  # Its first second, since 1970.

    def any(self, column: Column) -> Values | None:
        """None for a type that is not known."""
        column, name = _typed(column), _name(column)
        if column.choices:
            return listed(column.choices, skew=1.0)
        match column.kind:
            case "integer" | "decimal" | "date" | "timestamp":
                low, high = self._usual(column)
                show = _shown(column)
                return Values(high - low + 1, lambda index: show(low + index), float(name.endswith("_id")))
            case "boolean":
                return listed(_truths(name), skew=1.0)
            case "text":
                pool = self.vocabulary.for_column(self.table, name, column.longest)
                texts = list(dict.fromkeys(_fitted(text, column) for text in pool))
                return listed(texts, skew=float(len(texts) < 10))
            case "time":
                return Values(_DAY, lambda second: str(_EPOCH + timedelta(seconds=second))[11:])
            case "interval":
                return Values(_DAY, lambda second: f"{second + 1} seconds")
            case "json":
                notes = dict.fromkeys(self.vocabulary.for_column(self.table, "title", None))
                return listed([json.dumps({"note": note}) for note in notes])
            case "address":
                return Values(254, lambda index: f"192.0.2.{index + 1}")
            case "array":
                return listed(["{}"])
        return self.distinct(column, _ENDLESS, 0, None)

    def distinct(self, column: Column, rows: int, existing: int, highest: int | None) -> Values | None:
        """A different value for each row in turn, if the column has room. `highest` is the greatest number in use."""
        column, salt = _typed(column), f"{self.seed}/{self.table}/{column.name}/"
        values = None
        match None if column.choices else column.kind:
            case "integer" | "decimal":
                low, high = _allowed(column)
                first = max(low, min(1, high - rows + 1) if highest is None else (highest + 1) * 10 ** _places(column))
                show = _shown(column)
                values = Values(high - first + 1, lambda index: show(first + index))
            case "timestamp" | "date":
                low, high = self._usual(column)
                low = max(min(low, high - rows + 1), _allowed(column)[0])
                step, show = max(1, (high - low + 1) // rows), _shown(column)
                low += existing % step  # Or a second seeding would repeat the first.
                values = Values((high - low) // step + 1, lambda index: show(low + index * step))
            case "uuid":
                dash = "" if column.longest == 32 else "-"
                values = Values(_ENDLESS, lambda index: _uuid(_digest(f"{salt}{existing + index}").hex(), dash))
            case "bytes":
                size = min(max(16, column.shortest), column.longest or _ENDLESS)
                values = Values(_ENDLESS, lambda index: _digest(f"{salt}{existing + index}", size))
            case "address":
                values = Values(2**32, lambda index: "2001:db8::{:x}:{:x}".format(*divmod(existing + index, 2**16)))
            case "text":
                pool = self.vocabulary.for_column(self.table, _name(column), column.longest)
                values = numbered_texts(pool, column, rows, existing)
        return values if values and values.size >= rows else None

    def _usual(self, column: Column) -> tuple[int, int]:
        """The lowest and the highest, in the column's smallest steps, moved to within what it allows."""
        name = _name(column)
        if column.kind in ("date", "timestamp"):
            years = (-80, -18) if re.search(r"birth|born|dob$", name) else (-2, 0)
            years = (0, 1) if re.search(r"expir|due|deadline|until|ttl", name) else years
            low, high = (self.today + year * _YEAR + 2 * _DAY * (years[0] == 0) for year in years)
        else:
            spans = (span for pattern, span in _NUMBERS.items() if re.search(rf"(^|_)({pattern})$", name))
            low, high = next(spans, (1, 1000))
        low, high = (math.floor(bound * _steps(column)) for bound in (low, high))
        least, most = _allowed(column)
        if most <= low:
            return max(least, min(0, most - (high - low)) if most <= 0 else most // 2), most
        if least >= high:
            return least, min(most, least + high - low)
        return max(low, least), min(high, most)


def numbered_texts(pool: list[str], column: Column, rows: int, existing: int) -> Values:
    """Texts that end in their row's number. Where that would not fit, they are that number alone, in base 36."""
    longest = column.longest or _ENDLESS
    if longest < len(str(existing + rows)) + 3:
        return Values(36**longest, lambda index: _base36((existing + index) % 36**longest, longest))

    def text(index: int) -> str:
        stem, at, host = pool[index % len(pool)].partition("@")
        tail = f"-{existing + index + 1}"
        tail += at + host if len(tail + at + host) < longest else ""
        return stem[: longest - len(tail)].ljust(column.shortest - len(tail), "x") + tail

    return Values(_ENDLESS, text)


def _name(column: Column) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\W+", "_", column.name).lower()


def _typed(column: Column) -> Column:
    """Schemas often keep a time, a truth or a UUID in a plainer type. Its name then tells."""
    name, is_text = _name(column), column.kind == "text"
    if is_text and (re.search(r"(^|_)[ug]uid$", name) or (name == "id" and column.longest in (32, 36))):
        return replace(column, kind="uuid") if (column.longest or 36) >= 32 else column
    if is_text and (column.longest or 19) >= 19 and re.search(_MOMENT, name):
        return replace(column, kind="timestamp")
    if is_text and (column.longest or 10) >= 10 and re.search(r"(^|_)(date|day|on)$", name):
        return replace(column, kind="date")
    if column.kind == "integer" and not column.choices and re.search(rf"^(is|has)_|^({_GONE}|active|enabled)$", name):
        return replace(column, choices=tuple(map(int, _truths(name))))
    if column.kind == "integer" and name.endswith("_at") and (column.high or _ENDLESS) > 2**30:
        return replace(column, kind="timestamp", declared="seconds")
    return column


def _truths(name: str) -> tuple[bool, ...]:
    if re.search(rf"(^|_)({_GONE}|superuser|admin|staff)$", name):
        return (False,)
    return (True,) if re.search(r"(^|_)(active|enabled|visible|published|verified)$", name) else (False, True)


def _places(column: Column) -> int:
    return min(column.places, 6)


def _steps(column: Column) -> Fraction:
    """How many of the column's smallest steps make a whole number, or a second."""
    return Fraction(1, _DAY) if column.kind == "date" else Fraction(10 ** _places(column))


def _allowed(column: Column) -> tuple[int, int]:
    high = _ENDLESS if column.high is None else math.floor(column.high * _steps(column))
    if column.low is not None:
        return math.ceil(column.low * _steps(column)), high
    if column.kind in ("date", "timestamp"):
        return math.ceil(-1900 * _YEAR * _steps(column)), high
    return -high if high > 0 else -_ENDLESS, high  # A type that limits the digits limits them on both sides of 0.


def _shown(column: Column) -> Callable[[int], Value]:
    if column.kind == "date":
        return lambda day: str((_EPOCH + timedelta(day)).date())
    if column.kind == "timestamp" and column.declared != "seconds":
        return lambda second: str(_EPOCH + timedelta(0, second))
    steps = 10 ** _places(column)
    return int if steps == 1 else lambda number: number / steps


def _fitted(text: str, column: Column) -> str:
    return text[: column.longest].rstrip().ljust(column.shortest, "x")


def _digest(text: str, size: int = 16) -> bytes:
    return hashlib.shake_128(text.encode()).digest(size)


def _uuid(digits: str, dash: str) -> str:
    return dash.join((digits[:8], digits[8:12], "4" + digits[13:16], "a" + digits[17:20], digits[20:]))


def _base36(number: int, length: int) -> str:
    return "".join(_DIGITS[number // 36**place % 36] for place in reversed(range(length)))
