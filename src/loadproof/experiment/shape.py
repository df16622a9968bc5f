"""A load's shape over time, and how many workers it takes."""

import math
import os
from collections.abc import Sequence
from typing import TypeVar

from loadproof.evidence.traffic import WARMUP, Stage
from loadproof.plan.load import Load
from loadproof.plan.sections import SharedSections
from loadproof.plan.steps import Journey

SomePlan = TypeVar("SomePlan", bound=SharedSections)

_REQUESTS_A_WORKER = 10_000  # A second, with room to spare on a slow core.
_EAGER_USERS_A_WORKER = 64  # Users who never pause.
_USERS_A_WORKER = 10_000
_REQUESTS_IN_PYTHON = 5


def stages_of(load: Load) -> list[Stage]:
    """Times count from the end of the warm-up."""
    stages: list[Stage] = []
    clock = previous = 0.0
    calm = "baseline"
    for stage in load.all_stages:
        level = float(stage.rate or stage.users or 0)
        calm = "after" if stage.overload else calm
        end = round(clock + stage.duration, 6)
        phase = "overload" if stage.overload else calm
        stages.append(Stage(clock, end, previous if stage.ramp else level, level, phase, stage.recovers))
        clock, previous = end, level
    if load.warmup:
        level = stages[0].first or stages[0].last / 10  # A ramp from nothing would warm nothing.
        level = math.ceil(level) if load.is_closed else level
        stages.insert(0, Stage(-load.warmup, 0.0, level, level, WARMUP))
    return stages


def with_steady_load(plan: SomePlan, level: float, seconds: float, *, closed: bool, warmup: float = 0.0) -> SomePlan:
    """The plan at one level, of journeys a second or of users, with no faults. Its other settings stay."""
    kept = plan.load or Load()
    settings = {name: getattr(kept, name) for name in ("timeout", "drain", "arrivals", "think", "sessions")}
    settings |= {"users": round(level), "arrivals": None} if closed else {"rate": level, "think": None}
    load = Load.model_construct(duration=seconds, warmup=warmup, **settings)
    return plan.model_copy(update={"load": load, "faults": ()})


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _cost(journey: Journey) -> int:
    """In requests. For a journey in Python, it is a guess."""
    return _REQUESTS_IN_PYTHON if journey.python else sum(step.think is None for step in journey.steps)


def worker_count(plan: SharedSections, stages: Sequence[Stage], asked: int | None, cores: int) -> int:
    """As many as the load needs. A service on this machine keeps half the cores."""
    assert plan.load is not None
    peak = max(max(stage.first, stage.last) for stage in stages)
    journeys = list(plan.journeys.values())
    weights = sum(journey.weight for journey in journeys)
    requests = sum(each.weight * _cost(each) for each in journeys) / weights
    pause = sum(each.weight * sum(sum(step.think or ()) / 2 for step in each.steps) for each in journeys) / weights
    pause += sum(plan.load.think or ()) / 2
    if not plan.load.is_closed:
        return workers_for_rate(plan, peak * requests, asked, cores)
    paced = max(peak * requests / pause / _REQUESTS_A_WORKER, peak / _USERS_A_WORKER) if pause else math.inf
    return min(asked or _within_room(plan, min(paced, peak / _EAGER_USERS_A_WORKER), cores), math.ceil(peak))


def workers_for_rate(plan: SharedSections, requests_a_second: float, asked: int | None, cores: int) -> int:
    return asked or _within_room(plan, requests_a_second / _REQUESTS_A_WORKER, cores)


def _within_room(plan: SharedSections, needed: float, cores: int) -> int:
    room = cores - 1 if plan.allow and not plan.services else cores // 2
    return max(1, min(math.ceil(needed), room))
