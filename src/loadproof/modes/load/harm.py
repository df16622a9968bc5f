"""What users got from each fault, how many of them and for how long, in one sentence."""

from collections import Counter
from collections.abc import Callable

from loadproof.evidence.result import Outcome
from loadproof.evidence.traffic import Requests
from loadproof.judge.marks import Injected, Recovery
from loadproof.judge.metrics import latency
from loadproof.judge.phasing import phase_within
from loadproof.judge.ramps import ramp_steps
from loadproof.judge.tally import Tally
from loadproof.language.text import counted
from loadproof.language.units import show, show_seconds

# A request is slow when it takes this much longer than the baseline's p99.
_SLOW_TIMES, _SLOW_MORE_MS = 2, 20.0


def sentence(tally: Tally, fault: Injected) -> str:
    parts = [_what_users_got(tally, fault), _ramp(tally, fault), health_phrase(tally.recoveries[fault.planned.name])]
    return "; ".join(filter(None, parts))


def _what_users_got(tally: Tally, fault: Injected) -> str:
    requests = tally.views[fault.planned.name].selected({})
    if not requests.count:
        renewing = f", though {counted(tally.relogins, 'login')} had to be renewed in the run" * bool(tally.relogins)
        return f"no request was measured during it{renewing}"
    baseline = tally.selected({"phase": "baseline"}).latency
    usual = latency("p99", baseline) or 0.0
    limit = max(_SLOW_TIMES * usual, usual + _SLOW_MORE_MS)

    def failed(some: Requests) -> int:
        return some.count - some.latency.good.count

    def slow(some: Requests) -> int:
        return sum(count for ms, count in some.latency.good.items() if ms > limit)

    total = counted(requests.count, "request")
    if not failed(requests) and not slow(requests):
        return f"all {total} were good, and the slowest took {show(requests.latency.good.most, 'ms')}"
    got = [(failed(requests), _how_they_failed(tally, fault))] * bool(failed(requests))
    if count := slow(requests):
        times = f"up to {show(requests.latency.good.most, 'ms')}, against a baseline p99 of {show(usual, 'ms')}"
        got.append((count, f"{'was' if count == 1 else 'were'} slow ({times})"))
    (count, what), *more = got
    seconds = _harmed_seconds(tally, fault, lambda some: failed(some) + slow(some))
    others = "".join(f" and {count:,} {what}" for count, what in more)
    return f"for {show_seconds(seconds)}, {count:,} of {total} {what}{others}"


def _how_they_failed(tally: Tally, fault: Injected) -> str:
    causes: Counter[str] = Counter()
    recovering = tally.views[fault.planned.name].selected({"phase": "recovery"})
    for (marks, cause), count in tally.marked_errors.items():
        is_in_calm = marks[0] == fault.end_mark + 1 and not tally.faults.is_hit(marks)
        if fault.overlaps(marks) or (is_in_calm and recovering.count > recovering.latency.good.count):
            causes[cause] += count
    if not causes:
        return "got no reply"
    cause = causes.most_common(1)[0][0]
    if len(causes) > 1:
        return f"failed (mostly {cause})"
    return f"got {cause}" if cause.startswith("status ") else f"failed ({cause})"


def _harmed_seconds(tally: Tally, fault: Injected, harmed: Callable[[Requests], int]) -> float:
    """From when the first of them was due to when the last was, or the fault ended if they waited for that."""
    pieces = [
        piece
        for piece, requests in tally.pieces.items()
        if piece.series < len(tally.planned.steps)
        and phase_within(piece, fault.planned.name, tally)
        and harmed(requests)
    ]
    start = max(min(piece.start for piece in pieces), fault.start)
    end = max(fault.end if piece.marks[0] <= fault.end_mark < piece.marks[1] else piece.end for piece in pieces)
    if tally.planned.closed and (span := tally.recoveries[fault.planned.name].span) and span.end > span.start:
        end = max(end, span.end)  # Users who are kept waiting ask for nothing more.
    return max(round(min(end, tally.elapsed) - start, 1), 0.1)


def _ramp(tally: Tally, fault: Injected) -> str:
    steps = list(ramp_steps(tally, fault))
    first: dict[Outcome, str] = {
        step.outcome: f"step {step.number} of {len(fault.planned.levels)} ({step.settings})" for step in reversed(steps)
    }
    if "fail" in first:
        return f"health first broke at {first['fail']}"
    if "unknown" in first:
        return f"no step surely broke health, but {first['unknown']} could not be judged"
    return f"health held in all {counted(len(steps), 'step')}" if steps else ""


def health_phrase(recovery: Recovery) -> str:
    if recovery.outcome == "fail":
        return "health never came back"
    if recovery.was_still_ill:
        return f"health was not back {show_seconds(round(recovery.least, 1))} later, when the next trouble began"
    if not recovery.is_exact:
        return "its recovery could not be timed"
    if recovery.least < 0.005:
        return "health held as soon as it ended"
    return f"health was back {show_seconds(round(recovery.least, 2))} after it ended"
