"""SQLite's schema, and writing to it."""

import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from loadproof.databases.access import Access, quoted
from loadproof.databases.counting import Listed, list_tables
from loadproof.databases.seeding.constraints import narrow, sqlite_checks
from loadproof.databases.seeding.schema import Column, Columns, Kind, Reference, SeedError, Table, Unique, Value

_CACHE_KIB = 16_384
# A declared type is free text. The first of these that it holds decides.
_KINDS: tuple[tuple[str, Kind], ...] = (
    ("bool", "boolean"),
    ("int", "integer"),
    ("uuid|guid", "uuid"),
    ("json", "json"),
    ("datetime|timestamp", "timestamp"),
    ("date", "date"),
    ("time", "time"),
    ("blob|binary", "bytes"),
    ("real|floa|doub|dec|num|money", "decimal"),
)


class SqliteStore:
    """Foreign keys are off, as on any new connection, and each table is checked once all are filled."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._broken_before: dict[str, dict[int, int]] = {}
        access.query("PRAGMA foreign_keys = OFF")
        access.query("PRAGMA synchronous = OFF")
        access.query(f"PRAGMA cache_size = -{_CACHE_KIB}")

    def read_schema(self) -> dict[str, Table]:
        tables = {listed.name: self._table(listed) for listed in list_tables(self._access)}
        for table in tables.values():
            table.references = list(self._references(table, tables))
        return tables

    def as_key(self, column: Column) -> str:
        return quoted(column.name)

    def insert(self, table: Table, columns: Columns, rows: Sequence[Sequence[Value]], may_clash: bool) -> int:
        if table.name not in self._broken_before:
            self._broken_before[table.name] = self._broken(table)
        values = f"({', '.join(map(quoted, columns))}) VALUES ({', '.join('?' * len(columns))})"
        tail = values + " ON CONFLICT DO NOTHING" * may_clash if columns else "DEFAULT VALUES"
        self._access.query("BEGIN")
        added = int(self._access.connection.executemany(f"INSERT INTO {table.sql} {tail}", rows).rowcount)
        self._access.query("COMMIT")
        return added

    def suspend(self, table: Table, reference: Reference) -> None:
        pass

    def resume(self) -> None:
        pass

    def finish(self, table: Table) -> None:
        for number, rows in self._broken(table).items():
            if rows > self._broken_before[table.name].get(number, 0):
                reference = next(each for each in table.references if each.name == str(number))
                raise SeedError(
                    f"{table.place(reference.columns)} has values that {reference.parent} lacks, in {rows:,} rows. "
                    f"Change {table.key(reference.columns)}, or add rows to {reference.parent}."
                )
        self._access.query(f"ANALYZE {table.sql}")

    def settle(self) -> None:
        self._access.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def explain(self, table: Table, error: Exception) -> tuple[str, Columns]:
        detail = str(error).partition(": ")[2]
        condition = table.constraints.get(detail)
        return str(error) + (f", which is {condition}" if condition else ""), table.columns_in(condition or detail)

    def _broken(self, table: Table) -> dict[int, int]:
        """The rows that break each foreign key."""
        query = "SELECT fkid, count(*) FROM pragma_foreign_key_check(?) GROUP BY 1"
        try:
            return dict(self._access.query(query, [table.name]))
        except sqlite3.OperationalError as error:
            if "foreign key mismatch" in str(error):  # SQLite can check no key whose parent columns are not unique.
                return {}
            raise

    def _table(self, listed: Listed) -> Table:
        query = 'SELECT name, type, "notnull", dflt_value, pk, hidden FROM pragma_table_xinfo(?)'
        table = Table(listed.name, listed.sql, {})
        for name, declared, not_null, default, in_key, hidden in self._access.query(query, [listed.name]):
            table.columns[name] = column = _column(name, declared)
            column.is_nullable = not (not_null or in_key)
            column.has_default = default is not None and default.upper() != "NULL"
            column.is_generated = bool(hidden)
        table.uniques = list(self._uniques(table))
        for name, condition in sqlite_checks(self._definition(listed.name)):
            table.constraints[name or condition] = f"CHECK ({condition})" if name else ""
            table.comparisons += narrow(table.columns, condition, "sqlite")
        return table

    def _uniques(self, table: Table) -> Iterator[Unique]:
        if key := self._primary_key(table.name):
            yield Unique(key)
        indexes = "SELECT name, partial FROM pragma_index_list(?) WHERE \"unique\" AND origin <> 'pk'"
        for index, is_partial in self._access.query(indexes, [table.name]):
            names = tuple(name for (name,) in self._access.query("SELECT name FROM pragma_index_info(?)", [index]))
            if all(names):
                yield Unique(names, is_plain=not is_partial)
            else:
                expressions = re.split(r"(?i)\bwhere\b", self._definition(index).partition("(")[2])[0]
                yield Unique(table.columns_in(expressions), is_plain=False)

    def _references(self, table: Table, tables: Mapping[str, Table]) -> Iterator[Reference]:
        query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq'
        pairs = self._access.query(query, [table.name])
        for number, written in dict.fromkeys(pair[:2] for pair in pairs):
            parent = _spelt(written, tables)
            own, theirs = zip(*(pair[2:] for pair in pairs if pair[0] == number), strict=True)
            known = tables[parent].columns if parent in tables else {}
            targets = tuple(_spelt(name, known) for name in theirs) if all(theirs) else self._primary_key(parent)
            yield Reference(own, parent, targets, str(number))

    def _primary_key(self, table: str) -> Columns:
        query = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
        return tuple(name for (name,) in self._access.query(query, [table]))

    def _definition(self, name: str) -> str:
        query = "SELECT sql FROM sqlite_master WHERE name = ? AND type IN ('table', 'index')"
        return str(self._access.query(query, [name])[0][0])


def _spelt(name: str, known: Mapping[str, object]) -> str:
    return next((each for each in known if each.lower() == name.lower()), name)


def _column(name: str, declared: str) -> Column:
    kind: Kind = next((kind for words, kind in _KINDS if re.search(words, declared, re.I)), "text")
    column = Column(name, kind, declared.lower())
    sizes = [int(number) for number in re.findall(r"\d+", declared.partition("(")[2])]
    if kind == "text" and sizes:
        column.longest = sizes[0]
    elif kind == "decimal":
        column.places = sizes[1] if len(sizes) > 1 else 0 if sizes else 2
        if sizes:
            column.high = Fraction(10 ** sizes[0] - 1, 10**column.places)
    return column
