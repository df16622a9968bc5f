"""A fresh rig for a mode that sends its few requests itself, with no workers."""

from collections.abc import Awaitable, Callable, Sequence

from loadproof.experiment.collectors.collector import Collector
from loadproof.experiment.conducting import on_fresh_rig
from loadproof.experiment.context import Context
from loadproof.experiment.loading import Loading
from loadproof.plan.sections import SharedSections
from loadproof.rig.rig import Rig

Work = Callable[[Rig, Sequence[Collector]], Awaitable[None]]


class _Visit(Loading):
    """Stands where a load would, so the rig is prepared, started and watched as for one."""

    def __init__(self, plan: SharedSections, context: Context, work: Work) -> None:
        super().__init__(plan, (), context, "")
        self._work = work

    async def run(self, rig: Rig, collectors: Sequence[Collector]) -> None:
        await self._work(rig, collectors)


async def visit(plan: SharedSections, context: Context, work: Work) -> None:
    """Await `work` once every service is ready. The evidence begins with a LoadPlanned, which names the steps."""
    await on_fresh_rig(plan, _Visit(plan, context, work), context)
