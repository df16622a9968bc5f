"""Writing a replay's tape, with word of the progress, and ready to be interrupted."""

import asyncio
from time import monotonic
from typing import IO

from loadproof.evidence import events
from loadproof.experiment.context import Context
from loadproof.experiment.replay import Tape
from loadproof.experiment.replay.checks import misfits, unreadable
from loadproof.experiment.replay.taping import Taping, survey_of
from loadproof.language.problems import PlanError
from loadproof.plan.sections import SharedSections
from loadproof.rig.commands import BlockedError
from loadproof.traffic.tape import packed
from loadproof.traffic.workload import ReplaySpec

_PROGRESS_EVERY_SECONDS = 5.0


async def prepare_tape(plan: SharedSections, file: IO[bytes], context: Context) -> Tape | None:
    """None after an interrupt. Raises BlockedError for what the plan's checks could not see in the file's start."""
    load = plan.load
    assert load is not None and load.replay is not None
    try:
        taping = Taping(survey_of(load, context.plan_folder), load)
        await _write(taping, file, load.replay, context)
    except PlanError as error:
        raise BlockedError(f"load.replay: {unreadable(load.replay, error)}") from None
    if context.stop.is_set():
        return None
    for flaw in misfits(plan, taping):
        raise BlockedError(f"{'.'.join(map(str, flaw.keys))}: {flaw.message}")
    account = taping.account()
    account.unused_journeys = [name for name, journey in plan.journeys.items() if journey.weight]
    account.file = context.masker.line(account.file)
    changes = {
        "load": load.model_copy(update={"rate": account.due / taping.seconds, "duration": taping.seconds}),
        "journeys": {name: journey.model_copy(update={"weight": 0}) for name, journey in plan.journeys.items()},
    }
    steps = {name: taping.measured[name] for name in taping.steps}
    return Tape(plan.model_copy(update=changes), steps, ReplaySpec(file.fileno(), taping.kinds), account)


async def _write(taping: Taping, file: IO[bytes], name: str, context: Context) -> None:
    said = monotonic()
    requests = 0
    for block in taping.blocks():
        file.write(packed(block) if block else b"")
        requests += len(block)
        await asyncio.sleep(0)
        if context.stop.is_set():
            return
        if monotonic() - said > _PROGRESS_EVERY_SECONDS:
            said = monotonic()
            context.emit(events.Progress(text=f"reading {name}: {requests:,} requests so far"))
    file.flush()
