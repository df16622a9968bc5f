"""A smoke gate's evidence, judged. Only what is confirmed, on the expected revision, can fail it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce

from msgspec import structs

from loadproof.evidence.events import Event, LoadPlanned, Terms
from loadproof.evidence.result import Breakdown, CriterionResult, ErrorGroup, Figures, Outcome
from loadproof.evidence.topics.smoke import SmokePlanned
from loadproof.judge import metrics, verdict
from loadproof.judge.latency import Ruling
from loadproof.judge.rulings import rule
from loadproof.language.criteria import Criterion, parse_criterion
from loadproof.language.text import counted
from loadproof.language.units import show
from loadproof.modes.load.implied import reported
from loadproof.modes.mode import Judgement
from loadproof.modes.smoke.blocks import blocks_of, not_tested, subject_of
from loadproof.modes.smoke.gates import smoke_gates
from loadproof.modes.smoke.metrics import COUNTS, OF_REQUESTS, OF_SERVICES, SMOKE_METRICS
from loadproof.modes.smoke.rounds import limit_ms
from loadproof.modes.smoke.totals import Totals

_VOID = "it was not the expected revision that answered"


def judge(terms: Terms, stream: Iterable[Event], reproduce: str) -> Judgement:
    totals = _fold(terms, stream)
    if totals is None:
        return Judgement(decision="HOLD")
    stated = [parse_criterion(text, SMOKE_METRICS) for text in dict.fromkeys(terms.require)]
    ruled = [(each, _rule(each, totals)) for each in stated]
    own = Judgement(
        subject=subject_of(totals),
        criteria=[*_aborted(totals), *(reported(*pair) for pair in ruled), *_implied(totals, stated)],
        gates=list(smoke_gates(totals, ruled)),
        metrics=_counts(totals) | _of_requests(totals, {}) | _of_services(totals, {}),
        breakdown=list(_breakdown(totals)),
        errors=_errors(totals),
        not_tested=list(not_tested(totals, terms, stated)),
        blocks=list(blocks_of(totals)),
    )
    judged = reduce(Judgement.joined, (aspect.judge(stated, reproduce) for aspect in totals.aspects), own)
    if totals.void_rounds and totals.void_rounds == totals.rounds:
        criteria = [_voided(each) if each.outcome == "fail" else each for each in judged.criteria]
        return replace(judged, criteria=criteria, findings=[], decision="HOLD")
    serious = verdict.no_serious_findings(verdict.with_acceptances(judged.findings, terms.accept))
    is_broken = any(each.outcome == "fail" for each in (*judged.criteria, serious))
    return replace(judged, decision="ROLLBACK" if is_broken else "PROMOTE")  # Anything short of a PASS makes that HOLD.


def _fold(terms: Terms, stream: Iterable[Event]) -> Totals | None:
    smoke, totals = None, None
    for event in stream:
        if totals:
            totals.take(event)
        elif isinstance(event, SmokePlanned):
            smoke = event
        elif isinstance(event, LoadPlanned) and smoke:
            totals = Totals(terms, smoke, event)
    if totals:
        totals.close()
    return totals


def _voided(criterion: CriterionResult) -> CriterionResult:
    return structs.replace(criterion, outcome="unknown", reason=f"{criterion.reason}, but {_VOID}")


def _rule(criterion: Criterion, totals: Totals) -> Ruling:
    if criterion.metric in COUNTS:
        return _rule_on_count(criterion, totals)
    for aspect in totals.aspects:
        if criterion.metric in aspect.metrics:
            return aspect.rule(criterion)
    ruling = rule(criterion, totals.sent)
    if ruling.outcome == "fail" and rule(criterion, totals.settled).outcome != "fail":
        return replace(ruling, outcome="unknown", reason=f"{ruling.reason}, but that was not confirmed")
    return ruling


def _rule_on_count(criterion: Criterion, totals: Totals) -> Ruling:
    """A count that is off says that the evidence is not what was wanted, which is no reason to roll back."""
    observed = _counts(totals)[criterion.metric]
    if not totals.rounds:
        return Ruling("unknown", None, "no data: no check was made")
    return Ruling("pass" if criterion.holds(observed or 0) else "unknown", observed, f"there were {observed:,}")


def _aborted(totals: Totals) -> Iterator[CriterionResult]:
    if event := totals.sent.aborted:
        unit = parse_criterion(event.criterion, metrics.METRICS).unit
        reason = f"it reached {show(event.observed, unit)} in round {totals.rounds:,}"
        yield CriterionResult(f"abort_if {event.criterion}", "fail", metrics.tidy(event.observed), unit, reason)


def _implied(totals: Totals, stated: Sequence[Criterion]) -> Iterator[CriterionResult]:
    outcome, reason = _every_check(totals)
    failed = totals.count("failed") if totals.rounds else None
    yield CriterionResult("every check passes", outcome, failed, "count", reason, implied=True)
    if baseline := totals.smoke.baseline:
        speed = totals.speed
        limit = f"the baseline's is {show(baseline.p99_ms, 'ms')}, so the limit is {show(limit_ms(baseline), 'ms')}"
        if speed is None:
            outcome, seen = "unknown", "no data: no check was timed on the expected revision"
        elif speed.outcome == "pass":
            outcome, seen = (
                "pass",
                show(speed.p99_ms, "ms") + ", once slow checks were timed again" * bool(totals.retimed),
            )
        else:
            outcome, seen = speed.outcome, totals.said(f"speed {speed.outcome}")
        observed = speed.p99_ms if speed else None
        yield CriterionResult("p99 within twice the baseline's", outcome, observed, "ms", f"{seen}; {limit}", True)
    if totals.planned.processes and not any(each.metric == "exits" and not each.filters for each in stated):
        ruling = rule(parse_criterion("exits == 0", metrics.METRICS), totals.sent)
        yield CriterionResult("no service exits", ruling.outcome, ruling.observed, "count", ruling.reason, implied=True)


def _every_check(totals: Totals) -> tuple[Outcome, str]:
    if failed := totals.said("failed"):
        return "fail", f"failed on the retry too: {failed}"
    if failed := totals.said("void"):
        return "unknown", f"failed twice: {failed}, but {_VOID}"
    if failed := totals.said("unconfirmed"):
        return "unknown", f"failed once, and was not retried: {failed}"
    passed = totals.count("passed", "flaky")
    if not passed:
        return "unknown", "no data: no check was made"
    if unmade := totals.said("unmade"):
        return "unknown", f"not done: {unmade}"
    flaky = totals.count("flaky")
    return "pass", f"{passed:,} of {counted(passed, 'check')}" + f", but {flaky:,} not every time" * bool(flaky)


def _counts(totals: Totals) -> Figures:
    made = totals.count("passed", "flaky", "failed", "unconfirmed")
    return {"checks": made, "flaky": totals.count("flaky"), "rounds": totals.rounds}


def _of_requests(totals: Totals, filters: Mapping[str, str]) -> Figures:
    return {name: each for name, each in metrics.request_figures(totals.sent, filters).items() if name in OF_REQUESTS}


def _of_services(totals: Totals, filters: Mapping[str, str]) -> Figures:
    figures = metrics.service_figures(totals.sent, filters) if totals.planned.processes else {}
    return {name: each for name, each in figures.items() if name in OF_SERVICES}


def _breakdown(totals: Totals) -> Iterator[Breakdown]:
    planned = totals.planned
    for kind, names in (("step", [step.name for step in planned.steps]), ("journey", planned.journeys)):
        yield from (Breakdown({kind: name}, _of_requests(totals, {kind: name})) for name in dict.fromkeys(names))
    yield from (Breakdown({"service": name}, _of_services(totals, {"service": name})) for name in planned.processes)


def _errors(totals: Totals) -> list[ErrorGroup]:
    errors = sorted(totals.sent.errors.values(), key=lambda each: -each.count)
    steps = totals.planned.steps
    return [ErrorGroup(steps[each.step].name, each.ending, each.cause, each.count, each.sample) for each in errors]
