"""What the stages of faults are built on: a fault's hold on one connection, and a queue that keeps order."""

from collections import deque
from math import inf
from time import monotonic
from typing import Generic, TypeVar

from loadproof.links.fault import E, Fault
from loadproof.links.tcp.flow import Flow, Stage
from loadproof.links.tcp.side import Piece
from loadproof.wire.alarms import Alarms

Note = TypeVar("Note")

_PIECE_COST_BYTES = 200  # What Python needs to queue a piece, however small.


class Bite(Generic[E]):
    """Both directions share it, so that a connection counts once."""

    def __init__(self, fault: Fault[E], alarms: Alarms) -> None:
        self.fault = fault
        self.alarms = alarms
        self.number = fault.meet()
        self._counted = False

    def touch(self, size_bytes: int = 0) -> None:
        self.fault.count += not self._counted
        self.fault.size_bytes += size_bytes
        self._counted = True


class Unit(Stage, Generic[E]):
    """The stage of one fault, in one direction of one connection."""

    def __init__(self, flow: Flow, bite: Bite[E], lane: int) -> None:
        Stage.__init__(self, flow)
        self.bite = bite
        self._lane = lane
        self._turn = 0

    @property
    def effect(self) -> E:
        return self.bite.fault.effect

    def roll(self) -> float:
        self._turn += 1
        return self.bite.fault.roll(self.bite.number, self._turn, self._lane)


class Queue(Stage, Generic[Note]):
    """Holds pieces until they are due, first in and first out. Only the first one has an alarm."""

    window_bytes = 64 * 1024

    def __init__(self, flow: Flow, alarms: Alarms) -> None:
        Stage.__init__(self, flow)
        self._alarms = alarms
        self._alarm = inf
        self._pieces: deque[tuple[Piece, float, Note]] = deque()
        self._held_bytes = 0
        self._offset = 0  # Into the first piece.

    def due(self, size_bytes: int, arrived: float, note: Note) -> float:
        """When the next portion may go. An end has a size of 0."""
        raise NotImplementedError

    def portion_bytes(self) -> float:
        return inf

    def passed(self, due: float, now: float) -> None:
        """A portion has gone."""

    def hold(self, piece: Piece, note: Note) -> bool:
        """Queue a piece, and tell whether any of it has to wait."""
        now = monotonic()
        self._pieces.append((piece, now, note))
        self._held_bytes += _PIECE_COST_BYTES + (len(piece) if isinstance(piece, bytes) else 0)
        self._advance(now)
        return bool(self._pieces)

    def retune(self) -> None:
        self._advance(monotonic())

    def lift(self) -> None:
        pieces, self._pieces = self._pieces, deque()
        offset, self._offset = self._offset, 0
        self._held_bytes = 0
        for piece, _, _ in pieces:
            self.onward(piece[offset:] if isinstance(piece, bytes) else piece)
            offset = 0

    def _advance(self, now: float) -> None:
        while self._pieces:
            piece, arrived, note = self._pieces[0]
            left = len(piece) - self._offset if isinstance(piece, bytes) else 0
            size = int(min(left, self.portion_bytes()))
            due = self.due(size, arrived, note)
            if due > now:
                if due < self._alarm:
                    self._alarm = due
                    self._alarms.call_at(due, self._ring)
                break
            if isinstance(piece, bytes):
                piece = piece[self._offset : self._offset + size]
            self._offset += size
            self._held_bytes -= size
            if size == left:
                self._pieces.popleft()
                self._held_bytes -= _PIECE_COST_BYTES
                self._offset = 0
            self.passed(due, now)
            self.onward(piece)
        if self.full != (self._held_bytes >= self.window_bytes):
            self.full = not self.full
            self.flow.regulate()

    def _ring(self) -> None:
        now = monotonic()
        if now >= self._alarm:
            self._alarm = inf
            self._advance(now)
