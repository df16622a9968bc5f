"""A load over time: rate, latency, errors, CPU and memory on one axis."""

import math
from collections.abc import Callable, Iterator

from loadproof.evidence.display import Band, Panel, Series, Timeline
from loadproof.evidence.traffic import WARMUP, Timings
from loadproof.judge import stalls
from loadproof.judge.metrics import latency
from loadproof.judge.tally import Tally
from loadproof.judge.timeline import Slot
from loadproof.language.units import show_seconds

_MOST_PROCESSES = 8
_MOST_STALLS = 8
_SHORTEST_STALL_SECONDS = 0.25


def timeline_of(tally: Tally) -> Timeline:
    width, start = tally.slots.seconds, tally.planned.stages[0].start
    reached = max(tick.clock for tick in tally.last_ticks.values())
    end = max(tally.elapsed or min(reached, 0.0), start + 0.001)
    indexes = range(math.floor(start / width), math.ceil(round(end / width, 3)))

    def series(label: str, value: Callable[[Slot, float], float | None], **kind: bool) -> Series:
        spans = ((index, min(end, (index + 1) * width) - max(start, index * width)) for index in indexes)
        slots = ((tally.slots.requests.get(index, Slot()), seconds) for index, seconds in spans)
        # A sliver of a slot at either end holds too little to make a rate of.
        return Series(
            label, tuple(value(slot, s) if s >= min(width, end - start) / 4 else None for slot, s in slots), **kind
        )

    def timing(metric: str) -> Series:
        return series(
            metric, lambda slot, _: latency(metric, Timings(slot.served, slot.errored)), is_main=metric == "p99"
        )

    def gauges(kind: str) -> tuple[Series, ...]:
        means = sorted(tally.slots.means(kind).items(), key=lambda each: each[0] == "generator")
        shown = means[: _MOST_PROCESSES - 1] + means[_MOST_PROCESSES - 1 :][-1:]
        return tuple(
            Series(name, tuple(map(values.get, indexes)), is_reference=name not in tally.planned.processes)
            for name, values in shown
        )

    sent = series("requests due", lambda slot, seconds: slot.due / seconds, is_reference=True)
    good = series("good replies", lambda slot, seconds: slot.completed / seconds, is_main=True)
    errors = series(
        "errors", lambda slot, _: slot.errors / slot.due if slot.due else None, is_trouble=True, is_main=True
    )
    panels = (
        Panel("Rate", "/s", (good, sent)),
        Panel("Latency, by when requests were due", "ms", (timing("p50"), timing("p99"), timing("max"))),
        Panel("Errors", "fraction", (errors,)),
        Panel("CPU, as a share of one core", "fraction", gauges("cpu")),
        Panel("Memory", "bytes", gauges("memory")),
    )
    shown = tuple(panel for panel in panels if panel.series)
    return Timeline("Over time", start, end, width, shown, tuple(_bands(tally)))


def _bands(tally: Tally) -> Iterator[Band]:
    yield from (Band("warm-up", stage.start, stage.end) for stage in tally.planned.stages if stage.phase == WARMUP)
    for overload in tally.overloads:
        lane = (tally.planned.shape or "overload") if overload.recovers else ""
        yield Band(lane or "overload", overload.start, overload.end, lane=lane)
        if lane and (span := tally.comebacks[overload].span) and span.end > span.start:
            yield Band("", span.start, span.end, lane=lane, is_aftermath=True)
    for name, fault in tally.faults.injected.items():
        yield Band(name, fault.start, min(fault.end, max(tally.elapsed, fault.start)), lane=name)
        if (span := tally.recoveries[name].span) and span.end > span.start:
            yield Band("", span.start, span.end, lane=name, is_aftermath=True)
    drawn: list[Band] = []
    for stall in stalls.unprovoked(tally):
        band = Band(f"stall, {show_seconds(stall.seconds)}", stall.start, stall.start + stall.seconds, is_trouble=True)
        overlaps = any(band.start < other.end and other.start < band.end for other in drawn)
        if stall.seconds >= _SHORTEST_STALL_SECONDS and not overlaps and len(drawn) < _MOST_STALLS:
            drawn.append(band)
    yield from drawn
    for event in tally.exits:
        clock = event.at - (tally.zero or 0.0)
        yield Band(f"{event.service} is down", clock, max(clock, tally.duration), is_trouble=True)
