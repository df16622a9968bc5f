"""The criteria that every load has, whether or not its plan says so."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from loadproof.evidence.result import CriterionResult
from loadproof.judge.latency import Ruling
from loadproof.judge.metrics import METRICS, SERVICE_METRICS, tidy
from loadproof.judge.phasing import without_faults
from loadproof.judge.rulings import rule, rule_on_requests
from loadproof.judge.tally import TROUBLED_PHASES, Tally
from loadproof.language.criteria import Criterion, parse_criterion


def reported(criterion: Criterion, ruling: Ruling, implied: bool = False) -> CriterionResult:
    return CriterionResult(
        criterion.text, ruling.outcome, tidy(ruling.observed), criterion.unit, ruling.reason, implied
    )


def implied_limits(tally: Tally, stated: Sequence[Criterion]) -> Iterator[tuple[Criterion, Ruling]]:
    """Limits on errors and on wrong replies, over the requests that no stated criterion speaks for."""
    # Under faults, a wrong answer is no fair way to fail, unless loadproof has rewritten it.
    rewritten = [{"fault": fault.name, "phase": "fault"} for fault in tally.planned.faults if fault.alters_replies]
    for text, exempt, excused in (("errors < 0.1%", TROUBLED_PHASES, []), ("wrong == 0", ("overload",), rewritten)):
        criterion = parse_criterion(text, METRICS)
        parts = set(product(tally.steps({}), (phase for phase in tally.phases({}) if phase not in exempt)))
        own = [other for other in stated if other.metric == criterion.metric]
        for other in (other for other in own if "fault" not in other.filters):
            parts -= set(product(tally.steps(other.filters), tally.phases(other.filters)))
        rest = without_faults(tally, [*excused, *(other.filters for other in own if "fault" in other.filters)])
        ruling = rule_on_requests(criterion, sorted(parts), rest)
        if left_out := [phase for phase in tally.phases({}) if phase in exempt]:
            ruling = replace(ruling, reason=f"{ruling.reason}, outside {' and '.join(left_out)}")
        # What is left may rightly have no requests, such as a journey with no weight.
        if parts and (ruling.observed is not None or not tally.selected({}).count):
            yield criterion, ruling


def implied_facts(tally: Tally, stated: Sequence[Criterion], healthy: Sequence[str]) -> Iterator[CriterionResult]:
    yield _every_step_works(tally)
    if tally.planned.processes and not any(each.metric == "exits" and not each.filters for each in stated):
        ruling = rule(parse_criterion("exits == 0", METRICS), tally)
        yield CriterionResult("no service exits", ruling.outcome, ruling.observed, "count", ruling.reason, implied=True)
    if tally.faults.injected or any(each.recovers for each in tally.comebacks):
        yield _health_comes_back(tally, healthy)


def _health_comes_back(tally: Tally, healthy: Sequence[str]) -> CriterionResult:
    """How soon is for `recovery` to limit. A later fault, such as a restart, must not be what cured an earlier one."""
    ends = [(fault.end, name, tally.recoveries[name]) for name, fault in tally.faults.injected.items()]
    ends += ((each.end, "the overload", recovery) for each, recovery in tally.comebacks.items() if each.recovers)
    _, last, recovery = max(ends, key=lambda each: each[0])
    outcome, reason = recovery.outcome, recovery.reason
    if outcome == "unknown" and math.isfinite(recovery.most):
        outcome, reason = "pass", "it held after the overload"
    for name, earlier in tally.recoveries.items():
        if outcome == "pass" and earlier.was_still_ill and name != last:
            outcome, reason = "unknown", f"after {name} it had not, when {earlier.reason}. Leave more time between them"
    for criterion in (parse_criterion(text, METRICS) for text in tally.health if outcome == "pass"):
        if criterion.metric in SERVICE_METRICS:
            ruling = rule(replace(criterion, filters={**criterion.filters, "phase": "after"}), tally)
            if ruling.outcome != "pass":
                outcome, reason = ruling.outcome, f"afterwards, {criterion.text} got {ruling.reason}"
    if outcome == "pass":
        said = ", ".join(tally.health) + " (derived from the baseline)" * {*tally.health}.isdisjoint(healthy)
        reason = f"{said}: after {last}, {reason.replace('health then', 'it')}"
    return CriterionResult("health comes back", outcome, None, "count", reason, implied=True)


def _every_step_works(tally: Tally) -> CriterionResult:
    text = "every step has a good request"
    steps = {index: step for index, step in enumerate(tally.planned.steps) if step.switched_on}
    counts = {index: tally.requests([index], tally.phases({})) for index in steps}
    if tally.planned.replay:  # A file may have a rare request only while a fault is on.
        calm = [phase for phase in tally.phases({}) if phase not in TROUBLED_PHASES]
        excused = (index for index in counts if counts[index].count and not counts[index].latency.good.count)
        for index in [index for index in excused if not tally.requests([index], calm).count]:
            del steps[index]
    lacking = [index for index in steps if not counts[index].latency.good.count]
    spared = 0 if tally.ran_in_full else 1  # Requests that an early end cut off prove nothing.
    broken = [index for index in lacking if counts[index].count > spared * counts[index].endings.get("unfinished", 0)]
    if not lacking:
        return CriterionResult(text, "pass", 0, "count", f"{len(steps)} of {len(steps)}", implied=True)
    names = ", ".join(dict.fromkeys(steps[index].name or steps[index].journey for index in broken or lacking))
    if broken:
        return CriterionResult(text, "fail", len(broken), "count", f"none was good for {names}", implied=True)
    return CriterionResult(text, "unknown", None, "count", f"no data: nothing was measured for {names}", implied=True)
