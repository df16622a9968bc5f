"""What a stretch of a load would cost of an error budget, if it happened once in production."""

from collections.abc import Mapping
from typing import NamedTuple

from loadproof.evidence.events import Objective
from loadproof.evidence.traffic import Requests
from loadproof.judge.tally import Tally


class Cost(NamedTuple):
    bad: int
    requests: int
    burn_rate: float  # At 1, the budget lasts for exactly its period.
    budget_spent: float


def cost_of(slo: Objective, tally: Tally, filters: Mapping[str, str]) -> Cost | None:
    """Each phase weighs as its time, or as its requests at the normal rate if that is more.

    So a spike counts in full; and so does an outage, in which looping users send next to nothing.
    """
    baseline, view = {"phase": "baseline"}, tally.narrowed(filters)
    normal_rate = tally.selected(baseline).count / tally.seconds(baseline) if tally.seconds(baseline) else 0.0
    bad = total = 0
    seconds = bad_seconds = 0.0
    for phase in view.phases(filters):
        requests = view.selected({"phase": phase})
        if requests.count:
            weight = max(view.seconds({"phase": phase}), requests.count / normal_rate if normal_rate else 0.0)
            missed = _missed(slo, requests)
            bad, total = bad + missed, total + requests.count
            seconds, bad_seconds = seconds + weight, bad_seconds + weight * missed / requests.count
    if not seconds:
        return None
    budget = 1 - slo.share
    return Cost(bad, total, bad_seconds / seconds / budget, bad_seconds / slo.period_seconds / budget)


def _missed(slo: Objective, requests: Requests) -> int:
    good = requests.unlagged.good  # loadproof's own lag spends nobody's budget.
    slow = sum(count for ms, count in good.items() if ms > slo.latency_ms) if slo.latency_ms else 0
    return requests.count - good.count + slow
