"""Fitting out a process that carries links."""

import asyncio
import gc
import os
import resource
import traceback
from contextlib import suppress
from typing import Any

_EXIT_DEFECT = 3


def prepare_process() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (hard, max(soft, 10240)):  # macOS refuses its own hard limit.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            break
    asyncio.get_running_loop().set_exception_handler(_crash)
    gc.freeze()  # A full collection is a pause for all traffic, so it is kept short.


def _crash(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """An error in a callback would be a fault that nobody asked for, and the service would get the blame."""
    error = context.get("exception")
    if isinstance(error, OSError) or error is None:
        return  # The loop also reports socket errors that a connection has already dealt with.
    traceback.print_exception(error)
    os._exit(_EXIT_DEFECT)
