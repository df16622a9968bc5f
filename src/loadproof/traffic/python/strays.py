"""Errors of tasks and callbacks that a journey started and never awaited.

The loop tells of one only when the task is collected. The worker would take it for an error of its own, and end.
"""

import asyncio
import gc
from collections.abc import Callable, Sequence
from traceback import walk_tb
from typing import Any

from loadproof.traffic.python.lanes import StepFailedError
from loadproof.traffic.python.program import Program


class Strays:
    def __init__(self, programs: Sequence[Program], complain: Callable[[str], None]) -> None:
        self._programs = programs
        self._complain = complain
        self._complaints: list[str] = []  # Kept for the loop, since a collection can come at any point.
        loop = asyncio.get_running_loop()
        self._pass_on = loop.get_exception_handler() or (lambda loop, context: None)
        loop.set_exception_handler(self._note)

    def tell(self, *, is_last: bool = False) -> None:
        if is_last:
            gc.collect()
        while self._complaints:
            self._complain(self._complaints.pop())

    def _note(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if isinstance(error, StepFailedError):  # It has been counted.
            return
        frames = [frame for frame, _ in walk_tb(error.__traceback__)] if error else []
        program = next((each for each in self._programs if any(map(each.owns, frames))), None)
        if error and program:
            self._complaints.append(f"a task that no journey awaited raised {program.cause_of(error)}")
        else:
            self._pass_on(loop, context)
