"""A load that is like the log's, and long enough for every journey to come up."""

import math
from typing import NamedTuple

from loadproof.authoring.from_log.census import Census

_RATES = (20, 200)  # Enough for a p99, and little enough for a first run on a laptop.
_SECONDS = (30, 120)
_LEAST_STARTS = 10  # A journey that is due this often is missed in one run of 20,000.


class Pace(NamedTuple):
    rate: int
    seconds: int
    least_weight: int  # Below it, a run may never start a journey, and is then INCONCLUSIVE.
    comment: str


def pace_for(census: Census, weights: list[int]) -> Pace:
    """`weights` are the counts of the journeys that are on."""
    total = sum(weights)
    if census.minutes:
        span = min(60, math.floor(census.last - census.first) + 1)
        seen = max(census.minutes.values()) if span == 60 else census.minutes.total()
        peak = seen / span * total / census.minutes.total()
        rate = min(max(round(peak), _RATES[0]), _RATES[1])
        figure = f"{peak:,.0f}" if peak >= 10 else f"{peak:.2g}"
        comment = f"These journeys came at about {figure}/s in the log's busiest minute."
        if rate != round(peak):
            comment += " This is more, to get enough samples." if rate > peak else " This is less, for a first run."
    else:
        rate, comment = _RATES[0], "The log has no times, so this rate is a guess."
    needed = _LEAST_STARTS * total / min(weights) / rate
    seconds = min(max(math.ceil(needed / 10) * 10, _SECONDS[0]), _SECONDS[1])
    return Pace(rate, seconds, math.ceil(_LEAST_STARTS * total / (rate * seconds)), comment)
