"""The mode that searches for the highest level of load at which a service is healthy."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from loadproof.experiment.context import Context
from loadproof.modes.capacity.checks import check_search
from loadproof.modes.capacity.gates import GATES
from loadproof.modes.capacity.judging import DIES, judge
from loadproof.modes.capacity.recording import Recording
from loadproof.modes.load import LOAD_FINDINGS, LOAD_GATES
from loadproof.modes.mode import Mode
from loadproof.plan.tree import Flaw

if TYPE_CHECKING:
    from loadproof.modes.catalog import Plan


def check(plan: "Plan") -> Iterable[Flaw]:
    assert plan.capacity is not None
    return check_search(plan, plan.capacity)


async def record(plan: "Plan", context: Context) -> None:
    assert plan.capacity is not None
    await Recording(plan, plan.capacity, context).run()


CAPACITY = Mode("capacity", (*GATES, *LOAD_GATES), (DIES, *LOAD_FINDINGS), check, record, judge, shapes_load=True)
