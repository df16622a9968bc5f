"""Finding out which step causes which statement, which cannot be seen while requests overlap.

After the load, each journey is sent a few times by itself: first its first step, then its first two, and so on. What a
step adds is its own. Only GET and HEAD are ever sent again.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from loadproof.databases.statements import key_of
from loadproof.evidence import events
from loadproof.evidence.topics.queries import QueriesRecorded, StepTraced
from loadproof.evidence.traffic import OPEN_STEPS
from loadproof.experiment.collectors.queries.recorder import Recorder
from loadproof.experiment.shape import with_steady_load
from loadproof.plan.sections import SharedSections
from loadproof.plan.steps import Journey, Step

if TYPE_CHECKING:
    from loadproof.experiment.conducting import Stand

MOST_TRACED_STEPS = 20
_JOURNEYS = 5
_SECONDS = 0.25
_SUSPICIOUS_RATIO = 5
_STEP_CRITERION = re.compile(r"\s*(?:queries|rows_scanned)\s*\(.*\bstep\s*=")

Totals = defaultdict[tuple[str, str], tuple[float, float]]  # Calls and rows of one journey, by database and key.


def is_worth_tracing(plan: SharedSections, recorded: Sequence[QueriesRecorded]) -> bool:
    """If a criterion asks, or if one read is so much more frequent than another statement that it may be in a loop."""
    steps = [step for journey in plan.journeys.values() if journey.weight for step in _requests(journey)]
    statements = [each for record in recorded for each in record.statements if not each.is_nested]
    if len(steps) + plan.has_python < 2 or not statements:
        return False
    most = max((each.calls for each in statements if each.is_read), default=0)
    is_suspicious = most >= _SUSPICIOUS_RATIO * min(each.calls for each in statements)
    return is_suspicious or any(_STEP_CRITERION.match(text) for text in (*plan.required, *plan.healthy))


async def trace_steps(
    stand: "Stand", plan: SharedSections, recorders: Mapping[str, Recorder], recorded: Sequence[QueriesRecorded]
) -> None:
    stand.emit(events.Progress(text="sending each step by itself, to see which queries are its own"))
    keys = {record.database: {each.key for each in record.statements} for record in recorded}
    first, room = 0, MOST_TRACED_STEPS
    for name, journey in plan.journeys.items():
        safe = list(takewhile(lambda step: step.methods[0] in ("get", "head") and not step.poll, _requests(journey)))
        before: Totals = defaultdict(lambda: (0.0, 0.0))
        for index in range(min(len(safe), room) if journey.weight else 0):
            room -= 1
            if not stand.can_go_on or (after := await _send(stand, plan, name, safe[: index + 1], recorders)) is None:
                break
            for database, known in keys.items():
                added = {key: _added(before[database, key], after[database, key]) for key in sorted(known)}
                shares = {key: share for key, share in added.items() if share[0]}
                stand.emit(StepTraced(database=database, step=first + index, shares=shares))
            before = after
        first += OPEN_STEPS if journey.python else len(_requests(journey))


async def _send(
    stand: "Stand", plan: SharedSections, name: str, steps: Sequence[Step], recorders: Mapping[str, Recorder]
) -> Totals | None:
    """None unless every request was good. The pause lets the recording begin after the login."""
    pause = Step.model_construct(think=(0.1, 0.1))
    journeys = {name: Journey.model_construct(steps=(pause, *steps))}
    alone = with_steady_load(plan.model_copy(update={"journeys": journeys, "teardown": ()}), 1, _SECONDS, closed=False)
    assert alone.load is not None
    load = alone.load.model_copy(update={"rate": _JOURNEYS / _SECONDS, "arrivals": None, "sessions": 1})
    sent, good, has_begun = [0] * len(steps), [0] * len(steps), asyncio.Event()

    def take(event: events.Event) -> None:
        if isinstance(event, events.LoadStarted):
            has_begun.set()
            for recorder in recorders.values():
                recorder.begin()
        for cell in event.cells if isinstance(event, events.Tick) else ():
            if cell.series < len(steps):
                sent[cell.series] += cell.requests.count
                good[cell.series] += cell.requests.endings.get("good", 0)

    is_sound = await stand.aside(alone.model_copy(update={"load": load}), take)
    totals: Totals = defaultdict(lambda: (0.0, 0.0))
    for database, recorder in recorders.items() if has_begun.is_set() else ():
        statements, problem = await recorder.end()
        is_sound &= not problem
        for each in statements if good[0] else ():
            calls, rows = totals[database, key_of(each)]
            totals[database, key_of(each)] = (calls + each.calls / good[0], rows + (each.rows or 0) / good[0])
    return totals if is_sound and good[0] and len({*sent, *good}) == 1 else None


def _added(before: tuple[float, float], after: tuple[float, float]) -> tuple[float, float]:
    return round(max(0.0, after[0] - before[0]), 2), round(max(0.0, after[1] - before[1]), 2)


def _requests(journey: Journey) -> list[Step]:
    return [step for step in journey.steps if step.think is None]
