"""What a smoke gate was to do, and each round of it."""

from typing import Literal

import msgspec
from msgspec import Struct

from loadproof.evidence.events import Record
from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import Ending


class Baseline(Struct, frozen=True):
    p99_ms: float
    run: str = ""  # The stored run that it comes from, if it is no plain figure.


class SmokePlanned(Record):
    budget_seconds: float
    rounds: int | None  # None is until the run is interrupted.
    every_seconds: float | None = None
    revision: str | None = None
    baseline: Baseline | None = None
    has_login: bool = False
    has_teardown: bool = False


class SmokeStarted(Record):
    """The rig is ready, and the first round begins."""


class Attempt(Struct, array_like=True, omit_defaults=True):
    """One request."""

    ms: float
    ending: Ending = "good"
    cause: str = ""
    sample: str = ""  # Only the first time that its step has this cause.


class Check(Struct, array_like=True, omit_defaults=True):
    """What one step got in one round."""

    step: int  # Among the steps of LoadPlanned.
    attempts: list[Attempt]  # The first, and its retry.
    retimings: list[Attempt] = msgspec.field(default_factory=list)  # Of a good one that was slow beside the baseline.
    withheld: bool = False  # It was due to be sent again, and that was not safe.


class Told(Struct, array_like=True):
    """What came of asking the service for its revision.

    `told` is with none expected. `untold` is an answer that holds no revision; `silent` is no answer, or a 5xx.
    """

    outcome: Literal["right", "wrong", "told", "untold", "silent"]
    text: str  # The revision, or what went wrong.


class SmokeRound(Record):
    number: int  # From 1.
    seconds: float = 0.0
    checks: list[Check] = msgspec.field(default_factory=list)
    revisions: list[Told] = msgspec.field(default_factory=list)  # Before the checks, and after them.
    login_failure: str = ""
    hindrance: str = ""  # What kept a check from being made, through no fault of the service.
    cut_by: Literal["", "budget", "interrupt"] = ""


class QuietRounds(Record):
    """Rounds of a long synthetic check in which every check passed at once, summed up instead of stored."""

    rounds: int = 0
    times: dict[int, Histogram] = msgspec.field(default_factory=dict)  # By step.
    teardowns: int = 0  # Those that left nothing, after any round.
    teardown_requests: int = 0
