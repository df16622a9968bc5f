"""One experiment from start to end: a fresh rig, the login, the load with its faults, the teardown."""

import asyncio
from collections.abc import Sequence
from time import monotonic

from loadproof.evidence import events
from loadproof.experiment.compiling import compile_workload
from loadproof.experiment.context import Context, first_of
from loadproof.experiment.injecting import Injector
from loadproof.experiment.preflight import network_settings
from loadproof.experiment.schedule import planned_faults
from loadproof.experiment.shape import cores, stages_of, worker_count
from loadproof.judge.aborting import AbortWatch
from loadproof.judge.baseline import BaselineWatch
from loadproof.language.criteria import Criterion
from loadproof.plan.sections import SharedSections
from loadproof.plan.steps import Step
from loadproof.rig.commands import BlockedError
from loadproof.rig.rig import Rig, fresh_rig
from loadproof.traffic.messages import Assignment, Go, Stop
from loadproof.traffic.pool import Pool, started_pool
from loadproof.traffic.workload import Workload
from loadproof.wire.network import Network

EARLY_DRAIN_SECONDS = 2.0  # After Ctrl-C or an abort.
TEARDOWN_SECONDS = 300.0
_HEAD_START_SECONDS = 0.05  # For every worker to have its order before the first journey is due.
_WORKER_PATIENCE_SECONDS = 15.0


async def conduct(plan: SharedSections, abort_if: Sequence[Criterion], context: Context) -> None:
    planned = _planned(plan, context)
    context.emit(planned)
    experiment = _Experiment(plan, planned, AbortWatch(abort_if, planned), context)
    try:
        async with fresh_rig(
            plan,
            folder=context.plan_folder,
            run_folder=context.run_folder,
            run_values={"id": context.run_id, "seed": context.seed},
            masker=context.masker,
            emit=experiment.emit,
        ) as rig:
            await first_of(experiment.run(rig), rig.keep_watch())
    except BlockedError as error:
        context.emit(events.Blocked(reason=context.masker.line(str(error), 1000), log_tail=error.log_tail))


def _planned(plan: SharedSections, context: Context) -> events.LoadPlanned:
    assert plan.load is not None
    stages = stages_of(plan.load)
    return events.LoadPlanned(
        target=context.masker.line(plan.target_text or "the steps' own URLs"),
        closed=plan.load.is_closed,
        stages=stages,
        steps=[
            events.StepName(
                name,
                step.label if step.name else context.masker.line(step.label),
                _checks_body(step),
                journey.weight > 0,
            )
            for name, journey in plan.journeys.items()
            for step in journey.steps
            if step.think is None
        ],
        journeys=list(plan.journeys),
        processes=[*plan.services, *plan.watch],
        workers=worker_count(plan, stages, context.workers, cores()),
        faults=planned_faults(plan, context.masker),
        faults_off=[name for name in plan.fault_names if name not in plan.active_faults],
    )


def _checks_body(step: Step) -> bool:
    return bool(step.expect.values or step.expect.has or step.expect.contains or step.save)


class _Experiment:
    def __init__(self, plan: SharedSections, planned: events.LoadPlanned, watch: AbortWatch, context: Context) -> None:
        self._plan = plan
        self._planned = planned
        self._watch = watch
        self._context = context
        self._halt = asyncio.Event()
        self._baseline = BaselineWatch(plan.healthy, planned)

    def emit(self, event: events.Event) -> None:
        self._context.emit(event)
        self._baseline.take(event)
        if isinstance(event, events.WorkerLost | events.LinksLost):
            self._halt.set()
        elif not self._halt.is_set() and (aborted := self._watch.take(event)):
            self._context.emit(aborted)
            self._halt.set()

    async def run(self, rig: Rig) -> None:
        context = self._context
        network = Network(network_settings(self._plan, rig.scope, context.plan_folder))
        injector = Injector(rig, context, self.emit, self._halt)
        await injector.prepare()
        await first_of(rig.start(network), context.stop.wait())
        if context.stop.is_set():
            return
        workload = compile_workload(self._plan, rig.scope, rig.origins, context.plan_folder, context.seed)
        try:
            await self._load(workload, rig, injector)
        finally:
            if workload.teardown:
                await self._tear_down(workload)
                rig.observe()  # The teardown may have brought a service down.

    async def _load(self, workload: Workload, rig: Rig, injector: Injector) -> None:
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
            injector.start(pool, zero, self._baseline)
            try:
                await self._await_end(pool, zero, workload)
            finally:
                await injector.finish()
            rig.observe()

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
