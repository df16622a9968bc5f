"""The steps of a fault's ramp, each judged by `healthy` on the requests that were due in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from loadproof.evidence.result import Outcome
from loadproof.evidence.traffic import Requests
from loadproof.judge.health import FALSE_ALARM_RATE
from loadproof.judge.marks import Injected
from loadproof.judge.stretches import WINDOW_REQUESTS, health_tests, pooled
from loadproof.judge.tally import Tally
from loadproof.language.text import counted


@dataclass(frozen=True)
class RampStep:
    number: int  # From 1.
    settings: str
    requests: Requests
    seconds: float
    outcome: Outcome
    reason: str


def ramp_steps(tally: Tally, fault: Injected) -> Iterator[RampStep]:
    levels, clocks = fault.planned.levels, [*tally.faults.clocks, tally.elapsed]
    marks = [*fault.level_marks, int(min(fault.end_mark, len(clocks) - 1))]
    for index, (first, last) in enumerate(pairwise(marks) if len(levels) > 1 else ()):
        by_series = [(piece.series, each) for piece, each in tally.pieces.items() if first < piece.marks[0] <= last]
        seconds = max(clocks[last] - clocks[first], 0.0)
        requests = _of_steps(by_series, tally.steps({}))
        yield RampStep(index + 1, levels[index], requests, seconds, *health_of(tally, by_series, seconds, len(levels)))


def _of_steps(by_series: Sequence[tuple[int, Requests]], steps: Sequence[int]) -> Requests:
    return pooled(requests for series, requests in by_series if series in steps)


def health_of(
    tally: Tally, by_series: Sequence[tuple[int, Requests]], seconds: float, steps: int
) -> tuple[Outcome, str]:
    """Of one of so many steps."""
    doubt = ""
    for test in health_tests(tally):
        requests = _of_steps(by_series, tally.steps(test.criterion.filters))
        score = test.score(requests, seconds)
        if test.chance(score) < FALSE_ALARM_RATE / steps:
            return "fail", f"broke {test.describe(requests, seconds)}"
        if test.is_broken(score):
            doubt = doubt or f"broke {test.describe(requests, seconds)}, but by too little to be sure"
    if (count := _of_steps(by_series, tally.steps({})).count) < WINDOW_REQUESTS:
        doubt = doubt or f"had {counted(count, 'request')}, and it takes {WINDOW_REQUESTS}"
    return ("unknown", doubt) if doubt else ("pass", "held")
