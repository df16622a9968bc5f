"""Where a plan's database is, and who uses it. Only a database of the rig is ever opened."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from loadproof.language.templates import render
from loadproof.plan.databases import Database
from loadproof.plan.sections import SharedSections
from loadproof.rig.commands import BlockedError
from loadproof.rig.rig import Rig
from loadproof.rig.service import Service

if TYPE_CHECKING:
    import psycopg

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_CONNECT_SECONDS = 5


@dataclass(frozen=True)
class SqliteFile:
    name: str
    users: tuple[Service, ...]
    path: Path  # With no symbolic link in it. The file may be yet to be made.


@dataclass(frozen=True)
class PostgresDatabase:
    name: str
    users: tuple[Service, ...]
    server: Service
    parameters: Mapping[str, str] = field(repr=False)  # libpq's. They lead straight to the server, past any link.


def locate(name: str, section: Database, rig: Rig) -> SqliteFile | PostgresDatabase:
    """Raises BlockedError unless it is a database of the rig. It can be asked before anything is started."""
    users = tuple(rig.services[user] for user in users_of(section, rig.plan))
    if section.sqlite is not None:
        return SqliteFile(name, users, _file(name, render(section.sqlite, rig.scope), rig))
    return _postgres(name, section.postgres or "", users, rig)


def users_of(section: Database, plan: SharedSections) -> tuple[str, ...]:
    """The services that it names; else the only one that could use it; else none."""
    if section.used_by:
        return tuple(section.used_by)
    if section.sqlite is not None:
        candidates = list(plan.services)
        file = Path(section.sqlite).name
        likely = [name for name, each in plan.services.items() if file in str((each.run, each.setup, each.env))]
    else:
        servers = _named_services(section.postgres or "", plan)
        candidates = [name for name in plan.services if name not in servers]
        likely = [name for name in candidates if servers & set(plan.services[name].needs)]
    return next((tuple(names) for names in (candidates, likely) if len(names) == 1), ())


def connect(database: PostgresDatabase, **options: Any) -> "psycopg.Connection[Any]":
    """It blocks, so call it in a thread. `options` are psycopg's or libpq's. Raises BlockedError."""
    _need_psycopg(database.name)
    import psycopg

    defaults = {"connect_timeout": _CONNECT_SECONDS, "application_name": "loadproof", "autocommit": True}
    settings: dict[str, Any] = {**database.parameters, **defaults, **options}
    try:
        return psycopg.connect(**settings)
    except psycopg.Error as error:
        why = " ".join(str(error).split())
        raise BlockedError(
            f"the database {database.name} refused loadproof's connection ({why}). Check the user "
            f"and the name in its URL, and that {database.server.name} is ready only once it takes queries."
        ) from None


def _file(name: str, text: str, rig: Rig) -> Path:
    path = Path(os.path.realpath(rig.site.folder / text))
    if rig.scratch.resolve() not in path.parents:
        raise BlockedError(
            f"the database {name} is not the rig's own: {text} is outside the scratch folder. "
            "Have a service's setup make it, or copy it, into {{run.scratch}}."
        )
    return path


def _postgres(name: str, url: str, users: tuple[Service, ...], rig: Rig) -> PostgresDatabase:
    _need_psycopg(name)
    from psycopg import Error
    from psycopg.conninfo import conninfo_to_dict

    example = "postgresql://postgres@127.0.0.1:{{services.NAME.port}}/postgres"
    past_links = {link: rig.scope["services"].get(each.to, {}) for link, each in rig.plan.links.items()}
    try:
        text = render(url, {**rig.scope, "links": past_links})
        given = {key: str(value) for key, value in conninfo_to_dict(re.sub(r"^(\w+)\+\w+:", r"\1:", text)).items()}
    except (Error, LookupError):  # Its message would repeat the password.
        raise BlockedError(f"the URL of the database {name} cannot be read. Write it like {example}.") from None
    host, port = given.get("host", ""), given.get("port", "5432")
    server = None if {"hostaddr", "service"} & given.keys() else _server(host, port, rig)
    if server is None:
        raise BlockedError(
            f"the database {name} is not the rig's own: no service has {host or 'the default host'}, port {port}. "
            f"Start PostgreSQL under services, and write its URL like {example}."
        )
    # All three are given, or libpq would take them from PGHOST, PGHOSTADDR and PGPORT.
    address = host if host in _LOOPBACK and host != "localhost" else ""
    return PostgresDatabase(name, users, server, {**given, "host": host, "hostaddr": address, "port": port})


def _server(host: str, port: str, rig: Rig) -> Service | None:
    if not port.isdecimal() or "," in host:
        return None
    is_socket = host.startswith("/")
    socket = Path(os.path.realpath(host), f".s.PGSQL.{port}")
    is_ours = rig.scratch.resolve() in socket.parents if is_socket else host in _LOOPBACK
    for name, service in rig.services.items():
        declared = rig.plan.services[name].socket
        if is_socket and declared and socket == (rig.site.folder / render(declared, rig.scope)).resolve():
            return service
        if is_ours and int(port) in (service.port, *service.ports.values()):
            return service
    return None


def _named_services(url: str, plan: SharedSections) -> set[str]:
    named = set(re.findall(r"\{\{ *services\.([\w-]+)", url))
    named |= {plan.links[link].to for link in re.findall(r"\{\{ *links\.([\w-]+)", url) if link in plan.links}
    return named | {name for name, each in plan.services.items() if each.port and re.search(rf"\b{each.port}\b", url)}


def _need_psycopg(name: str) -> None:
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise BlockedError(
            f"the database {name} is PostgreSQL, which needs psycopg. Install it: pip install 'loadproof[postgres]'"
        ) from None
