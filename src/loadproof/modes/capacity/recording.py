"""Carrying out a search: each load that it orders, on the same rig for as long as that is fit."""

from dataclasses import replace
from random import Random

import psutil

from loadproof.evidence import events
from loadproof.evidence.topics.capacity import SearchEnded, SearchPlanned, TrialBegan, TrialEnded
from loadproof.experiment.conducting import Stand, conduct
from loadproof.experiment.context import Context
from loadproof.experiment.shape import cores, with_steady_load
from loadproof.modes.capacity.checks import draws_unique_data
from loadproof.modes.capacity.search import Order, search
from loadproof.modes.capacity.section import Capacity, show_level
from loadproof.modes.capacity.trials import judge_trial
from loadproof.modes.load import abort_conditions
from loadproof.plan.sections import SharedSections

_FIRST_LEVEL = 10.0
_MOST_RATE = 100_000.0
_MOST_USERS = 10_000.0
_ROLES = {"cold": "cold start", "warm-up": "warming up", "rest": "resting"}


def planned_search(plan: SharedSections, section: Capacity) -> SearchPlanned:
    closed = section.counts_users(plan.load)
    given = {key: float(level.amount) for key, level in section.levels.items()}
    most = given.get("max") or max(_MOST_USERS if closed else _MOST_RATE, *given.values(), 0)
    first = given.get("min") or min([_FIRST_LEVEL, *given.values()])
    return SearchPlanned(
        closed=closed,
        first=first,
        least=given.get("min") or min(1.0, first),
        most=most,
        step_seconds=section.step_duration,
        warmup_seconds=plan.load.warmup if plan.load else 0.0,
        lead_seconds=_lead_seconds(plan, closed),
        repeats=section.repeats,
        precision=section.precision,
        demand=given.get("demand"),
        owns_services=bool(plan.services),
        rig_for_each_step=bool(plan.services) and draws_unique_data(plan),
        cores=cores(),
    )


def _lead_seconds(plan: SharedSections, closed: bool) -> float:
    within = max(sum(step.think[1] for step in each.steps if step.think) for each in plan.journeys.values())
    between = plan.load.think[1] if closed and plan.load and plan.load.think else 0.0
    return 1.0 + round(within + between)


class Recording:
    def __init__(self, plan: SharedSections, section: Capacity, context: Context) -> None:
        self._plan = plan
        self._context = context
        self._planned = planned_search(plan, section)
        self._terms = events.Terms(name="", require=[], healthy=list(plan.healthy), abort_if=[], accept={}, waive={})
        self._search = search(self._planned)
        self._order: Order | None = next(self._search)
        self._seeds = Random(context.seed)
        self._events: list[events.Event] = []  # Those of the current load.
        self._steps = 0

    async def run(self) -> None:
        self._context.emit(self._planned)
        context = replace(self._context, emit=self._emit)
        while self._order:
            plan, label = self._begin(self._order)
            if not await conduct(plan, abort_conditions(plan), context, label=label, then=self._go_on):
                return

    async def _go_on(self, stand: Stand) -> None:
        while stand.can_go_on and (order := self._end()) and not order.is_fresh:
            plan, label = self._begin(order)
            # With one seed, each step would ask for what the last one left in the caches, and repeat its UUIDs.
            stand.context = replace(stand.context, seed=self._seeds.getrandbits(48))
            await stand.load(plan, abort_conditions(plan), label=label)

    def _emit(self, event: events.Event) -> None:
        self._context.emit(event)
        self._events.append(event)
        if isinstance(event, events.LoadStarted):
            psutil.cpu_percent()  # It measures from one call to the next.

    def _begin(self, order: Order) -> tuple[SharedSections, str]:
        self._steps += order.role == "step"
        self._events = []
        self._began = TrialBegan(role=order.role, level=order.level)
        self._context.emit(self._began)
        closed = self._planned.closed
        self._label = f"{_ROLES.get(order.role, f'step {self._steps}')} at {show_level(order.level, closed)}"
        return with_steady_load(self._plan, order.level, order.seconds, closed=closed, warmup=order.warmup), self._label

    def _end(self) -> Order | None:
        self._emit(TrialEnded(machine_busy=round(psutil.cpu_percent() / 100, 3)))
        trial = judge_trial(self._terms, self._began, self._events)
        assert trial is not None
        if trial.role == "step":
            said = ": ".join(filter(None, (trial.reading.outcome, trial.reading.reason)))
            self._context.emit(events.Progress(text=f"{self._label} {said}"))
        if trial.reading.outcome == "stopped" and not self._context.stop.is_set():
            self._order = None
            self._context.emit(SearchEnded(problem=f"{self._label} could not be judged"))
            return None
        try:
            self._order = self._search.send(trial.reading)
        except StopIteration as end:
            self._order = None
            self._context.emit(SearchEnded(problem=end.value))
        return self._order
