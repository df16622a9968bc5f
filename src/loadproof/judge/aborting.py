"""`abort_if`, judged on ticks as they come."""

from collections.abc import Mapping, Sequence

from loadproof.evidence.events import Aborted, Event, FaultApplied, FaultEnded, LoadPlanned, Tick, Usage
from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import UNMARKED, WARMUP, Marks, Requests
from loadproof.judge.metrics import REQUEST_METRICS, is_latency
from loadproof.judge.rulings import figure_for
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion

_OF_PROCESSES = {
    "rss_peak": "rss_bytes",
    "fds_peak": "descriptors",
    "threads_peak": "threads",
    "children_peak": "children",
}
LIVE_METRICS = (*REQUEST_METRICS, *_OF_PROCESSES)

_OVERDUE_MS = 1000.0  # A request that has been open this long counts with its age, so that a hang is seen.
_SLACK_SECONDS = 0.25


class AbortWatch:
    """Shares, rates and times are those of the last second. Counts are totals since the load began.

    It guards the service, so it watches the warm-up too. A second with no data changes nothing.
    """

    def __init__(self, conditions: Sequence[Criterion], planned: LoadPlanned) -> None:
        self._conditions = conditions
        self._names = Tally(planned)
        self._round: list[Tick] = []
        self._clock = planned.stages[0].start
        self._totals = [Requests() for _ in conditions]
        self._held_since: dict[int, float] = {}
        self._usage: dict[str, Usage] = {}

    def take(self, event: Event) -> Aborted | None:
        if isinstance(event, Usage):
            self._usage[event.service] = event
        elif isinstance(event, FaultApplied | FaultEnded):
            self._names.take(event)
        if not isinstance(event, Tick) or event.last or not self._conditions:
            return None
        self._round.append(event)
        if len(self._round) < self._names.planned.workers:
            return None
        ticks, self._round = self._round, []
        began, self._clock = self._clock, max(self._clock, event.clock)
        for index, condition in enumerate(self._conditions):
            observed = self._observe(index, ticks, self._clock - began)
            if observed is None:
                continue
            if not condition.holds(observed):
                self._held_since.pop(index, None)
            elif (
                self._clock - self._held_since.setdefault(index, began) >= (condition.for_seconds or 0) - _SLACK_SECONDS
            ):
                return Aborted(criterion=condition.text, observed=observed)
        return None

    def _observe(self, index: int, ticks: list[Tick], seconds: float) -> float | None:
        condition = self._conditions[index]
        filters = condition.filters
        if condition.metric in _OF_PROCESSES:
            samples = (usage for name, usage in self._usage.items() if filters.get("service", name) == name)
            if not self._is_in(filters):
                return None
            readings = (getattr(usage, _OF_PROCESSES[condition.metric]) for usage in samples)
            return max((reading for reading in readings if reading is not None), default=None)
        requests = self._recent(ticks, filters, with_open=is_latency(condition.metric))
        if condition.unit == "count":
            self._totals[index].absorb(Requests(requests.endings))
            requests = self._totals[index]
        if condition.metric == "throughput":
            # A warm-up or a drain is short of throughput by design.
            is_measured = seconds > 0 and self._clock - seconds >= 0 and self._clock <= self._names.duration
            return requests.latency.good.count / seconds if is_measured and self._is_in(filters) else None
        return figure_for(condition, requests, seconds)

    def _is_in(self, filters: Mapping[str, str]) -> bool:
        current = [stage.phase for stage in self._names.planned.stages if stage.start <= self._clock][-1]
        current = self._phase(current, (len(self._names.faults.clocks),) * 2)
        return filters.get("phase", current) == current

    def _phase(self, of_stage: str, marks: Marks) -> str:
        """Where a recovery ends is not known yet, so it counts as `after`."""
        if marks == UNMARKED or of_stage == WARMUP:
            return of_stage
        return "fault" if self._names.faults.is_hit(marks) else "overload" if of_stage == "overload" else "after"

    def _recent(self, ticks: list[Tick], filters: Mapping[str, str], with_open: bool) -> Requests:
        steps = set(self._names.steps(filters))
        requests = Requests()
        for cell in (cell for tick in ticks for cell in tick.cells):
            phase = self._phase(cell.phase, cell.marks)
            if cell.series in steps and filters.get("phase", phase) == phase:
                requests.absorb(cell.requests)
        requests.latency = requests.unlagged  # An abort fails the service, so our own lag must not cause one.
        for tick in ticks:
            for step in steps.intersection(tick.waiting) if with_open and self._is_in(filters) else ():
                overdue = Histogram()
                for ms, count in tick.waiting[step].items():
                    overdue.add(ms, count * (ms >= _OVERDUE_MS))
                requests.latency.cut.absorb(overdue)
        return requests
