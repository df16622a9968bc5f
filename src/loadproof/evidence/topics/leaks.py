"""What process trees held under load, at rest, and while a few inputs were sent again."""

from typing import Literal

import msgspec

from loadproof.evidence.events import Record

Moment = Literal["before", "load", "idle", "replay", "idle again"]


class LeaksSought(Record):
    """The load that begins now is searched for leaks."""

    implied: bool  # By a soak or the plan's section, and so for whatever no criterion covers too.
    acceptance: bool
    inputs_vary: bool
    only_reads: bool
    free_bytes: int  # Of the machine's memory.


class Held(Record):
    """One process tree. Under load, it is the least that the tree held from `clock` until its next such event."""

    service: str
    moment: Moment
    clock: float  # The load's, or the replay's.
    memory: int  # Bytes that no file backs, resident or swapped out.
    descriptors: int | None
    threads: int
    children: int  # With those that have ended and were never reaped.
    generation: int = 0  # It goes up whenever a process that had lasted ends.
    out_of_descriptors: bool = False


class TreeDescribed(Record):
    service: str
    runtime: str = ""  # One whose collector can leave garbage lying for minutes.
    brief_processes: int = 0  # Those seen that ended too soon to change the generation.


class Replayed(Record):
    """A few of the load's inputs were sent over and over. The figures leave out the replay's own warm-up."""

    seconds: float
    requests: int
    served: int  # Good replies that came in time.
    left_out: list[str] = msgspec.field(default_factory=list)  # Steps.


class NotReplayed(Record):
    reason: str
    next: str
