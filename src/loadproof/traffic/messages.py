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


class Ready(Message):
    pass


class Learned(Message):
    """Secrets that the service handed out. They go to the masker, and never to disk."""

    secrets: list[str]


Order = Assignment | Go | Stop
Report = Ready | Learned | Tick | LoginFailed | TornDown
