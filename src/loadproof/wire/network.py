"""Opening connections: the guard, name look-ups, TLS and Unix sockets. A process's clients share one."""

import asyncio
import errno
import socket
import ssl
from collections.abc import Callable
from functools import cached_property
from time import monotonic

from msgspec import Struct

from loadproof.language.guard import is_localhost, permits
from loadproof.language.urls import Origin
from loadproof.wire.connection import Connection, Owner
from loadproof.wire.plain import PlainReplies

_LOOKUP_LIFE_SECONDS = 60.0
_ADDRESS_PATIENCE_SECONDS = 2.0  # Before the next address of a name is tried.


class Settings(Struct, frozen=True):
    allowed: tuple[str, ...] = ()
    max_body_bytes: int = 10 * 2**20
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    insecure: bool = False


class RefusedError(Exception):
    """The guard does not permit this origin."""


def tls_context(settings: Settings) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=settings.ca_file)
    context.set_alpn_protocols(["http/1.1"])
    if settings.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if settings.cert_file:
        # With no password given, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    return context


class Network:
    def __init__(self, settings: Settings, on_cookie: Callable[[str], None] = lambda value: None) -> None:
        self.settings = settings
        self.on_cookie = on_cookie
        self._plain = PlainReplies()
        self._lookups: dict[Origin, tuple[float, asyncio.Task[list[str]]]] = {}
        self._reached: dict[Origin, str] = {}

    @cached_property
    def tls(self) -> ssl.SSLContext:
        return tls_context(self.settings)

    async def connect(self, origin: Origin, owner: Owner) -> Connection:
        """Every connection is opened here, so nothing gets past the guard."""
        loop = asyncio.get_running_loop()
        tls = self.tls if origin.scheme == "https" else None
        name = origin.host if tls else None

        def make() -> Connection:
            return Connection(owner, self._plain, self.settings.max_body_bytes)

        if origin.socket:
            return (await loop.create_unix_connection(make, origin.socket, ssl=tls, server_hostname=name))[1]
        reached = self._reached.get(origin)
        if reached is None and not permits(origin, self.settings.allowed):
            raise RefusedError(origin.host)
        addresses = sorted(await self._addresses(origin), key=lambda address: address != reached)
        errors: list[OSError] = []
        for address in addresses:
            patient = address in (reached, addresses[-1]) or is_localhost(origin.host)
            try:
                async with asyncio.timeout(None if patient else _ADDRESS_PATIENCE_SECONDS):
                    opened = await loop.create_connection(make, address, origin.port, ssl=tls, server_hostname=name)
            except ssl.SSLError:
                raise
            except OSError as error:
                # A machine without IPv6 gives the same code as one that has run out of ports.
                no_ipv6 = error.errno == errno.EADDRNOTAVAIL and ":" in address and address != reached
                errors.append(OSError(errno.ENETUNREACH, "no IPv6") if no_ipv6 else error)
            else:
                self._reached[origin] = address
                return opened[1]
        raise errors[0]

    async def _addresses(self, origin: Origin) -> list[str]:
        if is_localhost(origin.host):
            return ["127.0.0.1", "::1"]
        if self._reached.get(origin) == origin.host:
            return [origin.host]
        expires, lookup = self._lookups.get(origin, (0.0, None))
        if lookup is None or expires < monotonic() or (lookup.done() and lookup.exception()):
            lookup = asyncio.create_task(_look_up(origin))
            self._lookups[origin] = (monotonic() + _LOOKUP_LIFE_SECONDS, lookup)
        return await asyncio.shield(lookup)


async def _look_up(origin: Origin) -> list[str]:
    for family in (socket.AF_INET, socket.AF_INET6):
        try:
            socket.inet_pton(family, origin.host)
        except OSError:
            continue
        return [origin.host]
    found = await asyncio.get_running_loop().getaddrinfo(origin.host, origin.port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))
