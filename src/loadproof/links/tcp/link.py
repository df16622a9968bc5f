"""A link for any TCP protocol."""

import asyncio
import socket
from collections.abc import Mapping
from typing import Any, ClassVar

from loadproof.links import effects
from loadproof.links.addresses import candidates
from loadproof.links.effects import Chance, LinkSpec
from loadproof.links.fault import Fault
from loadproof.links.link import Link
from loadproof.links.tcp import breaking, slowing
from loadproof.links.tcp.bite import Unit
from loadproof.links.tcp.connection import Connection
from loadproof.links.tcp.listener import Listener
from loadproof.links.tcp.side import End, Side
from loadproof.wire.alarms import Alarms

_DIAL_SECONDS = 10.0


class StreamLink(Link):
    units: ClassVar[Mapping[type[Chance], type[Unit[Any]]]] = {
        effects.Latency: slowing.Latency,
        effects.Bandwidth: slowing.Bandwidth,
        effects.Blackhole: slowing.Blackhole,
        effects.Slice: slowing.Slice,
        effects.SlowClose: slowing.SlowClose,
        effects.Reset: breaking.Reset,
        effects.Refuse: breaking.Refuse,
        effects.Truncate: breaking.Truncate,
        effects.Corrupt: breaking.Corrupt,
    }

    def __init__(self, spec: LinkSpec, host: str, seed: int, alarms: Alarms) -> None:
        super().__init__(spec, seed, alarms)
        self._addresses = candidates(spec.upstream.host)
        self._connections: dict[Connection, None] = {}  # In the order of their arrival, which the draws follow.
        self._opening: set[asyncio.Task[None]] = set()
        self._listener = Listener(host, spec.port, self._welcome)
        self.port = self._listener.port

    def close(self) -> None:
        self._listener.close()
        for connection in list(self._connections):
            connection.finish(End.CUT)

    def _takes(self, effect: Chance) -> bool:
        return type(effect) in self.units

    def _refit(self, fault: Fault[Any]) -> None:
        for connection in list(self._connections):
            connection.fit(fault, self.units[type(fault.effect)], was_open=True)
        self._mind_port()

    def _equip(self, connection: Connection) -> None:
        """Add the stages that a connection has with no fault."""

    def _forget(self, connection: Connection) -> None:
        del self._connections[connection]

    def _welcome(self, caller: socket.socket) -> None:
        connection = Connection(self.alarms, self._forget)
        self._connections[connection] = None
        self._equip(connection)
        for fault in self.faults.values():
            if unit := self.units.get(type(fault.effect)):
                connection.fit(fault, unit, was_open=False)
        if connection.ending:
            self._mind_port()
        opening = asyncio.create_task(connection.open(caller, self._dial))
        self._opening.add(opening)
        opening.add_done_callback(self._opening.discard)

    def _mind_port(self) -> None:
        """A closed port cannot count its callers, so it stays open until the fault has its proof."""
        refusals = (fault for fault in self.faults.values() if isinstance(fault.effect, effects.Refuse))
        if any(fault.count and fault.effect.probability >= 1 for fault in refusals):
            self._listener.refuse()
        else:
            self._listener.listen()

    async def _dial(self, side: Side) -> None:
        loop = asyncio.get_running_loop()
        upstream = self.spec.upstream
        async with asyncio.timeout(_DIAL_SECONDS):
            if upstream.socket:
                await loop.create_unix_connection(lambda: side, upstream.socket)
                return
            addresses = self._addresses
            try:
                await loop.create_connection(lambda: side, addresses[0], upstream.port)
            except OSError:
                if len(addresses) == 1:
                    raise
                await loop.create_connection(lambda: side, addresses[1], upstream.port)
                self._addresses = addresses[::-1]
