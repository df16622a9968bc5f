"""PostgreSQL's schema, and writing to it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from psycopg import errors

from loadproof.databases.access import Access, quoted
from loadproof.databases.counting import Listed, list_tables
from loadproof.databases.seeding.constraints import narrow
from loadproof.databases.seeding.schema import Column, Columns, Kind, Reference, Table, Unique, Value

_BITS = {"int2": 16, "int4": 32, "int8": 64}
_KINDS: dict[Kind, tuple[str, ...]] = {
    "integer": tuple(_BITS),
    "decimal": ("numeric", "float4", "float8", "money"),
    "boolean": ("bool",),
    "text": ("text", "varchar", "bpchar", "citext", "name", "tsvector"),
    "uuid": ("uuid",),
    "date": ("date",),
    "timestamp": ("timestamp", "timestamptz"),
    "time": ("time", "timetz"),
    "interval": ("interval",),
    "json": ("json", "jsonb"),
    "bytes": ("bytea",),
    "address": ("inet", "cidr"),
}
# Checks of foreign keys, and the queries of triggers, keep the plan that they got while their table was empty.
_SETTINGS = ("enable_seqscan = off", "jit = off", "synchronous_commit = off", "timezone = 'UTC'")
_COLUMNS = """
    SELECT a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull, a.atthasdef, a.attgenerated <> '',
           coalesce(
               (SELECT s.oid::regclass::text FROM pg_depend p JOIN pg_class s ON s.oid = p.refobjid AND s.relkind = 'S'
                WHERE p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid LIMIT 1),
               pg_get_serial_sequence(a.attrelid::regclass::text, a.attname)),
           a.atttypid, a.atttypmod
    FROM pg_attribute a LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attrelid = %s::regclass AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
"""
_TYPE = """
    SELECT typname, typcategory = 'A', typbasetype, typtypmod, typnotnull, typdefault IS NOT NULL,
           ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
           ARRAY(SELECT pg_get_expr(conbin, 0) FROM pg_constraint WHERE contypid = t.oid AND contype = 'c')
    FROM pg_type t WHERE t.oid = %s
"""
_INDEXES = """
    SELECT indpred IS NULL AND indexprs IS NULL, indisexclusion, indimmediate,
           ARRAY(SELECT pg_get_indexdef(indexrelid, k, true) FROM generate_series(1, indnkeyatts) k)
    FROM pg_index WHERE indrelid = %s::regclass AND (indisunique OR indisexclusion) ORDER BY indexrelid
"""
_CONSTRAINTS = """
    SELECT conname, pg_get_constraintdef(c.oid), pg_get_expr(conbin, conrelid),
           (SELECT format('%%I.%%I', n.nspname, r.relname)
            FROM pg_class r JOIN pg_namespace n ON n.oid = r.relnamespace WHERE r.oid = confrelid),
           ARRAY(SELECT attname::text FROM unnest(conkey) WITH ORDINALITY k(number, place)
                 JOIN pg_attribute ON (attrelid, attnum) = (conrelid, number) ORDER BY place),
           ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY k(number, place)
                 JOIN pg_attribute ON (attrelid, attnum) = (confrelid, number) ORDER BY place)
    FROM pg_constraint c WHERE conrelid = %s::regclass AND conparentid = 0 ORDER BY conname
"""


class PostgresStore:
    """Constraints and triggers stay in force, but for one foreign key in each cycle."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._types: dict[int, Any] = {}
        self._deferring: set[str] = set()  # ON CONFLICT refuses a table with a deferrable unique key.
        self._restoring: list[str] = []
        for setting in _SETTINGS:
            access.query(f"SET {setting}")

    def read_schema(self) -> dict[str, Table]:
        listed = list_tables(self._access)
        names = {each.sql: each.name for each in listed}
        return {each.name: self._table(each, names) for each in listed}

    def as_key(self, column: Column) -> str:
        return quoted(column.name) + ("" if column.kind == "integer" else "::text")

    def insert(self, table: Table, columns: Columns, rows: Sequence[Sequence[Value]], may_clash: bool) -> int:
        names = ", ".join(map(quoted, columns))
        with self._access.connection.cursor() as cursor:
            if not columns:
                return int(
                    cursor.execute(f"INSERT INTO {table.sql} SELECT FROM generate_series(1, {len(rows)})").rowcount
                )
            if not may_clash or table.name in self._deferring:
                return _copy(cursor, f"{table.sql} ({names})", rows)
            cursor.execute(f"CREATE TEMP TABLE loadproof_batch AS SELECT {names} FROM {table.sql} WITH NO DATA")
            _copy(cursor, "loadproof_batch", rows)
            source = "OVERRIDING SYSTEM VALUE SELECT * FROM loadproof_batch ON CONFLICT DO NOTHING"
            added = int(cursor.execute(f"INSERT INTO {table.sql} ({names}) {source}").rowcount)
            cursor.execute("DROP TABLE loadproof_batch")
            return added

    def suspend(self, table: Table, reference: Reference) -> None:
        """The key is dropped and added again in one transaction, so that no ending can lose it."""
        if not self._restoring:
            self._access.query("BEGIN; SET CONSTRAINTS ALL IMMEDIATE")
        name, definition = quoted(reference.name), table.constraints[reference.name]
        self._access.query(f"ALTER TABLE {table.sql} DROP CONSTRAINT {name}")
        self._restoring.append(f"ALTER TABLE {table.sql} ADD CONSTRAINT {name} {definition}")

    def resume(self) -> None:
        if self._restoring:
            self._access.query("; ".join([*self._restoring, "COMMIT"]))
            self._restoring.clear()

    def finish(self, table: Table) -> None:
        for column in table.columns.values():
            if column.sequence and column.kind == "integer":
                [(highest,)] = self._access.query(f"SELECT max({quoted(column.name)}) FROM {table.sql}")
                [(last,)] = self._access.query(f"SELECT last_value FROM {column.sequence}")
                if highest is not None and highest >= last:
                    self._access.query("SELECT setval(%s, %s)", [column.sequence, highest])
        self._access.query(f"VACUUM (ANALYZE) {table.sql}")

    def settle(self) -> None:
        with suppress(errors.InsufficientPrivilege):
            self._access.query("CHECKPOINT")

    def explain(self, table: Table, error: Exception) -> tuple[str, Columns]:
        assert isinstance(error, errors.Error)
        facts = error.diag
        message = facts.message_primary or str(error)
        if definition := table.constraints.get(facts.constraint_name or ""):
            return f"{message}, which is {definition}", table.columns_in(definition.partition(" REFERENCES ")[0])
        copied = re.search(r"^COPY .*?, line \d+, column (.+?):", facts.context or "", re.M)
        if column := facts.column_name or (copied and copied[1]):
            return message, (column,) if column in table.columns else ()
        key = re.search(r"\((.+?)\) ?= ?\(", facts.message_detail or "")
        return message, table.columns_in(key[1]) if key else ()

    def _table(self, listed: Listed, names: dict[str, str]) -> Table:
        query, about = self._access.query, [listed.sql]
        table = Table(listed.name, listed.sql, {})
        for name, declared, not_null, has_default, is_generated, sequence, *typed in query(_COLUMNS, about):
            table.columns[name] = Column(name, "unknown", declared, not not_null, has_default, is_generated, sequence)
            self._read_type(table.columns[name], *typed)
        for is_plain, is_exclusion, is_immediate, parts in query(_INDEXES, about):
            columns = () if is_exclusion else [name for part in parts for name in _columns_of(part, table)]
            table.uniques.append(Unique(tuple(dict.fromkeys(columns)), is_plain and not is_exclusion))
            if not is_immediate:
                self._deferring.add(table.name)
        for name, definition, condition, parent, own, theirs in query(_CONSTRAINTS, about):
            table.constraints[name] = definition
            if condition:
                table.comparisons += narrow(table.columns, condition, "postgres")
            elif parent:
                table.references.append(Reference(tuple(own), names.get(parent, parent), tuple(theirs), name))
        return table

    def _read_type(self, column: Column, number: int, modifier: int) -> None:
        if number not in self._types:
            self._types[number] = self._access.query(_TYPE, [number])[0]
        name, is_array, base, base_modifier, not_null, has_default, labels, checks = self._types[number]
        if base:  # It is a domain.
            self._read_type(column, base, base_modifier)
            column.is_nullable &= not not_null
            column.has_default |= has_default
            for condition in checks:
                narrow({"value": column}, condition, "postgres")
        elif labels:
            column.kind, column.choices = "text", tuple(labels)
        else:
            column.kind = next((kind for kind in _KINDS if name in _KINDS[kind]), "array" if is_array else "unknown")
            _read_size(column, name, modifier - 4)


def _columns_of(part: str, table: Table) -> Columns:
    """Of one part of an index: a column, or an expression."""
    return next(((name,) for name in table.columns if part in (name, quoted(name))), ()) or table.columns_in(part)


def _read_size(column: Column, name: str, size: int) -> None:
    if name in _BITS:
        column.high = Fraction(2 ** (_BITS[name] - 1) - 1)
    elif name in ("varchar", "bpchar") and size > 0:
        column.longest = size
    elif name == "numeric" and size > 0:
        digits, column.places = size >> 16, size & 0x3FF if not size & 0x400 else 0
        column.high = Fraction(10**digits - 1, 10**column.places)
    elif column.kind == "decimal":
        column.places = 2


def _copy(cursor: Any, target: str, rows: Sequence[Sequence[Value]]) -> int:
    with cursor.copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
    return int(cursor.rowcount)
