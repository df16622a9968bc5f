"""A smoke gate's rounds on one rig: each within the budget, and each followed by the teardown."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, islice
from time import monotonic, strftime
from typing import TYPE_CHECKING

from msgspec import structs

from loadproof.evidence import events
from loadproof.evidence.topics.smoke import Baseline, SmokePlanned, SmokeRound, SmokeStarted
from loadproof.experiment.collectors.collector import Collector
from loadproof.experiment.collectors.limits import LimitsCollector
from loadproof.experiment.collectors.tables import TablesCollector
from loadproof.experiment.compiling import compile_workload
from loadproof.experiment.context import Context, first_of
from loadproof.experiment.loading import TEARDOWN_SECONDS
from loadproof.experiment.planning import planned_load
from loadproof.experiment.shape import with_steady_load
from loadproof.experiment.visiting import visit
from loadproof.judge.aborting import AbortWatch
from loadproof.language.templates import render
from loadproof.modes.load import abort_conditions
from loadproof.modes.smoke.baselines import find_baseline
from loadproof.modes.smoke.revisions import with_question
from loadproof.modes.smoke.rounds import Round
from loadproof.modes.smoke.section import Smoke
from loadproof.modes.smoke.thinning import Thinner
from loadproof.modes.smoke.walking import Walker
from loadproof.plan.sections import SharedSections
from loadproof.rig.rig import Rig
from loadproof.traffic.caller import LocalCrew
from loadproof.traffic.teardown import Teardown
from loadproof.traffic.users import Crew

if TYPE_CHECKING:
    from loadproof.modes.catalog import Plan


async def record(plan: "Plan", context: Context) -> None:
    smoke = plan.smoke
    assert smoke is not None
    try:
        baseline = None if smoke.baseline is None else find_baseline(smoke.baseline)
    except ValueError as error:
        context.emit(events.Blocked(reason=context.masker.line(f"the baseline has changed: {error}")))
        return
    load = plan.load and plan.load.model_copy(update={"think": None})  # That paces a load, and no check needs it.
    steady = with_steady_load(plan.model_copy(update={"load": load, "leaks": None}), 1, smoke.budget, closed=True)
    rounds = _Rounds(steady, smoke, baseline, context)
    context.emit(rounds.settings)
    await visit(steady, replace(context, emit=rounds.emit), rounds.run)


class _Rounds:
    def __init__(self, plan: SharedSections, smoke: Smoke, baseline: Baseline | None, context: Context) -> None:
        self._plan = plan
        self._smoke = smoke
        self._context = context
        self._revision = smoke.revision and render(smoke.revision, {"env": os.environ}).strip()
        self._planned = planned_load(plan, context, "")
        self._watch = AbortWatch(abort_conditions(plan), self._planned)
        self._thinner = Thinner(context.emit)
        self.settings = SmokePlanned(
            budget_seconds=smoke.budget,
            rounds=smoke.planned_rounds,
            every_seconds=smoke.every,
            revision=self._revision and context.masker.line(self._revision, 80),
            baseline=baseline,
            has_login=bool(plan.login),
            has_teardown=bool(plan.teardown),
        )

    def emit(self, event: events.Event) -> None:
        self._watch.take(event)
        self._thinner.take(event)

    async def run(self, rig: Rig, collectors: Sequence[Collector]) -> None:
        context, source = self._context, self._smoke.revision_from
        plan = with_question(self._plan, source) if source else self._plan
        workload = compile_workload(plan, rig.scope, rig.origins, context.plan_folder, context.seed)
        crew = LocalCrew(workload, context.masker)
        collectors = [each for each in collectors if isinstance(each, LimitsCollector | TablesCollector)]
        self.emit(SmokeStarted())
        rig.observe()
        zero = monotonic()
        try:
            await first_of(self._repeat(crew, rig, zero), *(each.watch(self._plan, zero) for each in collectors))
        finally:
            self._thinner.flush()
        for collector in collectors:
            await collector.end_load()
        for collector in collectors if not context.stop.is_set() else ():
            await collector.after_load(self._plan)

    async def _repeat(self, crew: Crew, rig: Rig, zero: float) -> None:
        smoke, stop = self._smoke, self._context.stop
        walker = Walker(crew, smoke, self._revision, self.settings.baseline)
        due = zero
        for number in islice(count(1), smoke.planned_rounds):
            await first_of(stop.wait(), timeout=max(due - monotonic(), 0))
            if stop.is_set():
                return
            began = monotonic()
            due = max(due + (smoke.every or 0), began)
            try:
                walked = await self._walk(walker, number)
            finally:
                if crew.workload.teardown:
                    await self._tear_down(crew)
            rig.observe()
            if aborted := self._aborted(walked, began - zero):
                self.emit(aborted)
                return

    async def _walk(self, walker: Walker, number: int) -> Round:
        record, began = SmokeRound(number=number, cut_by="budget"), monotonic()

        async def walk() -> None:
            await walker.walk(record)
            record.cut_by = ""

        await first_of(walk(), self._context.stop.wait(), timeout=self._smoke.budget)
        record.seconds = round(monotonic() - began, 3)
        if record.cut_by and self._context.stop.is_set():
            record.cut_by = "interrupt"
        walked = Round(record, self._planned, self.settings)
        self._thinner.take_round(walked)
        if self._smoke.every:
            self.emit(events.Progress(text=f"{strftime('%H:%M:%S')} round {number:,}: {', '.join(walked.decision)}"))
        return walked

    async def _tear_down(self, crew: Crew) -> None:
        teardown = Teardown(crew)

        async def run() -> None:
            self.emit(await teardown.run())

        await first_of(run(), self._context.hurry.wait(), timeout=TEARDOWN_SECONDS)

    def _aborted(self, walked: Round, began: float) -> events.Aborted | None:
        """`abort_if` takes a round for its second. The pause before it is no time in which a condition held."""
        if walked.is_void:
            return None
        self._watch.take(events.Tick(worker=0, number=0, clock=began))
        return self._watch.take(structs.replace(walked.tick(only_settled=True), clock=began + walked.event.seconds))
