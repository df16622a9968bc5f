"""One load of a search, judged. The search steers by this while it runs, and the verdict rests on the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from loadproof.evidence.events import Event, Terms
from loadproof.evidence.result import CriterionResult
from loadproof.evidence.topics.capacity import Role, TrialBegan, TrialEnded
from loadproof.evidence.topics.limits import Limited, LimitsUsed, OomKilled
from loadproof.evidence.traffic import CUT_ENDINGS
from loadproof.judge.latency import samples_needed
from loadproof.judge.metrics import JOURNEY, latency
from loadproof.judge.rulings import rule
from loadproof.judge.tally import Tally
from loadproof.language.criteria import parse_criterion, quantile_of
from loadproof.modes.capacity.climbing import climb
from loadproof.modes.load.aspects import LOAD_METRICS
from loadproof.modes.load.judging import judge_loads
from loadproof.modes.mode import Judgement

# The last three say nothing about the service.
Outcome = Literal["held", "broke", "unclear", "undelivered", "stopped"]

IMPLIED_HEALTH = ("errors < 0.1%", "every step has a good request")
_AMPLE = 5
_SPARE = 1.1
_MOST_MEDIAN_LAG_MS = 250.0


@dataclass(frozen=True)
class Reading:
    """What the search needs to know of a load."""

    level: float
    outcome: Outcome
    seconds: float = 0.0
    reason: str = ""
    has_died: bool = False  # A service exited, or lost a process for want of memory.
    left_requests: bool = False  # Some were given up, so the service may still be at them.
    median_ms: float | None = None
    served: float | None = None  # The level that it kept up with, where a growing queue shows that.
    seconds_wanted: float = 0.0  # For enough samples.


@dataclass(frozen=True)
class Trial:
    role: Role
    reading: Reading
    tally: Tally
    judgement: Judgement
    limits: dict[str, Limited]
    used: dict[str, LimitsUsed]
    out_of_memory: list[str]  # Services.
    machine_busy: float


def judge_trial(terms: Terms, began: TrialBegan, events: Sequence[Event], reproduce: str = "") -> Trial | None:
    """By `healthy` alone. Nothing, if the evidence ends before the load was planned."""
    for tally, judgement in judge_loads(replace(terms, require=[]), events, reproduce):
        killed = list(dict.fromkeys(event.service for event in events if isinstance(event, OomKilled)))
        deaths = [f"{name} ran out of memory" for name in killed]
        deaths += [f"{event.service} {event.how}" for event in tally.exits if event.service not in killed]
        deciding = {*(text.strip() for text in terms.healthy), *IMPLIED_HEALTH}
        criteria = [each for each in judgement.criteria if each.text in deciding]
        climbing = climb(tally.planned, events)
        outcome, reason = _outcome(tally, judgement, criteria, deaths, climbing)
        requests = tally.selected({})
        is_queueing = outcome == "broke" and climbing and requests.completed and not (tally.planned.closed or deaths)
        reading = Reading(
            level=began.level,
            outcome=outcome,
            seconds=tally.duration,
            reason=reason,
            has_died=bool(deaths),
            left_requests=any(requests.endings.get(ending) for ending in CUT_ENDINGS),
            median_ms=latency("p50", requests.unlagged),
            served=began.level * requests.completed / requests.count if is_queueing else None,
            seconds_wanted=_seconds_wanted(tally, criteria),
        )
        limits = {event.service: event for event in events if isinstance(event, Limited)}
        used = {event.service: event for event in events if isinstance(event, LimitsUsed)}
        busy = next((event.machine_busy for event in events if isinstance(event, TrialEnded)), 0.0)
        return Trial(began.role, reading, tally, judgement, limits, used, killed, busy)
    return None


def _outcome(
    tally: Tally, judgement: Judgement, criteria: Sequence[CriterionResult], deaths: Sequence[str], climbing: str
) -> tuple[Outcome, str]:
    shut = {gate.name: gate.reason for gate in judgement.gates if gate.outcome != "pass"}
    if not tally.ran_in_full or tally.lost:
        return "stopped", shut.get("load-delivered", "")
    if any(kind == "raised" for kind, _ in tally.hindrances):
        return "stopped", shut.get("load-delivered", "")  # The journey itself is at fault, so no level can be trusted.
    if deaths:
        return "broke", "; ".join(deaths)
    broken = [f"{each.text} got {each.reason}" for each in criteria if each.outcome == "fail"]
    unsent = shut.get("generator-kept-up") or shut.get("load-delivered")
    # A generator that is behind sends in bursts, so what those get is void. Sockets run short because of the service.
    is_late = (tally.selected({}).send_lag.quantile(0.5) or 0.0) > _MOST_MEDIAN_LAG_MS
    is_behind = is_late or any(kind == "late" for kind, _ in tally.hindrances) or (unsent and tally.is_saturated)
    if broken and not is_behind:
        return "broke", "; ".join(filter(None, (broken[0], climbing)))
    if climbing and not (is_behind or tally.is_saturated):
        return "broke", climbing
    if unsent and (tally.journeys or tally.unsent):
        return "undelivered", unsent
    if tally.is_saturated and (climbing or tally.planned.closed):
        return "undelivered", "loadproof itself was at its CPU limit. Free a core, or raise --workers"
    doubts = [f"{each.text} got {each.reason}" for each in criteria if each.outcome == "unknown"]
    doubts += filter(None, (unsent, shut.get("no-hidden-stall")))
    return ("unclear", doubts[0]) if doubts else ("held", "")


def _seconds_wanted(tally: Tally, criteria: Sequence[CriterionResult]) -> float:
    wanted = [0.0]
    for text in (each.text for each in criteria if each.outcome == "unknown" and not each.implied):
        criterion = parse_criterion(text, LOAD_METRICS)
        if (quantile := quantile_of(criterion.metric)) and rule(criterion, tally).doubt == "samples":
            is_whole = criterion.metric.startswith(JOURNEY)
            series = (tally.journey_series if is_whole else tally.steps)(criterion.filters)
            samples = max(tally.requests(series, tally.phases({})).count, 1)
            wanted.append(tally.duration * _SPARE * samples_needed(quantile, _AMPLE) / samples)
    return max(wanted)
