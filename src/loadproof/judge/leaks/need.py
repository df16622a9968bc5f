"""Whether a load's growth calls for a replay, and how long one it would take to settle the matter."""

import math
from collections.abc import Iterator, Sequence

from loadproof.evidence.topics.leaks import Held, NotReplayed
from loadproof.judge.leaks.case import Resource, trend_in, unbroken
from loadproof.judge.leaks.counts import LEAST_COUNT, creep_of
from loadproof.judge.leaks.memory import LEAST_BYTES
from loadproof.judge.leaks.trend import FEWEST_TEETH
from loadproof.language.units import show_seconds

COUNTS: tuple[Resource, ...] = ("descriptors", "threads", "children")
_WORTH_A_LOOK = 1 / 8  # Of what proof takes, in the second half of the load.
_TEETH_TO_SEE = 5
_SHORTEST_SECONDS = 5
_LONGEST_SECONDS = (30, 600)  # A quarter of the load, but within these.
_MARGIN = 1.6


def needs_of(samples: Sequence[Held], warmup_seconds: float, inputs_vary: bool) -> Iterator[float]:
    """For each resource of one tree that was still growing, the time in which that growth would come to proof."""
    run = max(unbroken(samples, warmup_seconds), key=len, default=[])
    clocks = [each.clock for each in run]
    least: dict[Resource, int] = {"memory": LEAST_BYTES}
    if run and (inputs_vary or run[-1].generation != samples[-1].generation):  # Or idling settles the counts.
        least |= dict.fromkeys(COUNTS, LEAST_COUNT)
    for resource, amount in least.items():
        trend = trend_in(run, clocks, resource)
        if trend is None or min(trend.quarters[2:]) <= trend.late / 20:
            continue
        if (trend.late if resource == "memory" else creep_of(trend)) >= amount * _WORTH_A_LOOK:
            teeth = _TEETH_TO_SEE * trend.span / trend.teeth if trend.teeth >= FEWEST_TEETH else 0.0
            yield max(max(amount, 2 * trend.step) / trend.late_rate, teeth)


def replay_seconds(needs: Sequence[float], load_seconds: float) -> int | NotReplayed:
    """Long enough for each need that can be met without dragging the run out."""
    longest = min(max(load_seconds / 4, _LONGEST_SECONDS[0]), _LONGEST_SECONDS[1])
    if within := [need for need in needs if need <= longest]:
        return max(math.ceil(min(max(within) * _MARGIN, longest)), _SHORTEST_SECONDS)
    ample = math.ceil(min(needs) * _MARGIN)
    reason = f"a replay would take {show_seconds(ample)} to show this growth"
    return NotReplayed(reason=reason, next=f'Allow that: "leaks: {{replay_duration: {ample}s}}".')
