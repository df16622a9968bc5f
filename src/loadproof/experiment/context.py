"""What a mode is given to record its evidence with."""

import asyncio
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from loadproof.evidence.events import Emit
from loadproof.evidence.secrets import Masker
from loadproof.plan.sections import SharedSections


@dataclass(frozen=True)
class Context:
    run_id: str
    seed: int
    workers: int | None
    plan_folder: Path
    run_folder: Path
    masker: Masker
    emit: Emit
    stop: asyncio.Event  # The user wants the run to end.
    hurry: asyncio.Event  # They have said so twice.
    variants: Mapping[str, SharedSections] = field(default_factory=dict)  # The plan under each of its mode's overrides.


async def first_of(*waits: Awaitable[object], timeout: float | None = None) -> None:
    """Wait until one is done, and cancel the others. An error in any of them is raised."""
    tasks = [asyncio.ensure_future(wait) for wait in waits]
    try:
        await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
