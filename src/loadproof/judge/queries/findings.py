"""Statements that visit far more rows than they need, and statements in a loop."""

import re
from collections.abc import Iterator

from loadproof.evidence.result import Finding
from loadproof.evidence.topics.queries import Statement, Walk
from loadproof.judge.queries.account import QueryAccount
from loadproof.language.text import counted, one_line
from loadproof.language.units import show

KINDS = ("table-scan", "n-plus-one")

NOTABLE_ROWS = 1_000  # In one execution.
FIRM_ROWS = 10_000
WASTE = 50  # Rows visited for each that is returned.
FIRM_CALLS = 5
LOOP_CALLS = 10  # In one request.
_LONGEST_QUOTE = 240


def table_scans(account: QueryAccount, reproduce: str) -> list[Finding]:
    """One for each index that is missed, from the statement that misses it most."""
    found: dict[str, Finding] = {}
    for database, statement in sorted(account.statements({}), key=lambda each: -(each[1].rows or 0)):
        if finding := _table_scan(database, statement, reproduce):
            known = found.setdefault(finding.id, finding)
            found[finding.id] = finding if finding.severity == "high" != known.severity else known
    return list(found.values())


def loops(account: QueryAccount, reproduce: str) -> Iterator[Finding]:
    requests = account.requests()
    for database, statement in account.statements({}) if requests else ():
        if not statement.is_read or statement.is_nested:
            continue
        rates = [
            (statement.calls * share / account.requests([step]), f" of {account.tally.planned.steps[step].name}")
            for step, share in account.shares(database, statement).items()
        ]
        rate, whose = max(rates, default=(0.0, ""))
        if rate < statement.calls / requests * 0.99:
            rate, whose = statement.calls / requests, ""
        if round(rate) >= LOOP_CALLS:
            yield Finding(
                id=f"n-plus-one:{database}:{statement.key}",
                kind="n-plus-one",
                severity="medium",
                basis="EXECUTED",
                title=f"one statement runs {show(rate, 'count')} times for each request{whose}, in {database}: "
                f"{one_line(statement.text, _LONGEST_QUOTE)}",
                reproduce=reproduce,
                next="Fetch those rows in one statement: a join, an IN list, or your ORM's eager loading.",
            )


def _table_scan(database: str, statement: Statement, reproduce: str) -> Finding | None:
    if not statement.key or not statement.rows or not statement.calls:
        return None
    rows, returned = statement.rows / statement.calls, statement.returned / statement.calls
    walk = statement.walk or Walk("", [])
    if rows < (NOTABLE_ROWS if walk.columns else FIRM_ROWS) or rows < WASTE * returned:
        return None
    is_firm = bool(walk.columns) and rows >= FIRM_ROWS and statement.calls >= FIRM_CALLS
    place = f"{walk.table} in {database}" if walk.table else database
    cause = f"{place} is scanned"
    if walk.columns:
        cause = f"no index serves {walk.table} ({', '.join(walk.columns)}) in {database}"
    return Finding(
        id=":".join(filter(None, ["table-scan", database, walk.table, ",".join(walk.columns) or statement.key])),
        kind="table-scan",
        severity="high" if is_firm else "medium",
        basis="EXECUTED",
        title=f"{cause}: a statement that ran {counted(round(statement.calls), 'time')} visits "
        f"{'about ' * statement.is_estimate}{show(rows, 'count')} rows to yield {show(returned, 'count')}: "
        f"{one_line(statement.text, _LONGEST_QUOTE)}",
        reproduce=reproduce,
        next=_advice(walk),
    )


def _advice(walk: Walk) -> str:
    if not walk.columns:
        return (
            "No filter of its own turns those rows away, so an index may not help. "
            "Narrow it, page by key instead of OFFSET, or keep its answer ready."
        )
    columns = ", ".join(map(_identifier, walk.columns))
    if not walk.is_plain:
        return (
            f"It tests {columns} through a function, a pattern or an OR, which an ordinary index may not serve. "
            "Index that expression or each side of the OR, or use full-text search."
        )
    name = _identifier("_".join([walk.table, "by", *walk.columns]))
    return f"Add the missing index: CREATE INDEX {name} ON {_identifier(walk.table)} ({columns})"


def _identifier(name: str) -> str:
    return name if re.fullmatch(r"[a-z_][a-z0-9_]*", name) else '"' + name.replace('"', '""') + '"'
