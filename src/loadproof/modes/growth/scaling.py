"""How a figure scales with the size of the data, as the k in figure = c * size ** k."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import linear_regression

from loadproof.language.units import Unit

_SHAPES = ((0.15, "flat"), (0.7, "less than linear"), (1.3, "linear"), (1.7, "more than linear"))
_NOISE = 1.2  # What two measurements of the same time, or the same memory, can differ by.


@dataclass(frozen=True)
class Measure:
    """Something that is measured at each size."""

    metric: str  # That of its exponent.
    figure: str  # A load's metric.
    label: str
    unit: Unit
    part: str  # The filter that it takes.
    floor: float  # A figure under this counts as this, since the ratio of two trifles is noise.


MEASURES = (
    Measure("latency_growth", "p50", "latency (p50)", "ms", "step", 1.0),
    Measure("memory_growth", "rss_peak", "peak memory", "bytes", "service", 1.0),
    Measure("rows_growth", "rows_scanned", "rows visited a request", "count", "step", 1.0),
    Measure("queries_growth", "queries", "queries a request", "count", "step", 1.0),
)


@dataclass(frozen=True)
class Scaling:
    measure: Measure
    part: str  # A step or a service. Empty for all requests together.
    sizes: Sequence[int]
    figures: Sequence[float]

    @property
    def exponent(self) -> float:
        """The steeper of two fits, over all sizes and over the two largest: fixed costs hide growth in small data."""
        sizes = [math.log(size) for size in self.sizes]
        figures = [math.log(max(figure, self.measure.floor)) for figure in self.figures]
        fits = (linear_regression(sizes[start:], figures[start:]).slope for start in (0, -2))
        return round(max(fits), 2) + 0.0  # Never a negative zero.

    @property
    def noise(self) -> float:
        """How much of the exponent chance could account for. Counts are exact."""
        return 0.0 if self.measure.unit == "count" else math.log(_NOISE) / math.log(self.sizes[-1] / self.sizes[-2])

    @property
    def shape(self) -> str:
        return next((name for most, name in _SHAPES if self.exponent < most), "quadratic or worse")
