"""Waiting for something that gives no event."""

import asyncio
from collections.abc import Callable
from time import monotonic

_POLL_SECONDS = 0.01


async def comes_true(condition: Callable[[], object], seconds: float, poll_seconds: float = _POLL_SECONDS) -> bool:
    deadline = monotonic() + seconds
    while not condition():
        if monotonic() >= deadline:
            return False
        await asyncio.sleep(poll_seconds)
    return True
