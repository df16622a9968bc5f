"""What a comparison's change means for the verdict: its criteria, its gate and its finding."""

from collections.abc import Iterator, Mapping, Sequence

from loadproof.evidence.result import CriterionResult, Finding, Gate, Outcome
from loadproof.judge.change import CONFIDENCE, NOTABLE, TOLERATED, Change, outcome_of
from loadproof.judge.metrics import tidy
from loadproof.language.criteria import Criterion
from loadproof.language.text import counted
from loadproof.language.units import show, show_change
from loadproof.modes.compare.comparison import Comparison
from loadproof.modes.compare.measure import more_is_better

BASELINE_SOUND = "baseline-sound"
REGRESSION = "regression"
INTERVAL = f"{CONFIDENCE:.0%} interval"


def rule_on_change(
    comparison: Comparison, stated: Sequence[Criterion], accept: Mapping[str, str]
) -> Iterator[CriterionResult]:
    """The plan's criteria on `change`, and the implied one unless they take its place."""
    shift = comparison.deciding
    change, seen = shift.change, _seen(comparison)
    observed = tidy(change.estimate) if change else None
    for criterion in stated:
        outcome = outcome_of(criterion, change) if change else "unknown"
        lead = shift.answer if shift.answer in ("regression", "improvement") else ""
        reason = ": ".join(filter(None, ("cannot tell" if outcome == "unknown" else lead, seen)))
        advice = _advice(comparison, criterion.limit) * (outcome == "unknown")
        yield CriterionResult(criterion.text, outcome, observed, "fraction", reason + advice)
    if not _own_limits(comparison, stated):
        implied: Outcome = "pass"
        reason = f"{shift.answer}: {seen}"
        if shift.answer == "cannot tell":
            implied = "unknown"
            reason += _advice(comparison, 1 / (1 + TOLERATED) - 1 if more_is_better(shift.metric) else TOLERATED)
        elif shift.answer == "regression" and accept.keys().isdisjoint({REGRESSION, _finding_id(comparison)}):
            implied = "fail"
        elif shift.answer == "regression":
            reason = f"accepted {reason}"
        yield CriterionResult(f"no regression in {shift.name}", implied, observed, "fraction", reason, implied=True)


def baseline_gate(comparison: Comparison) -> Gate:
    for each in comparison.baseline:
        if each.flaw:
            return Gate(BASELINE_SOUND, "fail", f"the baseline is broken in {each.label}, so nothing can be compared")
    if not comparison.baseline:
        return Gate(BASELINE_SOUND, "fail", "the baseline never ran")
    return Gate(BASELINE_SOUND, "pass", f"the baseline did its work in {counted(len(comparison.baseline), 'run')}")


def regression(comparison: Comparison, stated: Sequence[Criterion], reproduce: str) -> Iterator[Finding]:
    shift = comparison.deciding
    if shift.change and shift.answer == "regression":
        limits = _own_limits(comparison, stated)
        is_allowed = limits and all(each.holds(shift.change.estimate) for each in limits)
        yield Finding(
            id=_finding_id(comparison),
            kind=REGRESSION,
            severity="medium" if is_allowed else "high",
            basis="EXECUTED",
            title=f"the candidate is over {NOTABLE:.0%} worse: {shift.name} {show_change(shift.change.estimate)}",
            reproduce=reproduce,
            next="Bisect what changed. If CPU a request rose too, profile the service; if not, look for a new wait.",
        )


def interval_text(change: Change) -> str:
    return f"{show_change(change.low)} to {show_change(change.high)}"


def _own_limits(comparison: Comparison, stated: Sequence[Criterion]) -> list[Criterion]:
    """Those that say how much worse the candidate may be."""
    return [each for each in stated if each.is_ceiling != more_is_better(comparison.measure.metric)]


def _finding_id(comparison: Comparison) -> str:
    return f"{REGRESSION}:{comparison.measure.text}"


def _seen(comparison: Comparison) -> str:
    shift = comparison.deciding
    if not shift.change:
        return comparison.doubt
    figures = f"from {show(shift.baseline, shift.unit)} to {show(shift.candidate, shift.unit)}"
    interval = f"{INTERVAL} {interval_text(shift.change)}, {comparison.size}"
    return f"{shift.name} {show_change(shift.change.estimate)}, {figures} ({interval})"


def _advice(comparison: Comparison, limit: float) -> str:
    more = "more pairs" if comparison.is_paired else "more runs"
    finer = "a finer capacity.precision" if comparison.measure.metric == "capacity" else "longer ones"
    return f", which spans {show_change(limit)}. Use {more}, {finer} or a quieter machine" * (not comparison.doubt)
