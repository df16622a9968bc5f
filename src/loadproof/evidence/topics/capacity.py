"""The course of a search for capacity. Between these events lies the ordinary evidence of each load."""

from typing import Literal

from loadproof.evidence.events import Record

# Only a `step` says whether a level holds. A `rest` follows one that did not, until the service is itself again.
Role = Literal["cold", "warm-up", "step", "rest"]


class SearchPlanned(Record):
    """Levels are journeys a second, or users."""

    closed: bool
    first: float
    least: float
    most: float
    step_seconds: float
    warmup_seconds: float  # Once for each rig.
    lead_seconds: float  # Of each step, unmeasured, in which connections open and journeys reach their last request.
    repeats: int
    precision: float
    demand: float | None
    owns_services: bool
    rig_for_each_step: bool
    cores: int


class TrialBegan(Record):
    role: Role
    level: float


class TrialEnded(Record):
    machine_busy: float  # The share of this machine's cores that was in use, by anything.


class SearchEnded(Record):
    problem: str = ""  # What kept it from its answer.
