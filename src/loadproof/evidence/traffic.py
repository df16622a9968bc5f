"""What workers report about their requests. Times are in seconds from the end of the warm-up."""

from typing import Literal, get_args

import msgspec
from msgspec import Struct

from loadproof.evidence.histogram import Histogram

Ending = Literal["good", "bad_status", "wrong", "failed", "timed_out", "unfinished"]
ENDINGS: tuple[Ending, ...] = get_args(Ending)
CUT_ENDINGS: tuple[Ending, ...] = ("timed_out", "unfinished")

# Why a journey that was due did not start, or could not go on.
Hindrance = Literal["late", "descriptors", "ports", "memory", "data", "raised"]

WARMUP = "warmup"
OTHER_PLACES = "other places"  # Stands for the destinations of redirects that there are too many of to name.

# A Python journey's steps are known only as it runs, so it has this many series, which get their names then.
OPEN_STEPS = 64
OTHER_STEPS = "other steps"  # The last of them, if the workers together have met more names than that.

# A mark is a moment at which a fault began, stepped up or ended. A request has two counts of them: those that had
# passed when it was due, and when it ended. So the judge can tell which faults it overlapped.
Marks = tuple[int, int]
UNMARKED: Marks = (0, 0)
FINE_SECONDS = 10  # For this long after a mark, a cell holds a tenth of a second.


class Stage(Struct, frozen=True):
    """A stretch of load whose level (journeys a second, or users) runs straight from `first` to `last`."""

    start: float
    end: float
    first: float
    last: float
    phase: str
    recovers: bool = False  # Of an overload: what follows it is the phase `recovery`, until health is back.


class Timings(Struct, omit_defaults=True):
    good: Histogram = msgspec.field(default_factory=Histogram)
    errored: Histogram = msgspec.field(default_factory=Histogram)  # bad_status, wrong and failed
    cut: Histogram = msgspec.field(default_factory=Histogram)  # timed_out and unfinished: lower bounds

    def of(self, ending: Ending) -> Histogram:
        if ending == "good":
            return self.good
        return self.cut if ending in CUT_ENDINGS else self.errored

    def absorb(self, other: "Timings") -> None:
        self.good.absorb(other.good)
        self.errored.absorb(other.errored)
        self.cut.absorb(other.cut)


class Requests(Struct, omit_defaults=True):
    """A mergeable account of some requests."""

    endings: dict[Ending, int] = msgspec.field(default_factory=dict)
    latency: Timings = msgspec.field(default_factory=Timings)  # From the due time.
    unlagged: Timings = msgspec.field(default_factory=Timings)  # With the generator's own lag taken off.
    send_lag: Histogram = msgspec.field(default_factory=Histogram)
    completed: int = 0  # Good replies that came in this stretch of time, whenever they were due.

    @property
    def count(self) -> int:
        return sum(self.endings.values())

    def absorb(self, other: "Requests") -> None:
        for ending, count in other.endings.items():
            self.endings[ending] = self.endings.get(ending, 0) + count
        self.latency.absorb(other.latency)
        self.unlagged.absorb(other.unlagged)
        self.send_lag.absorb(other.send_lag)
        self.completed += other.completed


class Cell(Struct, omit_defaults=True):
    """The requests of one series that were due in one second and phase.

    Steps are the first series, in the plan's order. Whole journeys follow.
    """

    series: int
    second: int
    phase: str
    requests: Requests
    tenth: int = 0
    marks: Marks = UNMARKED


class ErrorCount(Struct, omit_defaults=True):
    step: int
    ending: Ending
    cause: str
    count: int
    sample: str = ""
    marks: Marks = UNMARKED


class RedirectCount(Struct):
    step: int
    status: int
    destination: str
    count: int


class HindranceCount(Struct):
    kind: Hindrance
    cause: str
    count: int


class Silence(Struct, frozen=True):
    """A time in which requests were open and no reply came."""

    step: int
    phase: str
    start: float
    seconds: float
    unanswered: bool = False  # It ended because a request was given up, and not with a reply.
