"""Folding a stream of events into totals. Its size depends on the plan, and not on the run's length."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from loadproof.evidence import events
from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import WARMUP, Ending, ErrorCount, Hindrance, Requests, Silence, Stage, Timings
from loadproof.judge.timeline import Slots
from loadproof.judge.usage import UsageTotals

BUSY_CPU_SHARE = 0.9
_SILENCES_KEPT = 10  # For each step, by name. All of them count in the histograms.


@dataclass
class Tally:
    planned: events.LoadPlanned
    slots: Slots = field(init=False)
    series: defaultdict[tuple[int, str], Requests] = field(default_factory=lambda: defaultdict(Requests))
    errors: dict[tuple[int, Ending, str], ErrorCount] = field(default_factory=dict)
    redirects: Counter[tuple[int, int, str]] = field(default_factory=Counter)
    hindrances: Counter[tuple[Hindrance, str]] = field(default_factory=Counter)
    silences: defaultdict[tuple[int, str], Histogram] = field(default_factory=lambda: defaultdict(Histogram))
    unanswered: defaultdict[tuple[int, str], Histogram] = field(default_factory=lambda: defaultdict(Histogram))
    longest_silences: dict[int, list[Silence]] = field(default_factory=dict)
    usage: dict[str, UsageTotals] = field(default_factory=dict)
    loop_lag: Histogram = field(default_factory=Histogram)
    cpu_shares: Counter[int] = field(default_factory=Counter)  # Ticks, by a worker's CPU in percent.
    journeys: int = 0
    retries: int = 0
    relogins: int = 0
    zero: float | None = None  # When the warm-up ended, on the run's clock.
    last_ticks: dict[int, events.Tick] = field(default_factory=dict)
    missed_ticks: int = 0
    stopped: events.LoadStopped | None = None
    aborted: events.Aborted | None = None
    login_failure: str | None = None
    has_login: bool = False
    lost: list[events.WorkerLost] = field(default_factory=list)
    exits: list[events.ServiceExited] = field(default_factory=list)
    tearing_down: bool = False
    torn_down: events.TornDown | None = None

    def __post_init__(self) -> None:
        self.slots = Slots(self.planned.stages)

    @property
    def duration(self) -> float:
        """The planned length of the measured time."""
        return self.planned.stages[-1].end

    @property
    def is_whole(self) -> bool:
        """Whether every worker reported to its end."""
        return sum(tick.last for tick in self.last_ticks.values()) == self.planned.workers and not self.missed_ticks

    @property
    def elapsed(self) -> float:
        """How much of the measured time was run."""
        reached = max((tick.clock for tick in self.last_ticks.values()), default=0.0)
        ends = [self.duration, self.stopped.clock if self.stopped else math.inf]
        return max(0.0, min(*ends, math.inf if self.is_whole else reached))

    @property
    def ran_in_full(self) -> bool:
        return self.is_whole and self.stopped is None

    @property
    def unsent(self) -> int:
        return self.hindrances.total()

    @property
    def is_saturated(self) -> bool:
        """Whether a worker was at its CPU limit for much of the time."""
        busy = sum(ticks for percent, ticks in self.cpu_shares.items() if percent >= BUSY_CPU_SHARE * 100)
        return busy * 2 * self.planned.workers > self.cpu_shares.total()

    def steps(self, filters: Mapping[str, str]) -> list[int]:
        return [
            index
            for index, step in enumerate(self.planned.steps)
            if filters.get("step", step.name) == step.name and filters.get("journey", step.journey) == step.journey
        ]

    def phases(self, filters: Mapping[str, str]) -> list[str]:
        planned = dict.fromkeys(stage.phase for stage in self.planned.stages if stage.phase != WARMUP)
        return [phase for phase in planned if filters.get("phase", phase) == phase]

    def journey_series(self, filters: Mapping[str, str]) -> list[int]:
        """The series that time whole journeys. A journey of one step has only that step's."""
        return [
            steps[0] if len(steps := self.steps({"journey": name})) == 1 else len(self.planned.steps) + number
            for number, name in enumerate(self.planned.journeys)
            if filters.get("journey", name) == name
        ]

    def requests(self, series: Iterable[int], phases: Iterable[str]) -> Requests:
        total = Requests()
        phases = list(phases)
        for index in series:
            for phase in phases:
                if part := self.series.get((index, phase)):
                    total.absorb(part)
        return total

    def selected(self, filters: Mapping[str, str]) -> Requests:
        return self.requests(self.steps(filters), self.phases(filters))

    def seconds(self, filters: Mapping[str, str]) -> float:
        phases, elapsed = self.phases(filters), self.elapsed
        stages = (stage for stage in self.planned.stages if stage.phase in phases)
        return sum(max(0.0, min(stage.end, elapsed) - stage.start) for stage in stages)

    def take(self, event: events.Event) -> None:
        match event:
            case events.Tick():
                self._take_tick(event)
            case events.Usage() if self.zero is not None and not self.tearing_down:
                end = min(self.duration, self.stopped.clock if self.stopped else math.inf)
                self.usage.setdefault(event.service, UsageTotals()).take(event, event.at - self.zero, end, self.slots)
            case events.LoadStarted():
                self.zero = event.at + event.warmup_seconds
            case events.LoadStopped():
                self.stopped = event
            case events.Aborted():
                self.aborted = event
            case events.LoggingIn():
                self.has_login = True
            case events.LoginFailed():
                self.login_failure = self.login_failure or event.reason
            case events.WorkerLost():
                self.lost.append(event)
            case events.ServiceExited():
                self.exits.append(event)
            case events.TearingDown():
                self.tearing_down = True
            case events.TornDown():
                self.torn_down = event

    def close(self) -> None:
        """What was open when a worker was last heard of is unfinished."""
        for tick in self.last_ticks.values():
            stages = [stage for stage in self.planned.stages if 0 <= stage.start <= tick.clock]
            for step, ages in tick.waiting.items() if stages else ():
                cut = Timings(cut=ages)
                self.series[step, stages[-1].phase].absorb(Requests({"unfinished": ages.count}, cut, cut))
                self._take_error(ErrorCount(step, "unfinished", "still open when the run was lost", ages.count))
            tick.waiting = {}

    def _take_tick(self, tick: events.Tick) -> None:
        previous = self.last_ticks.get(tick.worker)
        self.missed_ticks += tick.number - (previous.number + 1 if previous else 0)
        self.last_ticks[tick.worker] = tick
        for cell in tick.cells:
            if cell.phase != WARMUP:
                self.series[cell.series, cell.phase].absorb(cell.requests)
            if cell.series < len(self.planned.steps):
                self.slots.take(cell)
        for error in tick.errors:
            self._take_error(error)
        for redirect in tick.redirects:
            self.redirects[redirect.step, redirect.status, redirect.destination] += redirect.count
        for hindrance in tick.hindrances:
            self.hindrances[hindrance.kind, hindrance.cause] += hindrance.count
        for silence in (part for whole in tick.silences for part in _in_each_phase(whole, self.planned.stages)):
            self.silences[silence.step, silence.phase].add(silence.seconds * 1000)
            if silence.unanswered:
                self.unanswered[silence.step, silence.phase].add(silence.seconds * 1000)
            kept = [*self.longest_silences.get(silence.step, ()), silence]
            self.longest_silences[silence.step] = sorted(kept, key=lambda each: -each.seconds)[:_SILENCES_KEPT]
        self.journeys += tick.journeys
        self.retries += tick.retries
        self.relogins += tick.relogins
        if tick.clock > 0.5 or tick.last:
            self.loop_lag.absorb(tick.loop_lag)
            if not tick.last or not self.cpu_shares:
                self.cpu_shares[round(tick.cpu_share * 100)] += 1
        if not tick.last:
            self.slots.gauge("cpu", "generator", tick.clock - 0.5, tick.cpu_share)

    def _take_error(self, error: ErrorCount) -> None:
        key = (error.step, error.ending, error.cause)
        known = self.errors.setdefault(key, ErrorCount(*key, 0))
        known.count += error.count
        known.sample = known.sample or error.sample


def _in_each_phase(silence: Silence, stages: Sequence[Stage]) -> list[Silence]:
    """A silence holds requests back in every phase that it reaches, and there they wait for the rest of it."""
    parts = {silence.phase: silence}
    end = silence.start + silence.seconds
    for stage in stages:
        if silence.start < stage.start < end and stage.phase not in parts:
            parts[stage.phase] = replace(silence, phase=stage.phase, start=stage.start, seconds=end - stage.start)
    return list(parts.values())


def tally_of(stream: Iterable[events.Event]) -> Tally | None:
    """Nothing, if the run ended before its load was even planned."""
    tally = None
    for event in stream:
        if isinstance(event, events.LoadPlanned):
            tally = Tally(event)
        elif tally:
            tally.take(event)
    if tally:
        tally.close()
    return tally
