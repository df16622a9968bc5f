"""Which load comes next. It is pure: it gives orders, and is told what came of each.

The level doubles until a step does not hold. Then the bracket is narrowed, and both of its ends are repeated. If a
repeat disagrees, the bracket opens again.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from loadproof.evidence.topics.capacity import Role, SearchPlanned
from loadproof.modes.capacity.bracket import Bracket, Rung, bracket_of
from loadproof.modes.capacity.section import show_level
from loadproof.modes.capacity.trials import Reading

_MOST_STEPS = 50  # Besides the repeats.
_COARSE = 0.25  # Enough precision where the bracket ends at loadproof's own limit.
LONGEST_STEP_SECONDS = 60.0  # Or four times the plan's, when a step is lengthened.
_REST_SAMPLES = 10
_PATIENCE_SECONDS = {True: 10, False: 60}  # For rests, by whether a fresh rig is to be had instead.
_SLACK_MS = 20.0


@dataclass(frozen=True)
class Order:
    role: Role
    level: float
    seconds: float
    warmup: float = 0.0
    is_fresh: bool = False  # It needs a new rig.


def search(planned: SearchPlanned) -> Generator[Order, Reading, str]:
    """It ends by saying what kept it from an answer, if anything did."""
    steps: list[Reading] = []
    is_fresh, is_warm = True, False
    if planned.owns_services:
        cold = yield Order("cold", planned.demand or planned.first, planned.step_seconds, is_fresh=True)
        is_fresh = cold.has_died or cold.left_requests
    seconds = planned.step_seconds
    while (level := next_level(planned, bracket_of(steps))) is not None:
        if len(steps) >= _MOST_STEPS + planned.repeats:
            return f"{len(steps)} steps did not settle it"
        calm = min(filter(_is_calm, steps), key=lambda step: step.level, default=None)
        if steps and not planned.rig_for_each_step:
            is_fresh = not (yield from _recover(planned, steps[-1], calm))
            if is_fresh and not planned.owns_services:
                return f"the service did not come back after {show_level(steps[-1].level, planned.closed)}"
        is_fresh |= planned.rig_for_each_step
        is_warm &= not is_fresh
        if calm and not is_warm and not planned.rig_for_each_step:
            warm = yield Order("warm-up", calm.level, _rest_seconds(planned, calm), planned.warmup_seconds, is_fresh)
            if warm.has_died:
                return f"on a fresh rig at {show_level(calm.level, planned.closed)}, {warm.reason}"
            is_fresh, is_warm = False, True
        seconds = max(seconds, _lengthened(planned, [step for step in steps if step.level == level]))
        warmup = planned.lead_seconds if is_warm else max(planned.warmup_seconds, planned.lead_seconds)
        steps.append((yield Order("step", level, seconds, warmup, is_fresh)))
        is_fresh, is_warm = False, True
    return ""


def next_level(planned: SearchPlanned, bracket: Bracket) -> float | None:
    if not bracket.rungs:
        return planned.first
    low, top = bracket.low, bracket.barrier or bracket.high
    between = [rung for rung in bracket.between if not top or rung.level < top.level]
    highest, lowest = bracket.rungs[-1], bracket.rungs[0]
    # A higher level has more samples, so there is no need yet to go back to one that had too few.
    if not top and highest.level < planned.most and not (highest.is_open and highest.count("undelivered")):
        return min(highest.level * 2, planned.most)
    if unsettled := [rung for rung in between if rung.is_open]:
        return unsettled[-1].level
    if not low and lowest.level > planned.least and not lowest.count("unclear"):
        return max(_rounded(lowest.level / 3, planned), planned.least)
    for under, over in reversed(list(pairwise(rung for rung in (low, *between, top) if rung))):
        if level := _within(planned, under.level, over):
            return level
    if low and top and low.level < (planned.demand or 0) < min(rung.level for rung in (*between, top)):
        return planned.demand
    if top and top.breaks and len(top.readings) < min(planned.repeats, 2):
        return top.level
    return low.level if low and low.count("held") < planned.repeats else None


def _within(planned: SearchPlanned, under: float, over: Rung) -> float | None:
    """A level that narrows this gap, unless it is narrow enough."""
    width = 1 + (_COARSE if over.is_beyond_reach else planned.precision)
    if over.level <= under * width:
        return None
    guesses = [math.sqrt(under * over.level)]
    if served := over.readings[-1].served:  # A service that queues has shown what it can do. Aim at each side of that.
        near = served / math.sqrt(width)
        is_below_known = near / math.sqrt(width) < under <= served
        guesses.insert(0, under * (1 + (width - 1) * 0.9) if is_below_known else near)
    return next((level for guess in guesses if under < (level := _rounded(guess, planned)) < over.level), None)


def _rounded(level: float, planned: SearchPlanned) -> float:
    return float(round(level)) if planned.closed else float(f"{level:.3g}")


def _lengthened(planned: SearchPlanned, earlier: Sequence[Reading]) -> float:
    """How long a step must be, after those at its level. Later steps keep that length, being near it."""
    if not earlier or earlier[-1].outcome != "unclear":
        return 0.0
    wanted = earlier[-1].seconds_wanted or 2 * earlier[-1].seconds
    return float(math.ceil(min(wanted, max(LONGEST_STEP_SECONDS, 4 * planned.step_seconds))))


def _is_calm(step: Reading) -> bool:
    return step.outcome == "held" or (step.outcome == "unclear" and not step.left_requests)


def _recover(planned: SearchPlanned, last: Reading, calm: Reading | None) -> Generator[Order, Reading, bool]:
    """Whether the rig is fit for another step. What a step left undone must not be held against the next."""
    if last.has_died:
        return False
    if _is_calm(last):
        return True
    if calm is None:
        return not (last.left_requests and planned.owns_services)
    seconds, usual = _rest_seconds(planned, calm), calm.median_ms or 0.0
    for _ in range(max(2, round(_PATIENCE_SECONDS[planned.owns_services] / seconds))):
        rest = yield Order("rest", calm.level, seconds)
        if rest.has_died or (rest.left_requests and planned.owns_services):
            return False
        if rest.outcome != "broke" and (rest.median_ms or 0.0) <= 2 * usual + _SLACK_MS:
            return True
    return False


def _rest_seconds(planned: SearchPlanned, calm: Reading) -> float:
    return min(float(math.ceil(_REST_SAMPLES / calm.level)), planned.step_seconds)
