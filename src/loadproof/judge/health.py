"""`healthy`, as tests that small samples can take without raising false alarms.

Judged to the letter, a second's worth of requests breaks a p99 or "errors < 1%" by chance all the time. So each
criterion turns requests into a score, which adds up over time. A score says whether the criterion is broken to the
letter, and how likely it is that a service which just meets it would do as badly.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from statistics import NormalDist
from typing import NamedTuple

from loadproof.evidence.traffic import ENDINGS, Requests
from loadproof.judge.latency import binomial_tail
from loadproof.judge.metrics import JOURNEY, SERVICE_METRICS, is_latency, latency
from loadproof.judge.rulings import figure_for
from loadproof.language.criteria import Criterion, quantile_of
from loadproof.language.text import counted
from loadproof.language.units import exact_text, show

FALSE_ALARM_RATE = 0.01

_LEAST_ERRORS, _MOST_ERRORS = 0.01, 0.2
_SLOWDOWN = 3
_SLACK_MS = 100.0


class Score(NamedTuple):
    trials: float = 0.0
    hits: float = 0.0
    squares: float = 0.0

    def plus(self, other: "Score") -> "Score":
        return Score(self.trials + other.trials, self.hits + other.hits, self.squares + other.squares)


@dataclass(frozen=True)
class Test:
    """Of a share: each request is a trial, and each one that violates the criterion is a hit."""

    criterion: Criterion

    @property
    def allowed(self) -> float:
        criterion = self.criterion
        if is_latency(criterion.metric):
            return 1 - (quantile_of(criterion.metric) or 1)
        if criterion.unit == "count":
            return 0.0
        return 1 - criterion.limit if criterion.metric == "good" else criterion.limit

    def score(self, requests: Requests, seconds: float) -> Score:
        metric = self.criterion.metric
        if is_latency(metric):
            timings = requests.unlagged  # loadproof's own lag is not the service's ill health.
            served, errored = (
                sum(count for ms, count in each.items() if not self.criterion.holds(ms))
                for each in (timings.good + timings.cut, timings.errored)
            )
            return Score(timings.good.count + timings.cut.count + errored, served + errored)
        if metric in ("errors", "good"):
            return Score(requests.count, requests.count - requests.endings.get("good", 0))
        return Score(requests.count, sum(count for ending, count in requests.endings.items() if ending == metric))

    def excess(self, score: Score) -> float:
        return round(score.hits - self.allowed * score.trials, 6)

    def is_broken(self, score: Score) -> bool:
        is_strict = self.criterion.operator in ("<", ">") and not is_latency(self.criterion.metric)
        return self.excess(score) > 0 or (is_strict and score.hits > 0 and self.excess(score) == 0)

    def chance(self, score: Score) -> float:
        return share_chance(score, self.allowed) if self.excess(score) > 0 else 1.0

    def describe(self, requests: Requests, seconds: float) -> str:
        criterion = self.criterion
        figure = show(figure_for(criterion, requests, seconds), criterion.unit)
        if criterion.metric == "throughput":
            figure = show(requests.endings.get("good", 0) / seconds if seconds else None, "/s")
        return f"{criterion.text} (it was {figure} over {counted(requests.count, 'request')})"


class MeanTest(Test):
    """The hits are milliseconds."""

    def score(self, requests: Requests, seconds: float) -> Score:
        timings = requests.unlagged
        slow_errors = [(ms, count) for ms, count in timings.errored.items() if ms > self.criterion.limit]
        samples = [*(timings.good + timings.cut).items(), *slow_errors]
        return Score(*(sum(count * ms**power for ms, count in samples) for power in range(3)))

    def excess(self, score: Score) -> float:
        return score.hits - self.criterion.limit * score.trials

    def chance(self, score: Score) -> float:
        if score.trials < 2 or self.excess(score) <= 0:
            return 1.0
        spread = math.sqrt(max(score.squares - score.hits**2 / score.trials, 0))
        return NormalDist().cdf(-self.excess(score) / spread) if spread else 0.0


class RateTest(Test):
    """The trials are seconds, and the hits are good replies."""

    def score(self, requests: Requests, seconds: float) -> Score:
        return Score(seconds, requests.endings.get("good", 0))

    def excess(self, score: Score) -> float:
        return self.criterion.limit * score.trials - score.hits - 1  # One may have been due just outside.

    def chance(self, score: Score) -> float:
        return NormalDist().cdf(2 * (math.sqrt(score.hits + 1) - math.sqrt(self.criterion.limit * score.trials)))


def share_chance(score: Score, share: float) -> float:
    """The chance of this many hits or more, if each trial is one with this probability."""
    if not score.hits or share >= 1:
        return 1.0
    mean = score.trials * share
    deviation = math.sqrt(mean * (1 - share))
    if share <= 0 or score.hits > mean + 40 * (deviation + 1):
        return 0.0
    if deviation > 30:
        return NormalDist(mean, deviation).cdf(2 * mean - score.hits + 0.5)
    return binomial_tail(round(score.hits), round(score.trials), share)


def test_of(criterion: Criterion) -> Test:
    return {"mean": MeanTest, "throughput": RateTest}.get(criterion.metric, Test)(criterion)


def unfit_for_health(criterion: Criterion) -> str | None:
    """Why a criterion cannot be judged over any stretch of time that is handed to it."""
    metric = criterion.metric
    if named := {"phase", "fault"} & criterion.filters.keys():
        return f"healthy is judged in each phase, so it takes no {min(named)}. Remove that, or move this to require."
    if metric in SERVICE_METRICS and metric != "exits":
        return None
    if metric in ("throughput", "good"):
        is_fit = criterion.operator in (">", ">=") and criterion.unit != "count"
    elif metric in (*ENDINGS, "errors"):
        is_none = (criterion.operator, criterion.limit) in (("==", 0), ("<=", 0), ("<", 1))
        is_fit = is_none or (criterion.is_ceiling and criterion.unit == "fraction")
    else:
        is_fit = is_latency(metric) and criterion.is_ceiling and metric != "min" and not metric.startswith(JOURNEY)
    if is_fit:
        return None
    return (
        "for a recovery, healthy must hold over any few seconds. It takes ceilings on latency, on shares of errors and "
        "on figures of processes, and floors on throughput. Move this to require."
    )


def derived_criteria(baseline: Requests, stated: list[Criterion]) -> Iterator[str]:
    """What the plan leaves unsaid. Without a limit on errors, a service that fails fast would count as healthy."""
    if not stated and (usual := latency("p95", baseline.unlagged)) is not None:
        yield f"p95 < {_rounded_up(max(_SLOWDOWN * usual, usual + _SLACK_MS))}ms"
    if not any(each.metric in ("errors", "good") for each in stated):
        share = 1 - baseline.endings.get("good", 0) / baseline.count if baseline.count else 0.0
        yield f"errors < {_rounded_up(100 * min(max(2 * share, _LEAST_ERRORS), _MOST_ERRORS))}%"


def _rounded_up(number: float) -> str:
    return exact_text(float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(f"{number:.6f}")))
