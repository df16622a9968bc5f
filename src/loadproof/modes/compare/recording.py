"""Running both builds in turn. The order is AB, BA, so that a machine that drifts favours neither."""

import dataclasses
from typing import TYPE_CHECKING

from loadproof.evidence.events import Blocked, Event, Progress, Terms
from loadproof.evidence.topics.compare import ComparisonPlanned, Side, SideBegan
from loadproof.experiment.conducting import conduct
from loadproof.experiment.context import Context
from loadproof.modes.compare.flattening import flattened, is_of_the_work
from loadproof.modes.compare.judging import Pairs
from loadproof.modes.load import abort_conditions
from loadproof.plan.sections import SharedSections
from loadproof.plan.writing import plan_values

if TYPE_CHECKING:
    from loadproof.modes.catalog import Plan

_SEEDS = 2**63
_MOST_OVERRIDES = 20


async def record(plan: "Plan", context: Context) -> None:
    assert plan.compare is not None
    baseline, masker = context.variants["baseline"], context.masker
    overrides = list(flattened(plan_values(plan.compare.baseline, masker)))
    overrides.sort(key=lambda each: not is_of_the_work(each[0]))  # The report warns of these, so they are kept.
    planned = ComparisonPlanned(
        metric=plan.compare.metric.strip(),
        pairs=plan.compare.pairs,
        overrides={masker.line(key): masker.line(value) for key, value in overrides[:_MOST_OVERRIDES]},
        baseline_require=list(baseline.required),
        baseline_healthy=list(baseline.healthy),
    )
    context.emit(planned)
    pairs = Pairs(_terms(plan), planned, "")
    sides: list[tuple[Side, SharedSections]] = [("baseline", baseline), ("candidate", plan)]
    for pair in range(1, 2 * planned.pairs + 1):
        if pair == planned.pairs + 1:
            if not pairs.is_undecided:
                return
            context.emit(Progress(text=f"{planned.pairs} pairs cannot tell, so {planned.pairs} more follow"))
        for side, own in sides if pair % 2 else reversed(sides):
            began = SideBegan(pair=pair, side=side, seed=(context.seed + pair - 1) % _SEEDS)
            if context.stop.is_set() or not await _run(own, began, pairs, context):
                return
        if pairs.is_spoilt:
            return


async def _run(plan: SharedSections, began: SideBegan, pairs: Pairs, context: Context) -> bool:
    seen: list[Event] = []

    def emit(event: Event) -> None:
        if isinstance(event, Blocked):
            event.reason = f"in the {began.side}, {event.reason}"
        context.emit(event)
        seen.append(event)

    emit(began)
    own = dataclasses.replace(context, seed=began.seed, emit=emit)
    if not await conduct(plan, abort_conditions(plan), own, label=f"pair {began.pair}, {began.side}"):
        return False
    pairs.add(began, seen)
    return True


def _terms(plan: SharedSections) -> Terms:
    """As much of them as bears on whether to go on."""
    require, healthy = list(plan.required), list(plan.healthy)
    return Terms(name=plan.name, require=require, healthy=healthy, abort_if=[], accept=plan.accept, waive=plan.waive)
