"""The plan's own metrics. Their values come in the workers' ticks; any other source need only add to `_values`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import ClassVar

from loadproof.evidence.display import Row, Table
from loadproof.evidence.events import Event, PlannedMetric, Terms, Tick
from loadproof.evidence.histogram import Histogram
from loadproof.judge.latency import Ruling, samples_needed
from loadproof.judge.metrics import statistic, tidy
from loadproof.judge.tally import Tally
from loadproof.language.criteria import CUSTOM, Criterion, Metric, custom_parts, quantile_of
from loadproof.language.problems import no_such
from loadproof.language.text import counted
from loadproof.language.units import Unit, show
from loadproof.modes.load.aspects.aspect import Aspect
from loadproof.modes.mode import Judgement
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw

_COLUMNS = ("count", "min", "mean", "p95", "max", "sum")
_EXAMPLES: dict[Unit, str] = {"ms": "200ms", "bytes": "64kB", "/s": "50/s", "fraction": "5%", "count": "100"}


class CustomAspect(Aspect):
    metrics: ClassVar = {CUSTOM: Metric("count")}

    @staticmethod
    def check(plan: SharedSections, criteria: Sequence[tuple[tuple[str, int], Criterion]]) -> Iterable[Flaw]:
        for keys, criterion in criteria:
            name, summary = custom_parts(criterion.metric)
            if (declared := plan.metrics.get(name)) is None:
                yield Flaw(keys, f"{no_such('metric', name, plan.metrics)} Declare it under metrics.", ("metrics",))
                continue
            unit = _unit(declared.unit, summary or declared.summary)
            if criterion.unit != unit and (criterion.limit or criterion.unit != "count"):
                yield Flaw(keys, f"the unit of {criterion.metric} is {unit}. Write its limit like {_EXAMPLES[unit]}.")

    def __init__(self, terms: Terms, tally: Tally) -> None:
        super().__init__(terms, tally)
        self._declared = {each.name: each for each in tally.planned.metrics}
        self._values: defaultdict[str, Histogram] = defaultdict(Histogram)

    def take(self, event: Event) -> None:
        for name, values in event.readings.items() if isinstance(event, Tick) else ():
            self._values[name].absorb(values)

    def rule(self, criterion: Criterion) -> Ruling:
        name, summary = custom_parts(criterion.metric)
        values = self._values[name]
        if not values.count:
            return Ruling("unknown", None, f"no data: no value of {name} was recorded")
        summary = summary or self._declared[name].summary
        observed = _figure(summary, values)
        assert observed is not None
        shown = show(observed, _unit(self._declared[name].unit, summary))
        reason = f"{shown}, the {summary} of {counted(values.count, 'value')}"
        if (quantile := quantile_of(summary)) and values.count < samples_needed(quantile):
            return Ruling("unknown", observed, f"{reason}, but it needs {samples_needed(quantile):,}")
        if summary in ("sum", "count") and (self.tally.unsent or not self.tally.ran_in_full):
            return Ruling("unknown", observed, f"{reason}, but not all of the load was sent")
        return Ruling("pass" if criterion.holds(observed) else "fail", observed, reason)

    def judge(self, stated: Sequence[Criterion], reproduce: str) -> Judgement:
        declared = self._declared.values()
        rows = tuple(self._row(each) for each in declared if self._values[each.name].count)
        return Judgement(
            metrics={CUSTOM + each.name: tidy(_figure(each.summary, self._values[each.name])) for each in declared},
            not_tested=[
                f"{CUSTOM}{name}: no value was recorded." for name in self._declared if not self._values[name].count
            ],
            blocks=[Table("The plan's own metrics", ("metric", *_COLUMNS), rows)] if rows else [],
        )

    def _row(self, metric: PlannedMetric) -> Row:
        cells = (show(_figure(each, self._values[metric.name]), _unit(metric.unit, each)) for each in _COLUMNS)
        return Row((CUSTOM + metric.name, *cells))


def _unit(declared: Unit, summary: str) -> Unit:
    return "count" if summary == "count" else declared


def _figure(summary: str, values: Histogram) -> float | None:
    if values.count and summary in ("sum", "count"):
        return values.total if summary == "sum" else values.count
    return statistic(summary, values)
