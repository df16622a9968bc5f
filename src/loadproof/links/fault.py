"""An effect while it is on a link: its dice, and the count of what it has touched."""

import struct
from hashlib import blake2b
from typing import Generic, TypeVar

from loadproof.links.effects import Chance

E = TypeVar("E", bound=Chance)

_pack = struct.Struct("<3Q").pack


class Fault(Generic[E]):
    """Whatever it meets gets the next number, and every draw is a hash of that.

    So draws depend neither on the clock, nor on other faults, nor on the traffic that went before.
    """

    def __init__(self, effect: E, seed: int, link: str, name: str) -> None:
        self.effect = effect
        self.lifted = False
        self.count = 0
        self.size_bytes = 0
        self.remark = ""  # Why something was left untouched.
        self._key = blake2b(ascii((seed, link, name)).encode(), digest_size=16).digest()
        self._met = [0, 0]

    def meet(self, lane: int = 0) -> int:
        """The number of the next connection, request or datagram. Each lane counts by itself."""
        self._met[lane] += 1
        return self._met[lane] * 2 + lane

    def draws(self, number: int) -> bool:
        """What is drawn at one probability is drawn at any higher one too."""
        return self.effect.probability >= 1 or self.roll(number, 0) < self.effect.probability

    def roll(self, number: int, turn: int, lane: int = 0) -> float:
        """From 0 up to, but never reaching, 1. Turn 0 is the draw itself."""
        digest = blake2b(self._key + _pack(number, turn, lane), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48


def spread(middle: float, reach: float, roll: float) -> float:
    """A value within `reach` of `middle`, and not below 0."""
    return max(0.0, middle + reach * (2 * roll - 1))
