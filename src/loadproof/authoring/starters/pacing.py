"""A first load: light, yet long enough that every step of every journey is seen."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

from loadproof.authoring.draft import Draft
from loadproof.language.units import parse_seconds

_USUAL_REQUESTS_A_SECOND = 20
_MOST_REQUESTS_A_SECOND = 50
_STARTS_OF_THE_RAREST = 10  # Journeys are drawn at random. At 10 expected, one run in 22,000 has none.
_LONGEST_SECONDS = 300


class Pace(NamedTuple):
    journeys_a_second: int
    seconds: int

    def load(self) -> dict[str, Any]:
        return {"rate": f"{self.journeys_a_second}/s", "warmup": "3s", "duration": f"{self.seconds}s"}


def pace_of(draft: Draft, least_seconds: int = 20) -> Pace:
    journeys = [each for each in draft.sections["journeys"].values() if each.get("weight", 1)]
    if not journeys:
        return Pace(_USUAL_REQUESTS_A_SECOND, least_seconds)
    weights = [float(each.get("weight", 1)) for each in journeys]
    shares = [weight / sum(weights) for weight in weights]
    requests = max(1.0, sum(share * len(requests_of(each)) for share, each in zip(shares, journeys, strict=True)))
    starts = _STARTS_OF_THE_RAREST / min(shares)
    wanted = max(_USUAL_REQUESTS_A_SECOND / requests, min(starts / least_seconds, _MOST_REQUESTS_A_SECOND / requests))
    rate = max(1, round(wanted))
    seconds = max(least_seconds, starts / rate + max(map(_pauses, journeys)))
    return Pace(rate, min(math.ceil(seconds), _LONGEST_SECONDS))


def requests_of(journey: dict[str, Any]) -> list[dict[str, Any]]:
    return [step for step in journey.get("steps", ()) if "think" not in step]


def _pauses(journey: dict[str, Any]) -> float:
    """The most seconds that it spends thinking."""
    seconds = 0.0
    for step in journey.get("steps", ()):
        think = step.get("think", 0)
        with suppress(ValueError):
            seconds += parse_seconds(str(think[-1] if isinstance(think, list) else think))
    return seconds
