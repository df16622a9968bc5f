"""The requests that a stall kept from being sent, and how long they would have waited.

While a service stalls, looping users stop asking, and journeys stop reaching their later steps. The
few requests that did wait are then outvoted by the many that came before and after.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import Silence
from loadproof.judge.tally import Tally
from loadproof.language.units import show_seconds

_TIMES_USUAL = 5  # A silence is a stall when it is this much longer than the step's median.
_FEWEST_HELD_UP = 3  # At a rate, fewer than this cannot tell a stall from one slow request.
_SLICES = 40
NOTABLE_SECONDS = 1.0  # A stall that matters even when no criterion asks.


@dataclass(frozen=True)
class _Pace:
    usual_ms: float
    per_second: float  # For one worker, since each reports its own silences.


def stalls(tally: Tally) -> list[Silence]:
    """The longest stalls, longest first."""
    found = [
        silence
        for step, silences in tally.longest_silences.items()
        for silence in silences
        if _is_stall(tally, _pace(tally, step, silence.phase), silence.seconds * 1000)
    ]
    return sorted(found, key=lambda silence: -silence.seconds)


def unprovoked(tally: Tally) -> list[Silence]:
    """The stalls that no fault explains, nor a recovery."""
    return [each for each in stalls(tally) if each.phase not in ("fault", "recovery")]


def describe(tally: Tally, found: Sequence[Silence] = ()) -> str:
    found = found or stalls(tally)
    if not found:
        return "stalls"
    longest = found[0]
    return f"a stall of {show_seconds(longest.seconds)} that began {show_seconds(round(longest.start, 1))} in"


def hidden_waits(tally: Tally, steps: Sequence[int], phases: Sequence[str]) -> Histogram:
    """The latencies that these steps would also have had, had their requests kept coming."""
    return _hidden(tally, tally.silences, steps, phases)


def hidden_timeouts(tally: Tally, steps: Sequence[int], phases: Sequence[str]) -> int:
    """How many more requests would have gone unanswered. Under a rate, they were sent and are counted."""
    return _hidden(tally, tally.unanswered, steps, phases).count if tally.planned.closed else 0


def _hidden(
    tally: Tally, all_silences: Mapping[tuple[int, str], Histogram], steps: Sequence[int], phases: Sequence[str]
) -> Histogram:
    hidden = Histogram()
    for phase in phases:
        silences = {step: lengths for (step, each), lengths in all_silences.items() if each == phase}
        if not silences:
            continue
        paces = [_pace(tally, step, phase) for step in range(len(tally.planned.steps))]
        for stalled, lengths in silences.items():
            for ms, times in lengths.items():
                if _is_stall(tally, paces[stalled], ms):
                    for step, count in _held_up(tally, paces, stalled, ms / 1000, steps):
                        _spread(hidden, round(count * times), paces[step].usual_ms, ms)
    return hidden


def _held_up(
    tally: Tally, paces: list[_Pace], stalled: int, seconds: float, steps: Sequence[int]
) -> Iterator[tuple[int, float]]:
    planned = tally.planned
    if planned.closed:
        expected = sum(pace.per_second for pace in paces) * seconds
        seen = max(stage.last for stage in planned.stages) / planned.workers  # Each user got one request in.
        missing_share = max(0.0, 1 - seen / expected) if expected else 0.0
        yield from ((step, paces[step].per_second * seconds * missing_share) for step in steps)
    else:
        journey = planned.steps[stalled].journey
        later = (step for step in steps if step > stalled and planned.steps[step].journey == journey)
        yield from ((step, paces[step].per_second * seconds) for step in later)


def _pace(tally: Tally, step: int, phase: str) -> _Pace:
    requests = tally.series.get((step, phase))
    seconds = tally.seconds({"phase": phase})
    if requests is None or not seconds:
        return _Pace(0.0, 0.0)
    timings = requests.unlagged
    answered = timings.good if timings.good.count else timings.errored + timings.cut
    # At a rate, a long stall can hold most of the samples, so the median is no guide to the usual.
    usual = answered.quantile(0.5 if tally.planned.closed else 0.1) or 0.0
    if tally.planned.closed:
        silent = sum(_stalled_ms(tally, key) for key in tally.silences if key[1] == phase) / 1000
        seconds = max(seconds - silent / tally.planned.workers, seconds / 20)
    return _Pace(usual, requests.count / seconds / tally.planned.workers)


def _stalled_ms(tally: Tally, key: tuple[int, str]) -> float:
    requests = tally.series.get(key)
    usual = requests.unlagged.good.quantile(0.5) if requests else None
    return sum(ms * times for ms, times in tally.silences[key].items() if usual and ms >= _TIMES_USUAL * usual)


def _is_stall(tally: Tally, pace: _Pace, ms: float) -> bool:
    is_seen_by_many = tally.planned.closed or pace.per_second * ms / 1000 >= _FEWEST_HELD_UP
    return bool(pace.per_second) and is_seen_by_many and ms >= _TIMES_USUAL * pace.usual_ms


def _spread(histogram: Histogram, count: int, usual_ms: float, stall_ms: float) -> None:
    """Requests that arrive evenly through a stall each wait for the rest of it."""
    slices = min(count, _SLICES)
    for index in range(slices):
        share = (index + 1) * count // slices - index * count // slices
        histogram.add(usual_ms + stall_ms * (index + 0.5) / slices, share)
