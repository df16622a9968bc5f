"""Reading one plan of auto_explain. Its conditions hold values, so only the names of columns are taken from them."""

import re
from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec import Struct, field

from loadproof.evidence.topics.queries import Walk
from loadproof.guest.sql import postgres_shape

_MOST_PLAN_LINES = 12
_CAST = re.compile(r'::(?:"[^"]*"|[a-z_][a-z0-9_]*(?: [a-z]+)*)(?:\([?, ]*\))?(?:\[\])*')
_NAME = r'(?:"(?:[^"]|"")+"|[^\W\dA-Z][\w$]*)'  # PostgreSQL quotes a name with a capital, and writes keywords in them.
_COLUMN = re.compile(rf'(?<![\w$".])(?:({_NAME})\.)?({_NAME})(?![\w$"(.])(\)* (?:= |IS NULL))?')
_NOT_PLAIN = re.compile(r"\w\(|~|<>|@|&&|->|\|\|| OR | [-+*/%] |SubPlan")
_NOT_COLUMNS = ("true", "false", "hashed")


class Node(Struct):
    kind: str = field(name="Node Type")
    table: str = field(name="Relation Name", default="")
    alias: str = field(name="Alias", default="")
    index: str = field(name="Index Name", default="")
    rows: float = field(name="Actual Rows", default=0)  # This and the next two are for each loop.
    refused: float = field(name="Rows Removed by Filter", default=0)
    refused_on_recheck: float = field(name="Rows Removed by Index Recheck", default=0)
    loops: float = field(name="Actual Loops", default=0)
    filter: str = field(name="Filter", default="")
    index_condition: str = field(name="Index Cond", default="")
    recheck_condition: str = field(name="Recheck Cond", default="")
    hash_condition: str = field(name="Hash Cond", default="")
    merge_condition: str = field(name="Merge Cond", default="")
    join_filter: str = field(name="Join Filter", default="")
    sort_key: list[str] = field(name="Sort Key", default_factory=list)
    children: "list[Node]" = field(name="Plans", default_factory=list)

    @property
    def visited(self) -> float:
        is_scan = self.table and self.kind != "ModifyTable"
        return (self.rows + self.refused + self.refused_on_recheck) * self.loops if is_scan else 0.0


class Explained(Struct):
    root: Node = field(name="Plan")
    sql: str = field(name="Query Text", default="")


decode_plan = msgspec.json.Decoder(Explained).decode


def rows_visited(node: Node) -> float:
    return node.visited + sum(map(rows_visited, node.children))


def rows_returned(root: Node) -> float:
    """Or changed."""
    return max([root.rows, *(child.rows for child in root.children if root.kind == "ModifyTable")])


def plan_lines(root: Node) -> list[str]:
    return [
        "  " * (len(path) - 1)
        + node.kind
        + f" using {node.index}" * bool(node.index)
        + f" on {node.table}" * bool(node.table)
        for path in islice(_paths(root), _MOST_PLAN_LINES)
        for node in path[-1:]
    ]


def heaviest_walk(root: Node) -> Walk | None:
    """With the columns of its filter; failing that, of the join or the ORDER BY ... LIMIT that throws its rows away."""
    *above, scan = max(_paths(root), key=lambda path: path[-1].visited)
    if not scan.visited:
        return None
    if scan.refused > scan.rows:
        return _walk(scan, f"{scan.index_condition} {scan.recheck_condition} {scan.filter}")
    for depth, node in reversed(list(enumerate(above))):
        if node.rows * node.loops > scan.rows * scan.loops / 2 and node.kind != "Sort":
            continue
        if condition := node.hash_condition or node.merge_condition or node.join_filter:
            return _walk(scan, condition)
        if node.kind == "Sort" and any(each.kind == "Limit" for each in above[:depth]):
            return _walk(scan, ", ".join(node.sort_key))
        if "Aggregate" in node.kind:
            break
    return Walk(scan.table, [])


def _walk(scan: Node, condition: str) -> Walk:
    condition = _CAST.sub("", postgres_shape(condition))
    found = [
        (not is_equal, _unquoted(name))
        for alias, name, is_equal in _COLUMN.findall(condition)
        if _unquoted(alias) in ("", scan.alias) and name not in _NOT_COLUMNS
    ]
    columns = dict.fromkeys(name for _, name in sorted(found, key=lambda each: each[0]))
    return Walk(scan.table, list(columns), not _NOT_PLAIN.search(condition))


def _paths(node: Node, above: tuple[Node, ...] = ()) -> Iterator[tuple[Node, ...]]:
    yield (path := (*above, node))
    for child in node.children:
        yield from _paths(child, path)


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name
