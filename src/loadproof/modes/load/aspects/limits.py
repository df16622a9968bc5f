"""What the services' limits did to them: throttling, peak use, and out-of-memory kills."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from loadproof.evidence import events
from loadproof.evidence.display import Row, Table
from loadproof.evidence.result import Breakdown, CriterionResult, Figures
from loadproof.evidence.topics.limits import Limited, LimitsUsed, OomKilled, OomWatched, Overcommitted
from loadproof.judge.latency import Ruling
from loadproof.judge.metrics import tidy
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion, Metric
from loadproof.language.text import counted
from loadproof.language.units import Unit, show, show_seconds
from loadproof.modes.load.aspects.aspect import Aspect
from loadproof.modes.mode import Judgement
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw

TABLE = "Limits"

_METRICS = {"oom_kills": Metric("count", ("service",)), "throttled": Metric("fraction", ("service",))}
_COLUMNS = ("limits of", "memory", "peak", "OOM kills", "CPUs", "throttled", "processes", "peak")
_IN_SETUP = "in its setup"


class LimitsAspect(Aspect):
    metrics = _METRICS

    @staticmethod
    def check(plan: SharedSections, criteria: Sequence[tuple[tuple[str, int], Criterion]]) -> Iterator[Flaw]:
        for keys, criterion in criteria:
            named = criterion.filters.get("service")
            if named is not None and named not in (*plan.services, *plan.watch):
                continue
            services = [each for name, each in plan.services.items() if named in (None, name)]
            if not services:
                message = f"{criterion.metric} is counted only for services that the plan starts. Add it to services."
                yield Flaw(keys, message, ("services",))
            elif criterion.metric == "throttled" and not any(each.limits.cpus for each in services):
                message = 'only a service with a CPU limit is throttled. Give it one: "limits: {cpus: 1}".'
                yield Flaw(keys, message, ("services",))

    def __init__(self, terms: events.Terms, tally: Tally) -> None:
        super().__init__(terms, tally)
        self._limits: dict[str, Limited] = {}
        self._used: dict[str, LimitsUsed] = {}
        self._kills: Counter[str] = Counter()  # Those that no fault caused.
        self._kills_by_faults: Counter[str] = Counter()
        self._first_kill: dict[str, str] = {}  # When it came, in words.
        self._doing: dict[str, str] = {}  # Services that are not yet ready for the first time.
        self._counted: list[str] = []
        self._overcommitted: Overcommitted | None = None
        self._is_blocked = False

    def take(self, event: events.Event) -> None:
        match event:
            case events.ServiceStarting():
                self._doing[event.service] = _IN_SETUP if event.doing == "setting up" else "before it was ready"
            case events.ServiceReady():
                self._doing.pop(event.service, None)
            case events.Blocked():
                self._is_blocked = True
            case Limited():
                self._limits[event.service] = event
            case LimitsUsed():
                self._used[event.service] = event
            case OomKilled(fault=""):
                self._kills[event.service] += event.count
                self._first_kill.setdefault(event.service, self._when(event))
            case OomKilled():
                self._kills_by_faults[event.service] += event.count
            case OomWatched():
                self._counted = event.services
            case Overcommitted():
                self._overcommitted = event

    def rule(self, criterion: Criterion) -> Ruling:
        figure = self._figures(criterion.filters).get(criterion.metric)
        if figure is None:
            return Ruling("unknown", None, "no data: the load did not end, or the kernel's counter could not be read")
        names = self._names(criterion.filters)
        if criterion.metric == "oom_kills":
            reason = self._kills_phrase(names)
        else:
            worst = max(names, key=lambda name: self._throttled(name) or 0.0)
            periods = counted(self._used[worst].periods or 0, "period")
            reason = f"{worst} used up its CPU quota in {show(figure, 'fraction')} of {periods}"
        return Ruling("pass" if criterion.holds(figure) else "fail", figure, reason)

    def judge(self, stated: Sequence[Criterion], reproduce: str) -> Judgement:
        parts = [Breakdown({"service": name}, self._figures({"service": name})) for name in self._names({})]
        rows = tuple(map(self._row, self._limits.values()))
        return Judgement(
            criteria=list(self._implied(stated)),
            metrics=self._figures({}),
            breakdown=[part for part in parts if part.metrics],
            blocks=[Table(TABLE, _COLUMNS, rows)] if rows and (self._used or self._kills) else [],
            not_tested=list(self._not_tested()),
        )

    def _when(self, kill: OomKilled) -> str:
        if kill.service in self._doing or self.tally.zero is None:
            return self._doing.get(kill.service, "before the load")
        clock = kill.at - self.tally.zero
        if clock < 0:
            return "in the warm-up"
        return f"{show_seconds(round(clock, 1))} into the load" if clock <= self.tally.duration else "after the load"

    def _names(self, filters: Mapping[str, str]) -> list[str]:
        return [name for name in self.tally.planned.processes if filters.get("service", name) == name]

    def _throttled(self, name: str) -> float | None:
        used = self._used.get(name)
        return used.throttled_periods / max(used.periods, 1) if used and used.periods is not None else None

    def _figures(self, filters: Mapping[str, str]) -> Figures:
        names, figures = self._names(filters), Figures()
        if any(name in self._counted or self._kills[name] for name in names):
            figures["oom_kills"] = sum(self._kills[name] for name in names)
        if shares := [self._throttled(name) for name in names if name in self._limits and self._limits[name].cpus]:
            figures["throttled"] = None if None in shares else tidy(max(share or 0.0 for share in shares))
        return figures

    def _own_limit(self, name: str) -> int | None:
        """The limit that its first kill came under."""
        limits = self._limits.get(name)
        return limits.memory_bytes if limits and self._first_kill[name] != _IN_SETUP else None

    def _kills_phrase(self, names: Sequence[str]) -> str:
        phrases = []
        for name in (name for name in names if self._kills[name]):
            limit, count = self._own_limit(name), self._kills[name]
            why = f"under its limit of {show(limit, 'bytes')}" if limit else "since the machine had no more"
            when = f"{'first ' * (count > 1)}{self._first_kill[name]}"
            phrases.append(f"{name} ran out of memory {when}, {why}: {counted(count, 'kill')}")
        by_faults = sum(self._kills_by_faults[name] for name in names)
        return "; ".join(phrases) or "none from set-up to drain" + f", but for {by_faults:,} by faults" * bool(
            by_faults
        )

    def _implied(self, stated: Sequence[Criterion]) -> Iterator[CriterionResult]:
        covered = {name for each in stated if each.metric == "oom_kills" for name in self._names(each.filters)}
        names = [name for name in self._names({}) if name not in covered]
        killed = [name for name in names if self._kills[name]]
        if killed or any(name in self._counted for name in names):
            # A start that the machine itself had no memory for says nothing of the service.
            is_void = self._is_blocked and not any(map(self._own_limit, killed))
            yield CriterionResult(
                "no out-of-memory kill",
                "pass" if not killed else "unknown" if is_void else "fail",
                sum(self._kills[name] for name in killed),
                "count",
                self._kills_phrase(names),
                implied=True,
            )

    def _row(self, limits: Limited) -> Row:
        name = limits.service
        used = self._used.get(name, LimitsUsed(service=name))

        def pair(limit: float | None, unit: Unit, use: float | None, use_unit: Unit) -> tuple[str, str]:
            return (show(limit, unit), show(use, use_unit)) if limit else ("-", "-")

        kills = self._kills[name] + self._kills_by_faults[name]
        cells = (
            name,
            *pair(limits.memory_bytes, "bytes", used.memory_peak_bytes, "bytes"),
            f"{kills:,}" if kills or name in self._counted else "-",
            *pair(limits.cpus, "count", self._throttled(name), "fraction"),
            *pair(limits.processes, "count", used.processes_peak, "count"),
        )
        notes = {
            f"faults caused {self._kills_by_faults[name]:,} of the kills": self._kills_by_faults[name],
            f"throttling kept it waiting for {show_seconds(used.throttled_seconds)}": used.throttled_periods,
            f"{counted(used.processes_refused or 0, 'start')} of a process or thread failed": used.processes_refused,
        }
        return Row(cells, tuple(note for note, applies in notes.items() if applies))

    def _not_tested(self) -> Iterator[str]:
        if short := self._overcommitted:
            yield (
                f"The memory limits in full: they come to {show(short.limits_bytes, 'bytes')}, "
                f"and only {show(short.free_bytes, 'bytes')} was free."
            )
        for name, limits in self._limits.items():
            if limits.cpus and limits.machine_cores and limits.cpus > limits.machine_cores:
                cpus, there = show(limits.cpus, "count"), counted(limits.machine_cores, "core")
                yield f"The CPU limit of {name} in full: it is {cpus}, and this machine has only {there}."
            if limits.memory_bytes and name in self._used and name not in self._counted:
                yield f"Whether a worker of {name} ran out of memory: this kernel does not count the kills."
