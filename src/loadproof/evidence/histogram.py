"""A sparse histogram of times in milliseconds, which merges without loss.

Buckets grow by 0.54% each, from one microsecond. A quantile is its bucket's upper edge, so it is never
understated. It is sparse because a tick's summary holds one for each step and second.
"""

import math
from collections.abc import Iterable

import msgspec

BUCKETS_PER_DOUBLING = 128


def bucket_of(ms: float) -> int:
    return math.ceil(math.log2(max(ms * 1000, 1)) * BUCKETS_PER_DOUBLING)


def upper_edge_ms(bucket: int) -> float:
    return math.exp2(bucket / BUCKETS_PER_DOUBLING) / 1000


class Histogram(msgspec.Struct, omit_defaults=True):
    buckets: dict[int, int] = msgspec.field(default_factory=dict)
    count: int = 0
    total: float = 0.0
    least: float = 0.0
    most: float = 0.0

    @classmethod
    def of(cls, times_ms: Iterable[float]) -> "Histogram":
        histogram = cls()
        for ms in times_ms:
            histogram.add(ms)
        return histogram

    def add(self, ms: float, times: int = 1) -> None:
        if times:
            self.absorb(Histogram({bucket_of(ms): times}, times, ms * times, ms, ms))

    def absorb(self, other: "Histogram") -> None:
        if not other.count:
            return
        buckets = self.buckets
        for bucket, count in other.buckets.items():
            buckets[bucket] = buckets.get(bucket, 0) + count
        self.least = min(self.least, other.least) if self.count else other.least
        self.most = max(self.most, other.most)
        self.count += other.count
        self.total += other.total

    def __add__(self, other: "Histogram") -> "Histogram":
        both = Histogram(dict(self.buckets), self.count, self.total, self.least, self.most)
        both.absorb(other)
        return both

    def items(self) -> list[tuple[float, int]]:
        """Each bucket's time and count, from the quickest up."""
        return [
            (min(max(upper_edge_ms(bucket), self.least), self.most), count)
            for bucket, count in sorted(self.buckets.items())
        ]

    def quantile(self, quantile: float) -> float | None:
        """The time that this share of the samples stayed within; nothing without samples."""
        rank = max(1, math.ceil(round(quantile * self.count, 6)))
        for ms, count in self.items():
            rank -= count
            if rank <= 0:
                return ms
        return None

    @property
    def mean(self) -> float | None:
        return min(max(self.total / self.count, self.least), self.most) if self.count else None
