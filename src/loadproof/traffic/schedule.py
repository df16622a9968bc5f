"""When journeys are due, and when users work. Pure: no clock is read, and the seed is an argument.

Arrival number k is due when the area under the rate reaches k, so nothing drifts. Every worker
computes the same arrivals and keeps each n-th, so their total does not depend on how many there are.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from numpy.random import default_rng
from numpy.typing import NDArray

from loadproof.evidence.traffic import Stage

Times = NDArray[np.float64]
Picks = NDArray[np.intp]

_BLOCK = 2048
_JOINING_GAP_SECONDS = 0.0001  # Users who join together are this far apart, to spare the accept queue.


def arrivals(
    stages: Sequence[Stage], weights: Sequence[float], *, poisson: bool, seed: int, worker: int, workers: int
) -> Iterator[tuple[Times, Picks]]:
    """One worker's due times, with the journey that each starts, in blocks."""
    loaded = [stage for stage in stages if stage.first or stage.last]
    start, end, first, last = np.array([(s.start, s.end, s.first, s.last) for s in loaded]).T
    slope = (last - first) / (end - start)
    before = np.concatenate(([0.0], np.cumsum((first + last) / 2 * (end - start)).round(9)))
    shares = np.cumsum(weights) / sum(weights)
    number = 0
    for block in count():
        if block * _BLOCK >= before[-1]:
            return
        random = default_rng((seed, block))
        offsets = np.sort(random.random(random.poisson(_BLOCK))) * _BLOCK if poisson else np.arange(_BLOCK)
        picks = np.searchsorted(shares[:-1], random.random(len(offsets)), side="right")
        marks = block * _BLOCK + offsets
        marks = marks[marks < before[-1]]
        mine = slice((worker - number) % workers, len(marks), workers)
        number += len(marks)
        stage = np.searchsorted(before, marks[mine], side="right") - 1
        area = marks[mine] - before[stage]
        # The root of first*t + slope*t*t/2 = area, in the form that also holds for a slope of 0.
        reached = np.sqrt(np.maximum(first[stage] ** 2 + 2 * slope[stage] * area, 0))
        times = start[stage] + 2 * area / np.maximum(first[stage] + reached, 1e-300)
        yield np.minimum(times, np.nextafter(end[stage], -np.inf)), picks[mine]


def peak_users(stages: Sequence[Stage]) -> int:
    return math.ceil(max(max(stage.first, stage.last) for stage in stages))


def shifts(stages: Sequence[Stage], user: int) -> list[tuple[float, float]]:
    """The spans in which a user works: those where the level is above the user's number."""
    spans: list[tuple[float, float]] = []
    level = 0.0
    for stage in stages:
        start, end = stage.start, stage.end
        if stage.first != stage.last:
            crossing = start + (user - stage.first) / (stage.last - stage.first) * (end - start)
            start, end = (max(start, crossing), end) if stage.last > stage.first else (start, min(end, crossing))
        if start < end and user < max(stage.first, stage.last):
            if spans and spans[-1][1] == start:
                spans[-1] = (spans[-1][0], end)
            elif stage.first == stage.last:
                gap = min(_JOINING_GAP_SECONDS, (end - start) / 10 / stage.first)
                spans.append((start + max(user - level, 0) * gap, end))
            else:
                spans.append((start, end))
        level = stage.last
    return spans
