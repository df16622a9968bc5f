"""How much a figure changed between two builds, and whether that is more than noise.

The requests of one run share its luck, so runs are the samples. With so few, a bootstrap raises ten times too many
false alarms; a t interval on logarithms keeps its promise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, variance
from typing import Literal

from loadproof.evidence.result import Outcome
from loadproof.judge.student import t_bound
from loadproof.language.criteria import Criterion

Answer = Literal["regression", "improvement", "no regression", "cannot tell"]

CONFIDENCE = 0.98
FEWEST_RUNS = 2  # Of each side.
NOTABLE = 0.10  # A regression's estimate is worse than this.
TOLERATED = 0.25  # A pass rules out being this much worse.


@dataclass(frozen=True)
class Change:
    """The candidate's figure over the baseline's, less one; and the bounds of that."""

    estimate: float
    low: float
    high: float

    def inverted(self) -> "Change":
        """The baseline's over the candidate's."""
        return Change(*(1 / (1 + each) - 1 if each > -1 else math.inf for each in (self.estimate, self.high, self.low)))

    def widened(self, baseline: float, candidate: float) -> "Change":
        """For figures that may each be too low by a factor. Repeats cannot show that, since they all share it."""
        low, high = (1 + self.low) / baseline - 1, (1 + self.high) * candidate - 1
        return Change(self.estimate, round(low, 9), round(high, 9))  # Brackets that touch must reach zero.


def paired_change(baseline: Sequence[float], candidate: Sequence[float]) -> Change:
    """For runs made two by two, so that what the machine did to both cancels. Figures are above zero."""
    ratios = [math.log(after / before) for before, after in zip(baseline, candidate, strict=True)]
    return _change(fmean(ratios), variance(ratios) / len(ratios), len(ratios) - 1)


def unpaired_change(baseline: Sequence[float], candidate: Sequence[float]) -> Change:
    """Welch's interval, since one build can be noisier than the other. Its freedom is rounded down."""
    before, after = ([math.log(each) for each in side] for side in (baseline, candidate))
    parts = [(variance(side) / len(side), len(side) - 1) for side in (before, after)]
    total = sum(part for part, _ in parts)
    freedom = 1 / sum((part / total) ** 2 / own for part, own in parts) if total else 1
    return _change(fmean(after) - fmean(before), total, math.floor(round(freedom, 6)))


def answer_to(change: Change, more_is_better: bool) -> Answer:
    """Where more is better, the limits apply to the inverse: 25% more time for each is 20% less throughput."""
    worse = change.inverted() if more_is_better else change
    if worse.low > 0 and worse.estimate > NOTABLE:
        return "regression"
    if worse.high < 0 and worse.inverted().estimate > NOTABLE:
        return "improvement"
    return "no regression" if worse.high < TOLERATED else "cannot tell"


def outcome_of(criterion: Criterion, change: Change) -> Outcome:
    """It passes if it holds over the whole interval, and fails if it holds nowhere in it."""
    at_ends = {criterion.holds(change.low), criterion.holds(change.high)}
    return "unknown" if len(at_ends) > 1 else "pass" if True in at_ends else "fail"


def _change(log_ratio: float, its_variance: float, freedom: int) -> Change:
    margin = t_bound(CONFIDENCE, freedom) * math.sqrt(its_variance)
    return Change(*(math.expm1(log_ratio + side * margin) for side in (0, -1, 1)))
