"""What the reports show of a search."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from loadproof.evidence.display import Block, Code, Curve, Headline, Point, Remark, Remarks, Row, Table
from loadproof.evidence.topics.capacity import SearchPlanned
from loadproof.evidence.topics.limits import Limited
from loadproof.language.text import counted
from loadproof.language.units import show, show_seconds
from loadproof.modes.capacity.bottleneck import Bottleneck
from loadproof.modes.capacity.bracket import Bracket
from loadproof.modes.capacity.gates import wavering_in_words
from loadproof.modes.capacity.metrics import in_words
from loadproof.modes.capacity.section import show_level
from loadproof.modes.capacity.trials import Trial
from loadproof.modes.load.aspects import LOAD_METRICS

_OF_REQUESTS = {name: name for name in ("throughput", "errors", "p50", "p95", "p99")}
_OF_SERVICES = {"CPU": "cpu", "memory": "rss_peak", "throttled": "throttled", "OOM kills": "oom_kills"}
_CURVE_HEIGHT = 3  # Times the slowest step up to the bracket. Timeouts far past it would flatten the rest.


def blocks_of(
    planned: SearchPlanned, bracket: Bracket, trials: Sequence[Trial], bottleneck: Bottleneck | None
) -> Iterator[Block]:
    steps = [each for each in trials if each.role == "step" and each.judgement.metrics["requests"]]
    steps.sort(key=lambda step: step.reading.level)
    if bracket.low:
        yield Headline(tuple(_headline(planned, bracket, bracket.low.level, bottleneck)))
    if remarks := tuple(_remarks(planned, bracket, trials, bottleneck)):
        yield Remarks("The answer", remarks)
    if steps:
        yield from _curves(planned, bracket, steps)
        yield _table(planned, steps)
    for event in [event for trial in trials for event in trial.tally.exits if event.log_tail][-1:]:
        yield Code(f"The last output of {event.service}, which {event.how}", event.log_tail)


def _headline(
    planned: SearchPlanned, bracket: Bracket, level: float, bottleneck: Bottleneck | None
) -> Iterator[tuple[str, str]]:
    at_least = "" if bracket.high else "at least "
    yield "capacity", at_least + show_level(level, planned.closed)
    if bracket.high:
        yield "does not hold", show_level(bracket.high.level, planned.closed)
    if planned.demand:
        yield "headroom", at_least + show(level / planned.demand, "count")
    if bottleneck and bottleneck.kind != "other":
        yield "ran out first", bottleneck.name


def _remarks(
    planned: SearchPlanned, bracket: Bracket, trials: Sequence[Trial], bottleneck: Bottleneck | None
) -> Iterator[Remark]:
    if bracket.low or bracket.high:
        wavering = wavering_in_words(planned, bracket) if bracket.wavering else ""
        yield Remark("capacity", in_words(planned, bracket), wavering)
    if bottleneck:
        yield Remark("ran out first", bottleneck.name, bottleneck.evidence)
    if limits := trials[0].limits:
        yield Remark("limits", "; ".join(map(_limits_in_words, limits.values())))
    for cold in (each for each in trials if each.role == "cold" and each.judgement.metrics["requests"]):
        figures = ", ".join(f"{name} {_cell(cold, name)}" for name in ("p50", "p99", "max", "errors"))
        first = f"in the first {show_seconds(cold.reading.seconds)} at {show_level(cold.reading.level, planned.closed)}"
        trouble = f"not healthy: {cold.reading.reason}" * (cold.reading.outcome == "broke")
        yield Remark("cold start", f"{figures}, {first}", trouble)
    if restarts := sum(each.role == "warm-up" for each in trials):
        yield Remark(
            "fresh rigs", f"{counted(restarts, 'step')} left the service down or behind, so it was started anew"
        )


def _limits_in_words(limits: Limited) -> str:
    said = (
        limits.memory_bytes and show(limits.memory_bytes, "bytes"),
        limits.cpus and f"{show(limits.cpus, 'count')} CPU{'s' * (limits.cpus != 1)}",
        limits.processes and f"a process limit of {limits.processes:,}",
    )
    return f"{limits.service} has {' and '.join(each for each in said if each)}"


def _cell(trial: Trial, metric: str) -> str:
    return show(trial.judgement.metrics.get(metric), LOAD_METRICS[metric].unit)


def _table(planned: SearchPlanned, steps: Sequence[Trial]) -> Table:
    measured = {name for step in steps for name in step.judgement.metrics}
    columns = _OF_REQUESTS | {title: name for title, name in _OF_SERVICES.items() if name in measured}
    rows = tuple(
        Row(
            (
                show_level(step.reading.level, planned.closed),
                step.reading.outcome,
                *(_cell(step, metric) for metric in columns.values()),
            ),
            (step.reading.reason,) * bool(step.reading.reason),
        )
        for step in steps
    )
    return Table("Throughput and latency at each step", ("level", "step", *columns), rows, text_columns=2)


def _curves(planned: SearchPlanned, bracket: Bracket, steps: Sequence[Trial]) -> Iterator[Curve]:
    """They leave out steps that say nothing about the service."""
    steps = [step for step in steps if step.reading.outcome in ("held", "broke", "unclear")]

    def figure(step: Trial, metric: str) -> float:
        return step.judgement.metrics[metric] or 0.0

    if high := bracket.high:
        tallest = _CURVE_HEIGHT * max(figure(step, "p99") for step in steps if step.reading.level <= high.level)
        steps = [step for step in steps if figure(step, "p99") <= tallest]

    def point(step: Trial, metric: str) -> Point:
        label = f"{show_level(step.reading.level, planned.closed)}: {step.reading.outcome}"
        return Point(figure(step, "throughput"), figure(step, metric), label, step.reading.outcome == "broke")

    lines = tuple((metric, tuple(point(step, metric) for step in steps)) for metric in ("p50", "p95", "p99"))
    held = [figure(step, "throughput") for step in steps if bracket.low and step.reading.level == bracket.low.level]
    marks = (("capacity", max(held)),) if held else ()
    yield Curve("Throughput and latency", "throughput", "/s", "latency", "ms", lines, marks)
    if planned.closed:  # More users get no more from a full service, so above they all stand in one column.
        lines = tuple(
            (metric, tuple(replace(point(step, metric), x=step.reading.level) for step in steps)) for metric, _ in lines
        )
        marks = (("capacity", bracket.low.level),) if bracket.low else ()
        yield Curve("Users and latency", "users", "count", "latency", "ms", lines, marks)
