"""An experiment from start to end: a fresh rig, a load on it, and perhaps more loads on the same rig."""

import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from loadproof.evidence import events
from loadproof.experiment.collectors import COLLECTORS
from loadproof.experiment.context import Context, first_of
from loadproof.experiment.loading import Loading
from loadproof.experiment.preflight import network_settings
from loadproof.language.criteria import Criterion
from loadproof.plan.sections import SharedSections
from loadproof.rig.commands import BlockedError
from loadproof.rig.rig import Rig, fresh_rig
from loadproof.wire.network import Network


class Stand:
    """A rig on which loads run, one after another. What the rig reports goes to the latest load."""

    rig: Rig

    def __init__(self, context: Context, first: Loading) -> None:
        self.context = context
        self._loading = first
        self._aside: Loading | None = None
        self._collectors = [kind(self) for kind in COLLECTORS]

    @property
    def can_go_on(self) -> bool:
        """False after an interrupt, an abort, a failed login, or the loss of a worker."""
        return not self._loading.is_cut_short

    def emit(self, event: events.Event) -> None:
        (self._aside or self._loading).emit(event)

    async def load(self, plan: SharedSections, abort_if: Sequence[Criterion] = (), *, label: str = "") -> None:
        """One more load, which has no faults. Its evidence begins with a LoadPlanned of its own."""
        self._loading = Loading(plan, abort_if, self.context, label)
        await self._loading.prepare(self.rig)
        await self._loading.run(self.rig, self._collectors)

    async def aside(self, plan: SharedSections, take: events.Emit) -> bool:
        """A load outside the figures, with no faults. True if it ran in full.

        Its events, and the rig's samples meanwhile, go to `take` instead of the evidence. They have no `at`.
        """
        own = self._loading

        def emit(event: events.Event) -> None:
            take(event)
            if isinstance(event, events.ServiceExited | events.LinksLost | events.Blocked):
                own.emit(event)

        self._aside = loading = Loading(plan, (), replace(self.context, emit=emit), "")
        try:
            await loading.prepare(self.rig)
            await loading.run(self.rig, ())
        finally:
            self._aside = None
        return not loading.is_cut_short

    async def run(self, then: "Sequel | None") -> None:
        context, rig = self.context, self.rig
        async with AsyncExitStack() as stack:
            for collector in self._collectors:
                stack.push_async_callback(collector.close)
                await collector.prepare()
            await self._loading.prepare(rig)
            await first_of(self._start(), context.stop.wait())
            if context.stop.is_set():
                return
            await self._loading.run(rig, self._collectors)
            if then and self.can_go_on:
                await then(self)

    async def _start(self) -> None:
        await self.rig.start(Network(network_settings(self.rig.plan, self.rig.scope, self.context.plan_folder)))
        for collector in self._collectors:
            await collector.ready()


Sequel = Callable[[Stand], Awaitable[None]]


async def conduct(
    plan: SharedSections,
    abort_if: Sequence[Criterion],
    context: Context,
    *,
    label: str = "",
    values: Mapping[str, object] | None = None,
    then: Sequel | None = None,
) -> bool:
    """Run the plan's load on a fresh rig, and `then` whatever more is wanted there. True if a run can go on after it.

    `values` are added to those that templates find under `run`.
    """
    if not plan.is_replay:
        return await on_fresh_rig(plan, Loading(plan, abort_if, context, label), context, values, then)
    from loadproof.experiment.replay.preparing import prepare_tape  # The readers are slow to import.

    # The tape has no name, so not even a kill leaves it behind. The usual place for such files may be in memory.
    with tempfile.TemporaryFile(dir=context.run_folder) as file:
        try:
            tape = await prepare_tape(plan, file, context)
        except BlockedError as error:
            context.emit(events.Blocked(reason=context.masker.line(str(error), 1000)))
            return False
        if tape is None:
            return False
        return await on_fresh_rig(tape.plan, Loading(tape.plan, abort_if, context, label, tape), context, values, then)


async def on_fresh_rig(
    plan: SharedSections,
    first: Loading,
    context: Context,
    values: Mapping[str, object] | None = None,
    then: Sequel | None = None,
) -> bool:
    stand = Stand(context, first)
    try:
        async with fresh_rig(
            plan,
            folder=context.plan_folder,
            run_folder=context.run_folder,
            run_values={"id": context.run_id, "seed": context.seed, **(values or {})},
            masker=context.masker,
            emit=stand.emit,
        ) as stand.rig:
            await first_of(stand.run(then), stand.rig.keep_watch())
    except BlockedError as error:
        stand.emit(events.Blocked(reason=context.masker.line(str(error), 1000), log_tail=error.log_tail))
    return stand.can_go_on
