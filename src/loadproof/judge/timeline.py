"""A run's figures over time, in a bounded number of slots."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import Cell, Stage

MOST_SLOTS = 240
_COARSER = 8  # A chart needs no finer buckets than 4%, and memory should not grow with a run.


@dataclass
class Slot:
    due: int = 0
    errors: int = 0
    completed: int = 0
    served: Histogram = field(default_factory=Histogram)
    errored: Histogram = field(default_factory=Histogram)


class Slots:
    """Slot 0 begins where the warm-up ends."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self.seconds = math.ceil((stages[-1].end - stages[0].start) / MOST_SLOTS)
        self.requests: defaultdict[int, Slot] = defaultdict(Slot)
        self._gauges: defaultdict[tuple[str, str], dict[int, tuple[float, int]]] = defaultdict(dict)

    def take(self, cell: Cell) -> None:
        slot, requests = self.requests[cell.second // self.seconds], cell.requests
        slot.due += requests.count
        slot.errors += requests.count - requests.latency.good.count
        slot.completed += requests.completed
        slot.served.absorb(_coarse(requests.latency.good))
        slot.served.absorb(_coarse(requests.latency.cut))
        slot.errored.absorb(_coarse(requests.latency.errored))

    def gauge(self, kind: str, owner: str, clock: float, value: float) -> None:
        readings, index = self._gauges[kind, owner], math.floor(clock / self.seconds)
        total, count = readings.get(index, (0.0, 0))
        readings[index] = (total + value, count + 1)

    def means(self, kind: str) -> dict[str, dict[int, float]]:
        """Each owner's mean reading in each slot."""
        return {
            owner: {index: total / count for index, (total, count) in readings.items()}
            for (each, owner), readings in self._gauges.items()
            if each == kind
        }


def _coarse(histogram: Histogram) -> Histogram:
    buckets: dict[int, int] = {}
    for bucket, count in histogram.buckets.items():
        edge = bucket + -bucket % _COARSER
        buckets[edge] = buckets.get(edge, 0) + count
    return Histogram(buckets, histogram.count, histogram.total, histogram.least, histogram.most)
