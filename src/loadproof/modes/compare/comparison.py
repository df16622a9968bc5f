"""Two sides' samples, and the change between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, geometric_mean

from loadproof.judge.change import FEWEST_RUNS, Answer, Change, answer_to, paired_change, unpaired_change
from loadproof.language.criteria import Criterion
from loadproof.language.text import counted
from loadproof.language.units import Unit, show
from loadproof.modes.compare.measure import more_is_better
from loadproof.modes.compare.samples import Sample, figure_in
from loadproof.modes.load.aspects import LOAD_METRICS

_BESIDE = ("mean", "p50", "p95", "p99", "throughput", "cpu_per_request", "rss_peak", "rows_scanned", "queries")
_MOST_STEPS = 20
# Shares of errors are alike within a percentage point, or within a quarter of the larger.
_ERROR_POINTS, _ERROR_RATIO = 0.01, 0.25


@dataclass(frozen=True)
class Shift:
    """One figure on both sides, as the geometric mean of their runs."""

    name: str
    metric: str
    unit: Unit
    baseline: float | None
    candidate: float | None
    change: Change | None

    @property
    def answer(self) -> Answer:
        return answer_to(self.change, more_is_better(self.metric)) if self.change else "cannot tell"


@dataclass(frozen=True)
class Comparison:
    measure: Criterion
    baseline: Sequence[Sample]
    candidate: Sequence[Sample]
    is_paired: bool
    objection: str = ""  # A reason against it that the samples do not show.
    unlike_work: Sequence[str] = ()  # Keys of the plan by which the sides had different things to do.

    @property
    def size(self) -> str:
        if self.is_paired:
            return counted(min(len(self.baseline), len(self.candidate)), "pair")
        return f"{counted(len(self.candidate), 'run')} against {len(self.baseline):,}"

    @cached_property
    def doubt(self) -> str:
        """Why no change can be given, if none can."""
        return next(self._doubts(), "")

    @cached_property
    def deciding(self) -> Shift:
        sides = (self.baseline, self.candidate)
        figures = [[each.figure for each in side] for side in sides]
        shift = self._shift(self.measure.text, self.measure.metric, self.measure.unit, *figures)
        brackets = (geometric_mean(each.bracket for each in side) for side in sides)
        return replace(shift, change=shift.change.widened(*brackets)) if shift.change else shift

    @cached_property
    def others(self) -> list[Shift]:
        """Figures that are shown and decide nothing: the usual ones, and each step's."""
        parts = (part.filters for each in self.candidate for part in each.judgement.breakdown)
        steps = list(dict.fromkeys(filters["step"] for filters in parts if filters.keys() == {"step"}))
        wanted: list[tuple[str, dict[str, str]]] = [(metric, {}) for metric in _BESIDE if metric in LOAD_METRICS]
        by_step = self.measure.metric if self.measure.metric in ("p50", "p90", "p95", "p99") else "mean"
        wanted += ((by_step, {"step": step}) for step in steps[:_MOST_STEPS] if len(steps) > 1)
        if self.measure.metric == "capacity":  # The others depend on the level at which each search ended.
            wanted = [("cpu_per_request", {})]
        shifts = []
        for metric, filters in wanted:
            sides = (self.baseline, self.candidate)
            figures = [[figure_in(each.judgement, metric, filters) for each in side] for side in sides]
            if (metric, filters) != (self.measure.metric, self.measure.filters) and any(map(any, figures)):
                shifts.append(self._shift(_named(metric, filters), metric, LOAD_METRICS[metric].unit, *figures))
        return shifts

    def _shift(
        self, name: str, metric: str, unit: Unit, before: list[float | None], after: list[float | None]
    ) -> Shift:
        change = None
        if not self.doubt and all(before) and all(after):
            figures = ([each for each in side if each] for side in (before, after))
            change = (paired_change if self.is_paired else unpaired_change)(*figures)
        return Shift(name, metric, unit, _typical(before), _typical(after), change)

    def _doubts(self) -> Iterator[str]:
        sides = {"baseline": self.baseline, "candidate": self.candidate}
        for side, samples in sides.items():
            yield from (f"the {side} is broken in {each.label}: {each.flaw}" for each in samples if each.flaw)
        if self.objection:
            yield self.objection
        for side, samples in sides.items():
            for each in samples:
                doubt = "was not measured" if each.figure is None else each.doubt or "is zero" * (each.figure <= 0)
                if doubt:
                    yield f"in {each.label}, the {side}'s {self.measure.text} {doubt}"
        if min(map(len, sides.values())) < FEWEST_RUNS:
            yield "one run of a build says nothing of its noise. Give each side 3 runs or more"
        before, after = (fmean(each.errors for each in side) for side in sides.values())
        if abs(after - before) > max(_ERROR_POINTS, _ERROR_RATIO * max(before, after)):
            shares = f"{show(after, 'fraction')} of the candidate's requests and {show(before, 'fraction')}"
            yield f"{shares} of the baseline's were errors, so they did not do the same work"


def _typical(figures: Sequence[float | None]) -> float | None:
    known = [each for each in figures if each is not None]
    return (geometric_mean if all(known) else fmean)(known) if known else None


def _named(metric: str, filters: dict[str, str]) -> str:
    """As `metric` would be written."""
    quoted = (
        f'{key}="{value}"' if " " in value or "," in value else f"{key}={value}" for key, value in filters.items()
    )
    return f"{metric}({' '.join(quoted)})" if filters else metric
