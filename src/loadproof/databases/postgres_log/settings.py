"""Switching auto_explain on in a running server of the rig. All of this blocks, so call it in a thread."""

from collections.abc import Mapping
from datetime import datetime
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any, NamedTuple

from loadproof.databases.locating import PostgresDatabase, connect
from loadproof.databases.postgres_log.tap import log_prefix
from loadproof.rig.commands import BlockedError

if TYPE_CHECKING:
    import psycopg

_RELOAD_SECONDS = 5.0
_OR_ELSE = "or set record_queries: false."
_FIXED = {
    "auto_explain.log_min_duration": "-1",
    "auto_explain.log_analyze": "on",
    "auto_explain.log_timing": "off",  # Reading the clock for each row would be most of the cost.
    "auto_explain.log_format": "json",
    "auto_explain.log_nested_statements": "on",
    "auto_explain.log_level": "log",
}


class Loaded(NamedTuple):
    since: datetime
    own_prefix: str


def load_module(database: PostgresDatabase) -> Loaded:
    """From now on each new session has the module, which logs nothing until `log_plans`."""
    import psycopg

    try:
        with connect(database) as connection:
            _refuse_if_unfit(connection, database)
            prefix = _show(connection, "log_line_prefix")
            theirs = [name.strip(' "') for name in _show(connection, "session_preload_libraries").split(",") if name]
            libraries = {"session_preload_libraries": [*theirs, "auto_explain"]}
            _alter(connection, {**libraries, **_FIXED, "log_line_prefix": log_prefix(1) + prefix})
            _await_setting(connection, database, "log_line_prefix", log_prefix(1) + prefix)
            return Loaded(connection.execute("SELECT now()").fetchall()[0][0], prefix)
    except psycopg.Error as error:
        raise _refusal(database, f"{' '.join(str(error).split())}. Install PostgreSQL's contrib modules") from None


def log_plans(database: PostgresDatabase, loaded: Loaded, sample_rate: float) -> None:
    import psycopg

    prefix = log_prefix(sample_rate) + loaded.own_prefix
    settings = {"auto_explain.sample_rate": f"{sample_rate:g}", "auto_explain.log_min_duration": "0"}
    try:
        with connect(database) as connection:
            _alter(connection, {**settings, "log_line_prefix": prefix})
            _await_setting(connection, database, "auto_explain.log_min_duration", "0")
    except psycopg.Error as error:
        raise _refusal(database, f"{' '.join(str(error).split())}. Check its server") from None


def older_sessions(database: PostgresDatabase, loaded: Loaded) -> int:
    """Sessions that lack the module."""
    question = """SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'
        AND datname = current_database() AND backend_start < %s AND application_name <> 'loadproof'"""
    with connect(database) as connection:
        return int(connection.execute(question, (loaded.since,)).fetchall()[0][0])


def name_on_server(database: PostgresDatabase) -> str:
    with connect(database) as connection:
        return connection.info.dbname


def _refuse_if_unfit(connection: "psycopg.Connection[Any]", database: PostgresDatabase) -> None:
    if _show(connection, "is_superuser") != "on":
        raise _refusal(database, f"{connection.info.user} is no superuser. Name one in its URL, such as postgres")
    if _show(connection, "logging_collector") == "on" or "stderr" not in _show(connection, "log_destination"):
        reason = "its log does not go to standard error. Start it with logging_collector=off and log_destination=stderr"
        raise _refusal(database, reason)
    question = "SELECT name FROM pg_settings WHERE source = 'command line' AND name ~ %s"
    for (name,) in connection.execute(question, (r"^(auto_explain\.|log_line_prefix|session_preload)",)):
        raise _refusal(database, f"its {name} cannot be changed. Take that setting off the server's command line")


def _alter(connection: "psycopg.Connection[Any]", settings: Mapping[str, str | list[str]]) -> None:
    from psycopg import sql

    connection.execute("LOAD 'auto_explain'")  # Or the server would not know its settings.
    for name, value in settings.items():
        values = sql.SQL(", ").join(map(sql.Literal, [value] if isinstance(value, str) else value))
        connection.execute(sql.SQL("ALTER SYSTEM SET {} = {}").format(sql.Identifier(*name.split(".")), values))
    connection.execute("SELECT pg_reload_conf()")


def _await_setting(connection: "psycopg.Connection[Any]", database: PostgresDatabase, name: str, value: str) -> None:
    deadline = monotonic() + _RELOAD_SECONDS
    while _show(connection, name) != value:
        if monotonic() > deadline:
            raise _refusal(database, f"its {name} does not change. Remove it from the role's or database's settings")
        sleep(0.01)


def _show(connection: "psycopg.Connection[Any]", name: str) -> str:
    return str(connection.execute("SELECT current_setting(%s)", (name,)).fetchall()[0][0])


def _refusal(database: PostgresDatabase, reason: str) -> BlockedError:
    return BlockedError(f"the queries of {database.name} cannot be recorded: {reason}, {_OR_ELSE}")
