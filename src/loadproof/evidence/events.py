"""Everything that a run records. `at` is in seconds since the run began, on the monotonic clock.

These are the lines of `evidence.jsonl`. Stored runs must stay readable: add fields with defaults,
and never rename or remove one.
"""

from collections.abc import Callable

import msgspec
from msgspec import Struct

from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import Cell, ErrorCount, HindranceCount, RedirectCount, Silence, Stage
from loadproof.language.units import Unit


class Record(Struct, tag_field="event", tag=True, kw_only=True, omit_defaults=True):
    at: float = 0.0  # Stamped as it is written.


class Objective(Struct, frozen=True):
    share: float  # Of requests that must be good, and quick enough.
    period_seconds: float
    latency_ms: float | None = None


class Terms(Record):
    """What the plan demands, fixed before anything starts."""

    name: str
    require: list[str]
    healthy: list[str]
    abort_if: list[str]
    accept: dict[str, str]
    waive: dict[str, str]
    slo: Objective | None = None
    provisional: list[str] = msgspec.field(default_factory=list)  # They are in `require` too.


class StepName(Struct, frozen=True):
    journey: str
    name: str  # Empty for a series of a Python journey that no step has taken.
    checks_body: bool = True
    switched_on: bool = True


class PlannedMetric(Struct, frozen=True):
    name: str
    unit: Unit
    summary: str


class PlannedFault(Struct, frozen=True):
    name: str
    type: str
    target: str  # A link, a service or a file; empty for a command.
    at: float
    duration: float
    levels: list[str]  # Its settings, in each step of its ramp or just once.
    alters_replies: bool = False  # It rewrites what the load itself gets.
    has_own_proof: bool = True


class PlannedReplay(Struct, omit_defaults=True):
    file: str
    speed: float
    due: int  # Requests in the measured time.
    peak: int  # The most in one of its seconds.
    left_out: dict[str, int] = msgspec.field(default_factory=dict)  # By reason.
    cautions: dict[str, int] = msgspec.field(default_factory=dict)  # Requests that are sent, by what is to be said.
    is_cut: bool = False  # The plan's duration ends before the file does.
    asked_seconds: float | None = None  # The plan's duration, if the file ends before it.
    unused_journeys: list[str] = msgspec.field(default_factory=list)


class LoadPlanned(Record):
    target: str
    closed: bool  # Looping users, as opposed to arrivals at a rate.
    stages: list[Stage]
    steps: list[StepName]
    journeys: list[str]
    processes: list[str]  # Services, and processes that are only watched.
    workers: int
    faults: list[PlannedFault] = msgspec.field(default_factory=list)
    faults_off: list[str] = msgspec.field(default_factory=list)  # Their probability is 0, so they are left out.
    label: str = ""  # In a run of several loads, which one this is.
    shape: str = ""  # The short form that its stages came from.
    metrics: list[PlannedMetric] = msgspec.field(default_factory=list)
    replay: PlannedReplay | None = None  # Each step is then a journey, and the stages have its mean rate.

    @property
    def step_names(self) -> list[str]:
        return list(dict.fromkeys(step.name for step in self.steps if step.name))

    def name_steps(self, tick: "Tick") -> None:
        """Take in the steps of Python journeys that this tick is the first to know."""
        for index, name in tick.named.items():
            self.steps[index] = StepName(self.steps[index].journey, name)


class Progress(Record):
    """A line for whoever watches the run. It is not stored."""

    text: str


class ServiceStarting(Record):
    service: str
    doing: str


class ServiceReady(Record):
    service: str
    address: str
    seconds: float


class ServiceExited(Record):
    service: str
    how: str
    log_tail: str = ""
    fault: str = ""  # The one that ended it, if any did.


class Usage(Record):
    """One sample of a whole process tree."""

    service: str
    cpu_seconds: float  # Since it started.
    rss_bytes: int
    descriptors: int | None
    threads: int
    children: int


class LinksUsage(Record):
    """One sample of the process that carries the links."""

    cpu_seconds: float


class LinksLost(Record):
    pass


class LoggingIn(Record):
    users: int


class LoginFailed(Record):
    reason: str


class LoadStarted(Record):
    warmup_seconds: float  # The load's own clock reads zero this long after `at`.


class Tick(Record):
    """What one worker saw since its last tick. Only cells cover the warm-up."""

    worker: int
    number: int
    clock: float  # The load's clock.
    cells: list[Cell] = msgspec.field(default_factory=list)
    errors: list[ErrorCount] = msgspec.field(default_factory=list)
    redirects: list[RedirectCount] = msgspec.field(default_factory=list)
    hindrances: list[HindranceCount] = msgspec.field(default_factory=list)
    silences: list[Silence] = msgspec.field(default_factory=list)
    waiting: dict[int, Histogram] = msgspec.field(default_factory=dict)  # Ages of open requests, by step.
    journeys: int = 0
    retries: int = 0
    relogins: int = 0
    cpu_share: float = 0.0
    loop_lag: Histogram = msgspec.field(default_factory=Histogram)
    last: bool = False
    named: dict[int, str] = msgspec.field(default_factory=dict)  # New steps of Python journeys, by their series.
    readings: dict[str, Histogram] = msgspec.field(default_factory=dict)  # Of the plan's own metrics.
    printed: list[str] = msgspec.field(default_factory=list)  # Lines, by Python journeys.


class HealthChecked(Record):
    """The steady state, just before the first fault. Unless it holds, nothing is injected."""

    holds: bool
    reason: str
    criteria: list[str]
    derived: list[str]  # Those of them that were made from the baseline, for want of the plan's own.


class FaultApplied(Record):
    """A fault is about to begin, or to go on to the next step of its ramp. This and its end are the run's marks."""

    fault: str
    level: int
    clock: float


class FaultEnded(Record):
    fault: str
    clock: float
    touched: bool
    proof: str


class FaultUndone(Record):
    """All that the undo set going has ended, well or not."""

    fault: str
    residue: str = ""
    log_tail: str = ""


class WorkerLost(Record):
    worker: int
    reason: str


class LoadStopped(Record):
    """The load was ended before its time."""

    clock: float


class Aborted(Record):
    criterion: str
    observed: float


class TearingDown(Record):
    pass


class TornDown(Record):
    done: int
    failed: int
    residue: list[str]


class Blocked(Record):
    reason: str
    log_tail: str = ""


class Interrupted(Record):
    signal: str


class Finished(Record):
    """The last line of a run that was not killed."""


Event = Record  # Those above, and those of each module in `topics/`.
Emit = Callable[[Event], None]
