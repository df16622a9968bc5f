"""The last check before loadproof writes to a database.

Its address is the rig's by then, which is not enough: a service can be a tunnel, and a file can have a second name.
"""

import os
import time
from pathlib import Path

from loadproof.databases.locating import PostgresDatabase, SqliteFile, connect
from loadproof.rig.commands import BlockedError

# The age is worked out by the server, whose clock may differ. Only a privileged user is shown the folder.
_SERVER = """SELECT extract(epoch FROM now() - pg_postmaster_start_time())::float8,
    (SELECT setting FROM pg_settings WHERE name = 'data_directory')"""


def confirm_own(database: SqliteFile | PostgresDatabase, scratch: Path, since: float) -> None:
    """`since` is the time of day before any service began. It blocks, so call it in a thread. Raises BlockedError."""
    doubt = _of_file(database) if isinstance(database, SqliteFile) else _of_server(database, scratch, since)
    if doubt:
        raise BlockedError(f"the database {database.name} is not the rig's own, so nothing was written to it: {doubt}.")


def _of_file(database: SqliteFile) -> str:
    if database.path.exists() and database.path.stat().st_nlink > 1:
        return f"{database.path.name} is a hard link to another file. Copy that into {{{{run.scratch}}}} instead"
    return ""


def _of_server(database: PostgresDatabase, scratch: Path, since: float) -> str:
    with connect(database) as connection:
        try:
            [(age, folder)] = connection.execute(_SERVER).fetchall()
        except connection.Error as error:
            return f"its server does not tell when it began ({' '.join(str(error).split())}). Check that server"
    if age > time.time() - since:
        return (
            f"the server behind {database.server.name} was running before this run began. "
            "Start PostgreSQL itself under services, with its cluster within {{run.scratch}}"
        )
    is_visible = folder and os.access(f"{folder}/postmaster.pid", os.F_OK)  # A container's is not.
    if is_visible and not Path(folder).resolve().is_relative_to(scratch.resolve()):
        return f"its cluster, {folder}, would outlast the run. Make or copy it within {{{{run.scratch}}}}"
    return ""
