"""What the runner and a worker say to each other: one line of JSON each, over the worker's pipes."""

from msgspec import Struct

from loadproof.evidence.events import LoginFailed, Tick, TornDown
from loadproof.traffic.workload import Workload


class Message(Struct, tag_field="event", tag=True):
    pass


class Assignment(Message):
    workload: Workload
    worker: int
    workers: int
    is_teardown: bool = False


class Go(Message):
    zero: float  # When the warm-up ends, on the machine's monotonic clock.


class Stop(Message):
    drain_seconds: float


class Mark(Message):
    """A fault begins, steps up or ends. Workers only count these; the judge knows what each one was."""

    clock: float


class Peek(Message):
    """Asks for a glimpse."""


class Glimpse(Message):
    """What the next tick holds so far. It is never stored."""

    tick: Tick


class Ready(Message):
    pass


class Learned(Message):
    """Secrets that the service handed out. They go to the masker, and never to disk."""

    secrets: list[str]


Order = Assignment | Go | Stop | Mark | Peek
Report = Ready | Learned | Glimpse | Tick | LoginFailed | TornDown
