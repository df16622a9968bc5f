"""What a statement's bytecode tells: which tables it walks, what it tests in each row, and what a row costs.

`EXPLAIN` compiles a statement without running it. Its text would need a parser, and hides behind views and aliases;
in the bytecode, a loop ends in `Next`, and a test that turns a row away is a jump to that `Next`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Ask = Callable[[str, Any], list[Any]]  # Runs a statement with its parameters on the service's connection.

_MOST_PLAN_LINES = 12
_COUNTED_LOOPS = (1, 3)  # A `Next` with this P5 adds to the counter of full scans, or of automatic indexes.
_COMPARISONS = ("Eq", "Ne", "Lt", "Le", "Gt", "Ge")
_TESTS = (*_COMPARISONS, "NotNull", "NotFound", "If", "IfNot")
_EXPRESSIONS = ("Function", "PureFunc", "Add", "Subtract", "Multiply", "Divide", "Remainder", "Concat", "Cast")


class Op(NamedTuple):
    address: int
    name: str
    p1: int
    p2: int
    p3: int
    p5: int


class Tree(NamedTuple):
    """A table or one of its indexes."""

    table: str
    columns: list[str | None]
    size: int


class Loop(NamedTuple):
    table: str
    size: int
    is_counted: bool  # SQLite counts its rows. It does not count those of a range of an index.
    steps: int  # Of the virtual machine, for a row that is kept.
    steps_if_refused: int
    columns: list[str]  # Those that decide whether a row is kept; first the ones compared for equality.
    is_plain: bool  # They are compared as they are, and all must match. So an index on them would serve.


class Program(NamedTuple):
    plan: list[str]
    loops: list[Loop]
    steps_outside_loops: int

    def visited(self, counted: float | None, steps: float, returned: float) -> tuple[float, Loop | None]:
        """The rows of one execution, and the loop to blame. What SQLite has not counted is read off the steps."""
        scans = [loop for loop in self.loops if loop.is_counted and counted is not None]
        walks = [loop for loop in self.loops if loop not in scans]
        scan, walk = (max(loops, key=_suspicion, default=None) for loops in (scans, walks))
        scanned, walked = counted or 0.0, 0.0
        if walk:
            steps -= self.steps_outside_loops + scanned * max((loop.steps for loop in scans), default=0)
            kept = max(0.0, min(returned, steps / walk.steps))
            walked = kept + max(0.0, steps - kept * walk.steps) / walk.steps_if_refused
        return max(scanned + walked + bool(scanned), returned), scan if scanned >= walked else walk


UNKNOWN = Program([], [], 0)


def explain(ask: Ask, sql: str, parameters: Any) -> Program:
    depths: dict[int, int] = {}
    plan = []
    for node, parent, _, detail in ask(f"EXPLAIN QUERY PLAN {sql}", parameters)[:_MOST_PLAN_LINES]:
        depths[node] = depths.get(parent, -1) + 1
        plan.append("  " * depths[node] + _text(detail))
    rows = ask(f"EXPLAIN {sql}", parameters)
    end = next((index for index, row in enumerate(rows) if row[0] != index), len(rows))  # Triggers follow.
    ops = [Op(row[0], _text(row[1]), row[2], row[3], row[4], _flags(row[6])) for row in rows[:end]]
    ends = [op for op in ops if op.name in ("Next", "Prev")]
    trees = _trees(ask, ops) if ends else {}
    loops = [_loop(ops[end.p2 : end.address + 1], trees) for end in ends if end.p1 in trees and end.p2 <= end.address]
    inside = {address for end in ends for address in range(end.p2, end.address + 1)}
    return Program(plan, loops, len(ops) - len(inside))


def _trees(ask: Ask, ops: Sequence[Op]) -> dict[int, Tree]:
    """By cursor."""
    trees = {}
    for op in ops:
        if op.name in ("OpenRead", "OpenWrite", "ReopenIdx") and op.p3 == 0:
            for name, table in ask("SELECT name, tbl_name FROM main.sqlite_master WHERE rootpage = ?", (op.p2,)):
                trees[op.p1] = _tree(ask, _text(name), _text(table))
    return trees


def _tree(ask: Ask, name: str, table: str) -> Tree:
    indexed = [row[2] for row in ask(f"PRAGMA main.index_xinfo({_quoted(name)})", ())]
    stored = indexed or [row[1] for row in ask(f"PRAGMA main.table_xinfo({_quoted(name)})", ()) if row[6] != 2]
    has_rowid = not ask(f"PRAGMA main.index_xinfo({_quoted(table)})", ())
    size = ask(f"SELECT max(_rowid_) FROM main.{_quoted(table)}", ())[0][0] if has_rowid else 0
    return Tree(table, [column and _text(column) for column in stored], size if isinstance(size, int) else 0)


def _loop(body: Sequence[Op], trees: dict[int, Tree]) -> Loop:
    end = body[-1]
    tree = trees[end.p1]
    refusals = [
        index
        for index, op in enumerate(body)
        if op.p2 == end.address and (op.name in _TESTS or (op.name == "IdxLE" and body[index - 1].name == "Last"))
    ]  # The second is a row that comes too late in the order for the LIMIT.
    tests = body[: refusals[-1] + 1] if refusals else []
    reads = [op for op in tests if op.name == "Column" and op.p1 in trees and trees[op.p1].table == tree.table]
    reads.sort(key=lambda read: not _is_equality(read, tests))
    names = [trees[op.p1].columns[op.p2] for op in reads if op.p2 < len(trees[op.p1].columns)]
    is_odd = any(op.name in (*_EXPRESSIONS, "Eq") or (op.name in _COMPARISONS and op.p2 != end.address) for op in tests)
    columns = [name for name in dict.fromkeys(names) if name]
    refused = len(tests) + 1 if tests else len(body)
    return Loop(tree.table, tree.size, end.p5 in _COUNTED_LOOPS, len(body), refused, columns, not is_odd)


def _is_equality(read: Op, tests: Sequence[Op]) -> bool:
    later = (op.name for op in tests if op.address > read.address and op.name in (*_TESTS, "IdxLE", "SeekRowid"))
    return next(later, "") in ("Eq", "Ne", "NotNull", "NotFound", "SeekRowid")


def _suspicion(loop: Loop) -> tuple[bool, int, int]:
    return bool(loop.columns), loop.size, loop.steps


def _flags(p5: Any) -> int:
    """Before version 3.32, SQLite gave them in hexadecimal."""
    return p5 if isinstance(p5, int) else int(p5 or "0", 16)


def _text(value: Any) -> str:
    """The service may have set a `text_factory`."""
    return value.decode(errors="replace") if isinstance(value, (bytes, bytearray)) else str(value)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
