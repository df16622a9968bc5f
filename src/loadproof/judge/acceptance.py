"""The gates of `grade: acceptance`. They look at a plan's runs together, and what is missing shuts them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from loadproof.evidence.result import Gate, Result
from loadproof.judge.agreement import REPEATS_AGREE
from loadproof.judge.coverage import Coverage
from loadproof.language.text import counted
from loadproof.language.units import show, show_seconds

WARMUP_SECONDS = 300
REPEATS = 3
ROWS = 100_000
USERS = 1_000
BASELINE_SECONDS = 900
SURGE = 2  # Times the normal load. A lesser overload counts only if it hurt.
_HURTING_ERRORS = 0.01

AS_PLANNED = "as-planned"
ACCEPTANCE_GATES = (
    "warmed-up",
    "repeated",
    "limits-enforced",
    "no-oom",
    "data-volume",
    "query-evidence",
    "thousand-users",
    "overload-recovery",
    "long-baseline",
    "criteria-settled",
    AS_PLANNED,
)
_MOST_NAMED = 5


class Run(NamedTuple):
    result: Result
    coverage: Coverage


def is_load(result: Result) -> bool:
    return result.mode != "smoke"


def acceptance_gates(runs: Sequence[Run], repeats: int, left_out: Sequence[str], eased: Sequence[str]) -> list[Gate]:
    """`repeats` is the most that agreed, for any load."""
    loads = [run for run in runs if is_load(run.result)]
    findings = (
        _warmed_up(loads),
        _repeated(loads, repeats),
        _limits_enforced(loads),
        _no_oom(runs),
        _data_volume(loads),
        _query_evidence(loads),
        _thousand_users(loads),
        _overload_recovery(loads),
        _long_baseline(loads),
        _criteria_settled(runs),
        _as_planned(left_out, eased),
    )
    return [
        Gate(name, "pass" if holds else "fail", reason)
        for name, (holds, reason) in zip(ACCEPTANCE_GATES, findings, strict=True)
    ]


def _listed(texts: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(texts))
    more = f" and {len(distinct) - _MOST_NAMED} more" if len(distinct) > _MOST_NAMED else ""
    return ", ".join(distinct[:_MOST_NAMED]) + more


def _warmed_up(runs: Sequence[Run]) -> tuple[bool, str]:
    least = min(runs, key=lambda run: run.coverage.warmup_seconds, default=None)
    if least is None:
        return False, "there is no load"
    seen = show_seconds(least.coverage.warmup_seconds)
    if least.coverage.warmup_seconds < WARMUP_SECONDS:
        return False, f"{least.result.name} had {seen} of warm-up under load. Set load.warmup to 5m"
    return True, f"each load had {seen} of warm-up or more"


def _repeated(runs: Sequence[Run], repeats: int) -> tuple[bool, str]:
    for result, _ in runs:  # A search repeats its own answer.
        if any(gate.name == REPEATS_AGREE and gate.outcome == "pass" for gate in result.gates):
            repeats = max(repeats, round(result.metrics.get("repeats") or 0))
    if repeats < REPEATS:
        return False, f"no load has {REPEATS} repeats that agree. Give one repeats: {REPEATS}"
    return True, f"{repeats} repeats agree"


def _limits_enforced(runs: Sequence[Run]) -> tuple[bool, str]:
    if not runs:
        return False, "there is no load"
    if not all(run.coverage.processes for run in runs):
        return False, "limits hold only for services that the run starts, and it starts none. Add services"
    processes = [each for run in runs for each in run.coverage.processes.items()]
    if free := _listed(name for name, limits in processes if not (limits and limits.memory_bytes and limits.cpus)):
        return False, f"{free} ran without limits on both memory and cpus. Give each those of production"
    return True, f"the memory and cpus of {_listed(name for name, _ in processes)} were limited, and read back"


def _no_oom(runs: Sequence[Run]) -> tuple[bool, str]:
    if killed := _listed(f"{name} in {run.result.name}" for run in runs for name in run.coverage.oom_kills):
        return False, f"memory ran out for {killed}"
    limits = [each for run in runs for each in run.coverage.processes.values()]
    if not limits or not all(each and each.memory_bytes for each in limits):
        return False, "out-of-memory kills are counted only under a limit. Give each service limits.memory"
    return True, "no process was killed for want of memory"


def _data_volume(runs: Sequence[Run]) -> tuple[bool, str]:
    if not runs or not all(run.coverage.growable_rows for run in runs):
        return False, "no growable table was counted. Declare the service's databases"

    def short_tables(coverage: Coverage) -> Iterator[str]:
        for name, rows in sorted(coverage.growable_rows.items()):
            if rows < (needed := max(ROWS, coverage.declared_rows[name])):
                yield f"{name} ({rows:,} of {needed:,})"

    if short := _listed(text for run in runs for text in short_tables(run.coverage)):
        return False, f"too few rows in {short}. Seed them, or name them as look-up tables"
    fewest = min(rows for run in runs for rows in run.coverage.growable_rows.values())
    return True, f"each growable table had {fewest:,} rows or more"


def _query_evidence(runs: Sequence[Run]) -> tuple[bool, str]:
    declared = {name for run in runs for name in run.coverage.databases}
    recorded = {name for run in runs for name in run.coverage.recorded}
    if unseen := _listed(sorted(declared - recorded)):
        return False, f"no test has a whole recording of statements in {unseen}. Have one reach it, with record_queries"
    if not recorded:
        return False, "no statement was recorded. Declare the service's databases"
    return True, f"statements were recorded in {_listed(sorted(recorded))}"


def _thousand_users(runs: Sequence[Run]) -> tuple[bool, str]:
    name, good = max(((run.result.name, _good_in_a_crowd(run)) for run in runs), key=itemgetter(1), default=("", 0))
    if not good:
        return False, f"no test held {USERS:,} users outside an overload. Add one with load.users: {USERS}"
    seen = f"{name} held {USERS:,} users or more, who made {counted(good, 'good request')}"
    return (True, seen) if good >= USERS else (False, f"{seen}. Hold them until they have made {USERS:,}")


def _good_in_a_crowd(run: Run) -> int:
    """A search's steps above its answer did not hold."""
    most = run.result.metrics.get("capacity", math.inf) or 0
    return sum(good for users, good in run.coverage.good_by_users.items() if USERS <= users <= most)


def _overload_recovery(runs: Sequence[Run]) -> tuple[bool, str]:
    lack = "no test saw the service come back from an overload. Add one with load.spike or load.stress"
    for result, coverage in runs:
        overload = next((part.metrics for part in result.breakdown if part.filters == {"phase": "overload"}), {})
        if (ms := overload.get("recovery")) is None:
            continue
        has_hurt = ms > 0 or (overload.get("errors") or 0) >= _HURTING_ERRORS
        if coverage.surge >= SURGE or (coverage.surge > 1 and has_hurt):
            size = f"an overload of {show(coverage.surge, 'count')} times the normal load"
            return True, f"in {result.name}, the service was healthy {show_seconds(ms / 1000)} after {size}"
        lack = f"the overload of {result.name} is too slight to tell. Hold {SURGE} times the normal load, or more"
    return False, lack


def _long_baseline(runs: Sequence[Run]) -> tuple[bool, str]:
    lengths = [(seconds, run.result.name) for run in runs if (seconds := run.coverage.baseline_seconds) is not None]
    if not lengths:
        return True, "no test has faults"
    seconds, name = min(lengths)
    if seconds < BASELINE_SECONDS:
        seen = f"{name} had {show_seconds(seconds)} of baseline under load before its first fault"
        return False, f"{seen}. Give it 15m, before any fault or overload"
    return True, f"each first fault came after {show_seconds(seconds)} of baseline or more"


def _criteria_settled(runs: Sequence[Run]) -> tuple[bool, str]:
    criteria = [each for run in runs for each in run.result.criteria]
    if guesses := _listed(each.text for each in criteria if each.provisional):
        return False, f"these are provisional: {guesses}. Agree on their limits, and move them to require"
    if all(each.implied for each in criteria):
        return False, "the plan has no criterion of its own. Add require"
    return True, "no criterion is provisional"


def _as_planned(left_out: Sequence[str], eased: Sequence[str]) -> tuple[bool, str]:
    changes = [f"--only left out {_listed(left_out)}"] * bool(left_out)
    changes += [f"--set may have eased {_listed(eased)}"] * bool(eased)
    if changes:
        return False, f"{', and '.join(changes)}. Run the whole plan as its file has it"
    return True, "the whole plan ran, and nothing eased it"
