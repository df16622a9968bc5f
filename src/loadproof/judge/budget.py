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

    So a spike counts in full. So does a hang, in which looping users send next to nothing: their bad requests count by
    the time that they took, if that is more.
    """
    baseline, view = {"phase": "baseline"}, tally.narrowed(filters)
    normal_rate = tally.selected(baseline).count / tally.seconds(baseline) if tally.seconds(baseline) else 0.0
    bad = total = 0
    seconds = bad_seconds = 0.0
    for phase in view.phases(filters):
        requests = view.selected({"phase": phase})
        if requests.count:
            weight = max(view.seconds({"phase": phase}), requests.count / normal_rate if normal_rate else 0.0)
            missed, share_of_waiting = _missed(slo, requests)
            share = max(missed / requests.count, share_of_waiting * tally.planned.closed)
            bad, total = bad + missed, total + requests.count
            seconds, bad_seconds = seconds + weight, bad_seconds + weight * share
    if not seconds:
        return None
    budget = 1 - slo.share
    return Cost(bad, total, bad_seconds / seconds / budget, bad_seconds / slo.period_seconds / budget)


def _missed(slo: Objective, requests: Requests) -> tuple[int, float]:
    """How many missed the objective, and their share of all the time that requests took."""
    timings = requests.unlagged  # loadproof's own lag spends nobody's budget.
    met = [(ms, count) for ms, count in timings.good.items() if ms <= (slo.latency_ms or ms)]
    waited = sum(ms * count for ms, count in (timings.good + timings.errored + timings.cut).items())
    share = 1 - sum(ms * count for ms, count in met) / waited if waited else 0.0
    return requests.count - sum(count for _, count in met), round(share, 9)
