"""For each gate of `judge/acceptance.py`, whether a run of the plan could supply its evidence.

"Could not" is certain, since it can block. Whatever only a run can tell counts as "could".
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from loadproof.authoring.review.outcome import Forecast
from loadproof.authoring.review.rules import listed
from loadproof.authoring.review.subject import Subject
from loadproof.judge.acceptance import (
    ACCEPTANCE_GATES,
    AS_PLANNED,
    BASELINE_SECONDS,
    REPEATS,
    ROWS,
    SURGE,
    USERS,
    WARMUP_SECONDS,
)
from loadproof.judge.coverage import baseline_before, surge_of
from loadproof.language.units import show, show_seconds
from loadproof.modes.capacity.recording import planned_search

Answer = tuple[bool, str]
_NO_LOAD = (False, "there is no load: a smoke gate does not count")


@dataclass(frozen=True)
class Whole:
    runs: Sequence[Subject]
    eased: Sequence[str]

    @property
    def loads(self) -> list[Subject]:
        return [run for run in self.runs if run.is_load]

    def within(self, some: Sequence[Subject]) -> str:
        """Names the tests, unless they are all the loads."""
        return "" if len(some) >= len(self.loads) else f" in {listed(run.plan.name for run in some)}"


def forecasts(whole: Whole, waive: Mapping[str, str]) -> list[Forecast]:
    answers = {name: FORECASTS[name](whole) for name in ACCEPTANCE_GATES}
    return [Forecast(name, possible, reason, waive.get(name)) for name, (possible, reason) in answers.items()]


def _warmed_up(whole: Whole) -> Answer:
    if not whole.loads:
        return _NO_LOAD
    needed = show_seconds(WARMUP_SECONDS)
    if short := [run for run in whole.loads if not run.plan.load or run.plan.load.warmup < WARMUP_SECONDS]:
        return False, f"the warm-up is under {needed}{whole.within(short)}. Raise load.warmup"
    return True, f"each load has {needed} of warm-up or more"


def _repeated(whole: Whole) -> Answer:
    for plan in (run.plan for run in whole.loads):
        if (repeats := max(plan.repeats, plan.capacity.repeats if plan.capacity else 0)) >= REPEATS:
            return True, f"{plan.name} has {repeats} repeats, which must agree"
    return False, f"no load is repeated {REPEATS} times. Give one repeats: {REPEATS}"


def _limits_enforced(whole: Whole) -> Answer:
    if not whole.loads:
        return _NO_LOAD
    if idle := [run for run in whole.loads if not run.plan.services]:
        return False, f"no service is started{whole.within(idle)}, so none can be limited. Add services"
    if free := _unlimited(whole.loads, ("memory", "cpus")):
        return False, f"{free}: not limited in both memory and cpus. Give each the limits of production"
    return True, "each service has limits, which the machine must be able to enforce"


def _no_oom(whole: Whole) -> Answer:
    if _unlimited(whole.runs, ("memory",)) or not any(run.plan.services for run in whole.runs):
        return False, "out-of-memory kills are counted only under a limit. Give each service limits.memory"
    return True, "each service has a limit on memory, under which kills are counted"


def _unlimited(runs: Sequence[Subject], kinds: Sequence[str]) -> str:
    """A process that is only watched can have no limits."""
    services = [each for run in runs for each in run.plan.services.items()]
    free = [name for name, service in services if not all(getattr(service.limits, kind) for kind in kinds)]
    return listed([*free, *(name for run in runs for name in run.plan.watch)])


def _growable(run: Subject) -> list[str]:
    return [name for name, database in run.plan.databases.items() if "*" not in database.small_tables]


def _data_volume(whole: Whole) -> Answer:
    if not whole.loads:
        return _NO_LOAD
    if bare := [run for run in whole.loads if not _growable(run)]:
        return False, f"no growable table would be counted{whole.within(bare)}. Declare the service's databases"
    names = listed(name for run in whole.loads for name in _growable(run))
    return True, f"the tables of {names} are counted; setup or seed must give each {ROWS:,} rows or more"


def _query_evidence(whole: Whole) -> Answer:
    recorded = [name for run in whole.loads for name, each in run.plan.databases.items() if each.record_queries]
    if unseen := listed(name for run in whole.loads for name in _growable(run) if name not in recorded):
        return False, f"no test records the statements in {unseen}. Switch record_queries on in one"
    if not recorded:
        return False, "no statement would be recorded. Declare the service's databases"
    return True, f"statements are recorded in {listed(recorded)}, which the load must reach"


def _thousand_users(whole: Whole) -> Answer:
    for run in (run for run in whole.loads if run.is_closed):
        plan = run.plan
        if plan.capacity and planned_search(plan, plan.capacity).most >= USERS:
            return True, f"the search of {plan.name} can reach {USERS:,} users, if the service holds them"
        held = (stage for stage in run.stages if stage.phase != "overload" and stage.end - stage.start >= 1)
        if any(min(stage.first, stage.last) >= USERS for stage in held):
            return True, f"{plan.name} holds {USERS:,} users or more, who must make {USERS:,} good requests"
    return False, f"no test holds {USERS:,} users, past a ramp and outside an overload. Add one with load.users"


def _overload_recovery(whole: Whole) -> Answer:
    surges = [(surge_of(run.stages), run.plan.name) for run in whole.loads if _calms_down(run)]
    surge, name = max(surges, default=(0.0, ""))
    if surge <= 1:
        return False, "no test has an overload and then normal load. Add one with load.spike or load.stress"
    doubt = f"; under {SURGE} times, that counts only if it hurts" * (surge < SURGE)
    return True, f"{name} goes to {show(surge, 'count')} times the normal load and back{doubt}"


def _calms_down(run: Subject) -> bool:
    return any(stage.phase == "after" for stage in run.stages)


def _long_baseline(whole: Whole) -> Answer:
    faulted = [run for run in whole.loads if run.plan.active_faults]
    if not faulted:
        return True, "no test has faults"
    needed = show_seconds(BASELINE_SECONDS)
    if short := [run for run in faulted if _baseline_seconds(run) < BASELINE_SECONDS]:
        least = show_seconds(min(map(_baseline_seconds, short)))
        return False, f"the baseline is {least}{whole.within(short)}. Give it {needed} before any fault or overload"
    return True, f"each first fault comes after {needed} of baseline or more"


def _baseline_seconds(run: Subject) -> float:
    first = min(fault.at for fault in run.plan.active_faults.values())
    return first if run.is_replay else baseline_before(first, run.stages)


def _criteria_settled(whole: Whole) -> Answer:
    if guesses := listed(text for run in whole.runs for text in run.plan.provisional):
        return False, f"these are provisional: {guesses}. Agree on their limits, and move them to require"
    has_required_health = any(run.plan.healthy and not run.plan.active_faults for run in whole.loads)
    if not has_required_health and not any(run.plan.require for run in whole.runs):
        return False, "the plan has no criterion of its own. Add require"
    return True, "the plan has criteria of its own, and none is provisional"


def _as_planned(whole: Whole) -> Answer:
    if whole.eased:
        return False, f"--set may ease {listed(whole.eased)}. Change the file instead"
    return True, "nothing eases the plan; run it without --only"


FORECASTS: dict[str, Callable[[Whole], Answer]] = {
    "warmed-up": _warmed_up,
    "repeated": _repeated,
    "limits-enforced": _limits_enforced,
    "no-oom": _no_oom,
    "data-volume": _data_volume,
    "query-evidence": _query_evidence,
    "thousand-users": _thousand_users,
    "overload-recovery": _overload_recovery,
    "long-baseline": _long_baseline,
    "criteria-settled": _criteria_settled,
    AS_PLANNED: _as_planned,
}
