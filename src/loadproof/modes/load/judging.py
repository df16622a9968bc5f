"""A load's evidence, judged."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from msgspec.structs import replace

from loadproof.evidence.events import Event, LoadPlanned, Terms
from loadproof.evidence.result import Breakdown, CriterionResult, ErrorGroup, Figures, Redirect
from loadproof.judge import metrics
from loadproof.judge.fault_gates import fault_gates, voiding_reason
from loadproof.judge.gates import load_gates
from loadproof.judge.latency import Ruling
from loadproof.judge.phasing import assign_phases
from loadproof.judge.rulings import rule
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion, parse_criterion
from loadproof.language.text import counted
from loadproof.language.units import show, show_seconds
from loadproof.modes.load.aspects import ASPECTS, LOAD_METRICS
from loadproof.modes.load.aspects.aspect import Aspect
from loadproof.modes.load.blocks import blocks_of, subject_of
from loadproof.modes.load.faults import fault_breakdown, fault_results, untested_by_faults
from loadproof.modes.load.findings import findings
from loadproof.modes.load.implied import implied_facts, implied_limits, reported
from loadproof.modes.load.replayed import untested_by_replay
from loadproof.modes.mode import Judgement


class JudgedLoad(NamedTuple):
    tally: Tally
    judgement: Judgement


def judge(terms: Terms, stream: Iterable[Event], reproduce: str) -> Judgement:
    return next((each.judgement for each in judge_loads(terms, stream, reproduce)), Judgement())


def judge_loads(terms: Terms, stream: Iterable[Event], reproduce: str) -> Iterator[JudgedLoad]:
    """Each load of a run by itself. Its events are those from its LoadPlanned until the next."""
    tally: Tally | None = None
    aspects: list[Aspect] = []
    for event in stream:
        if isinstance(event, LoadPlanned):
            if tally:
                yield JudgedLoad(tally, _judge_load(terms, tally, aspects, reproduce))
            tally = Tally(event)
            aspects = [kind(terms, tally) for kind in ASPECTS]
        elif tally:
            tally.take(event)
            for aspect in aspects:
                aspect.take(event)
    if tally:
        yield JudgedLoad(tally, _judge_load(terms, tally, aspects, reproduce))


def _judge_load(terms: Terms, tally: Tally, aspects: Sequence[Aspect], reproduce: str) -> Judgement:
    tally.close()
    assign_phases(tally, terms.healthy)
    stated = list(_stated(terms, tally))
    judges = {name: aspect for aspect in aspects for name in aspect.metrics}
    ruled = [(each, judges[each.family].rule(each) if each.family in judges else rule(each, tally)) for each in stated]
    more = (aspect.judge(stated, reproduce) for aspect in aspects)
    return reduce(Judgement.joined, more, _judge_traffic(terms, tally, ruled, reproduce))


def _stated(terms: Terms, tally: Tally) -> Iterator[Criterion]:
    """With no faults, `healthy` counts as required; around an overload that is to be recovered from, only before it."""
    healthy = [] if tally.planned.faults else [text for text in terms.healthy if text not in terms.require]
    for text in dict.fromkeys(terms.require + healthy):
        criterion = parse_criterion(text, LOAD_METRICS)
        if text in healthy and tally.must_recover:
            filters = {**criterion.filters, "phase": "baseline"}
            criterion = dataclasses.replace(criterion, text=f"{text} (in the baseline)", filters=filters)
        yield criterion


def _judge_traffic(terms: Terms, tally: Tally, ruled: list[tuple[Criterion, Ruling]], reproduce: str) -> Judgement:
    stated = [criterion for criterion, _ in ruled]
    implied = list(implied_limits(tally, stated))
    figures = _figures(tally)
    breakdown = list(_breakdown(tally))
    errors, redirects = _errors(tally), _redirects(tally)
    faults = list(fault_results(tally))
    criteria = [
        *(reported(*pair) for pair in ruled),
        *(reported(*pair, implied=True) for pair in implied),
        *implied_facts(tally, stated, terms.healthy),
    ]
    return Judgement(
        subject=subject_of(tally.planned),
        criteria=[*_aborted(tally), *_unless_void(criteria, voiding_reason(tally))],
        gates=[*fault_gates(tally), *load_gates(tally, ruled + implied)],
        metrics=figures,
        breakdown=breakdown,
        errors=errors,
        redirects=redirects,
        faults=faults,
        findings=list(findings(tally, reproduce)),
        not_tested=list(_not_tested(tally, stated)),
        blocks=list(blocks_of(tally, figures, breakdown, redirects, faults)),
    )


def _unless_void(criteria: Sequence[CriterionResult], reason: str | None) -> Iterator[CriterionResult]:
    for each in criteria:
        is_void = reason and each.outcome == "fail"
        yield replace(each, outcome="unknown", reason=f"{each.reason}, but {reason}") if is_void else each


def _aborted(tally: Tally) -> Iterator[CriterionResult]:
    if event := tally.aborted:
        unit = parse_criterion(event.criterion, metrics.METRICS).unit
        clock = event.at - (tally.zero or 0.0)
        when = f"after {show_seconds(round(clock, 1))}" if clock > 0 else "in the warm-up"
        reason = f"it reached {show(event.observed, unit)}, and the load was stopped {when}"
        yield CriterionResult(f"abort_if {event.criterion}", "fail", metrics.tidy(event.observed), unit, reason)


def _figures(tally: Tally) -> Figures:
    figures = metrics.request_figures(tally, {})
    figures |= {name: metrics.run_figure(name, tally) for name in metrics.RUN_METRICS}
    if tally.planned.faults or tally.comebacks:
        figures["recovery"] = metrics.tidy(metrics.recovery_figure(tally, {}))
    return figures | metrics.service_figures(tally, {}) if tally.planned.processes else figures


def _breakdown(tally: Tally) -> Iterator[Breakdown]:
    yield from _parts(tally, {})
    phases = tally.phases({})
    for phase in phases if len(phases) > 1 else ():
        filters = {"phase": phase}
        usage = metrics.service_figures(tally, filters) if tally.planned.processes else {}
        yield Breakdown(filters, metrics.request_figures(tally, filters) | usage)
        yield from _parts(tally, filters)
    yield from fault_breakdown(tally)


def _parts(tally: Tally, within: dict[str, str]) -> Iterator[Breakdown]:
    for name in tally.planned.step_names:
        yield Breakdown(filters := {"step": name, **within}, metrics.request_figures(tally, filters))
    for name in () if tally.planned.replay else tally.planned.journeys:
        filters = {"journey": name, **within}
        yield Breakdown(filters, metrics.request_figures(tally, filters) | metrics.journey_figures(tally, filters))
    for name in tally.planned.processes:
        yield Breakdown(filters := {"service": name, **within}, metrics.service_figures(tally, filters))


def _errors(tally: Tally) -> list[ErrorGroup]:
    counts: Counter[tuple[str, str, str]] = Counter()
    samples: dict[tuple[str, str, str], str] = {}
    for error in tally.errors.values():
        key = (tally.planned.steps[error.step].name, error.ending, error.cause)
        counts[key] += error.count
        samples[key] = samples.get(key) or error.sample
    return [ErrorGroup(*key, count, samples[key]) for key, count in counts.most_common()]


def _redirects(tally: Tally) -> list[Redirect]:
    counts: Counter[tuple[str, int, str]] = Counter()
    for (step, status, destination), count in tally.redirects.items():
        counts[tally.planned.steps[step].name, status, destination] += count
    return [Redirect(*key, count) for key, count in counts.most_common()]


def _not_tested(tally: Tally, stated: Sequence[Criterion]) -> Iterator[str]:
    planned = tally.planned
    if not planned.faults and not any(metrics.is_latency(each.metric) for each in stated):
        yield 'Latency: no criterion limits it. Add one, such as "p99 < 200ms".'
    limited = {phase for each in stated if each.metric == "errors" for phase in tally.phases(each.filters)}
    if "overload" in set(tally.phases({})) - limited:
        yield 'Errors under overload: no criterion limits them. Add one, such as "errors(phase=overload) < 50%".'
    if planned.stages[-1].phase == "overload":
        yield "Whether the service comes back: no stage follows the overload."
    if planned.replay:
        yield from untested_by_replay(planned, planned.replay)
    elif unchecked := [step.name for step in planned.steps if not step.checks_body and step.switched_on]:
        names = list(dict.fromkeys(unchecked))
        yield f"The content of replies to {', '.join(names[:5])}{' and others' * (len(names) > 5)}: no expect reads it."
    running = {step.journey for step in planned.steps if step.switched_on}
    if off := [name for name in planned.journeys if name not in running and not planned.replay]:
        yield f"Journeys with no weight: {', '.join(off)}."
    if planned.closed and tally.is_saturated:
        yield "The service's limit: loadproof was at its own CPU limit, so the throughput is a lower bound."
    elif planned.closed:
        yield "A fixed arrival rate: looping users send less when the service slows down."
    if tally.relogins:
        logins = counted(tally.relogins, "login")
        yield f"Why {logins} expired, and had to be made again. To limit that, require relogins."
    if not planned.processes:
        yield "The service's CPU and memory: the plan starts and watches no process."
    yield from untested_by_faults(tally, stated)
