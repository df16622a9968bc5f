"""Choosing among numbered things, evenly or with skew, without ever listing them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

from loadproof.databases.seeding.schema import Value


@dataclass(frozen=True)
class Values:
    """What a column can hold, numbered from 0. No two numbers give the same value."""

    size: int
    at: Callable[[int], Value]
    skew: float = 0.0


def listed(values: Sequence[Value], skew: float = 0.0) -> Values:
    return Values(len(values), values.__getitem__, skew)


def rank_at(share: float, size: int, skew: float) -> int:
    """The number that this share of all draws lies below, by the continuous form of Zipf's law. 0 is the commonest."""
    if not skew:
        return int(share * size)
    power = 1 - skew
    place = (1 + share * ((size + 1) ** power - 1)) ** (1 / power) if power else (size + 1) ** share
    return min(int(place), size) - 1


def draw(random: Random, count: int, size: int, skew: float) -> list[int]:
    share = random.random
    return [rank_at(share(), size, skew) for _ in range(count)]


def combinations(random: Random, total: int, axes: Sequence[tuple[int, float]]) -> Iterator[tuple[int, ...]]:
    """`total` different ways to take one number on each axis, which is a size and a skew.

    Drawing at random would need every earlier draw kept. Instead each number of the first axis gets its skewed part of
    the total, and takes that many neighbours among the combinations of the other axes.
    """
    (leads, skew), others = axes[0], axes[1:]
    room = math.prod(size for size, _ in others)
    left = total
    for lead in range(leads):
        if not left:
            return
        fair = int(left * _weight(lead, lead + 1, skew) / _weight(lead, leads, skew) + random.random())
        part = left and min(max(fair, left - room * (leads - lead - 1), room == 1), room, left)
        left -= part
        first = 0
        for size, its_skew in reversed(others):
            first = first * size + rank_at(random.random(), size, its_skew)
        for number in range(first, first + part):
            numbers = [lead]
            for size, _ in others:
                number, digit = divmod(number, size)
                numbers.append(digit)
            yield tuple(numbers)


def _weight(start: int, end: int, skew: float) -> float:
    """Of the numbers from `start` to just below `end`."""
    power = 1 - skew
    return float(((end + 1) ** power - (start + 1) ** power) / power) if power else math.log((end + 1) / (start + 1))
