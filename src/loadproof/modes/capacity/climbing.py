"""Whether a queue was still growing when a step ended.

A service that takes 190 requests a second, and is sent 200, gets 53 ms slower each second. For a while it meets any
limit on latency, though it can never keep that up. So a step is judged by its trend too. The trend must go on through
each part of the step, which a stall does not, and be more than chance, which the noise of a slow service is not.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from loadproof.evidence.events import Event, LoadPlanned, Tick
from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import WARMUP, Requests
from loadproof.language.units import show

_LEAST_MS_A_SECOND = 5.0  # What a load of 0.5% too much adds.
_QUANTILES = {"p50": 0.5, "p90": 0.9}  # The second is for a queue that most requests bypass.
_SURE_DEVIATIONS = 3.5
_LEAST_SHORTFALL = 0.05
_PARTS = 3


def climb(planned: LoadPlanned, stream: Iterable[Event]) -> str:
    """What was growing, in words. Nothing if the load was steady."""
    by_step: defaultdict[int, defaultdict[int, Requests]] = defaultdict(lambda: defaultdict(Requests))
    for cell in (cell for event in stream if isinstance(event, Tick) for cell in event.cells):
        if cell.phase != WARMUP and cell.series < len(planned.steps):
            by_step[cell.series][cell.second].absorb(cell.requests)
    length = math.floor(planned.stages[-1].end)
    for parts in _divisions(length):
        for step, seconds in by_step.items():
            requests = [_together(seconds[second] for second in part) for part in parts]
            if found := _rise(parts, requests) or (not planned.closed and _shortfall(requests)):
                return f"{planned.steps[step].name}: {found}" if len(planned.steps) > 1 else found
    return ""


def _divisions(length: int) -> Iterator[list[range]]:
    """The whole step in parts, and then its second half: a service may absorb a burst before it starts to queue."""
    for start in (0, length // 2) if length >= 2 * _PARTS else (0,) * (length >= 2):
        count = min(_PARTS, length - start)
        edges = [start + round((length - start) * part / count) for part in range(count + 1)]
        yield [range(*pair) for pair in pairwise(edges)]


def _together(seconds: Iterable[Requests]) -> Requests:
    total = Requests()
    for requests in seconds:
        total.absorb(requests)
    return total


def _rise(parts: Sequence[range], requests: Sequence[Requests]) -> str:
    times = [each.unlagged.good + each.unlagged.cut for each in requests]
    if not all(each.count for each in times):
        return ""
    middles = [(part.start + part.stop) / 2 for part in parts]
    for name, quantile in _QUANTILES.items():
        figures = [each.quantile(quantile) or 0.0 for each in times]
        slopes = [(b - a) / (end - start) for (start, a), (end, b) in pairwise(zip(middles, figures, strict=True))]
        is_sure = _deviations(times[0], times[-1], quantile) >= _SURE_DEVIATIONS
        is_steady = all(_deviations(*pair, quantile) >= _SURE_DEVIATIONS / 2 for pair in pairwise(times))
        if min(slopes) >= _LEAST_MS_A_SECOND and is_sure and is_steady:
            first, last = show(figures[0], "ms"), show(figures[-1], "ms")
            return f"latency was still climbing, with the {name} going from {first} to {last}"
    return ""


def _deviations(earlier: Histogram, later: Histogram, quantile: float) -> float:
    """How far beyond chance it is that so many more of the later times are over the quantile of both together."""
    bar = (earlier + later).quantile(quantile) or 0.0
    before, after = (sum(count for ms, count in each.items() if ms > bar) for each in (earlier, later))
    share = (before + after) / (earlier.count + later.count)
    spread = math.sqrt(share * (1 - share) * (1 / earlier.count + 1 / later.count))
    return (after / later.count - before / earlier.count) / spread if spread else 0.0


def _shortfall(requests: Sequence[Requests]) -> str:
    """Where requests share the service instead of queueing, the last ones get quicker, and only the backlog shows."""
    owed = [(each.latency.good.count, each.latency.good.count - each.completed) for each in requests[-2:]]
    if all(late > max(_LEAST_SHORTFALL * due, _SURE_DEVIATIONS * math.sqrt(due)) for due, late in owed):
        due, late = owed[-1]
        return f"the backlog was still climbing, with replies {show(late / due, 'fraction')} short of requests"
    return ""
