"""The seeder: synthetic rows for a database of the rig. `blueprint.py` says how a column gets its values."""

import asyncio
from collections.abc import Callable
from importlib.util import find_spec
from time import monotonic

from loadproof.databases.access import Access, DatabaseError, work_on
from loadproof.databases.locating import PostgresDatabase, SqliteFile
from loadproof.databases.seeding.request import Request
from loadproof.databases.seeding.schema import SeedError
from loadproof.language.text import counted
from loadproof.language.units import show_seconds
from loadproof.rig.commands import BlockedError

_PROGRESS_SECONDS = 5.0


def need_libraries(database: str) -> None:
    if missing := [name for name in ("faker", "sqlglot") if not find_spec(name)]:
        raise BlockedError(
            f"seeding the database {database} needs {' and '.join(missing)}. Install it: pip install 'loadproof[seed]'"
        )


async def seed(database: SqliteFile | PostgresDatabase, request: Request, say: Callable[[str], None]) -> dict[str, int]:
    """Gives the rows added to each table. Raises BlockedError. When it is cancelled, the writing stops at once."""
    loop, name = asyncio.get_running_loop(), database.name
    began = said = monotonic()
    position = "it had written nothing"

    def tell(table: str, done: int, total: int) -> None:
        nonlocal said, position
        position = f"it had written {done:,} of {counted(total, 'row')} to {table}"
        if monotonic() - said > _PROGRESS_SECONDS:
            said = monotonic()
            loop.call_soon_threadsafe(say, f"{name}: seeding {table}, {done:,} of {counted(total, 'row')}")

    def work(access: Access) -> dict[str, int]:
        from loadproof.databases.seeding.filling import fill

        return fill(request, tell, access)

    failure = f"the database {name} could not be seeded"
    if isinstance(database, SqliteFile) and not database.path.exists():
        raise BlockedError(
            f"{failure}: {database.path.name} does not exist. The first service in used_by must make it in its setup."
        )
    say(f"{name}: seeding")
    try:
        added = await work_on(database, work, request.seed.timeout, writes=True)
    except TimeoutError:
        limit = show_seconds(request.seed.timeout)
        raise BlockedError(f"{failure} in {limit}: {position}. Raise seed.timeout, or ask for fewer rows.") from None
    except SeedError as error:
        raise BlockedError(f"{failure}: {error}") from None
    except DatabaseError as error:
        raise BlockedError(f"{failure}: {error}. Check the plan's name for it, and that its user owns it.") from None
    rows, seconds = counted(sum(added.values()), "row"), show_seconds(round(monotonic() - began, 1))
    say(f"{name}: seeded {rows} into {counted(len(added), 'table')} in {seconds}")
    return added
