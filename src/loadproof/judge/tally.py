"""Folding a stream of events into totals. Its size depends on the plan, and hardly on the run's length.

What follows the first fault or overload is held in pieces, since its phase is known only at the end. See `phasing.py`.
"""

import math
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from loadproof.evidence import events
from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import (
    UNMARKED,
    WARMUP,
    Cell,
    Ending,
    ErrorCount,
    Hindrance,
    Marks,
    Requests,
    Silence,
    Timings,
)
from loadproof.judge.marks import FaultLog, Overload, Piece, Recovery, Span, overloads_in
from loadproof.judge.timeline import Slots
from loadproof.judge.usage import SHORTEST_SAMPLE_SECONDS, Meter, UsageTotals

PHASES = ("baseline", "fault", "recovery", "overload", "after")
TROUBLED_PHASES = ("fault", "recovery", "overload")  # Errors and stalls are expected in these.
BUSY_CPU_SHARE = 0.9
_SHORTEST_SILENCE_SECONDS = 0.1
_PRINTED_KEPT = 20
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
    usage: defaultdict[tuple[str, str], UsageTotals] = field(default_factory=lambda: defaultdict(UsageTotals))
    meters: defaultdict[str, Meter] = field(default_factory=lambda: defaultdict(Meter))
    loop_lag: Histogram = field(default_factory=Histogram)
    cpu_shares: Counter[int] = field(default_factory=Counter)  # Ticks, by a worker's CPU in percent.
    printed: list[str] = field(default_factory=list)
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
    ended_by_faults: set[str] = field(default_factory=set)
    tearing_down: bool = False
    torn_down: events.TornDown | None = None
    spans: list[Span] = field(init=False)

    faults: FaultLog = field(init=False)
    pieces: defaultdict[Piece, Requests] = field(default_factory=lambda: defaultdict(Requests))
    usage_pieces: defaultdict[tuple[str, float], UsageTotals] = field(default_factory=lambda: defaultdict(UsageTotals))
    held_silences: list[Silence] = field(default_factory=list)
    marked_errors: Counter[tuple[Marks, str]] = field(default_factory=Counter)
    recoveries: dict[str, Recovery] = field(default_factory=dict)
    overloads: list[Overload] = field(init=False)
    comebacks: dict[Overload, Recovery] = field(default_factory=dict)  # For those that normal load follows.
    health: list[str] = field(default_factory=list)  # The criteria that both of those were judged by.
    views: dict[str, "Tally"] = field(default_factory=dict)  # For each fault, only what belongs to it.
    link_shares: Counter[int] = field(default_factory=Counter)  # Samples, by the links' CPU in percent.
    links_sampled: events.LinksUsage | None = None
    links_lost: bool = False

    def __post_init__(self) -> None:
        self.slots = Slots(self.planned.stages)
        self.spans = [Span(each.start, each.end, each.phase) for each in self.planned.stages if each.phase != WARMUP]
        self.overloads = list(overloads_in(self.planned.stages))
        self.faults = FaultLog(self.planned.faults, self.overloads)

    @property
    def must_recover(self) -> bool:
        """Whether the plan has faults, or an overload with a phase of recovery."""
        return bool(self.planned.faults) or any(each.recovers for each in self.overloads)

    @property
    def recovering(self) -> list[Span]:
        """The phase `recovery`."""
        found = [*self.recoveries.values(), *(each for overload, each in self.comebacks.items() if overload.recovers)]
        return [each.span for each in found if each.span]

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
        present = {span.phase for span in self.spans}
        return [phase for phase in PHASES if phase in present and filters.get("phase", phase) == phase]

    def phase_at(self, clock: float) -> str | None:
        """The drain belongs to the last phase."""
        clock = min(clock, self.duration - 1e-6)
        return next((span.phase for span in self.spans if span.start <= clock < span.end), None)

    def narrowed(self, filters: Mapping[str, str]) -> "Tally":
        return self.views[filters["fault"]] if "fault" in filters else self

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
        return sum(max(0.0, min(span.end, elapsed) - span.start) for span in self.spans if span.phase in phases)

    def used(self, service: str, filters: Mapping[str, str]) -> UsageTotals:
        total = UsageTotals()
        for phase in self.phases(filters):
            total.absorb(self.usage.get((service, phase), UsageTotals()))
        return total

    def take(self, event: events.Event) -> None:
        match event:
            case events.Tick():
                self._take_tick(event)
            case events.Usage() if self.zero is not None and not self.tearing_down:
                self._take_usage(event, event.at - self.zero)
            case events.LinksUsage() if self.zero is not None and not self.tearing_down:
                self._take_links_usage(event, event.at - self.zero)
            case events.LinksLost():
                self.links_lost = True
            case events.HealthChecked() | events.FaultApplied() | events.FaultEnded() | events.FaultUndone():
                self.faults.take(event)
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
            case events.ServiceExited(fault=""):
                self.exits.append(event)
            case events.ServiceExited():
                self.ended_by_faults.add(event.service)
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
                marks = (bisect(self.faults.clocks, tick.clock - ages.most / 1000), len(self.faults.clocks))
                requests = Requests({"unfinished": ages.count}, cut, cut)
                self._take_cell(Cell(step, math.floor(tick.clock), stages[-1].phase, requests, marks=marks))
                self._take_error(ErrorCount(step, "unfinished", "still open when the run was lost", ages.count))
            tick.waiting = {}

    def take_silence(self, whole: Silence) -> None:
        for silence in _in_each_phase(whole, self.spans):
            self.silences[silence.step, silence.phase].add(silence.seconds * 1000)
            if silence.unanswered:
                self.unanswered[silence.step, silence.phase].add(silence.seconds * 1000)
            kept = [*self.longest_silences.get(silence.step, ()), silence]
            self.longest_silences[silence.step] = sorted(kept, key=lambda each: -each.seconds)[:_SILENCES_KEPT]

    def _take_usage(self, usage: events.Usage, clock: float) -> None:
        end = min(self.duration, self.stopped.clock if self.stopped else math.inf)
        middle, used = self.meters[usage.service].take(usage, clock, end, self.slots)
        if (self.faults.clocks and middle >= self.faults.clocks[0]) or self.phase_at(middle) == "after":
            self.usage_pieces[usage.service, self.faults.slice_at(middle).start].absorb(used)
        else:
            self.usage[usage.service, self.phase_at(middle) or ""].absorb(used)

    def _take_links_usage(self, usage: events.LinksUsage, clock: float) -> None:
        last = self.links_sampled
        if last and usage.at - last.at <= SHORTEST_SAMPLE_SECONDS:
            return
        if last and 0 <= clock <= self.duration:
            share = (usage.cpu_seconds - last.cpu_seconds) / (usage.at - last.at)
            self.link_shares[round(share * 100)] += 1
        self.links_sampled = usage

    def _take_cell(self, cell: Cell) -> None:
        if cell.marks == UNMARKED and cell.phase != "after":
            self.series[cell.series, cell.phase].absorb(cell.requests)
        else:
            self.pieces[self.faults.piece_of(cell)].absorb(cell.requests)

    def _take_tick(self, tick: events.Tick) -> None:
        self.planned.name_steps(tick)
        self.printed += tick.printed[: max(_PRINTED_KEPT - len(self.printed), 0)]
        previous = self.last_ticks.get(tick.worker)
        self.missed_ticks += tick.number - (previous.number + 1 if previous else 0)
        self.last_ticks[tick.worker] = tick
        for cell in tick.cells:
            if cell.phase != WARMUP:
                self._take_cell(cell)
            if cell.series < len(self.planned.steps):
                self.slots.take(cell)
        for error in tick.errors:
            self._take_error(error)
        for redirect in tick.redirects:
            self.redirects[redirect.step, redirect.status, redirect.destination] += redirect.count
        for hindrance in tick.hindrances:
            self.hindrances[hindrance.kind, hindrance.cause] += hindrance.count
        for silence in tick.silences:
            (self.held_silences.append if self.planned.faults or self.overloads else self.take_silence)(silence)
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
        if error.marks != UNMARKED:
            self.marked_errors[error.marks, error.cause] += error.count
        known.sample = known.sample or error.sample


def _in_each_phase(silence: Silence, spans: Sequence[Span]) -> list[Silence]:
    """A silence holds requests back in every phase that it reaches, and there they wait for the rest of it.

    What a fault adds to it is not held against the time before that fault.
    """
    parts: dict[str, Silence] = {}
    end = silence.start + silence.seconds
    for span in spans:
        start = max(silence.start, span.start)
        if start < min(end, span.end) and span.phase not in parts:
            faults = (each.start for each in spans if each.phase == "fault" != span.phase and each.start >= start)
            until = min([end, *faults])
            if until == end or until - start >= _SHORTEST_SILENCE_SECONDS:
                unanswered = silence.unanswered and until == end
                parts[span.phase] = Silence(silence.step, span.phase, start, round(until - start, 4), unanswered)
    return list(parts.values())
