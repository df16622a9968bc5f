"""The tables of a database, and how many rows each holds."""

from typing import NamedTuple

from loadproof.databases.access import Access, DatabaseError, quoted, work_on
from loadproof.databases.locating import PostgresDatabase, SqliteFile
from loadproof.language.units import show_seconds
from loadproof.rig.commands import BlockedError

_MOST_SECONDS = 600.0
# A partition's rows are its parent's, and an extension's tables are not the application's.
_POSTGRES_TABLES = """
    SELECT CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text ELSE n.nspname || '.' || c.relname END,
           format('%I.%I', n.nspname, c.relname)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
"""
# The tables in which SQLite's full-text and R*Tree modules keep a virtual table's data.
_SHADOWS = ("config", "content", "data", "docsize", "idx", "node", "parent", "rowid", "segdir", "segments", "stat")


class Listed(NamedTuple):
    name: str  # As a plan writes it.
    sql: str  # As a statement does.


def list_tables(access: Access) -> list[Listed]:
    if access.is_postgres:
        return sorted(Listed(*row) for row in access.query(_POSTGRES_TABLES))
    pages = dict(access.query("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'"))
    shadows = {f"{name}_{part}" for name, page in pages.items() if not page for part in _SHADOWS}
    names = [name for name, page in pages.items() if page and name not in shadows and not name.startswith("sqlite_")]
    return [Listed(name, f"main.{quoted(name)}") for name in sorted(names)]


def count_rows(access: Access) -> dict[str, int]:
    return {table.name: access.query(f"SELECT count(*) FROM {table.sql}")[0][0] for table in list_tables(access)}


async def count(database: SqliteFile | PostgresDatabase) -> dict[str, int]:
    """Exact counts. A file that its service is yet to make has no tables."""
    if isinstance(database, SqliteFile) and not database.path.exists():
        return {}
    failure = f"the tables of the database {database.name} could not be counted"
    try:
        return await work_on(database, count_rows, _MOST_SECONDS)
    except TimeoutError:
        raise BlockedError(f"{failure} in {show_seconds(_MOST_SECONDS)}. Check that nothing locks them.") from None
    except DatabaseError as error:
        raise BlockedError(f"{failure}: {error}. Check that the plan names it rightly, and may read it all.") from None
