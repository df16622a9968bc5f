"""The mode that repeats one load at several sizes of data."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from loadproof.evidence.topics.growth import GrowthPlanned
from loadproof.experiment.conducting import conduct
from loadproof.experiment.context import Context
from loadproof.modes.growth.checks import check_growth
from loadproof.modes.growth.judging import GATES, judge
from loadproof.modes.load import LOAD_FINDINGS, LOAD_GATES, abort_conditions
from loadproof.modes.mode import Mode
from loadproof.plan.sections import Source
from loadproof.plan.tree import Flaw

if TYPE_CHECKING:
    from loadproof.modes.catalog import Plan


def check(plan: "Plan") -> Iterable[Flaw]:
    assert plan.growth is not None
    return check_growth(plan, plan.growth)


async def record(plan: "Plan", context: Context) -> None:
    assert plan.growth is not None
    context.emit(GrowthPlanned(sizes=list(plan.growth.sizes)))
    for size in plan.growth.sizes:
        bounded = {name: _up_to(plan.data[name], size) for name in plan.growth.bounds}
        sized = plan.model_copy(update={"data": plan.data | bounded})
        if not await conduct(sized, abort_conditions(plan), context, label=f"size {size:,}", values={"size": size}):
            return


def _up_to(source: Source, highest: int) -> Source:
    assert source.span is not None
    return source.model_copy(update={"span": (source.span[0], highest)})


GROWTH = Mode("growth", (*GATES, *LOAD_GATES), LOAD_FINDINGS, check, record, judge, run_names=("size",))
