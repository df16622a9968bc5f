"""One load on a started rig: the login, the traffic with its faults, the drain and the teardown."""

import asyncio
from collections.abc import Sequence
from time import monotonic

from loadproof.evidence import events
from loadproof.experiment.collectors.collector import Collector
from loadproof.experiment.compiling import compile_workload
from loadproof.experiment.context import Context, first_of
from loadproof.experiment.injecting import Injector
from loadproof.experiment.planning import planned_load
from loadproof.experiment.replay import Tape
from loadproof.judge.aborting import AbortWatch
from loadproof.judge.baseline import BaselineWatch
from loadproof.language.criteria import Criterion
from loadproof.plan.sections import SharedSections
from loadproof.rig.rig import Rig
from loadproof.traffic.messages import Assignment, Go, Stop
from loadproof.traffic.pool import Pool, started_pool
from loadproof.traffic.workload import Workload

EARLY_DRAIN_SECONDS = 2.0  # After Ctrl-C or an abort.
TEARDOWN_SECONDS = 300.0
_HEAD_START_SECONDS = 0.05  # For every worker to have its order before the first journey is due.
_WORKER_PATIENCE_SECONDS = 15.0


class Loading:
    def __init__(
        self,
        plan: SharedSections,
        abort_if: Sequence[Criterion],
        context: Context,
        label: str,
        tape: Tape | None = None,
    ) -> None:
        self._tape = tape
        self._plan = plan
        self._context = context
        self._planned = planned = planned_load(plan, context, label, tape)
        self._watch = AbortWatch(abort_if, planned)
        self._baseline = BaselineWatch(plan.healthy, planned)
        self._halt = asyncio.Event()
        context.emit(planned)

    @property
    def is_cut_short(self) -> bool:
        return self._halt.is_set() or self._context.stop.is_set()

    def emit(self, event: events.Event) -> None:
        if isinstance(event, events.Tick):
            self._planned.name_steps(event)
        self._context.emit(event)
        self._baseline.take(event)
        if isinstance(event, events.WorkerLost | events.LinksLost | events.LoginFailed | events.Blocked):
            self._halt.set()
        elif not self._halt.is_set() and (aborted := self._watch.take(event)):
            self._context.emit(aborted)
            self._halt.set()

    async def prepare(self, rig: Rig) -> None:
        """A load with faults must be prepared before any service is set up."""
        self._injector = Injector(rig, self._context, self.emit, self._halt)
        await self._injector.prepare()

    async def run(self, rig: Rig, collectors: Sequence[Collector]) -> None:
        context = self._context
        workload = compile_workload(self._plan, rig.scope, rig.origins, context.plan_folder, context.seed, self._tape)
        try:
            await self._load(workload, rig, collectors)
            for collector in collectors:
                if not self.is_cut_short:
                    await collector.after_load(self._plan)
        finally:
            if workload.teardown:
                await self._tear_down(workload)
                rig.observe()  # The teardown may have brought a service down.

    async def _load(self, workload: Workload, rig: Rig, collectors: Sequence[Collector]) -> None:
        context, workers = self._context, self._planned.workers
        if workload.login:
            users = max(stage.last for stage in workload.stages) if workload.closed else max(workload.sessions, workers)
            self.emit(events.LoggingIn(users=round(users)))
        assignments = [Assignment(workload, worker, workers) for worker in range(workers)]
        async with started_pool(assignments, self.emit, context.masker) as pool:
            await first_of(pool.ready.wait(), pool.finished.wait(), context.stop.wait())
            if pool.finished.is_set() or context.stop.is_set():
                return
            lead = _HEAD_START_SECONDS - workload.stages[0].start
            zero = monotonic() + lead
            pool.tell(Go(zero))
            self.emit(events.LoadStarted(warmup_seconds=lead))
            rig.observe()
            self._injector.start(pool, zero, self._baseline)
            try:
                watches = (collector.watch(self._plan, zero) for collector in collectors)
                await first_of(self._await_end(pool, zero, workload), *watches)
            finally:
                await self._injector.finish()
            rig.observe()
            for collector in collectors:
                await collector.end_load()

    async def _await_end(self, pool: Pool, zero: float, workload: Workload) -> None:
        context = self._context
        longest = zero + workload.stages[-1].end + workload.drain_seconds + _WORKER_PATIENCE_SECONDS - monotonic()
        await first_of(pool.finished.wait(), context.stop.wait(), self._halt.wait(), timeout=longest)
        if not pool.finished.is_set() and (context.stop.is_set() or self._halt.is_set()):
            self.emit(events.LoadStopped(clock=round(monotonic() - zero, 4)))
            pool.tell(Stop(EARLY_DRAIN_SECONDS))
            await first_of(pool.finished.wait(), context.hurry.wait(), timeout=EARLY_DRAIN_SECONDS)
            pool.tell(Stop(0))
            await first_of(pool.finished.wait(), timeout=EARLY_DRAIN_SECONDS)
        if not pool.finished.is_set():
            pool.give_up("it stopped answering")

    async def _tear_down(self, workload: Workload) -> None:
        context = self._context
        self.emit(events.TearingDown())

        def emit(event: events.Event) -> None:
            if isinstance(event, events.TornDown):  # A lost worker shows as a teardown that did not finish.
                event.residue = [context.masker.line(text) for text in event.residue]
                self.emit(event)

        async with started_pool([Assignment(workload, 0, 1, is_teardown=True)], emit, context.masker) as pool:
            await first_of(pool.finished.wait(), context.hurry.wait(), timeout=TEARDOWN_SECONDS)
            pool.tell(Stop(0))
            await first_of(pool.finished.wait(), timeout=EARLY_DRAIN_SECONDS if context.hurry.is_set() else 30)
