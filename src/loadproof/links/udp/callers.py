"""The sockets that stand for a UDP link's callers. The service's reply to one of them says whom it is for."""

import asyncio
import errno
import socket
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass

from loadproof.language.urls import Origin
from loadproof.links.addresses import candidates
from loadproof.links.effects import LinkError
from loadproof.links.udp.units import Address, Datagram, Send

LARGEST_DATAGRAM = 2**16
MOST_AT_ONCE = 64
_MOST_CALLERS = 4096
_BUFFER_BYTES = 4 * 2**20  # The system may grant less.

Route = tuple[socket.AddressFamily, Address]


@dataclass
class _StandIn:
    socket: socket.socket
    route: Route
    unanswered: bytes | None = None  # To try at the service's other address, if nothing listens at this one.


def widen(made: socket.socket) -> None:
    with suppress(OSError):
        made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)


class Callers:
    """When there are too many, the one that has been quiet for longest is forgotten."""

    def __init__(self, upstream: Origin, on_reply: Send) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_reply = on_reply
        self._routes = _routes(upstream)
        self._stand_ins: OrderedDict[Address, _StandIn] = OrderedDict()

    def send(self, caller: Address, data: bytes, *, may_retry: bool = True) -> None:
        stand_in = self._stand_ins.get(caller) or self._open(caller)
        if stand_in is None:
            return
        self._stand_ins.move_to_end(caller)
        stand_in.unanswered = data if may_retry and len(self._routes) > 1 else None
        try:
            stand_in.socket.send(data)
        except ConnectionRefusedError:  # That is news of an earlier datagram, and this one has not gone.
            self._reroute(caller, data if may_retry else None)
        except OSError:
            pass

    def _open(self, caller: Address) -> _StandIn | None:
        if len(self._stand_ins) >= _MOST_CALLERS:
            self._forget(next(iter(self._stand_ins)))
        for route in self._routes:
            try:
                made = _connected(route)
            except OSError as error:
                if error.errno == errno.EMFILE and self._stand_ins:
                    self._forget(next(iter(self._stand_ins)))
                    return self._open(caller)
                continue
            self._stand_ins[caller] = _StandIn(made, route)
            self._loop.add_reader(made.fileno(), self._read, caller)
            return self._stand_ins[caller]
        return None

    def _read(self, caller: Address) -> None:
        for _ in range(MOST_AT_ONCE):
            if (stand_in := self._stand_ins.get(caller)) is None:
                return
            try:
                data = stand_in.socket.recv(LARGEST_DATAGRAM)
            except ConnectionRefusedError:
                self._reroute(caller, stand_in.unanswered)
                return
            except OSError:
                return
            stand_in.unanswered = None
            self._stand_ins.move_to_end(caller)
            self._on_reply(Datagram(data, caller, is_upstream=False))

    def _reroute(self, caller: Address, data: bytes | None) -> None:
        refused = self._stand_ins[caller].route
        self._forget(caller)
        self._routes.sort(key=lambda route: route == refused)
        if data is not None:
            self.send(caller, data, may_retry=False)

    def _forget(self, caller: Address) -> None:
        made = self._stand_ins.pop(caller).socket
        self._loop.remove_reader(made.fileno())
        made.close()


def _connected(route: Route) -> socket.socket:
    made = socket.socket(route[0], socket.SOCK_DGRAM)
    try:
        made.setblocking(False)
        widen(made)
        made.connect(route[1])
    except OSError:
        made.close()
        raise
    return made


def _routes(upstream: Origin) -> list[Route]:
    if upstream.socket:
        raise LinkError("carries udp, so it cannot lead to a Unix socket. Give it a host and a port.")
    try:
        found = [socket.getaddrinfo(host, upstream.port, type=socket.SOCK_DGRAM) for host in candidates(upstream.host)]
    except (OSError, UnicodeError) as error:
        raise LinkError(f"leads to {upstream.host}, which cannot be looked up: {error}.") from None
    return [(entry[0], entry[4]) for entries in found for entry in entries]
