"""How a test hears of trouble: through `pytest.fail`, which `except Exception` and `pytest.raises` let through.

A test of a fault expects errors. If ours were ordinary ones, it could take one for the fault's effect, and pass.
"""

import inspect
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import pytest

from loadproof.language.problems import PlanError
from loadproof.language.text import printable
from loadproof.plan.tree import Place

_FLAG = re.compile(r"(?<![\w-])--(set|require|allow|approve|seed|workers|out)(?![\w-])")


def fail(message: str) -> NoReturn:
    __tracebackhide__ = True
    raise pytest.fail.Exception("\n".join(map(printable, message.splitlines())), pytrace=False) from None


@contextmanager
def failing_on_mistakes() -> Iterator[None]:
    try:
        yield
    except PlanError as error:
        fail(_FLAG.sub(r"--loadproof-\1", str(error)))


def with_output(message: str, log_tail: str) -> str:
    lines = [f"  | {line}" for line in log_tail.splitlines()]
    return "\n".join([message, *["Its last output:"] * bool(lines), *lines])


def shortened(path: str | os.PathLike[str]) -> Path:
    """From the current folder, if it lies within that."""
    whole = Path(path).absolute()
    return whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole


def callers_place() -> Place:
    """The line of the user's code that called into this package."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("loadproof", "contextlib"):
        frame = frame.f_back
    return Place(str(shortened(frame.f_code.co_filename)), frame.f_lineno) if frame else Place("test")
