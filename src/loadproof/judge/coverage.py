"""What a run of any mode covered, as far as the acceptance grade asks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from loadproof.evidence import events
from loadproof.evidence.topics.compare import SideBegan
from loadproof.evidence.topics.limits import Limited, OomKilled
from loadproof.evidence.topics.queries import QueriesRecorded
from loadproof.evidence.topics.tables import TablesCounted
from loadproof.evidence.traffic import WARMUP, Stage

_CALM = ("baseline", "after")


@dataclass
class Coverage:
    """Over several loads, each figure is the best one: a search or a growth run has lesser loads by design.

    A comparison's baseline is another build, so it counts neither for nor against.
    """

    warmup_seconds: float = 0.0
    good_by_users: Counter[int] = field(default_factory=Counter)  # Requests, by the users held outside an overload.
    surge: float = 0.0  # The highest overload that lasted a second, in times the normal load.
    processes: dict[str, Limited | None] = field(default_factory=dict)
    oom_kills: dict[str, int] = field(default_factory=dict)
    growable_rows: dict[str, int] = field(default_factory=dict)  # By database.table.
    declared_rows: dict[str, int] = field(default_factory=dict)  # The same tables' `min_rows`.
    databases: set[str] = field(default_factory=set)  # But for those with only look-up tables.
    recorded: set[str] = field(default_factory=set)  # The databases in which statements were seen, and none missed.
    baseline_seconds: float | None = None  # Under load, before the first fault. None if there is no fault.
    _planned: events.LoadPlanned | None = None
    _is_warming: bool = False
    _is_other_build: bool = False

    def follow(self, stream: Iterable[events.Event]) -> Iterator[events.Event]:
        for event in stream:
            if isinstance(event, SideBegan):
                self._is_other_build = event.side == "baseline"
            if not self._is_other_build:
                self._take(event)
            yield event

    def _take(self, event: events.Event) -> None:
        match event:
            case events.LoadPlanned():
                self._planned, self._is_warming = event, False
                self.processes = dict.fromkeys(event.processes) | self.processes
                self.surge = max(self.surge, surge_of(event.stages))
                if event.faults:
                    self.baseline_seconds = baseline_before(min(fault.at for fault in event.faults), event.stages)
            case events.Tick() if self._planned:
                self._take_tick(event, self._planned)
            case Limited():
                self.processes[event.service] = event
            case OomKilled(fault=""):
                self.oom_kills[event.service] = self.oom_kills.get(event.service, 0) + event.count
            case QueriesRecorded(problem="") if any(each.calls for each in event.statements):
                self.recorded.add(event.database)
            case TablesCounted():
                self._take_tables(event)

    def _take_tick(self, tick: events.Tick, planned: events.LoadPlanned) -> None:
        held = [stage for stage in planned.stages if planned.closed and stage.phase in _CALM]
        for cell in (cell for cell in tick.cells if cell.series < len(planned.steps)):
            self._is_warming |= cell.phase == WARMUP
            for stage in (stage for stage in held if stage.start <= cell.second <= stage.end - 1):
                self.good_by_users[round(min(stage.first, stage.last))] += cell.requests.endings.get("good", 0)
        if self._is_warming:
            self.warmup_seconds = max(self.warmup_seconds, min(tick.clock, 0) - planned.stages[0].start)

    def _take_tables(self, count: TablesCounted) -> None:
        growable = count.rows.keys() - count.small.keys()
        if growable or not count.rows:
            self.databases.add(count.database)
        for table in growable:
            name = f"{count.database}.{table}"
            self.growable_rows[name] = max(self.growable_rows.get(name, 0), count.rows[table])
            self.declared_rows[name] = count.min_rows or 0


def surge_of(stages: Sequence[Stage]) -> float:
    normal = max((stage.last for stage in stages if stage.phase in _CALM), default=0)
    peaks = (stage.last for stage in stages if stage.phase == "overload" and round(stage.end - stage.start, 6) >= 1)
    return max(peaks, default=0) / normal if normal else 0.0


def baseline_before(clock: float, stages: Sequence[Stage]) -> float:
    loaded = (stage for stage in stages if stage.phase == "baseline" and (stage.first or stage.last))
    return round(sum(max(0.0, min(stage.end, clock) - stage.start) for stage in loaded), 6)
