"""Filling a database: read its schema, draw up every table, and then write them in order."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from random import Random

from loadproof.databases.access import Access, quoted
from loadproof.databases.counting import count_rows
from loadproof.databases.seeding.batches import Batches
from loadproof.databases.seeding.blueprint import Blueprint, Link, Setting, draw_up
from loadproof.databases.seeding.ordering import in_order
from loadproof.databases.seeding.parents import ForeseenKeys, Keys, StoredKeys
from loadproof.databases.seeding.plausible import Plausible
from loadproof.databases.seeding.request import Request
from loadproof.databases.seeding.schema import Column, Reference, SeedError, Store, Table
from loadproof.databases.seeding.sqlite import SqliteStore
from loadproof.databases.seeding.vocabulary import Vocabulary

_PATIENCE = 5000  # Rows in a row that may be refused, beyond those that the table had.


def fill(request: Request, tell: Callable[[str, int, int], None], access: Access) -> dict[str, int]:
    """Gives the rows added to each table. After each batch, `tell` gets the table, its rows so far, and their total."""
    return _Filling(request, tell, access).run()


def _store_for(access: Access) -> Store:
    if not access.is_postgres:
        return SqliteStore(access)
    from loadproof.databases.seeding.postgres import PostgresStore

    return PostgresStore(access)


class _Filling:
    def __init__(self, request: Request, tell: Callable[[str, int, int], None], access: Access) -> None:
        self._request = request
        self._tell = tell
        self._access = access
        self._existing = count_rows(access)
        self._wanted = request.rows_by_table(list(self._existing))
        self._store = _store_for(access)
        self._tables = self._store.read_schema()
        self._vocabulary = Vocabulary(request.random_seed)
        self._key_tables = (f"loadproof_keys_{number}" for number in count())

    def run(self) -> dict[str, int]:
        blueprints = {name: self._draw_up(self._tables[name]) for name in self._wanted}
        awaited: set[str] = set()
        for blueprint, forward in list(in_order(blueprints)):
            table = blueprint.table
            try:
                for link in forward:
                    self._store.suspend(table, link.reference)
                    awaited.add(link.reference.parent)
                self._write(
                    blueprint, {link: self._keys(link, link in forward, blueprints) for link in blueprint.links}
                )
                awaited.discard(table.name)
                if not awaited:
                    self._store.resume()
            except self._access.refusal as error:
                raise self._refused(table, error) from None
        for blueprint in blueprints.values():
            self._store.finish(blueprint.table)
        self._store.settle()
        return self._wanted

    def _draw_up(self, table: Table) -> Blueprint:
        self._access.heed_stop()
        request = self._request
        setting = Setting(
            sections=request.columns_of(table.name),
            plausible=Plausible(table.name, self._vocabulary, request.random_seed, request.today),
            scope=request.scope,
            skew=request.seed.skew,
            will_have_rows=self._will_have_rows,
            highest=partial(self._highest, table),
        )
        return draw_up(table, self._wanted[table.name], self._existing[table.name], setting)

    def _will_have_rows(self, reference: Reference) -> bool:
        parent = self._tables.get(reference.parent)
        targets = reference.parent_columns
        is_sound = parent and len(targets) == len(reference.columns) and set(targets) <= parent.columns.keys()
        return bool(is_sound and (self._existing[reference.parent] or reference.parent in self._wanted))

    def _highest(self, table: Table, column: Column) -> int | None:
        found = self._access.query(f"SELECT max({quoted(column.name)}) FROM {table.sql}")
        if column.sequence:
            found += self._access.query(f"SELECT last_value - (NOT is_called)::int FROM {column.sequence}")
        numbers = [number for (number,) in found if number is not None and not isinstance(number, str | bytes)]
        return max(map(math.floor, numbers), default=None)

    def _keys(self, link: Link, is_forward: bool, blueprints: Mapping[str, Blueprint]) -> Keys:
        reference = link.reference
        if is_forward:
            return ForeseenKeys(blueprints[reference.parent], reference.parent_columns)
        parent = self._tables[reference.parent]
        keys = StoredKeys(self._access, self._store, parent, link, next(self._key_tables))
        if not keys.size:
            raise SeedError(
                f"{parent.place(reference.parent_columns)} is NULL in every row, and a foreign key refers to it. "
                f"Give it values under {parent.key(reference.parent_columns)}."
            )
        return keys

    def _write(self, blueprint: Blueprint, keys: Mapping[Link, Keys]) -> None:
        table, seed = blueprint.table, self._request.seed
        [(blueprint.existing,)] = self._access.query(
            f"SELECT count(*) FROM {table.sql}"
        )  # Triggers may have added some.
        may_clash = blueprint.may_clash or bool(blueprint.existing and table.uniques)
        batches = Batches(blueprint, keys, Random(f"{self._request.random_seed}/{table.name}/{blueprint.existing}"))
        done = refused = 0
        while done < blueprint.rows:
            self._access.heed_stop()
            wanted = min(seed.batch, blueprint.rows - done)
            batch = batches.make(wanted)
            if batch is None or refused > _PATIENCE + blueprint.existing:
                raise _run_out(blueprint, done)
            added = self._store.insert(table, *batch, may_clash) if batch[1] else 0
            done, refused = done + added, 0 if added else refused + wanted
            if added:
                self._tell(table.name, done, blueprint.rows)

    def _refused(self, table: Table, error: Exception) -> SeedError:
        self._access.heed_stop()
        reason, columns = self._store.explain(table, error)
        leave_out = f'leave the table out with "{table.name}: 0" under seed.tables'
        driver = self._access.connection
        if not isinstance(error, driver.IntegrityError | driver.DataError):
            return SeedError(
                f"writing to {table.name} failed ({reason}). Check its triggers, the free disk, "
                f"and the database's limits and privileges; or {leave_out}."
            )
        place = table.place(columns) if columns else table.name
        return SeedError(
            f"{place} refused a row ({reason}). Give it values that fit under {table.key(columns)}, or {leave_out}."
        )


def _run_out(blueprint: Blueprint, done: int) -> SeedError:
    table = blueprint.table
    keys = [each.columns for each in table.uniques if not set(each.columns) & blueprint.numbered.keys()]
    rules = [f"{' and '.join(columns)} must be unique" for columns in keys if columns]
    rules += [f"{each.left} {each.operator} {each.right} must hold" for each in table.comparisons]
    rules += [f"{' and '.join(link.reference.columns)} must agree" for link in blueprint.links if link.shared]
    return SeedError(
        f"only {done:,} of {blueprint.rows:,} rows fit into {table.name}: "
        f"{'; '.join(rules) or 'its constraints or triggers turned the rest away'}. "
        f"Give fewer rows to seed.tables.{table.name}, or more values under {table.key()}."
    )
