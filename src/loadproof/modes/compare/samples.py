"""One run as a sample: its figure, and whether it can be trusted to stand for its build."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from loadproof.evidence.events import Event, Terms
from loadproof.evidence.histogram import BUCKETS_PER_DOUBLING
from loadproof.evidence.traffic import ENDINGS
from loadproof.judge.gates import GATES, load_gates
from loadproof.judge.metrics import JOURNEY, METRICS
from loadproof.judge.rulings import rule
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion, parse_criterion, quantile_of
from loadproof.modes.load.aspects import LOAD_METRICS
from loadproof.modes.load.implied import implied_limits
from loadproof.modes.load.judging import JudgedLoad, judge_loads
from loadproof.modes.mode import Judgement

_BUCKET = 2 ** (1 / BUCKETS_PER_DOUBLING)
_NO_LIMIT = 1e12  # Over any measured figure, and under what a request that never ended counts as.


@dataclass(frozen=True)
class Sample:
    label: str
    judgement: Judgement = field(default_factory=Judgement)
    figure: float | None = None  # Of the deciding metric.
    doubt: str = ""  # Why that figure cannot be used.
    flaw: str = ""  # Why none of its figures can.
    has_fixed_rate: bool = False
    errors: float = 0.0  # The share of those that could flatter the figure.
    bracket: float = 1.0  # The true figure is known only to within this factor.

    @property
    def broke_a_criterion(self) -> bool:
        return any(each.outcome == "fail" for each in self.judgement.criteria)


def sample_of(label: str, terms: Terms, stream: Iterable[Event], measure: Criterion, reproduce: str) -> Sample:
    load = next(judge_loads(terms, stream, reproduce), None)
    if load is None:
        return Sample(label, flaw="no load was sent")
    figure, doubt = _figure(measure, load)
    flaw = next(_flaws(terms, load), "")
    # A steady service puts a percentile in the same bucket each time, so its repeats would claim an exact change.
    bracket = _BUCKET if quantile_of(measure.metric.removeprefix(JOURNEY)) else 1.0
    has_fixed_rate = not load.tally.planned.closed
    return Sample(label, load.judgement, figure, doubt, flaw, has_fixed_rate, _errors(measure, load), bracket)


def figure_in(judgement: Judgement, metric: str, filters: Mapping[str, str]) -> float | None:
    parts = (part.metrics for part in judgement.breakdown if part.filters == filters)
    return (next(parts, {}) if filters else judgement.metrics).get(metric)


def _figure(measure: Criterion, load: JudgedLoad) -> tuple[float | None, str]:
    tally = load.tally
    if measure.metric not in METRICS:
        return figure_in(load.judgement, measure.metric, measure.filters), ""
    if not _has_parts(tally, measure.filters):
        return None, ""
    ruling = rule(replace(measure, limit=_NO_LIMIT), tally)
    if ruling.doubt == "open":
        return ruling.observed, "is only a lower bound, since requests timed out"
    if measure.metric == "throughput" and tally.planned.closed and tally.is_saturated:
        return ruling.observed, "is that of loadproof, which was at its own CPU limit. Use fewer users"
    return ruling.observed, "" if ruling.outcome == "pass" else f"is in doubt ({ruling.reason})"


def _errors(measure: Criterion, load: JudgedLoad) -> float:
    """Those of every step count, since one that fails leaves more room for the others; but only at the same time.

    Errors can only worsen a recovery, or the throughput at a fixed rate. They are what those two measure.
    """
    tally = load.tally
    if measure.metric == "recovery" or (measure.metric == "throughput" and not tally.planned.closed):
        return 0.0
    when = {key: value for key, value in measure.filters.items() if key in ("phase", "fault")}
    if not _has_parts(tally, when):
        return 0.0
    return rule(Criterion("errors", "errors", when, "<", 1, "fraction"), tally).observed or 0.0


def _has_parts(tally: Tally, filters: Mapping[str, str]) -> bool:
    """No plan was checked against the metric that a stored run is compared by."""
    has_fault = "fault" not in filters or filters["fault"] in tally.views
    return has_fault and bool(tally.steps(filters))


def _flaws(terms: Terms, load: JudgedLoad) -> Iterator[str]:
    """What shows that the run did not do its work. Being slow, or having findings, is no flaw."""
    tally = load.tally
    if tally.aborted:
        yield f"abort_if {tally.aborted.criterion} fired"
    yield from (f"{event.service} {event.how}" for event in tally.exits)
    stated = [parse_criterion(text, LOAD_METRICS) for text in terms.require + terms.healthy * (not tally.must_recover)]
    on_errors = [each for each in stated if each.metric in ("errors", *ENDINGS) and each.metric != "good"]
    ruled = [*((each, rule(each, tally)) for each in on_errors), *implied_limits(tally, stated)]
    yield from (f"{each.text} is broken: {ruling.reason}" for each, ruling in ruled if ruling.outcome == "fail")
    # The load's own gates are asked again, so that doubt about a limit on latency is not taken for a flaw.
    gates = [*load_gates(tally, ruled), *(gate for gate in load.judgement.gates if gate.name not in GATES)]
    yield from (gate.reason for gate in gates if gate.blocks and gate.name not in terms.waive)
    for index, step in enumerate(tally.planned.steps):
        if step.switched_on and not tally.requests([index], tally.phases({})).latency.good.count:
            yield f"{step.name or step.journey} had no good request"
