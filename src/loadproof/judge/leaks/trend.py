"""How the floor under a series of readings moved.

A line fitted to the readings follows garbage that is yet to be collected, and buffers that come and go. What leaks
is never given back. So a reading counts only if no later one is lower, and the floor runs through those.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

FEWEST_READINGS = 12
FEWEST_TEETH = 3
_MANY_TEETH = 8
_UNCONFIRMED_SHARE = 0.05  # The last readings have too few after them to show whether they last.
_LIKE_THE_OTHERS = 1.5


class Reading(NamedTuple):
    place: float  # Requests so far, or seconds.
    amount: float


class _Fall(NamedTuple):
    trough: int  # Its index.
    height: float


@dataclass(frozen=True)
class Trend:
    first: float  # The floor where it begins.
    quarters: tuple[float, ...]  # Its growth in each.
    span: float  # In the unit of the places.
    step: float  # The largest change that came all at once. Growth under this may be one such step, or hide in one.
    teeth: int  # Falls.
    late_rises: tuple[float, ...]  # From each reading to the next, in the second half.

    @property
    def growth(self) -> float:
        return sum(self.quarters)

    @property
    def early(self) -> float:
        return sum(self.quarters[:2])

    @property
    def late(self) -> float:
        return sum(self.quarters[2:])

    @property
    def last(self) -> float:
        return self.first + self.growth

    @property
    def late_rate(self) -> float:
        return self.late / self.span * 2

    @property
    def last_rates(self) -> tuple[float, float]:
        """In each of the last two quarters."""
        return self.quarters[2] / self.span * 4, self.quarters[3] / self.span * 4

    @property
    def goes_on(self) -> bool:
        """It grew through both halves and in the last quarter, and was not slowing much."""
        late = self.late
        return self.early >= late / 4 and late >= self.early * 0.6 and self.quarters[3] > late / 10


def trend_of(readings: Sequence[Reading], least_fall: float) -> Trend | None:
    """The readings are in order. A fall of less than `least_fall` is noise."""
    if len(readings) < FEWEST_READINGS:
        return None
    falls = _falls(readings, least_fall)
    end = _last_confirmed(readings, falls)
    kept = [*readings[:end], Reading(readings[end].place, min(each.amount for each in readings[end:]))]
    start, span = kept[0].place, kept[-1].place - kept[0].place
    if span <= 0:
        return None
    floor = _floor(kept, _longest_tooth(falls) if len(falls) >= FEWEST_TEETH else 1)
    levels = [height_at(floor, start + span * quarter / 4) for quarter in range(5)]
    rises = [after.amount - before.amount for before, after in pairwise(floor)]
    return Trend(
        first=levels[0],
        quarters=tuple(after - before for before, after in pairwise(levels)),
        span=span,
        step=max(_largest_jump(rises), _roughness(readings, falls)),
        teeth=len(falls),
        late_rises=tuple(rises[len(rises) // 2 :]),
    )


def height_at(line: Sequence[Reading], place: float) -> float:
    """The line is straight between its readings, and level beyond them."""
    index = bisect_left(line, place, key=lambda each: each.place)
    if index in (0, len(line)):
        return line[min(index, len(line) - 1)].amount
    left, right = line[index - 1], line[index]
    return left.amount + (right.amount - left.amount) * (place - left.place) / (right.place - left.place)


def _falls(readings: Sequence[Reading], least: float) -> list[_Fall]:
    falls: list[_Fall] = []
    peak, is_falling = readings[0].amount, False
    for index, (_, amount) in enumerate(readings):
        if is_falling and amount < readings[falls[-1].trough].amount:
            falls[-1] = _Fall(index, peak - amount)
        elif is_falling and amount >= readings[falls[-1].trough].amount + least:
            peak, is_falling = amount, False
        elif not is_falling and amount <= peak - least:
            falls.append(_Fall(index, peak - amount))
            is_falling = True
        elif not is_falling:
            peak = max(peak, amount)
    return falls


def _last_confirmed(readings: Sequence[Reading], falls: Sequence[_Fall]) -> int:
    """A sawtooth ends at its last trough, if what follows looks like the start of one more tooth."""
    count = len(readings)
    usual = count - max(2, round(count * _UNCONFIRMED_SHARE))
    if len(falls) < FEWEST_TEETH:
        return usual
    trough = falls[-1].trough
    risen = max(each.amount for each in readings[trough:]) - readings[trough].amount
    is_short = count - trough <= min(_longest_tooth(falls) * _LIKE_THE_OTHERS, count / 3)
    return min(trough, usual) if is_short and risen <= max(each.height for each in falls) * _LIKE_THE_OTHERS else usual


def _longest_tooth(falls: Sequence[_Fall]) -> int:
    """In readings."""
    return max(after.trough - before.trough for before, after in pairwise(falls))


def _floor(readings: Sequence[Reading], reach: int) -> list[Reading]:
    """Under each reading. It takes at most `reach` readings to rise, as it does from one trough to the next."""
    lasting = [len(readings) - 1]
    for index in reversed(range(len(readings) - 1)):
        if readings[index].amount <= readings[lasting[-1]].amount:
            lasting.append(index)
    lasting.reverse()
    heights = [readings[lasting[0]].amount] * (lasting[0] + 1)
    for before, after in pairwise(lasting):
        low, high, length = readings[before].amount, readings[after].amount, min(after - before, reach)
        heights += (low + (high - low) * min(steps / length, 1) for steps in range(1, after - before + 1))
    return [Reading(each.place, height) for each, height in zip(readings, heights, strict=True)]


def _largest_jump(rises: Sequence[float]) -> float:
    """A steep slope is no jump, so the pace on either side is taken off."""
    paces = [0.0, *rises, 0.0]
    return max([0.0, *(rise - max(paces[index], paces[index + 2]) for index, rise in enumerate(rises))])


def _roughness(readings: Sequence[Reading], falls: Sequence[_Fall]) -> float:
    """A few falls can hide as much as they are high. Many show the floor, as well as their troughs agree."""
    if len(falls) < _MANY_TEETH:
        return max((fall.height for fall in falls), default=0.0)
    return max(abs(readings[after.trough].amount - readings[before.trough].amount) for before, after in pairwise(falls))
