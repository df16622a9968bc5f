"""A table's rows, one batch at a time. Nothing is kept from one batch to the next but a count."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress, islice
from random import Random
from typing import Any

from loadproof.databases.seeding.blueprint import Blueprint, Link
from loadproof.databases.seeding.drawing import combinations, draw, rank_at
from loadproof.databases.seeding.parents import Key, Keys, StoredKeys
from loadproof.databases.seeding.schema import Columns, SeedError, Value

_ROOTS = 0.1  # The share of rows that have no parent in their own table.
_SPARE = 4  # How many combinations are planned for each row, where some will be refused.
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "<>": operator.ne,
    "=": operator.eq,
}

Cells = dict[str, list[Value]]  # A batch, by column.


class Batches:
    def __init__(self, blueprint: Blueprint, keys: Mapping[Link, Keys], random: Random) -> None:
        self._blueprint = blueprint
        self._keys = keys
        self._random = random
        self._numbered = 0
        self._axes: dict[Columns, tuple[int, float]] = {
            **{(name,): (values.size, values.skew) for name, values in blueprint.drawn.items()},
            **{link.own: (keys[link].size, link.skew) for link in blueprint.links if not link.shared},
        }
        self._combinations = [(group, self._combine(group)) for group in blueprint.combined]

    def make(self, count: int) -> tuple[Columns, list[Key]] | None:
        """Up to `count` rows: those that a CHECK would refuse are left out. None once a unique key has run out."""
        blueprint = self._blueprint
        numbers: dict[Columns, Sequence[int]] = {}
        for group, source in self._combinations:
            if not (some := list(islice(source, count))):
                return None
            count = len(some)
            numbers |= dict(zip(group, zip(*some, strict=True), strict=True))
        for axis, (size, skew) in self._axes.items():
            numbers[axis] = numbers[axis][:count] if axis in numbers else draw(self._random, count, size, skew)
        cells: Cells = {name: list(map(values.at, numbers[name,])) for name, values in blueprint.drawn.items()}
        is_sound = [True] * count
        for link in blueprint.links:
            keys = self._matching(link, cells, is_sound) if link.shared else self._keys[link].fetch(numbers[link.own])
            cells |= _by_column(link.own, keys)
        self._compare(cells, is_sound)
        cells = {name: list(compress(values, is_sound)) for name, values in cells.items()}
        # Rows are numbered last, so that those left out leave no gaps.
        rows = range(self._numbered, self._numbered + sum(is_sound))
        self._numbered = rows.stop
        cells |= {name: list(map(values.at, rows)) for name, values in blueprint.numbered.items()}
        for link in blueprint.own_links:
            cells |= _by_column(link.own, [self._earlier(link, row) for row in rows])
        for name, share in blueprint.nulls.items():
            cells[name] = [None if self._random.random() < share else value for value in cells[name]]
        return tuple(cells), list(zip(*cells.values(), strict=True)) if cells else [()] * len(rows)

    def _combine(self, group: list[Columns]) -> Iterator[tuple[int, ...]]:
        blueprint, table = self._blueprint, self._blueprint.table
        axes = [self._axes[axis] for axis in group]
        room, needed = math.prod(size for size, _ in axes), blueprint.rows + blueprint.existing
        columns = [name for axis in group for name in axis]
        if room < blueprint.rows:
            parents = list(dict.fromkeys(link.reference.parent for link in blueprint.links if link.own in group))
            more = f"more rows to {' or '.join(parents)}" if parents else f"more values to {table.key(columns)}"
            raise SeedError(
                f"{table.place(columns)} is unique, and has only {room:,} possible values for {blueprint.rows:,} rows. "
                f"Give fewer rows to seed.tables.{table.name}, or {more}."
            )
        is_lossy = blueprint.may_clash or table.comparisons or any(link.shared for link in blueprint.links)
        return combinations(self._random, min(room, needed * (_SPARE if is_lossy else 1)), axes)

    def _matching(self, link: Link, cells: Cells, is_sound: list[bool]) -> list[Key]:
        """Keys that agree with the columns that are set already. A row for which there is none is unsound."""
        keys, table = self._keys[link], self._blueprint.table
        if not isinstance(keys, StoredKeys) or not set(link.shared) <= cells.keys():
            raise SeedError(
                f"the seeder cannot choose {table.place(link.own)} to go with {', '.join(link.shared)}. "
                f"Give it values under {table.key(link.own)}."
            )
        spans = keys.spans(list(zip(*(cells[name] for name in link.shared), strict=True)))
        is_sound[:] = [was and span is not None for was, span in zip(is_sound, spans, strict=True)]
        return keys.fetch(
            [span[0] + rank_at(self._random.random(), span[1], link.skew) if span else 0 for span in spans]
        )

    def _compare(self, cells: Cells, is_sound: list[bool]) -> None:
        for each in self._blueprint.table.comparisons:
            if each.left in cells and each.right in cells:
                holds = _OPERATORS[each.operator]
                for row, (left, right) in enumerate(zip(cells[each.left], cells[each.right], strict=True)):
                    is_comparable = None not in (left, right) and isinstance(left, str) == isinstance(right, str)
                    is_sound[row] &= not is_comparable or holds(left, right)

    def _earlier(self, link: Link, row: int) -> Key:
        """Parents come before their children, so the rows form trees and never a loop."""
        blueprint, share = self._blueprint, self._random.random
        can_be_root = all(blueprint.table.columns[name].is_nullable for name in link.own)
        if can_be_root and (not row or (link.own[0] not in blueprint.nulls and share() < _ROOTS)):
            return (None,) * len(link.own)
        parent = row - can_be_root if link.is_one_to_one else rank_at(share(), max(row, 1), link.skew)
        return tuple(blueprint.numbered[name].at(parent) for name in link.reference.parent_columns)


def _by_column(columns: Columns, keys: Sequence[Key]) -> Cells:
    return {name: [key[place] for key in keys] for place, name in enumerate(columns)}
