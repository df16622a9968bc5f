"""The outcome of any one criterion on a load's evidence."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product

from msgspec.structs import replace

from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import ENDINGS, Requests, Timings
from loadproof.judge import stalls
from loadproof.judge.latency import Circumstances, Ruling, judge_latency
from loadproof.judge.marks import Recovery
from loadproof.judge.metrics import (
    JOURNEY,
    RUN_METRICS,
    SERVICE_METRICS,
    is_latency,
    is_of_overloads,
    request_figure,
    run_figure,
    service_figure,
)
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion
from loadproof.language.text import counted
from loadproof.language.units import show, show_seconds

# Figures that come out lower when less load was sent.
_VOLUMES = ("requests", "good", "throughput", "journeys")


def rule(criterion: Criterion, tally: Tally) -> Ruling:
    metric, filters = criterion.metric, criterion.filters
    if metric == "recovery":
        return _rule_on_recovery(criterion, tally)
    tally = tally.narrowed(filters)
    is_met_by_nothing = criterion.is_ceiling or (criterion.operator, criterion.limit) == ("==", 0)
    if "step" in filters and not tally.steps(filters):
        return Ruling("unknown", None, f"no data: it never ran. {_steps_that_ran(tally)}")
    if filters.get("phase") == "recovery" and is_met_by_nothing and _recovered_at_once(tally, filters):
        return Ruling("pass", None, "health was back at once, so nothing fell in this phase")
    if is_latency(metric):
        return _rule_on_latency(criterion, tally)
    if metric in SERVICE_METRICS:
        return _rule_on_service(criterion, tally)
    if metric not in RUN_METRICS:
        return rule_on_requests(criterion, list(product(tally.steps(filters), tally.phases(filters))), tally)
    if not tally.last_ticks:
        return Ruling("unknown", None, "no data: no load was sent")
    count = run_figure(metric, tally)
    return _unless_starved(criterion, _plain(criterion, count, f"{count:,} in the measured time"), tally)


def _steps_that_ran(tally: Tally) -> str:
    names = tally.planned.step_names
    return f"Steps: {', '.join(names[:10])}{', ...' * (len(names) > 10)}" if names else "No step did"


def rule_on_requests(criterion: Criterion, parts: Sequence[tuple[int, str]], tally: Tally) -> Ruling:
    """For counts, shares and rates, over the requests of these steps in these phases."""
    requests = Requests()
    for part in parts:
        requests.absorb(tally.series.get(part, Requests()))
    if not requests.count:
        return Ruling("unknown", None, "no data: no such request was measured")
    seconds = tally.seconds(criterion.filters)
    observed = figure_for(criterion, requests, seconds)
    if observed is None:
        return Ruling("unknown", None, "no data: it was not measured")
    total = counted(requests.count, "request")
    if criterion.metric == "errors":
        reason = f"{show(observed, 'fraction')}: {requests.count - requests.latency.good.count:,} of {total}"
    elif criterion.metric == "throughput":
        reason = f"{show(observed, '/s')}: {requests.completed:,} good replies in {show_seconds(seconds)}"
    elif criterion.metric == "requests":
        reason = total
    else:
        reason = f"{show(observed, criterion.unit)} {'of' if criterion.metric in ENDINGS else 'over'} {total}"
    if not criterion.holds(observed):
        reason += _chief_cause(criterion.metric, requests, {step for step, _ in parts}, tally)
    ruling = _plain(criterion, observed, reason)

    def holds_with(good: int = 0, timed_out: int = 0, unfinished: int = 0) -> bool:
        endings = Counter(requests.endings)
        endings.update({"good": good, "timed_out": timed_out, "unfinished": unfinished})
        timings = Timings(good=Histogram(count=endings["good"]))
        figure = figure_for(criterion, replace(requests, endings=dict(endings), latency=timings), seconds)
        return figure is not None and criterion.holds(figure)

    cut_off = 0 if tally.ran_in_full else requests.endings.get("unfinished", 0)
    if ruling.outcome == "fail" and cut_off and holds_with(good=cut_off, unfinished=-cut_off):
        return Ruling("unknown", observed, f"{reason}, but {cut_off:,} were cut off by the early end")
    if ruling.outcome == "pass" and criterion.metric != "requests" and tally.unanswered:
        steps, phases = (sorted(set(column)) for column in zip(*parts, strict=True))
        hidden = stalls.hidden_timeouts(tally, steps, phases)
        if hidden and not holds_with(timed_out=hidden):
            doubt = f"{stalls.describe(tally)} held about {hidden:,} more back, which would have gone unanswered too"
            return Ruling("unknown", observed, f"{reason}, but {doubt}", "stall")
    return _unless_starved(criterion, ruling, tally)


def _chief_cause(metric: str, requests: Requests, steps: set[int], tally: Tally) -> str:
    """Causes are not kept by phase, so one is named only if it surely accounts for most of these errors."""
    causes: Counter[str] = Counter()
    for error in tally.errors.values():
        if error.step in steps and metric in ("errors", error.ending):
            causes[error.cause] += error.count
    here = sum(count for ending, count in requests.endings.items() if ending != "good" and metric in ("errors", ending))
    for cause, count in causes.most_common(1) if here else ():
        others = causes.total() - count
        if 2 * others < here:
            return f" ({'mostly ' * bool(others)}{cause})"
    return ""


def figure_for(criterion: Criterion, requests: Requests, seconds: float) -> float | None:
    """A figure of requests, in the unit that the criterion is written in."""
    figure = request_figure(criterion.metric, requests, seconds)
    if figure is not None and criterion.metric in ENDINGS and criterion.unit == "fraction":
        return figure / requests.count if requests.count else None
    return figure


def _plain(criterion: Criterion, observed: float, reason: str) -> Ruling:
    return Ruling("pass" if criterion.holds(observed) else "fail", observed, reason)


def _unless_starved(criterion: Criterion, ruling: Ruling, tally: Tally) -> Ruling:
    """Too little traffic is not the service's failure if the generator did not send enough."""
    is_shortfall = criterion.metric in _VOLUMES and criterion.unit != "fraction" and not criterion.is_ceiling
    if ruling.outcome != "fail" or not is_shortfall:
        return ruling
    if tally.unsent or not tally.ran_in_full:
        return Ruling("unknown", ruling.observed, f"{ruling.reason}, but not all of the load was sent")
    if tally.is_saturated:
        return Ruling("unknown", ruling.observed, f"{ruling.reason}, but the generator was at its CPU limit", "lag")
    return ruling


def _rule_on_latency(criterion: Criterion, tally: Tally) -> Ruling:
    filters = criterion.filters
    steps, phases = tally.steps(filters), tally.phases(filters)
    series = steps
    if criterion.metric.startswith(JOURNEY):
        series = tally.journey_series(filters)
        firsts = {tally.planned.steps[step].journey: step for step in reversed(steps)}
        steps = list(firsts.values())
    # A reply can wait for a whole turn of a busy loop, and a timer is late by half of one on average.
    unseen_lag = 2 * (tally.loop_lag.quantile(0.99) or 0.0) if tally.is_saturated else 0.0
    circumstances = Circumstances(stalls.hidden_waits(tally, steps, phases), stalls.describe(tally), unseen_lag)
    requests = tally.requests(series, phases)
    if criterion.metric.startswith(JOURNEY):
        requests = _whole_journeys(requests, tally.selected(filters))
    return judge_latency(criterion, requests, circumstances)


def _whole_journeys(journeys: Requests, steps: Requests) -> Requests:
    """Journeys that went well, and those that a step's timeout left open."""
    timings = Timings(good=journeys.latency.good, cut=steps.latency.cut)
    unlagged = Timings(good=journeys.unlagged.good, cut=steps.unlagged.cut)
    return Requests({"good": timings.good.count, "timed_out": timings.cut.count}, timings, unlagged)


def _recovered_at_once(tally: Tally, filters: Mapping[str, str]) -> bool:
    own = [each for name, each in tally.recoveries.items() if filters.get("fault", name) == name]
    own += (each for overload, each in tally.comebacks.items() if overload.recovers and "fault" not in filters)
    return bool(own) and all(math.isfinite(each.most) for each in own) and not tally.seconds(filters)


def _rule_on_recovery(criterion: Criterion, tally: Tally) -> Ruling:
    """Unfiltered, it must hold for each fault and overload."""
    filters = criterion.filters
    names = [filters["fault"]] if "fault" in filters else [fault.name for fault in tally.planned.faults]
    rulings = [_rule_on_fault(criterion, name, tally) for name in names if filters.get("phase") != "overload"]
    for recovery in tally.comebacks.values() if is_of_overloads(filters) else ():
        rulings.append(_rule_on_one_recovery(criterion, "the overload", recovery))
    worst_first = sorted(rulings, key=lambda each: ("fail unknown pass".index(each.outcome), -(each.observed or 0)))
    return worst_first[0] if rulings else Ruling("unknown", None, "no data: every fault is switched off")


def _rule_on_fault(criterion: Criterion, name: str, tally: Tally) -> Ruling:
    fault = tally.faults.injected.get(name)
    if fault is None or not fault.touched:
        return Ruling("unknown", None, f"no data: {name} {'proved no effect' if fault else 'was never applied'}")
    return _rule_on_one_recovery(criterion, name, tally.recoveries[name])


def _rule_on_one_recovery(criterion: Criterion, name: str, recovery: Recovery) -> Ruling:
    least, most = recovery.least * 1000, recovery.most * 1000
    if recovery.outcome == "fail":
        return Ruling("fail", least, f"never, after {name}: {recovery.reason}")
    if recovery.is_exact:
        when = f"{show(round(least, -1), 'ms')} after" if least >= 5 else "at once when"
        return _plain(criterion, least, f"{when} {name} ended; {recovery.reason}")
    bounds = f"at least {show(least, 'ms')}" + f" and at most {show(most, 'ms')}" * math.isfinite(most)
    reason = f"{bounds} after {name} ended, since {recovery.reason}"
    if criterion.holds(least) != criterion.holds(most) or (criterion.holds(least) and not math.isfinite(most)):
        return Ruling("unknown", least, reason)
    return _plain(criterion, least, reason)


def _rule_on_service(criterion: Criterion, tally: Tally) -> Ruling:
    observed = service_figure(criterion.metric, tally, criterion.filters)
    names = [name for name in tally.planned.processes if criterion.filters.get("service", name) == name]
    if criterion.metric == "exits" and observed:
        ended = (f"{event.service} {event.how}" for event in tally.exits if event.service in names)
        return _plain(criterion, observed, "; ".join(ended))
    if observed is None or not tally.last_ticks:
        return Ruling("unknown", None, "no data: it was not sampled under load")
    if criterion.metric == "exits":
        but = ", but for faults" * (not tally.ended_by_faults.isdisjoint(names))
        return _plain(criterion, 0, f"{', '.join(names)} kept running{but}")
    worst = max(
        names, key=lambda name: service_figure(criterion.metric, tally, {**criterion.filters, "service": name}) or 0
    )
    return _plain(criterion, observed, f"{show(observed, criterion.unit)} for {worst}")
