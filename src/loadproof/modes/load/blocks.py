"""What the reports show of a load, besides its criteria and gates."""

from collections.abc import Iterator, Sequence

from loadproof.evidence.display import Block, Code, Distribution, Headline, Row, Table
from loadproof.evidence.events import LoadPlanned
from loadproof.evidence.result import Breakdown, FaultResult, Figures, Redirect
from loadproof.evidence.traffic import OTHER_PLACES, WARMUP
from loadproof.judge.metrics import METRICS
from loadproof.judge.tally import Tally
from loadproof.language.text import counted
from loadproof.language.units import show, show_seconds
from loadproof.modes.load.chart import timeline_of
from loadproof.modes.load.faults import fault_blocks
from loadproof.modes.load.replayed import replay_level

_OF_REQUESTS = {name: name for name in ("requests", "errors", "throughput", "p50", "p95", "p99", "max")}
_OF_JOURNEYS = {name: f"journey_{name}" for name in ("p50", "p95", "p99", "max")}
_OF_SERVICES = {
    "CPU": "cpu",
    "CPU a request": "cpu_per_request",
    "peak memory": "rss_peak",
    "descriptors": "fds_peak",
    "threads": "threads_peak",
    "children": "children_peak",
}


def subject_of(planned: LoadPlanned) -> str:
    stages = [stage for stage in planned.stages if stage.phase != WARMUP]
    peak = max(stage.last for stage in stages)
    level = counted(round(peak), "user") if planned.closed else f"{show(peak, 'count')} journeys a second"
    varies = any(stage.first != peak or stage.last != peak for stage in stages)
    if planned.replay:
        level, varies = replay_level(planned.replay), False
    warmup = f", after {show_seconds(-planned.stages[0].start)} of warm-up" if planned.stages[0].start else ""
    faults = f", with {counted(len(planned.faults), 'fault')}" if planned.faults else ""
    return f"{'up to ' * varies}{level} against {planned.target} for {show_seconds(stages[-1].end)}{warmup}{faults}"


def blocks_of(
    tally: Tally,
    figures: Figures,
    breakdown: Sequence[Breakdown],
    redirects: Sequence[Redirect],
    faults: Sequence[FaultResult],
) -> Iterator[Block]:
    def parts(kind: str) -> dict[str, Figures]:
        return {part.filters[kind]: part.metrics for part in breakdown if part.filters.keys() == {kind}}

    if figures["requests"]:
        yield Headline(tuple((name, _cell(figures, name)) for name in _OF_REQUESTS))
    if tally.slots.requests:
        yield timeline_of(tally)
    yield from fault_blocks(tally, faults)
    if figures["requests"]:
        timings = tally.selected({}).latency
        marks = tuple((name, ms) for name in ("p50", "p95", "p99") if (ms := figures[name]) is not None)
        yield Distribution("Latency distribution", tuple((timings.good + timings.errored + timings.cut).items()), marks)
        switched_on = [step for step in tally.planned.steps if step.switched_on]
        on_steps, on_journeys = {step.name for step in switched_on}, {step.journey for step in switched_on}
        steps = {name: each for name, each in parts("step").items() if name in on_steps or each["requests"]}
        if tally.planned.replay:  # Some of its steps may be in the warm-up alone.
            steps = {name: each for name, each in steps.items() if each["requests"]}
        rows = [_row(name, each, _OF_REQUESTS, _redirect_notes(name, redirects)) for name, each in steps.items()]
        rows += [_row("all", figures, _OF_REQUESTS)] * (len(steps) > 1)
        yield Table("Steps", ("step", *_OF_REQUESTS), tuple(rows))
        journeys = {name: each for name, each in parts("journey").items() if name in on_journeys}
        long = {name: each for name, each in journeys.items() if len(tally.steps({"journey": name})) > 1}
        yield from _table("Whole journeys, without think time", "journey", long, _OF_JOURNEYS)
        yield from _table("Phases", "phase", parts("phase"), _OF_REQUESTS)
        yield from _table("Processes", "process", parts("service"), _OF_SERVICES)
    if tally.printed:
        yield Code("The first lines that journeys printed", "\n".join(tally.printed))
    for event in tally.exits:
        if event.log_tail:
            yield Code(f"The last output of {event.service}, which {event.how}", event.log_tail)
    if tally.torn_down and tally.torn_down.residue:
        yield Code("What the teardown could not remove", "\n".join(tally.torn_down.residue))


def _table(title: str, kind: str, parts: dict[str, Figures], columns: dict[str, str]) -> Iterator[Table]:
    if parts:
        yield Table(title, (kind, *columns), tuple(_row(name, each, columns) for name, each in parts.items()))


def _row(name: str, figures: Figures, columns: dict[str, str], notes: tuple[str, ...] = ()) -> Row:
    return Row((name, *(_cell(figures, metric) for metric in columns.values())), notes)


def _cell(figures: Figures, metric: str) -> str:
    return show(figures[metric], METRICS[metric].unit)


def _redirect_notes(step: str, redirects: Sequence[Redirect]) -> tuple[str, ...]:
    return tuple(
        f"{each.count:,} redirected ({each.status}), ending at {each.destination}"
        for each in sorted(redirects, key=lambda each: each.destination == OTHER_PLACES)
        if each.step == step
    )
