"""Making the statements of a recording fit to be stored: merged, masked, and few and short enough."""

import hashlib
import re
from collections.abc import Iterable

from msgspec.structs import replace

from loadproof.evidence.secrets import Masker
from loadproof.evidence.topics.queries import Statement, Walk
from loadproof.guest.sql import is_read
from loadproof.guest.sqlite.ledger import OTHERS

MOST_STORED = 25  # By rows, and as many by calls.
_LONGEST_TEXT = 500
_LONGEST_NAME = 100
_MOST_COLUMNS = 5
_LONG_SELECT_LIST = re.compile(r"^(SELECT (?:DISTINCT )?)(?:(?! FROM ).){80,}(?= FROM )", re.IGNORECASE)


def for_evidence(statements: Iterable[Statement], masker: Masker) -> list[Statement]:
    """The busiest ones, and one entry for the rest. Several processes may each have reported the same one."""
    merged: dict[tuple[str, bool], Statement] = {}
    for each in statements:
        known = merged.get(key := (each.text, each.is_nested))
        merged[key] = _sum(known, each) if known else each
    named = [each for each in merged.values() if each.text != OTHERS]
    by_rows = sorted(named, key=lambda each: -(each.rows or 0))
    by_calls = sorted(named, key=lambda each: -each.calls)
    kept = {id(each) for each in by_rows[:MOST_STORED] + by_calls[:MOST_STORED]}
    stored = [_masked(each, masker) for each in by_rows if id(each) in kept]
    if rest := [each for each in merged.values() if id(each) not in kept]:
        calls = sum(each.calls for each in rest if not each.is_nested)
        is_measured = all(each.rows is not None for each in rest)
        rows = sum(each.rows or 0.0 for each in rest) if is_measured else None
        stored.append(Statement(OTHERS, calls, rows, variance=sum(each.variance for each in rest)))
    return stored


def key_of(statement: Statement) -> str:
    return hashlib.sha256(f"{statement.is_nested}{statement.text}".encode(errors="replace")).hexdigest()[:8]


def _sum(one: Statement, other: Statement) -> Statement:
    """One that was not measured is taken to be like one that was."""
    heavy, light = sorted((one, other), key=lambda each: (each.rows is None, -(each.rows or 0)))
    calls = heavy.calls + light.calls
    if heavy.rows is None:
        return replace(heavy, calls=calls)
    if light.rows is None:
        scale = calls / heavy.calls
        return replace(heavy, calls=calls, rows=heavy.rows * scale, returned=heavy.returned * scale)
    return replace(heavy, calls=calls, rows=heavy.rows + light.rows, returned=heavy.returned + light.returned)


def _masked(statement: Statement, masker: Masker) -> Statement:
    if walk := statement.walk:
        columns = [masker.line(name, _LONGEST_NAME) for name in walk.columns[:_MOST_COLUMNS]]
        walk = Walk(masker.line(walk.table, _LONGEST_NAME), columns, walk.is_plain)
    return replace(
        statement,
        text=masker.line(_LONG_SELECT_LIST.sub(r"\1...", statement.text), _LONGEST_TEXT),
        plan=[" " * (len(line) - len(line.lstrip())) + masker.line(line, 160) for line in statement.plan],
        walk=walk,
        calls=round(statement.calls, 2),
        rows=None if statement.rows is None else round(statement.rows, 2),
        returned=round(statement.returned, 2),
        variance=round(statement.variance, 2),
        is_read=is_read(statement.text),
        key=key_of(statement),
    )
