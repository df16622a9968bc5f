"""The criteria that every load has, whether or not its plan says so."""

from collections.abc import Iterator, Sequence
from itertools import product

from loadproof.evidence.result import CriterionResult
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


def implied_limits(tally: Tally, stated: Sequence[Criterion]) -> Iterator[tuple[Criterion, Ruling]]:
    """Limits on errors and on wrong replies, over the requests that no stated criterion speaks for."""
    for text in ("errors < 0.1%", "wrong == 0"):
        criterion = parse_criterion(text, METRICS)
        parts = set(product(tally.steps({}), (phase for phase in tally.phases({}) if phase not in _EXEMPT_PHASES)))
        for other in stated:
            if other.metric == criterion.metric:
                parts -= set(product(tally.steps(other.filters), tally.phases(other.filters)))
        ruling = rule_on_requests(criterion, sorted(parts), tally)
        # What is left may rightly have no requests, such as a journey with no weight.
        if parts and (ruling.observed is not None or not tally.selected({}).count):
            yield criterion, ruling


def implied_facts(tally: Tally, stated: Sequence[Criterion]) -> Iterator[CriterionResult]:
    yield _every_step_works(tally)
    if tally.planned.processes and not any(each.metric == "exits" and not each.filters for each in stated):
        ruling = rule(parse_criterion("exits == 0", METRICS), tally)
        yield CriterionResult("no service exits", ruling.outcome, ruling.observed, "count", ruling.reason, implied=True)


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
