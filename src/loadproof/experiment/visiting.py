"""A fresh rig for a mode that sends its few requests itself, with no workers."""

from collections.abc import Awaitable, Callable, Sequence

from loadproof.evidence import events
from loadproof.experiment.collectors.collector import Collector
from loadproof.experiment.conducting import Stand
from loadproof.experiment.context import Context, first_of
from loadproof.experiment.loading import Loading
from loadproof.plan.sections import SharedSections
from loadproof.rig.commands import BlockedError
from loadproof.rig.rig import Rig, fresh_rig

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
    stand = Stand(context, _Visit(plan, context, work))
    try:
        async with fresh_rig(
            plan,
            folder=context.plan_folder,
            run_folder=context.run_folder,
            run_values={"id": context.run_id, "seed": context.seed},
            masker=context.masker,
            emit=stand.emit,
        ) as stand.rig:
            await first_of(stand.run(None), stand.rig.keep_watch())
    except BlockedError as error:
        stand.emit(events.Blocked(reason=context.masker.line(str(error), 1000), log_tail=error.log_tail))
