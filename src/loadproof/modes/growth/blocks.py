"""What the reports show of a growth run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from loadproof.evidence.display import Block, Code, Curve, Headline, Point, Remark, Remarks, Row, Table
from loadproof.language.units import exact_text, show
from loadproof.modes.growth.scaling import Scaling
from loadproof.modes.load.aspects import LOAD_METRICS, limits
from loadproof.modes.mode import Judgement

_COLUMNS = {
    **{name: name for name in ("requests", "errors", "throughput", "p50", "p95", "p99")},
    "CPU a request": "cpu_per_request",
    "peak memory": "rss_peak",
    "throttled": "throttled",
    "OOM kills": "oom_kills",
    "rows visited": "rows_scanned",
    "queries": "queries",
}
_MOST_LINES = 6


def in_words(scaling: Scaling) -> str:
    ends = (f"{show(scaling.figures[at], scaling.measure.unit)} at {scaling.sizes[at]:,}" for at in (0, -1))
    of = f" for {scaling.part}" * bool(scaling.part)
    return f"{scaling.shape}, with an exponent of {exact_text(scaling.exponent)}{of}: {', and '.join(ends)}"


def blocks_of(loads: Mapping[int, Judgement], scalings: Mapping[str, Sequence[Scaling]]) -> Iterator[Block]:
    """`scalings` has those of each metric, with the steepest first."""
    if steepest := [found[0] for found in scalings.values() if found]:
        yield Headline(tuple((each.measure.label, each.shape) for each in steepest))
        yield Remarks("How it scales", tuple(Remark(each.measure.label, in_words(each)) for each in steepest))
    if measured := {size: each.metrics for size, each in loads.items() if each.metrics["requests"]}:
        columns = {title: name for title, name in _COLUMNS.items() if any(name in each for each in measured.values())}
        rows = (
            Row((f"{size:,}", *(show(figures.get(name), LOAD_METRICS[name].unit) for name in columns.values())))
            for size, figures in measured.items()
        )
        yield Table("The load at each size", ("size", *columns), tuple(rows))
    yield from (_curve(found[:_MOST_LINES]) for found in scalings.values() if found)
    for size, judgement in list(loads.items())[-1:]:
        for block in judgement.blocks:
            if isinstance(block, Code):
                yield replace(block, title=f"{block.title}, at size {size:,}")
            elif isinstance(block, Table) and block.title == limits.TABLE:
                yield replace(block, columns=(f"limits at size {size:,}", *block.columns[1:]))


def _curve(scalings: Sequence[Scaling]) -> Curve:
    measure = scalings[0].measure
    lines = tuple(
        (each.part or "all", tuple(Point(*pair, each.part) for pair in zip(each.sizes, each.figures, strict=True)))
        for each in scalings
    )
    return Curve(measure.label.capitalize(), "size", "count", measure.label, measure.unit, lines)
