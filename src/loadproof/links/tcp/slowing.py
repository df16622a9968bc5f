"""The effects that make a stream wait. None of them loses or reorders a byte."""

from math import inf
from time import monotonic

from loadproof.links import effects
from loadproof.links.fault import E, spread
from loadproof.links.tcp.bite import Bite, Queue, Unit
from loadproof.links.tcp.flow import Flow
from loadproof.links.tcp.side import End, Piece

_BURST_SECONDS = 0.02
_SLACK_SECONDS = 0.001  # A shorter wait is not worth an alarm, and is no proof. It is owed, though.
_LEAST_GAP_SECONDS = 1e-6  # Enough for each slice to get a turn of the loop, and so a packet, of its own.


class Slowing(Unit[E], Queue[float]):
    """It has touched the bytes that had to wait."""

    def __init__(self, flow: Flow, bite: Bite[E], lane: int) -> None:
        Unit.__init__(self, flow, bite, lane)
        Queue.__init__(self, flow, bite.alarms)

    def take(self, piece: Piece) -> None:
        if self.hold(piece, self.note()) and isinstance(piece, bytes):
            self.bite.touch(len(piece))

    def note(self) -> float:
        return 0.0


class Latency(Slowing[effects.Latency]):
    """Each delay counts from its chunk's arrival, so delays overlap and do not add up."""

    window_bytes = 2**20

    def note(self) -> float:
        return self.roll() if self.effect.jitter else 0.5

    def due(self, size_bytes: int, arrived: float, note: float) -> float:
        return arrived + spread(self.effect.delay, self.effect.jitter, note)


class Bandwidth(Slowing[effects.Bandwidth]):
    _busy_until = 0.0

    def portion_bytes(self) -> float:
        return max(1, self.effect.bytes_per_second * _BURST_SECONDS)

    def due(self, size_bytes: int, arrived: float, note: float) -> float:
        rate = self.effect.bytes_per_second
        if rate <= 0:
            return inf if size_bytes else 0.0
        return max(self._busy_until, arrived) + size_bytes / rate - _SLACK_SECONDS

    def passed(self, due: float, now: float) -> None:
        self._busy_until = due + _SLACK_SECONDS

    def retune(self) -> None:
        self._busy_until = monotonic()  # Time spent at the old rate earns nothing at the new one.
        super().retune()


class Blackhole(Slowing[effects.Blackhole]):
    def due(self, size_bytes: int, arrived: float, note: float) -> float:
        return inf


class Slice(Slowing[effects.Slice]):
    _last = -inf
    _roll: float | None = None

    def portion_bytes(self) -> float:
        if self._roll is None:
            self._roll = self.roll() if self.effect.variation else 0.5
        return max(1, round(spread(self.effect.size, self.effect.variation, self._roll)))

    def due(self, size_bytes: int, arrived: float, note: float) -> float:
        return self._last + max(self.effect.delay, _LEAST_GAP_SECONDS)

    def passed(self, due: float, now: float) -> None:
        self._last = now
        self._roll = None


class SlowClose(Slowing[effects.SlowClose]):
    def take(self, piece: Piece) -> None:
        if self.hold(piece, 0.0) and isinstance(piece, End):
            self.bite.touch()

    def due(self, size_bytes: int, arrived: float, note: float) -> float:
        return arrived if size_bytes else arrived + self.effect.delay
