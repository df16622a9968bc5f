"""Judging a criterion on latency, when the true figure is known only to lie between two bounds.

The kindest reading takes the generator's own lag off. The harshest counts requests that never ended
as endless, and adds those that a stall kept from being sent. A criterion passes if it holds on both,
and fails if it breaks on both.
"""

import math
from dataclasses import dataclass
from typing import Literal

from loadproof.evidence.histogram import Histogram
from loadproof.evidence.result import Outcome
from loadproof.evidence.traffic import Requests, Timings
from loadproof.judge.metrics import JOURNEY, latency
from loadproof.language.criteria import Criterion, quantile_of
from loadproof.language.text import counted
from loadproof.language.units import show

Doubt = Literal["samples", "lag", "stall", "open"]

_FALSE_ALARM_RATE = 0.01
_AMPLE = 5  # With this many samples beyond a quantile, it can be read off directly.
_ENDLESS_MS = 1e15


@dataclass(frozen=True)
class Ruling:
    outcome: Outcome
    observed: float | None
    reason: str
    doubt: Doubt | None = None


@dataclass(frozen=True)
class Circumstances:
    hidden: Histogram  # Waits that a stall kept out of the samples.
    stall: str = "stalls"
    unseen_lag_ms: float = 0.0  # How long a busy generator may have left a reply unread.


def judge_latency(criterion: Criterion, requests: Requests, circumstances: Circumstances) -> Ruling:
    metric, timings = criterion.metric, requests.latency
    observed = latency(metric, timings)
    noun = "journey" if metric.startswith(JOURNEY) else "request"
    if observed is None:
        return Ruling("unknown", None, f"no data: no such {noun} was measured")
    seen = f"{show(observed, 'ms')} over {counted(requests.count, noun)}"
    allowance = circumstances.unseen_lag_ms
    kindest = max((latency(metric, requests.unlagged) or 0.0) - allowance, 0.0)
    quantile = quantile_of(metric)
    served = timings.good.count + timings.cut.count
    is_scarce = quantile is not None and requests.count < samples_needed(quantile, _AMPLE)

    if criterion.holds(observed) != criterion.holds(kindest):
        return Ruling("unknown", observed, f"{seen}, but {show(kindest, 'ms')} without the generator's own lag", "lag")
    if not criterion.holds(observed):
        if not criterion.is_ceiling and timings.cut.count:
            return Ruling("unknown", observed, f"at least {seen}: some never ended", "open")
        if quantile and is_scarce and not _is_surely_broken(criterion, quantile, requests.unlagged, allowance):
            return _too_few(observed, seen, criterion, quantile, _AMPLE)
        return Ruling("fail", observed, seen)

    if not served:
        return Ruling("unknown", observed, f"{seen}, but none of them was good")
    if criterion.is_ceiling and (doubt := _doubt_about_pass(criterion, timings, circumstances, observed, seen)):
        return doubt
    if quantile and served < samples_needed(_side(criterion, quantile)):
        return _too_few(observed, seen, criterion, quantile, 1)
    if quantile and served < samples_needed(_side(criterion, quantile), _AMPLE) and _breaches(criterion, timings):
        return _too_few(
            observed, f"{seen}, with {_breaches(criterion, timings)} beyond the limit", criterion, quantile, _AMPLE
        )
    return Ruling("pass", observed, seen)


def samples_needed(quantile: float, beyond: int = 1) -> int:
    return math.ceil(round(beyond / (1 - quantile), 6))


def binomial_tail(least: int, trials: int, chance: float) -> float:
    """The chance of `least` or more hits."""
    fewer = sum(
        math.exp(
            math.lgamma(trials + 1)
            - math.lgamma(hits + 1)
            - math.lgamma(trials - hits + 1)
            + hits * math.log(chance)
            + (trials - hits) * math.log1p(-chance)
        )
        for hits in range(min(least, trials + 1))
    )
    return max(0.0, 1 - fewer)


def _doubt_about_pass(
    criterion: Criterion, timings: Timings, circumstances: Circumstances, observed: float, seen: str
) -> Ruling | None:
    endless = Histogram()
    endless.add(_ENDLESS_MS, timings.cut.count)
    if not criterion.holds(latency(criterion.metric, Timings(timings.good, timings.errored, endless)) or 0.0):
        reason = f"at least {seen}: {timings.cut.count:,} timed out or never ended, and could break the limit"
        return Ruling("unknown", observed, reason, "open")
    harshest = latency(criterion.metric, Timings(timings.good + circumstances.hidden, timings.errored, endless))
    if not criterion.holds(harshest or 0.0):
        reason = f"{seen}, but {circumstances.stall} held others back; with them it is about {show(harshest, 'ms')}"
        return Ruling("unknown", observed, reason, "stall")
    return None


def _side(criterion: Criterion, quantile: float) -> float:
    """The share of requests that must meet the limit."""
    return quantile if criterion.is_ceiling else 1 - quantile


def _breaches(criterion: Criterion, timings: Timings) -> int:
    ended = (timings.good + timings.errored).items()
    return sum(count for ms, count in ended if not criterion.holds(ms)) + timings.cut.count * criterion.is_ceiling


def _is_surely_broken(criterion: Criterion, quantile: float, timings: Timings, allowance: float) -> bool:
    served = timings.good + timings.cut
    for sample in (served, served + timings.errored):
        breaches = sum(count for ms, count in sample.items() if not criterion.holds(ms - allowance))
        if round(binomial_tail(breaches, sample.count, 1 - _side(criterion, quantile)), 9) < _FALSE_ALARM_RATE:
            return True
    return False


def _too_few(observed: float, seen: str, criterion: Criterion, quantile: float, beyond: int) -> Ruling:
    needed = samples_needed(max(quantile, _side(criterion, quantile)), beyond)
    return Ruling("unknown", observed, f"{seen}: too few to tell, since {criterion.metric} needs {needed:,}", "samples")
