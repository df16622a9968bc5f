"""When health came back after each fault or overload, from the traffic alone.

A calm is a time with no fault and no overload. Its requests go into windows by when they were due. Recovery ends with
the last window that is bad beyond chance, and with the trouble that trails it. The rest, pooled, must be healthy.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from loadproof.evidence.result import Outcome
from loadproof.judge.health import FALSE_ALARM_RATE, Score, Test, share_chance
from loadproof.judge.marks import Recovery, Span
from loadproof.judge.metrics import METRICS, is_latency
from loadproof.judge.stretches import WINDOW_REQUESTS, Slice, calm_slices, health_tests, pooled, total, windows
from loadproof.judge.tally import Tally
from loadproof.language.criteria import parse_criterion
from loadproof.language.text import counted
from loadproof.language.units import show_seconds

STEADY_SECONDS = 3.0
_SLACK_SECONDS = 0.25  # An undo takes a moment, and faults that end together end one after the other.


class Calm(NamedTuple):
    start: float
    end: float
    outcome: Outcome
    healthy_from: float
    reason: str


def measure_recoveries(tally: Tally) -> None:
    calms = [_judge(tally, span) for span in _calms(tally)]
    tally.recoveries = {name: _recovery(fault.end, calms, tally) for name, fault in tally.faults.injected.items()}
    followed = (each for each in tally.overloads if each.end < tally.duration)
    tally.comebacks = {each: _recovery(each.end, calms, tally) for each in followed}


def _recovery(end: float, calms: Sequence[Calm], tally: Tally) -> Recovery:
    later = [calm for calm in calms if calm.start >= end]
    if not later:
        return Recovery("unknown", 0.0, math.inf, "the load ended with no calm after it. Let it go on for longer")
    own = later[0]
    settled = next((calm for calm in later if calm.outcome == "pass"), None)
    most = round(settled.healthy_from - end, 3) if settled else math.inf
    span = Span(own.start, own.healthy_from, "recovery")
    is_ill = own.outcome == "fail"
    if not settled and later[-1].outcome == "fail" and later[-1].end >= tally.elapsed and tally.ran_in_full:
        least = round((later[-1].end if is_ill else own.healthy_from) - end, 3)
        if is_ill or len(later) == 1 or not any(each.start > end for each in tally.faults.injected.values()):
            return Recovery("fail", least, most, later[-1].reason, span)
    if own.start - end > _SLACK_SECONDS:
        return Recovery("unknown", 0.0, most, "it ended during another fault, or an overload", span)
    least = round(own.healthy_from - end, 3)
    if own.outcome != "pass" and own.end < tally.elapsed:
        return Recovery("unknown", least, most, f"the next fault or overload cut it short: {own.reason}", span, is_ill)
    if own.outcome == "fail" and not tally.ran_in_full:
        return Recovery("unknown", least, most, f"the load was stopped early: {own.reason}", span)
    return Recovery(own.outcome, least, most, own.reason, span)


def _calms(tally: Tally) -> Iterator[Span]:
    faults = [(fault.start, fault.end) for fault in tally.faults.injected.values()]
    overloads = [(each.start, each.end) for each in tally.overloads]
    clock = min((start for start, _ in (*faults, *overloads)), default=math.inf)
    for start, end in sorted([*faults, *overloads, (tally.elapsed, math.inf)]):
        if start > clock:
            yield Span(clock, start)
        clock = max(clock, end)


def _judge(tally: Tally, calm: Span) -> Calm:
    tested = [(test, calm_slices(tally, calm, test)) for test in health_tests(tally)]
    errors = Test(parse_criterion("errors == 0", METRICS))
    everything = calm_slices(tally, calm, errors)
    clock = max([calm.start, *(_end_of_ill_health(test, slices, calm.start) for test, slices in tested)])
    clock = _past_stragglers(tally, everything, clock)
    if (stalled := _past_stalls(tally, [test for test, _ in tested], calm.start, clock)) > clock:
        clock = tally.faults.slice_at(stalled).end  # Requests are kept by the slice, so a phase ends with one.
    clock = min(clock, calm.end)
    cause = "overload" if any(each.end == calm.start for each in tally.overloads) else "fault"
    outcome, reason = _outcome(tested, everything, calm, clock, cause)
    return Calm(calm.start, calm.end, outcome, calm.end if outcome == "fail" else clock, reason)


def _after(slices: Sequence[Slice], clock: float) -> list[Slice]:
    return [each for each in slices if each.end > clock + 1e-6]


def _last_excess(test: Test, window: Sequence[Slice]) -> float:
    return next((each.end for each in reversed(window) if test.is_broken(each.score)), window[-1].end)


def _end_of_ill_health(test: Test, slices: Sequence[Slice], clock: float) -> float:
    all_windows = list(windows(slices))
    bound = FALSE_ALARM_RATE / len(all_windows)
    for window in reversed(all_windows):
        if test.chance(total(window)) < bound:
            clock = _last_excess(test, window)
            break
    # Trouble too thin for any one window still adds up. It ends where the sum of its excess peaks.
    rest = _after(slices, clock)
    sums = list(accumulate((each.score for each in rest), Score.plus))
    peak = max(range(len(rest)), key=lambda index: test.excess(sums[index]), default=None)
    if peak is not None and test.chance(sums[peak]) < bound:
        clock = rest[peak].end
    # The tail of an outage seldom fills its last window.
    while (window := next(windows(_after(slices, clock)), [])) and test.is_broken(total(window)):
        clock = _last_excess(test, window)
    return clock


def _past_stragglers(tally: Tally, slices: Sequence[Slice], clock: float) -> float:
    """The last few errors of an outage may be within `healthy`. They still belong to it, and not to what follows."""
    baseline = tally.requests(tally.steps({}), ["baseline"])
    usual = 1 - baseline.endings.get("good", 0) / baseline.count if baseline.count else 0.0
    window = next(windows(_after(slices, clock)), [])
    if share_chance(total(window), usual) < FALSE_ALARM_RATE:
        return max(each.end for each in window if each.score.hits)
    return clock


def _past_stalls(tally: Tally, tests: Sequence[Test], start: float, clock: float) -> float:
    """While looping users all wait, nothing is due, so no window can show that the service is still unwell."""
    limits = [test.criterion for test in tests if is_latency(test.criterion.metric)]
    for silence in sorted(tally.held_silences, key=lambda each: each.start) if tally.planned.closed else ():
        is_ill = silence.unanswered or not all(limit.holds(silence.seconds * 1000) for limit in limits)
        if is_ill and silence.start <= clock + (_SLACK_SECONDS if clock > start else 0.0):
            clock = max(clock, silence.start + silence.seconds)
    return clock


def _outcome(
    tested: Sequence[tuple[Test, list[Slice]]], everything: Sequence[Slice], calm: Span, clock: float, cause: str
) -> tuple[Outcome, str]:
    length, left = calm.end - calm.start, calm.end - clock
    count = sum(each.requests.count for each in _after(everything, clock))
    seen = f"{show_seconds(round(left, 1))} and {counted(count, 'request')}"
    is_enough = left >= STEADY_SECONDS - _SLACK_SECONDS and count >= WINDOW_REQUESTS
    still = f"{show_seconds(round(length, 1))} after the {cause} ended"
    if length >= STEADY_SECONDS - _SLACK_SECONDS:
        for test, slices in tested:
            if tail := _ill_tail(test, slices, clock, is_enough):
                seconds = sum(each.seconds for each in tail)
                return "fail", f"{still}, it still broke {test.describe(pooled(e.requests for e in tail), seconds)}"
        if left <= _SLACK_SECONDS and not sum(each.requests.endings.get("good", 0) for each in everything):
            return "fail", f"{still}, there was still no good reply"
    if not is_enough:
        needs = f"{STEADY_SECONDS:g} s and {WINDOW_REQUESTS} requests"
        return (
            "unknown",
            f"health could be seen for only {seen}, and it takes {needs}. Leave more time after the {cause}",
        )
    for test, slices in tested:
        rest = _after(slices, clock)
        if test.is_broken(total(rest)):
            seen = test.describe(pooled(each.requests for each in rest), left)
            return "unknown", f"afterwards it broke {seen}, but by too little to be sure. Run for longer"
        if not total(rest).trials:
            return "unknown", f"no request was measured for {test.criterion.text} afterwards. Run for longer"
    return "pass", f"health then held for {seen}"


def _ill_tail(test: Test, slices: Sequence[Slice], clock: float, is_enough: bool) -> list[Slice]:
    """The end of a calm, if it is surely unhealthy. A few good requests at the very end may be only luck."""
    rest = _after(slices, clock)
    if is_enough:
        return rest if test.chance(total(rest)) < FALSE_ALARM_RATE else []
    # Thin trouble takes more than the last few seconds to be sure of.
    for tail in (_after(slices, slices[-1].end - STEADY_SECONDS), list(slices)):
        if test.chance(total(tail)) < FALSE_ALARM_RATE:
            return [] if _has_improved(test, total(tail[: len(tail) - len(rest)]), total(rest)) else tail
    return []


def _has_improved(test: Test, before: Score, since: Score) -> bool:
    if not since.trials or test.is_broken(since):
        return False
    if type(test) is not Test or not before.trials:
        return since.trials > 0
    as_good = Score(since.trials, since.trials - since.hits)
    return share_chance(as_good, 1 - before.hits / before.trials) < FALSE_ALARM_RATE
