"""A search's evidence, judged."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from loadproof.evidence.events import Event, Terms
from loadproof.evidence.result import Breakdown, CriterionResult, Finding, Gate
from loadproof.evidence.topics.capacity import SearchEnded, SearchPlanned, TrialBegan
from loadproof.judge.metrics import is_latency
from loadproof.language.criteria import Criterion, parse_criterion
from loadproof.language.units import show_seconds
from loadproof.modes.capacity import metrics
from loadproof.modes.capacity.blocks import blocks_of
from loadproof.modes.capacity.bottleneck import Bottleneck, bottleneck_of
from loadproof.modes.capacity.bracket import Bracket, bracket_of
from loadproof.modes.capacity.gates import search_gates
from loadproof.modes.capacity.section import show_level
from loadproof.modes.capacity.trials import IMPLIED_HEALTH, Trial, judge_trial
from loadproof.modes.load.aspects import LOAD_METRICS
from loadproof.modes.load.faults import BEYOND_ONE_LOAD
from loadproof.modes.load.implied import reported
from loadproof.modes.load.judging import judge as judge_load
from loadproof.modes.mode import Judgement
from loadproof.modes.pooling import pooled_errors, worst_criteria, worst_gates
from loadproof.plan.leaks import metrics_named

DIES = "dies-under-load"

_OF_DEATHS = ("exits", "oom_kills", "no service exits", "no out-of-memory kill")  # Metrics, and implied criteria.
_GATES_OF_EVERY_LOAD = ("logged-in", "cleaned-up")


@dataclass
class _Search:
    planned: SearchPlanned
    own: list[Criterion]  # The plan's criteria on the metrics of a search.
    trials: list[Trial] = field(default_factory=list)
    wholes: list[Judgement] = field(default_factory=list)  # Of each trial, by the plan's other criteria too.
    ended: SearchEnded | None = None

    def at(self, level: float) -> str:
        return f"at {show_level(level, self.planned.closed)}"


def judge(terms: Terms, stream: Iterable[Event], reproduce: str) -> Judgement:
    search = _read(terms, iter(stream), reproduce)
    if search is None or not search.trials:
        return Judgement()
    planned, trials = search.planned, search.trials
    steps = [trial for trial in trials if trial.role == "step"]
    cold = next((trial for trial in trials if trial.role == "cold"), None)
    bracket = bracket_of(step.reading for step in steps)
    bottleneck = bottleneck_of(planned, bracket, steps) if search.ended else None
    answers = list(_answers(search, bracket))
    last = answers[-1][1] if answers else Judgement()
    # Near the limit, latency differs from run to run, so it is given with each step and not as a figure of the run.
    figures = {name: figure for name, figure in last.metrics.items() if not is_latency(name)}
    findings = {finding.id: finding for _, each in answers for finding in each.findings}
    return Judgement(
        subject=_subject(planned, trials),
        criteria=list(_criteria(terms, search, bracket, cold, answers)),
        gates=list(_gates(search, bracket, answers)),
        metrics=metrics.figures_of(planned, bracket, cold) | figures,
        breakdown=[*_breakdown(trials, bracket, bottleneck), *last.breakdown],
        errors=pooled_errors(group for trial in trials for group in trial.judgement.errors),
        redirects=last.redirects,
        findings=[*findings.values(), *_deaths_past_the_limit(search, bracket, reproduce)],
        not_tested=[*_not_tested(search, bracket), *(each for each in last.not_tested if each != BEYOND_ONE_LOAD)],
        blocks=list(blocks_of(planned, bracket, trials, bottleneck)),
    )


def _read(terms: Terms, stream: Iterator[Event], reproduce: str) -> _Search | None:
    planned = next((event for event in stream if isinstance(event, SearchPlanned)), None)
    if planned is None:
        return None
    stated = {text: parse_criterion(text, LOAD_METRICS | metrics.metrics_of(planned.closed)) for text in terms.require}
    own = {
        text: each for text, each in stated.items() if each.metric.startswith(("capacity", "headroom", metrics.COLD))
    }
    of_a_load = replace(terms, require=[text for text in stated if text not in own])
    search = _Search(planned, list(own.values()))
    for began, events in _loads(stream):
        search.ended = next((event for event in events if isinstance(event, SearchEnded)), None)
        if trial := judge_trial(terms, began, events, reproduce):
            search.trials.append(trial)
            search.wholes.append(judge_load(of_a_load, events, reproduce) if of_a_load.require else trial.judgement)
    return search


def _answers(search: _Search, bracket: Bracket) -> Iterator[tuple[str, Judgement]]:
    """The steps that held at the capacity."""
    for trial, whole in zip(search.trials, search.wholes, strict=True):
        reading = trial.reading
        if bracket.low and (trial.role, reading.outcome, reading.level) == ("step", "held", bracket.low.level):
            yield search.at(reading.level), whole


def _loads(stream: Iterable[Event]) -> Iterator[tuple[TrialBegan, list[Event]]]:
    began: TrialBegan | None = None
    events: list[Event] = []
    for event in stream:
        if isinstance(event, TrialBegan):
            yield from [(began, events)] if began else ()
            began, events = event, []
        else:
            events.append(event)
    yield from [(began, events)] if began else ()


def _subject(planned: SearchPlanned, trials: Sequence[Trial]) -> str:
    what = "the most users" if planned.closed else "the highest rate of journeys"
    return (
        f"{what} at which {trials[0].tally.planned.target} is healthy, in steps of {show_seconds(planned.step_seconds)}"
    )


def _criteria(
    terms: Terms, search: _Search, bracket: Bracket, cold: Trial | None, answers: Sequence[tuple[str, Judgement]]
) -> Iterator[CriterionResult]:
    planned = search.planned
    everywhere = worst_criteria((search.at(each.reading.level), each.judgement.criteria) for each in search.trials)
    yield from (each for each in everywhere if each.text.startswith("abort_if "))
    is_settled = search.ended is not None and not search.ended.problem
    for criterion in search.own:
        if criterion.metric.startswith(metrics.COLD):
            yield reported(criterion, metrics.rule_on_cold_start(criterion, cold))
        else:
            yield reported(criterion, metrics.rule_on_bracket(criterion, planned, bracket, is_settled))
    at_the_answer = ((where, each.criteria) for where, each in answers)
    of_loads = worst_criteria([*at_the_answer, *_never_excused(terms, search, bracket)])
    yield from (each for each in of_loads if not each.implied)
    judged = {each.text for each in of_loads} | {each.text for each in search.own}
    for text in (text.strip() for text in terms.require if text.strip() not in judged):
        unit = parse_criterion(text, LOAD_METRICS).unit
        yield CriterionResult(text, "unknown", None, unit, "no data: it is judged at the capacity, and no level held")

    yield _some_level_holds(search, bracket)
    if planned.demand and not any(each.metric == "headroom" for each in search.own):
        enough = parse_criterion("headroom >= 1", metrics.metrics_of(planned.closed))
        yield reported(enough, metrics.rule_on_bracket(enough, planned, bracket, is_settled), implied=True)
    yield from (each for each in of_loads if each.implied and each.text not in IMPLIED_HEALTH)


def _some_level_holds(search: _Search, bracket: Bracket) -> CriterionResult:
    text, reason = "healthy holds at some level", metrics.in_words(search.planned, bracket)
    unit = metrics.metrics_of(search.planned.closed)["capacity"].unit
    if bracket.low:
        return CriterionResult(text, "pass", bracket.low.level, unit, reason, implied=True)
    if search.ended and bracket.high and not bracket.between:
        why = next(each.reason for each in bracket.high.readings if each.outcome == "broke")
        reason = f"not even {search.at(bracket.high.level)}: {why}"
        return CriterionResult(text, "fail", None, unit, reason, implied=True)
    return CriterionResult(text, "unknown", None, unit, reason, implied=True)


def _never_excused(terms: Terms, search: _Search, bracket: Bracket) -> Iterator[tuple[str, list[CriterionResult]]]:
    """Errors are expected past the limit, and so is a death. A wrong reply never is, nor a death within the limit.

    That holds for the plan's own criteria on them too, or stating one would ask for less than leaving it implied.
    """
    most = bracket.low.level if bracket.low else 0.0
    required = {text.strip() for text in terms.require}
    for trial, whole in zip(search.trials, search.wholes, strict=True):
        is_within = trial.tally.zero is None or (trial.reading.level <= most and trial.role != "rest")
        broken = []
        for each in (each for each in whole.criteria if each.outcome == "fail"):
            names = {each.text, *metrics_named([each.text])}
            is_wrong = "wrong" in names and (each.implied or each.text in required)
            if is_wrong or (is_within and not names.isdisjoint(_OF_DEATHS)):
                broken.append(each)
        yield search.at(trial.reading.level), broken


def _gates(search: _Search, bracket: Bracket, answers: Sequence[tuple[str, Judgement]]) -> Iterator[Gate]:
    yield from search_gates(search.planned, bracket, search.ended)
    others = [
        (search.at(trial.reading.level), [gate for gate in trial.judgement.gates if _concerns_the_run(gate, trial)])
        for trial in search.trials
    ]
    yield from worst_gates([*others, *((where, each.gates) for where, each in answers)])


def _concerns_the_run(gate: Gate, trial: Trial) -> bool:
    return gate.name in _GATES_OF_EVERY_LOAD or (trial.reading.outcome == "stopped" and gate.name == "load-delivered")


def _breakdown(trials: Sequence[Trial], bracket: Bracket, bottleneck: Bottleneck | None) -> Iterator[Breakdown]:
    if bottleneck:
        top = bracket.barrier if bottleneck.kind in ("generator", "samples") else bracket.high
        yield Breakdown({"ran_out": bottleneck.kind}, {"level": (top or bracket.rungs[-1]).level})
    for number, trial in enumerate(trials, 1):
        filters = {"load": str(number), "role": trial.role, "outcome": trial.reading.outcome}
        yield Breakdown(filters, {"level": trial.reading.level, **trial.judgement.metrics})


def _deaths_past_the_limit(search: _Search, bracket: Bracket, reproduce: str) -> Iterator[Finding]:
    deaths: list[tuple[float, str]] = []
    level = 0.0
    for trial in search.trials:
        level = level if trial.role == "rest" else trial.reading.level  # A death in a rest comes of the step before it.
        if trial.reading.has_died and bracket.low and level > bracket.low.level:
            deaths.append((level, trial.reading.reason))
    for level, reason in sorted(deaths)[:1]:
        yield Finding(
            id=DIES,
            kind=DIES,
            severity="medium",
            basis="EXECUTED",
            title=f"past its capacity, {search.at(level)}, {reason}",
            reproduce=reproduce,
            next="Bound the work that it takes on, and refuse the rest with 429 or 503.",
        )


def _not_tested(search: _Search, bracket: Bracket) -> Iterator[str]:
    planned = search.planned
    if bracket.low:
        longest = show_seconds(max(each.seconds for each in bracket.low.readings))
        yield f"That the capacity lasts: each step took {longest}. Try it with load.soak."
    if bracket.low and not bracket.high:
        yield f"The service's limit: it is at least {show_level(bracket.low.level, planned.closed)}."
    if not planned.owns_services:
        yield "A cold start: the plan starts no service."
    yield "Failures of the service's dependencies."
    if not planned.demand and not search.own:
        yield "Whether the capacity is enough: no criterion limits it. Declare capacity.demand."
