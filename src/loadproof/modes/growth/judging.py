"""A growth run's evidence, judged: each load by the plan's ordinary criteria, and all of them by how they scale."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from msgspec.structs import replace

from loadproof.evidence.events import Event, LoadPlanned, Terms
from loadproof.evidence.result import Breakdown, CriterionResult, Gate
from loadproof.evidence.topics.growth import GrowthPlanned
from loadproof.evidence.topics.tables import TablesCounted
from loadproof.judge.latency import Ruling
from loadproof.judge.metrics import latency
from loadproof.language.criteria import Criterion, parse_criterion
from loadproof.modes.growth.blocks import blocks_of, in_words
from loadproof.modes.growth.checks import GROWTH_METRICS
from loadproof.modes.growth.scaling import MEASURES, Measure, Scaling
from loadproof.modes.load.aspects import LOAD_METRICS
from loadproof.modes.load.implied import reported
from loadproof.modes.load.judging import JudgedLoad, judge_loads
from loadproof.modes.mode import Judgement
from loadproof.modes.pooling import pooled_errors, worst_criteria, worst_gates

SIZES_MEASURED, DATA_GREW = GATES = ("sizes-measured", "data-grew")

_LEAST_REQUESTS = 10  # Good ones, for a median.


def judge(terms: Terms, stream: Iterable[Event], reproduce: str) -> Judgement:
    stream = iter(stream)
    planned = next((event for event in stream if isinstance(event, GrowthPlanned)), None)
    stated = {text: parse_criterion(text, LOAD_METRICS | GROWTH_METRICS) for text in terms.require}
    own = {text: each for text, each in stated.items() if each.metric in GROWTH_METRICS}
    rows: list[dict[str, int]] = []
    of_a_load = replace(terms, require=[text for text in stated if text not in own])
    judged = list(judge_loads(of_a_load, _counting_rows(stream, rows), reproduce))
    if planned is None or not judged:
        return Judgement()
    loads = dict(zip(planned.sizes, judged, strict=False))
    whole = {size: load for size, load in loads.items() if load.tally.ran_in_full}
    is_whole = len(whole) == len(planned.sizes)
    parts = {each.metric: _parts(each, whole) if is_whole else {} for each in MEASURES}
    scalings = {metric: _steepest_first(found.values()) for metric, found in parts.items()}
    judgements = {size: load.judgement for size, load in loads.items()}
    last = judged[-1].judgement
    exponents = {metric: found[0].exponent if found else None for metric, found in scalings.items()}
    gates = worst_gates((_at(size), each.gates) for size, each in judgements.items())
    return Judgement(
        subject=f"{last.subject}, at each of the sizes {'; '.join(f'{size:,}' for size in planned.sizes)}",
        criteria=[*(reported(each, _rule(each, parts[each.metric])) for each in own.values()), *_by_size(judgements)],
        gates=[_sizes_measured(planned.sizes, whole), *_data_grew(planned.sizes, rows), *gates],
        metrics=exponents | last.metrics,
        breakdown=list(_breakdown(judgements, scalings)),
        errors=pooled_errors(group for each in judgements.values() for group in each.errors),
        redirects=last.redirects,
        faults=last.faults,
        findings=list({finding.id: finding for each in judgements.values() for finding in each.findings}.values()),
        not_tested=[*_not_tested(planned.sizes, bool(own), any(rows)), *last.not_tested],
        blocks=list(blocks_of(judgements, scalings)),
    )


def _at(size: int) -> str:
    return f"at size {size:,}"


def _counting_rows(stream: Iterable[Event], rows: list[dict[str, int]]) -> Iterator[Event]:
    """Pass events on, noting for each load how many rows each database has."""
    for event in stream:
        if isinstance(event, LoadPlanned):
            rows.append({})
        elif isinstance(event, TablesCounted):
            rows[-1][event.database] = sum(event.rows.values())
        yield event


def _parts(measure: Measure, loads: Mapping[int, JudgedLoad]) -> dict[str, Scaling | None]:
    """For each step or service. One that lacks a figure at some size has nothing."""
    planned = next(iter(loads.values())).tally.planned
    names = (
        planned.processes
        if measure.part == "service"
        else [each.name for each in planned.steps if each.switched_on and each.name]
    )
    if measure.unit == "count":  # Queries are known for all requests, and for a step only if it could be traced.
        names = ["", *names]
    found: dict[str, Scaling | None] = {}
    for name in names:
        figures = [figure for load in loads.values() if (figure := _figure(measure, name, load)) is not None]
        found[name] = Scaling(measure, name, list(loads), figures) if len(figures) == len(loads) else None
    return found


def _figure(measure: Measure, name: str, load: JudgedLoad) -> float | None:
    filters = {measure.part: name}
    if measure.unit == "ms":
        requests = load.tally.selected(filters)
        return latency(measure.figure, requests.unlagged) if requests.latency.good.count >= _LEAST_REQUESTS else None
    figures = (part.metrics for part in load.judgement.breakdown if part.filters == filters)
    return (next(figures, {}) if name else load.judgement.metrics).get(measure.figure)


def _steepest_first(scalings: Iterable[Scaling | None]) -> list[Scaling]:
    """Among equals, a step says more than all requests do."""
    return sorted(filter(None, scalings), key=lambda each: (-each.exponent, not each.part))


def _rule(criterion: Criterion, parts: Mapping[str, Scaling | None]) -> Ruling:
    """Unfiltered, it must hold for each step or service."""
    chosen = {name: each for name, each in parts.items() if name in (criterion.filters.values() or parts)}
    lacking = [name for name, each in chosen.items() if each is None and not chosen.get("")]
    why = f"at some size, there was too little to measure for {', '.join(filter(None, lacking)) or 'any request'}"
    found = _steepest_first(chosen.values())
    if not found:
        return Ruling("unknown", None, f"no data: {why if lacking else 'not every size was measured'}")
    observed, reason = found[0].exponent, in_words(found[0])
    if not criterion.holds(observed - found[0].noise):
        return Ruling("fail", observed, reason)
    if not criterion.holds(observed):
        return Ruling("unknown", observed, f"{reason}. That is within noise of the limit: set the sizes further apart")
    return Ruling("unknown", observed, f"{reason}; but {why}") if lacking else Ruling("pass", observed, reason)


def _by_size(loads: Mapping[int, Judgement]) -> Iterator[CriterionResult]:
    """The plan's own criteria are given for each size, and the implied ones for the worst."""
    stated = [(size, each) for size, load in loads.items() for each in load.criteria if not each.implied]
    for text in dict.fromkeys(each.text for _, each in stated):
        yield from (replace(each, text=f"{text} ({_at(size)})") for size, each in stated if each.text == text)
    yield from worst_criteria(
        (_at(size), [each for each in load.criteria if each.implied]) for size, load in loads.items()
    )


def _sizes_measured(sizes: Sequence[int], whole: Mapping[int, JudgedLoad]) -> Gate:
    if missing := [size for size in sizes if size not in whole]:
        return Gate(SIZES_MEASURED, "fail", f"the load did not run in full {_at(missing[0])}")
    return Gate(SIZES_MEASURED, "pass", f"the load ran in full at all {len(sizes)} sizes")


def _data_grew(sizes: Sequence[int], rows: Sequence[Mapping[str, int]]) -> Iterator[Gate]:
    """A setup that ignores the size would make anything look flat."""
    totals = [(size, sum(each.values())) for size, each in zip(sizes, rows, strict=False) if each]
    if len(totals) > 1:
        seen = f"the databases held {', '.join(f'{total:,} rows {_at(size)}' for size, total in totals)}"
        if all(before < after for (_, before), (_, after) in pairwise(totals)):
            yield Gate(DATA_GREW, "pass", seen)
        else:
            yield Gate(DATA_GREW, "fail", f"{seen}. Make the setup or the seed follow {{{{run.size}}}}")


def _breakdown(loads: Mapping[int, Judgement], scalings: Mapping[str, Sequence[Scaling]]) -> Iterator[Breakdown]:
    exponents: dict[tuple[str, str], Breakdown] = {}
    for each in (each for found in scalings.values() for each in found if each.part):
        part = exponents.setdefault((each.measure.part, each.part), Breakdown({each.measure.part: each.part}, {}))
        part.metrics[each.measure.metric] = each.exponent
    yield from exponents.values()
    for size, load in loads.items():
        yield Breakdown({"size": str(size)}, load.metrics)
        yield from (Breakdown({"size": str(size), **part.filters}, part.metrics) for part in load.breakdown)


def _not_tested(sizes: Sequence[int], is_limited: bool, has_counted_rows: bool) -> Iterator[str]:
    yield f"Sizes over {sizes[-1]:,}: data that no longer fits in memory can scale quite differently."
    if not has_counted_rows:
        yield "That the data really grew: no rows were counted. Declare the service's databases."
    if not is_limited:
        yield 'Whether it scales well enough: no criterion limits that. Add one, such as "latency_growth < 0.3".'
