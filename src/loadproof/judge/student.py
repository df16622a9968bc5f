"""Student's t distribution. For whole degrees of freedom it is a finite series, so it needs no library."""

import math
from functools import cache


@cache
def t_bound(confidence: float, freedom: int) -> float:
    """The t for which this share of the distribution lies between -t and t."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _share_within(angle, freedom) < confidence else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _share_within(angle: float, freedom: int) -> float:
    """`angle` is atan(t / sqrt(freedom))."""
    cosine, is_odd = math.cos(angle), freedom % 2
    series, term = 0.0, cosine if is_odd else 1.0
    for power in range(is_odd, freedom - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    series *= math.sin(angle)
    return (angle + series) * 2 / math.pi if is_odd else series
