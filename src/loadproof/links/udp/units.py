"""The effects on datagrams. Each is drawn anew for every datagram."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any, Generic, NamedTuple

from loadproof.links import effects
from loadproof.links.fault import E, Fault, spread
from loadproof.links.udp.dns import read_query
from loadproof.wire.alarms import Alarms

Address = tuple[Any, ...]

_MOST_HELD_BYTES = 32 * 2**20
_DATAGRAM_COST_BYTES = 600  # What Python needs to hold one, however small.


class Datagram(NamedTuple):
    data: bytes
    caller: Address
    is_upstream: bool


Send = Callable[[Datagram], None]


class Unit(Generic[E]):
    def __init__(self, fault: Fault[E], alarms: Alarms) -> None:
        self.fault = fault
        self.alarms = alarms

    def take(self, datagram: Datagram, onward: Send) -> None:
        direction = getattr(self.fault.effect, "direction", "upstream")
        if direction in ("both", "upstream" if datagram.is_upstream else "downstream") and self.is_for(datagram):
            number = self.fault.meet(datagram.is_upstream)
            if self.fault.draws(number):
                self.bite(datagram, number, onward)
                return
        onward(datagram)

    def is_for(self, datagram: Datagram) -> bool:
        return True

    def bite(self, datagram: Datagram, number: int, onward: Send) -> None:
        raise NotImplementedError

    def lift(self) -> None:
        """Pass on all that is held."""


class Loss(Unit[effects.Loss]):
    def bite(self, datagram: Datagram, number: int, onward: Send) -> None:
        self.fault.count += 1


class Duplicate(Unit[effects.Duplicate]):
    def bite(self, datagram: Datagram, number: int, onward: Send) -> None:
        self.fault.count += 1
        onward(datagram)
        onward(datagram)


class Latency(Unit[effects.Latency]):
    """Each datagram has its own delay, so jitter reorders them, as it does on a network."""

    def __init__(self, fault: Fault[effects.Latency], alarms: Alarms) -> None:
        super().__init__(fault, alarms)
        self._held: dict[int, tuple[Datagram, Send]] = {}
        self._held_bytes = 0

    def bite(self, datagram: Datagram, number: int, onward: Send) -> None:
        seconds = spread(self.fault.effect.delay, self.fault.effect.jitter, self.fault.roll(number, 1))
        if not seconds:
            onward(datagram)
        elif self._held_bytes >= _MOST_HELD_BYTES:  # UDP has no way to hold a sender back.
            self.fault.remark = "more were dropped, since its queue was full"
        else:
            self.fault.count += 1
            self._held[number] = (datagram, onward)
            self._held_bytes += _DATAGRAM_COST_BYTES + len(datagram.data)
            self.alarms.call_at(monotonic() + seconds, partial(self._release, number))

    def lift(self) -> None:
        for number in list(self._held):
            self._release(number)

    def _release(self, number: int) -> None:
        if held := self._held.pop(number, None):
            datagram, onward = held
            self._held_bytes -= _DATAGRAM_COST_BYTES + len(datagram.data)
            onward(datagram)


class Dns(Unit[effects.Dns]):
    def is_for(self, datagram: Datagram) -> bool:
        query = read_query(datagram.data)
        return query is not None and query.is_for(self.fault.effect.domain)

    def bite(self, datagram: Datagram, number: int, onward: Send) -> None:
        self.fault.count += 1
        answer = self.fault.effect.answer
        if answer != "drop" and (query := read_query(datagram.data)):
            onward(Datagram(query.refusal(answer), datagram.caller, is_upstream=False))
