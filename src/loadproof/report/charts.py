"""The geometry of the HTML report's charts. They are SVG, computed here, so the page needs no script.

A plot is drawn on a fixed grid and stretched to fit. Labels are HTML beside it, so they keep their size.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from loadproof.evidence.display import Band, Curve, Distribution, Panel, Point, Series, Timeline
from loadproof.language.units import Unit, exact_text, show

WIDTH, HEIGHT = 1000, 200
_COLOURS = 6
_LABEL_ROWS = 3
_BINS_PER_DECADE = 24
_TIME_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400, 432000)


@dataclass(frozen=True)
class Mark:
    percent: float  # Along its axis.
    label: str
    width: float = 0.0
    style: str = ""


@dataclass(frozen=True)
class Trace:
    label: str
    style: str
    path: str
    area: str
    dots: str = ""


@dataclass(frozen=True)
class Plot:
    title: str
    traces: list[Trace]
    levels: list[Mark]


@dataclass(frozen=True)
class Chart:
    plots: list[Plot]
    ticks: list[Mark]
    bands: list[Mark]
    readings: list[Mark]  # What hovering over each stretch shows.
    key: tuple[tuple[str, str], ...] = ()  # The style and meaning of each kind of band.


def timeline_chart(timeline: Timeline, with_readings: bool) -> Chart:
    slots = len(timeline.panels[0].series[0].values)
    seconds = timeline.end - timeline.start
    first = math.floor(timeline.start / timeline.slot_seconds)
    starts = [(first + index) * timeline.slot_seconds for index in range(slots + 1)]
    lanes = list(dict.fromkeys(each.lane for each in timeline.bands if each.lane))

    def percent(clock: float) -> float:
        return round(min(max((clock - timeline.start) / seconds, 0), 1) * 100, 2)

    def band(each: Band) -> Mark:
        width = round(percent(each.end) - percent(each.start), 2)
        style = "aftermath" if each.is_aftermath else "trouble" * each.is_trouble
        if each.lane and not each.is_aftermath:
            style = f"lane row{lanes.index(each.lane) % _LABEL_ROWS}"
        return Mark(percent(each.start), each.label, width, style)

    edges = [percent(clock) for clock in starts]
    step = next((step for step in _TIME_STEPS if seconds / step <= 10), _TIME_STEPS[-1])
    clocks = range(math.ceil(timeline.start / step) * step, math.floor(timeline.end) + 1, step)
    return Chart(
        plots=[_plot(panel, edges) for panel in timeline.panels],
        ticks=[Mark(percent(clock), _clock_text(clock, step)) for clock in clocks],
        bands=[band(each) for each in timeline.bands],
        readings=list(_readings(timeline, starts, edges)) if with_readings else [],
        key=(("lane", "fault"), ("aftermath", "recovery")) if lanes else (),
    )


def distribution_chart(distribution: Distribution) -> Chart:
    """Time runs along a logarithmic axis, so that both the bulk and the tail have room."""
    logs = [(math.log10(max(ms, 0.001)), count) for ms, count in distribution.times_ms]
    low = math.floor(logs[0][0] * _BINS_PER_DECADE) - 2
    counts = [0] * (math.floor(logs[-1][0] * _BINS_PER_DECADE) - low + 3)
    for log, count in logs:
        counts[math.floor(log * _BINS_PER_DECADE) - low] += count

    def percent(ms: float) -> float:
        return round((math.log10(max(ms, 0.001)) * _BINS_PER_DECADE - low) / len(counts) * 100, 2)

    def edge(index: int) -> str:
        return show(10 ** ((low + index) / _BINS_PER_DECADE), "ms")

    top, width = _ceiling(max(counts), "count"), WIDTH / len(counts)
    heights = {index: max(round(count / top * HEIGHT), 3) for index, count in enumerate(counts) if count}
    bars = "".join(f"M{(at + 0.06) * width:.1f} {HEIGHT}v-{up}h{width * 0.88:.1f}v{up}z" for at, up in heights.items())
    digits = (1, 2, 5) if len(counts) > _BINS_PER_DECADE else (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
    times = [digit * 10.0**power for power in range(-3, 8) for digit in (digits if len(counts) < 90 else (1,))]
    share = 100 / len(counts)
    return Chart(
        plots=[Plot("Requests", [Trace("", "bars", "", bars)], _levels(top, "count"))],
        ticks=[Mark(percent(ms), show(ms, "ms")) for ms in times if 0 <= percent(ms) <= 100],
        bands=[
            Mark(percent(ms), f"{name} {show(ms, 'ms')}", 0, f"mark row{row}")
            for row, (name, ms) in enumerate(distribution.marks)
        ],
        readings=[
            Mark(round(at * share, 2), f"{edge(at)} to {edge(at + 1)}: {counts[at]:,}", round(share, 2))
            for at in heights
        ],
    )


def curve_chart(curve: Curve) -> Chart:
    points = [point for _, line in curve.lines for point in line]
    right = _ceiling(max([0.0, *(point.x for point in points), *(x for _, x in curve.marks)]), curve.x_unit)
    top = _ceiling(max((point.y for point in points), default=0), curve.y_unit)

    def place(point: Point) -> str:
        return f"{point.x / right * WIDTH:.1f} {HEIGHT * (1 - point.y / top):.1f}"

    def dots(chosen: Iterable[Point]) -> str:
        return "".join(f"M{place(point)}h0" for point in chosen)

    def reading(point: Point) -> Mark:
        figures = f"{curve.x_title} {show(point.x, curve.x_unit)}, {curve.y_title} {show(point.y, curve.y_unit)}"
        return Mark(round(point.x / right * 100 - 1, 2), "\n".join(filter(None, (point.label, figures))), 2)

    troubled = dots(point for point in points if point.is_trouble)
    traces = [Trace("broke", "trouble", "", "", troubled)] if troubled else []
    traces += (
        Trace(label, f"c{index % _COLOURS}", "M" + "L".join(map(place, line)), "", dots(line))
        for index, (label, line) in enumerate(curve.lines)
        if line
    )
    return Chart(
        plots=[Plot(f"{curve.y_title}, by {curve.x_title}", traces, _levels(top, curve.y_unit))],
        ticks=[Mark(25 * part, show(right * part / 4, curve.x_unit) if part else "0") for part in range(5)],
        bands=[
            Mark(round(x / right * 100, 2), label, 0, f"mark row{row}") for row, (label, x) in enumerate(curve.marks)
        ],
        readings=list(map(reading, points)),
    )


def _plot(panel: Panel, edges: Sequence[float]) -> Plot:
    highest = max((value for series in panel.series for value in series.values if value is not None), default=0)
    top = _ceiling(highest, panel.unit)
    traces = [_trace(series, index, top, edges) for index, series in enumerate(panel.series)]
    return Plot(panel.title, traces, _levels(top, panel.unit))


def _trace(series: Series, index: int, top: float, edges: Sequence[float]) -> Trace:
    """Steps, and not slopes: a value holds for its slot, and nothing is drawn across a gap."""
    across = [round(percent * WIDTH / 100) for percent in edges]
    path = area = ""
    for has_values, group in groupby(enumerate(series.values), key=lambda each: each[1] is not None):
        if has_values:
            points = [(at, round(HEIGHT * (1 - (value or 0) / top))) for at, value in group]
            start = f"M{across[points[0][0]]} "
            steps = "".join(f"V{y}H{across[at + 1]}" for at, y in _corners(points))
            path += f"{start}{points[0][1]}{steps}"
            area += f"{start}{HEIGHT}{steps}V{HEIGHT}z"
    style = "reference" if series.is_reference else "trouble" if series.is_trouble else f"c{index % _COLOURS}"
    return Trace(series.label, style, path, area if index == 0 and not series.is_reference else "")


def _corners(points: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    return (list(level)[-1] for _, level in groupby(points, key=lambda point: point[1]))


def _ceiling(highest: float, unit: Unit) -> float:
    """A round number a little above the highest value."""
    if highest <= 0:
        return 0.01 if unit == "fraction" else 1.0
    if unit == "fraction" and 0.9 < highest <= 1:
        return 1.0
    base = 1024.0 ** math.floor(math.log(highest, 1024)) if unit == "bytes" else 1.0
    power = base * 10.0 ** math.floor(math.log10(highest / base))
    return next(digit * power for digit in (1.2, 1.6, 2, 3, 4, 6, 8, 10, 12) if digit * power >= highest * 1.04)


def _levels(top: float, unit: Unit) -> list[Mark]:
    return [Mark(share * 100, show(top * share, unit) if share else "0") for share in (0, 0.5, 1)]


def _readings(timeline: Timeline, starts: Sequence[float], edges: Sequence[float]) -> Iterator[Mark]:
    for index, (left, right) in enumerate(pairwise(edges)):
        lines = [_clock_text(round(starts[index]), 1)]
        for panel in timeline.panels:
            values = (f"{each.label} {show(each.values[index], panel.unit)}" for each in panel.series)
            lines.append(f"{panel.title.partition(',')[0]}: {', '.join(values)}")
        yield Mark(left, "\n".join(lines), round(right - left, 2))


def _clock_text(seconds: int, step: int) -> str:
    if step >= 3600:
        return f"{exact_text(seconds / 3600)} h"
    if step >= 60:
        return f"{seconds // 60} min"
    return f"{seconds} s" if seconds < 120 else f"{seconds // 60}:{seconds % 60:02}"
