"""What a plan asks of the seeder, with its templates filled in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from loadproof.databases.seeding.schema import SeedError
from loadproof.language.problems import no_such
from loadproof.language.templates import Scope, render
from loadproof.plan.tables import MAX_ROWS, Seed, SeededColumn, Tables, names_table, parse_rows

# Tools read these to learn which migrations ran, and a synthetic row can keep a service from starting.
_MIGRATION_LEDGERS = (
    "__diesel_schema_migrations", "__efmigrationshistory", "_prisma_migrations", "_sqlx_migrations", "alembic_version",
    "ar_internal_metadata", "databasechangelog", "databasechangeloglock", "django_migrations", "flyway_schema_history",
    "goose_db_version", "knex_migrations", "knex_migrations_lock", "migrations", "schema_migrations", "sequelizemeta",
)  # fmt: skip


def rows_of(rows: int | str | None, scope: Scope) -> int | None:
    """Raises ValueError if a template gives no number of rows."""
    return parse_rows(render(rows, scope)) if isinstance(rows, str) else rows


@dataclass(frozen=True)
class Request:
    section: Tables
    seed: Seed
    scope: Scope
    random_seed: str
    today: int  # Its first second, since 1970. Times are made relative to it.

    def columns_of(self, table: str) -> Mapping[str, SeededColumn]:
        return self.seed.tables[table].columns if table in self.seed.tables else {}

    def rows_by_table(self, tables: Sequence[str]) -> dict[str, int]:
        """For those that get any."""
        if not tables:
            raise SeedError("it has no tables. The setup of the first service in used_by must make them.")
        for name in (name for name in self.seed.tables if name not in tables):
            raise SeedError(f"seed.tables: {no_such('table', name, tables)}")
        usual = self._rows("seed.rows", self.section.min_rows if self.seed.rows is None else self.seed.rows)
        for pattern in self.section.small_tables if usual else ():
            if not any(names_table(pattern, table) for table in tables):  # The table that it meant would be filled.
                raise SeedError(f"small_tables: {no_such('table', pattern, tables)}")
        return {table: rows for table in tables if (rows := self._rows_for(table, usual))}

    def _rows_for(self, table: str, usual: int) -> int:
        if table not in self.seed.tables:
            is_ledger = table.rpartition(".")[2].lower() in _MIGRATION_LEDGERS
            return 0 if is_ledger or self.section.why_small(table) else usual
        rows = self.seed.tables[table].rows
        if isinstance(rows, str) and rows.endswith("%"):
            share = Fraction(rows[:-1]) / 100
            return min(max(round(usual * share), int(bool(usual * share))), MAX_ROWS)
        return usual if rows is None else self._rows(f"seed.tables.{table}", rows)

    def _rows(self, key: str, rows: int | str | None) -> int:
        try:
            return rows_of(rows, self.scope) or 0
        except ValueError as error:
            raise SeedError(f"{key}: {error}") from None
