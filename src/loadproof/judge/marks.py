"""What the faults of a run did and when, and the slices that the time after each mark is cut into."""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from loadproof.evidence import events
from loadproof.evidence.result import Outcome
from loadproof.evidence.traffic import FINE_SECONDS, Cell, Marks, Stage

_SLICES_AN_AGE = 50  # Later slices grow with their age, so that a long run has few.


class Span(NamedTuple):
    start: float
    end: float
    phase: str = ""


class Piece(NamedTuple):
    """Names the requests of one series that were due in one slice, and that overlapped the same faults."""

    start: float
    end: float
    marks: Marks
    series: int
    is_overload: bool


@dataclass
class Injected:
    """A fault that was applied. Marks go by their number, from 0."""

    planned: events.PlannedFault
    start: float
    level_marks: list[int] = field(default_factory=list)
    end: float = math.inf
    end_mark: float = math.inf
    ended: events.FaultEnded | None = None
    undone: events.FaultUndone | None = None

    @property
    def touched(self) -> bool:
        return self.ended is not None and self.ended.touched

    def overlaps(self, marks: Marks) -> bool:
        return marks[1] > self.level_marks[0] and marks[0] <= self.end_mark


@dataclass(frozen=True)
class Recovery:
    """From a fault's end until health held and stayed. It is known to lie between two times, in seconds."""

    outcome: Outcome  # Of the calm that followed it: health came back, did not, or could not be seen.
    least: float
    most: float
    reason: str
    span: Span | None = None  # The part of that calm in which health had not come back.
    was_still_ill: bool = False  # Surely so, when the next fault or overload began.

    @property
    def is_exact(self) -> bool:
        return self.least == self.most


class Overload(NamedTuple):
    """Overload stages that follow one another."""

    start: float
    end: float
    recovers: bool


def overloads_in(stages: Sequence[Stage]) -> Iterator[Overload]:
    for is_overload, run in groupby(stages, key=lambda stage: stage.phase == "overload"):
        if is_overload and (own := list(run)):
            yield Overload(own[0].start, own[-1].end, any(stage.recovers for stage in own))


class FaultLog:
    def __init__(self, planned: Sequence[events.PlannedFault], overloads: Sequence[Overload]) -> None:
        self._planned = {fault.name: fault for fault in planned}
        self._overloads = overloads
        self.clocks: list[float] = []
        self.injected: dict[str, Injected] = {}
        self.checked: events.HealthChecked | None = None

    def take(self, event: events.HealthChecked | events.FaultApplied | events.FaultEnded | events.FaultUndone) -> None:
        if isinstance(event, events.HealthChecked):
            self.checked = event
            return
        if isinstance(event, events.FaultApplied):
            fault = self.injected.setdefault(event.fault, Injected(self._planned[event.fault], event.clock))
            fault.level_marks.append(len(self.clocks))
        elif (found := self.injected.get(event.fault)) and isinstance(event, events.FaultEnded):
            found.end, found.end_mark, found.ended = event.clock, len(self.clocks), event
        elif found and isinstance(event, events.FaultUndone):
            found.undone = event
        if not isinstance(event, events.FaultUndone):
            self.clocks.append(event.clock)

    def is_hit(self, marks: Marks) -> bool:
        return marks[0] != marks[1] or any(fault.overlaps(marks) for fault in self.injected.values())

    def piece_of(self, cell: Cell) -> Piece:
        clock = cell.second + cell.tenth / 10
        if cell.phase == "after":  # An overload may have ended within the cell's time.
            clock = next((each.end for each in self._overloads if each.start <= clock < each.end), clock)
        start, end, _ = self._slice(clock, cell.marks[0])
        return Piece(start, end, cell.marks, cell.series, cell.phase == "overload")

    def slice_at(self, clock: float) -> Span:
        return self._slice(clock, bisect(self.clocks, clock))

    def _slice(self, clock: float, passed: int) -> Span:
        mark = self.clocks[passed - 1] if passed else None
        clock = clock if mark is None else max(clock, mark)
        since = max([mark or 0.0, *(each.end for each in self._overloads if each.end <= clock)])
        is_fine = mark is not None and math.floor(clock) - mark < FINE_SECONDS
        age = math.floor(clock) - since
        width = 0.1 if is_fine else 2 ** math.floor(math.log2(max(age / _SLICES_AN_AGE, 1)))
        edge = math.floor(clock / width + 1e-6)
        ends = [round((edge + 1) * width, 1), *(each.start for each in self._overloads if each.start > clock)]
        return Span(max(round(edge * width, 1), since), min(ends if passed else [*ends, *self.clocks[:1]]))
