"""The figures of a search, and the outcome of a criterion on one."""

import math
from dataclasses import replace

from loadproof.evidence.result import Figures
from loadproof.evidence.topics.capacity import SearchPlanned
from loadproof.judge.latency import Ruling
from loadproof.judge.metrics import LATENCIES, METRICS, tidy
from loadproof.judge.rulings import rule
from loadproof.language.criteria import Criterion, Metric
from loadproof.language.units import show
from loadproof.modes.capacity.bracket import Bracket
from loadproof.modes.capacity.gates import wavering_in_words
from loadproof.modes.capacity.section import show_level
from loadproof.modes.capacity.trials import Trial

COLD = "cold_"
_OF_A_COLD_START = (*LATENCIES, "errors")


def metrics_of(closed: bool) -> dict[str, Metric]:
    """Those that criteria can name, besides a load's."""
    return {
        "capacity": Metric("count" if closed else "/s"),
        "headroom": Metric("count"),
        **{COLD + name: Metric(METRICS[name].unit, ("step", "journey")) for name in _OF_A_COLD_START},
    }


def figures_of(planned: SearchPlanned, bracket: Bracket, cold: Trial | None) -> Figures:
    low, high = bracket.low, bracket.high
    figures: Figures = {
        "capacity": low.level if low else None,
        "capacity_high": high.level if high else None,
        "headroom": tidy(low.level / planned.demand) if low and planned.demand else None,
        "repeats": low.count("held") if low else 0,
    }
    return figures | {COLD + name: cold.judgement.metrics[name] if cold else None for name in _OF_A_COLD_START}


def in_words(planned: SearchPlanned, bracket: Bracket) -> str:
    low, high = (rung and show_level(rung.level, planned.closed) for rung in (bracket.low, bracket.high))
    if low:
        return f"it holds at {low}, and not at {high}" if high else f"at least {low}"
    return f"under {high}" if high else "no data: no level could be judged"


def rule_on_bracket(criterion: Criterion, planned: SearchPlanned, bracket: Bracket, is_settled: bool) -> Ruling:
    """The capacity is at least the level that held, and less than the one that did not."""
    scale = planned.demand if criterion.metric == "headroom" and planned.demand else 1.0
    least = bracket.low.level / scale if bracket.low else 0.0
    most = math.inf
    if high := bracket.high:
        most = (high.level - 1) / scale if planned.closed else math.nextafter(high.level / scale, 0)
    observed, reason = least if bracket.low else None, in_words(planned, bracket)
    if criterion.metric == "headroom" and bracket.low:
        reason = f"{show(least, 'count')} times the demand of {show_level(scale, planned.closed)}: {reason}"
    if not is_settled:
        return Ruling("unknown", observed, f"{reason}, but the search did not end")
    if criterion.holds(least) == criterion.holds(most):
        return Ruling("pass" if criterion.holds(least) else "fail", observed, reason)
    if high:
        within = f"{reason}: the criterion's limit lies within that"
        if bracket.wavering:
            return Ruling("unknown", observed, f"{within}, and {wavering_in_words(planned, bracket)}")
        return Ruling("unknown", observed, f"{within}. Lower capacity.{'precision' if bracket.low else 'min'}")
    return Ruling("unknown", observed, f"{reason}, and nothing higher could be tried" if bracket.low else reason)


def rule_on_cold_start(criterion: Criterion, cold: Trial | None) -> Ruling:
    if cold is None:
        return Ruling("unknown", None, "no data: there was no cold start")
    ruling = rule(replace(criterion, metric=criterion.metric.removeprefix(COLD)), cold.tally)
    if cold.reading.outcome in ("undelivered", "stopped"):
        return Ruling("unknown", ruling.observed, f"{ruling.reason}, but {cold.reading.reason}")
    return ruling
