"""The keys that a foreign key can take, numbered from 0. They are fetched for one batch at a time."""

from collections.abc import Sequence
from typing import Protocol

from loadproof.databases.access import Access, quoted
from loadproof.databases.seeding.blueprint import Blueprint, Link
from loadproof.databases.seeding.schema import Columns, Store, Table, Value

Key = tuple[Value, ...]

_AT_ONCE = 900  # Some builds of SQLite take under 1,000 parameters.


class Keys(Protocol):
    size: int

    def fetch(self, numbers: Sequence[int]) -> list[Key]: ...


class ForeseenKeys:
    """Those of rows that are yet to be written."""

    def __init__(self, parent: Blueprint, columns: Columns) -> None:
        self.size = parent.rows
        self._makers = [parent.numbered[name].at for name in columns]

    def fetch(self, numbers: Sequence[int]) -> list[Key]:
        return list(zip(*(map(make, numbers) for make in self._makers), strict=True))


class StoredKeys:
    """Those that the parent holds, whoever wrote them. The database numbers them, in a temporary table.

    Keys that agree in the link's shared columns, such as one tenant's, get neighbouring numbers.
    """

    def __init__(self, access: Access, store: Store, parent: Table, link: Link, name: str) -> None:
        self._access = access
        self._name = name
        target = dict(zip(link.reference.columns, link.reference.parent_columns, strict=True))
        columns = [parent.columns[target[each]] for each in (*link.shared, *link.own)]
        aliases = [f"key{place}" for place in range(len(columns))]
        self._shared, self._own = ", ".join(aliases[: len(link.shared)]), ", ".join(aliases[len(link.shared) :])
        keys = ", ".join(f"{store.as_key(column)} AS {alias}" for column, alias in zip(columns, aliases, strict=True))
        order = ", ".join(quoted(column.name) for column in columns)
        whole = " AND ".join(f"{quoted(column.name)} IS NOT NULL" for column in columns)
        numbering = f"row_number() OVER (ORDER BY {order}) - 1 AS number"
        access.query(f"CREATE TEMP TABLE {name} AS SELECT {numbering}, {keys} FROM {parent.sql} WHERE {whole}")
        access.query(f"CREATE INDEX {name}_number ON {name} (number)")
        self.size = int(access.query(f"SELECT count(*) FROM {name}")[0][0])
        if self._shared:
            spans = f"SELECT min(number) AS start, count(*) AS size, {self._shared} FROM {name} GROUP BY {self._shared}"
            access.query(f"CREATE TEMP TABLE {name}_spans AS {spans}")
            access.query(f"CREATE INDEX {name}_key ON {name}_spans (key0)")

    def fetch(self, numbers: Sequence[int]) -> list[Key]:
        wanted = ",".join(map(str, set(numbers))) or "-1"
        found = self._access.query(f"SELECT number, {self._own} FROM {self._name} WHERE number IN ({wanted})")
        keys = {row[0]: row[1:] for row in found}
        return [keys[number] for number in numbers]

    def spans(self, shared: Sequence[Key]) -> list[tuple[int, int] | None]:
        """For each value of the shared columns, the first number that goes with it, and how many do."""
        leading = list({key[0] for key in shared})
        found = {}
        for start in range(0, len(leading), _AT_ONCE):
            some = leading[start : start + _AT_ONCE]
            marks = ",".join(["%s" if self._access.is_postgres else "?"] * len(some))
            for row in self._access.query(f"SELECT * FROM {self._name}_spans WHERE key0 IN ({marks})", some):
                found[tuple(map(str, row[2:]))] = row[:2]
        return [found.get(tuple(map(str, key))) for key in shared]
