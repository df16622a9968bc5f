"""The pipes and locks whose closing tells other processes that the runner is done, or dead.

The runner may be a thread in someone else's program, such as a test suite. If that forks, the child inherits them. A
rig would then neither stop when told to, nor be cleared after a kill, for as long as that child lived.
"""

import os
from contextlib import suppress
from functools import cache
from typing import Protocol
from weakref import WeakSet


class Lifeline(Protocol):
    def fileno(self) -> int: ...


def keep_from_forks(lifeline: Lifeline | None) -> None:
    """Give an open file or socket. uvloop's transports show none."""
    if lifeline is not None:
        _lifelines().add(lifeline)


@cache
def _lifelines() -> WeakSet[Lifeline]:
    os.register_at_fork(after_in_child=_let_go)
    return WeakSet()


def _let_go() -> None:
    """Each descriptor is replaced and not closed, since its object may yet close that number."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for lifeline in list(_lifelines()):
        with suppress(ValueError, OSError):  # It is closed already.
            os.dup2(nowhere, lifeline.fileno(), inheritable=False)
    os.close(nowhere)
