"""The criteria that every load has, whether or not its plan says so."""

from collections.abc import Iterator, Sequence

from loadproof.evidence.result import CriterionResult
from loadproof.evidence.traffic import Requests
from loadproof.judge.latency import Ruling
from loadproof.judge.metrics import METRICS, tidy
from loadproof.judge.rulings import rule, rule_on_requests
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion, parse_criterion

_EXEMPT_PHASES = ("fault", "recovery", "overload")


def reported(criterion: Criterion, ruling: Ruling, implied: bool = False) -> CriterionResult:
    return CriterionResult(
        criterion.text, ruling.outcome, tidy(ruling.observed), criterion.unit, ruling.reason, implied
    )


def implied_criteria(tally: Tally, stated: Sequence[Criterion]) -> Iterator[CriterionResult]:
    for text in ("errors < 0.1%", "wrong == 0"):
        criterion = parse_criterion(text, METRICS)
        requests = _uncovered(tally, [each for each in stated if each.metric == criterion.metric])
        # Requests that a stated criterion leaves out may be none at all, such as those of a journey with no weight.
        if requests is not None and (requests.count or not tally.selected({}).count):
            yield reported(criterion, rule_on_requests(criterion, requests, tally), implied=True)
    yield _every_step_works(tally)
    if tally.planned.processes and not any(each.metric == "exits" and not each.filters for each in stated):
        criterion = parse_criterion("exits == 0", METRICS)
        ruling = rule(criterion, tally)
        yield CriterionResult("no service exits", ruling.outcome, ruling.observed, "count", ruling.reason, True)


def _uncovered(tally: Tally, covering: Sequence[Criterion]) -> Requests | None:
    """The requests that no stated criterion speaks for. Nothing, if there can be none."""
    parts = {(step, phase) for step in tally.steps({}) for phase in tally.phases({}) if phase not in _EXEMPT_PHASES}
    for criterion in covering:
        parts -= {(step, phase) for step in tally.steps(criterion.filters) for phase in tally.phases(criterion.filters)}
    total = Requests()
    for step, phase in sorted(parts):
        total.absorb(tally.requests([step], [phase]))
    return total if parts else None


def _every_step_works(tally: Tally) -> CriterionResult:
    text = "every step has a good request"
    steps = {index: step for index, step in enumerate(tally.planned.steps) if step.switched_on}
    counts = {index: tally.requests([index], tally.phases({})) for index in steps}
    lacking = [index for index in steps if not counts[index].latency.good.count]
    spared = 0 if tally.ran_in_full else 1  # Requests that an early end cut off prove nothing.
    broken = [index for index in lacking if counts[index].count > spared * counts[index].endings.get("unfinished", 0)]
    if not lacking:
        return CriterionResult(text, "pass", 0, "count", f"{len(steps)} of {len(steps)}", implied=True)
    names = ", ".join(dict.fromkeys(steps[index].name for index in broken or lacking))
    if broken:
        return CriterionResult(text, "fail", len(broken), "count", f"none was good for {names}", implied=True)
    return CriterionResult(text, "unknown", None, "count", f"no data: nothing was measured for {names}", implied=True)
