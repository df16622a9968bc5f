"""A timeline as lines of text: a strip for each main series, and under them a lane for each fault."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loadproof.evidence.display import Band, Series, Timeline
from loadproof.language.units import show, show_seconds

BARS = "▁▂▃▄▅▆▇█"
PLAIN_BARS = "_.:-=+*#"
COLUMNS = 60


class Strip(NamedTuple):
    label: str
    text: str
    style: str
    note: str = ""


def strips(timeline: Timeline, columns: int, bars: str) -> Iterator[Strip]:
    """Nothing, unless it has lanes. The warm-up is left out."""
    lanes = dict.fromkeys(band.lane for band in timeline.bands if band.lane)
    if not lanes or timeline.end <= 0:
        return
    step = timeline.end / columns
    spans = [(column * step, (column + 1) * step) for column in range(columns)]
    end = show_seconds(round(timeline.end, 1))
    yield Strip("", "0 s".ljust(columns - len(end)) + end, "dim")
    for panel in timeline.panels:
        for series in (each for each in panel.series if each.is_main):
            values = [_value(series, timeline, start, end) for start, end in spans]
            top = max((value for value in values if value), default=0.0)
            text = "".join(bars[math.ceil(value / top * len(bars)) - 1] if value else " " for value in values)
            note = f"up to {show(top, panel.unit)}" if top else "none"
            yield Strip(series.label, text, "red" if series.is_trouble else "cyan", note)
    for number, lane in enumerate(lanes):
        own = [band for band in timeline.bands if band.lane == lane]
        text = "".join(_mark(own, start, end) for start, end in spans)
        yield Strip(lane, text, "magenta", "# on  ~ recovery" * (not number))


def _value(series: Series, timeline: Timeline, start: float, end: float) -> float | None:
    """The highest of the slots that a column covers."""
    first = math.floor(timeline.start / timeline.slot_seconds)
    low, high = (math.floor(clock / timeline.slot_seconds) - first for clock in (start, end - 1e-6))
    if end - start < timeline.slot_seconds:
        low = high = math.floor((start + end) / 2 / timeline.slot_seconds) - first
    return max((value for value in series.values[low : high + 1] if value is not None), default=None)


def _mark(bands: Sequence[Band], start: float, end: float) -> str:
    """However short a fault was, it gets a column."""
    middle = (start + end) / 2
    here = [band for band in bands if band.start <= middle < band.end or start <= (band.start + band.end) / 2 < end]
    return "." if not here else "~" if all(band.is_aftermath for band in here) else "#"
