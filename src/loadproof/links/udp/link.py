"""A link for any UDP protocol."""

import asyncio
import socket
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from loadproof.links import effects
from loadproof.links.addresses import bound, cannot_listen
from loadproof.links.effects import Chance, LinkSpec
from loadproof.links.fault import Fault
from loadproof.links.link import Link
from loadproof.links.udp import units
from loadproof.links.udp.callers import LARGEST_DATAGRAM, MOST_AT_ONCE, Callers, widen
from loadproof.links.udp.units import Datagram, Unit
from loadproof.wire.alarms import Alarms

_UNITS: dict[type[Chance], type[Unit[Any]]] = {
    effects.Loss: units.Loss,
    effects.Latency: units.Latency,
    effects.Duplicate: units.Duplicate,
    effects.Dns: units.Dns,
}


class DatagramLink(Link):
    def __init__(self, spec: LinkSpec, host: str, seed: int, alarms: Alarms) -> None:
        super().__init__(spec, seed, alarms)
        self._callers = Callers(spec.upstream, self._carry)
        self._units: dict[Fault[Any], tuple[int, Unit[Any]]] = {}  # Each with its place in the chain.
        self._places = count()
        try:
            self._socket = bound(host, spec.port, socket.SOCK_DGRAM)
        except OSError as error:
            raise cannot_listen(host, spec.port, error) from None
        widen(self._socket)
        self.port = self._socket.getsockname()[1]
        asyncio.get_running_loop().add_reader(self._socket.fileno(), self._read)

    def _takes(self, effect: Chance) -> bool:
        return type(effect) in _UNITS

    def _refit(self, fault: Fault[Any]) -> None:
        if fault.lifted:
            self._units.pop(fault)[1].lift()
        elif fault not in self._units:
            self._units[fault] = (next(self._places), _UNITS[type(fault.effect)](fault, self.alarms))

    def _read(self) -> None:
        for _ in range(MOST_AT_ONCE):
            try:
                data, caller = self._socket.recvfrom(LARGEST_DATAGRAM)
            except OSError:
                return
            self._carry(Datagram(data, caller, is_upstream=True))

    def _carry(self, datagram: Datagram, after: int = -1, was_upstream: bool | None = None) -> None:
        """Hand a datagram to the next fault in the chain, or send it. One that was turned round starts again."""
        for place, unit in self._units.values():
            if place > after or datagram.is_upstream != was_upstream:
                unit.take(datagram, partial(self._carry, after=place, was_upstream=datagram.is_upstream))
                return
        if datagram.is_upstream:
            self._callers.send(datagram.caller, datagram.data)
        else:
            with suppress(OSError):
                self._socket.sendto(datagram.data, datagram.caller)
