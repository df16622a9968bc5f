"""Watching what the processes hold under load and at rest; and, if that grows, under a replay."""

import asyncio
from time import monotonic

from loadproof.evidence import events
from loadproof.evidence.topics.leaks import LeaksSought, Moment, NotReplayed, Replayed
from loadproof.experiment.collectors.collector import Collector
from loadproof.experiment.collectors.leaks.replay import Replay, inputs_vary, only_reads, replay_of
from loadproof.experiment.collectors.leaks.sampling import Sampler
from loadproof.experiment.context import first_of
from loadproof.experiment.planning import planned_load
from loadproof.judge.leaks.need import needs_of, replay_seconds
from loadproof.language.criteria import Metric, parse_criterion
from loadproof.language.units import show_seconds
from loadproof.plan.leaks import LEAK_METRICS, Leaks, metrics_named
from loadproof.plan.sections import SharedSections
from loadproof.rig.commands import BlockedError
from loadproof.rig.machine import memory_room

_DESCRIPTORS = {"fd_leak": Metric("count", ("service",))}


class LeaksCollector(Collector):
    _sampler: Sampler | None = None

    async def ready(self) -> None:
        rig = self.stand.rig
        texts = [text for text in (*rig.plan.required, *rig.plan.healthy) if "fd_leak" in metrics_named([text])]
        named = {parse_criterion(text, _DESCRIPTORS).filters.get("service") for text in texts}
        for held in Sampler(rig, self.stand.emit).read("before", 0) if named else ():
            if held.descriptors is None and named & {None, held.service}:
                raise BlockedError(
                    f"fd_leak cannot be measured: the descriptors of {held.service} may not be read. "
                    "Run loadproof as the user that it runs as, or as root."
                )

    async def watch(self, plan: SharedSections, zero: float) -> None:
        assert plan.load is not None
        stand, rig = self.stand, self.stand.rig
        if self._sampler:
            self._sampler = None
            rig.set_sampling(True)
            rig.observe()
        is_implied = plan.leaks is not None or plan.load.shape == "soak"
        if (is_implied or _asked(plan)) and (plan.services or plan.watch):
            sought = LeaksSought(
                implied=is_implied,
                acceptance=plan.grade == "acceptance",
                inputs_vary=inputs_vary(plan),
                only_reads=only_reads(plan),
                free_bytes=memory_room().free,
            )
            stand.emit(sought)
            self._sampler = Sampler(rig, stand.context.emit)
            self._sampler.record("before")
            await self._sampler.follow("load", zero, plan.load.seconds)
        await super().watch(plan, zero)

    async def end_load(self) -> None:
        for tree in self._sampler.trees.values() if self._sampler else ():
            self.stand.emit(tree.describe())

    async def after_load(self, plan: SharedSections) -> None:
        if (sampler := self._sampler) is None:
            return
        self.stand.rig.set_sampling(False)  # Or the CPU time of a replay would count against the load's requests.
        await self._idle(plan, sampler, "idle")
        replay = None if self.stand.context.stop.is_set() else self._plan_replay(plan, sampler)
        if isinstance(replay, Replay):
            self.stand.emit(await self._replay(replay, sampler))
            await self._idle(plan, sampler, "idle again")
        elif replay:
            self.stand.emit(replay)

    async def _idle(self, plan: SharedSections, sampler: Sampler, moment: Moment) -> None:
        stop, seconds = self.stand.context.stop, (plan.leaks or Leaks()).idle
        if not stop.is_set():
            self.stand.emit(events.Progress(text=f"idling for {show_seconds(seconds)}, to see what is given back"))
            await first_of(stop.wait(), timeout=seconds)
        if not stop.is_set():
            sampler.record(moment)

    def _plan_replay(self, plan: SharedSections, sampler: Sampler) -> Replay | NotReplayed | None:
        assert plan.load is not None
        context, load = self.stand.context, plan.load
        needs = [need for each in sampler.latest.values() for need in needs_of(each, load.warmup, inputs_vary(plan))]
        if not needs:
            return None
        if plan.is_replay:
            reason = "a log cannot be sent again with few inputs"
            return NotReplayed(reason=reason, next='Make journeys of it with "loadproof init --from", and run those.')
        seconds = (plan.leaks or Leaks()).replay_duration or replay_seconds(needs, load.seconds)
        if isinstance(seconds, NotReplayed):
            return seconds
        return replay_of(plan, seconds, context.plan_folder, context.seed, planned_load(plan, context, "").workers)

    async def _replay(self, replay: Replay, sampler: Sampler) -> Replayed | NotReplayed:
        assert replay.plan.load is not None
        stand, seconds = self.stand, replay.plan.load.seconds
        steps = sum(bool(step.methods) for journey in replay.plan.journeys.values() for step in journey.steps)
        left_out = [stand.context.masker.line(label) for label in replay.left_out]
        replayed = Replayed(seconds=seconds, requests=0, served=0, left_out=left_out)
        started: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        ran_in_full = False

        def take(event: events.Event) -> None:
            if isinstance(event, events.LoadStarted):
                started.set_result(monotonic() + event.warmup_seconds)
            for cell in event.cells if isinstance(event, events.Tick) else ():
                if cell.series < steps and cell.second >= 0:
                    replayed.requests += cell.requests.count
                    replayed.served += cell.requests.completed

        async def send() -> None:
            nonlocal ran_in_full
            ran_in_full = await stand.aside(replay.plan, take)

        async def follow() -> None:
            zero = await started
            await asyncio.sleep(zero - monotonic())
            await sampler.follow("replay", zero, seconds)
            await asyncio.Future()

        stand.emit(events.Progress(text=f"something grew: replaying a few inputs for {show_seconds(seconds)}"))
        await first_of(send(), follow())
        cut_short = NotReplayed(reason="the replay was cut short", next="Check that its users can log in again.")
        return replayed if ran_in_full else cut_short


def _asked(plan: SharedSections) -> set[str]:
    return metrics_named((*plan.required, *plan.healthy)).intersection(LEAK_METRICS)
