"""The plan's section for the load."""

from typing import Literal

from pydantic import Field

from loadproof.plan.fields import MAX_USERS, Rate, Seconds, Section, SomeRate, SomeSeconds, Think


class LoadStage(Section):
    rate: Rate | None = None
    users: int | None = Field(None, ge=0, le=MAX_USERS)
    duration: SomeSeconds
    ramp: bool = Field(False, description="Move evenly from the previous level, instead of at once.")
    overload: bool = Field(False, description="Errors are expected: implied criteria leave this stage out.")


class Load(Section):
    """How much traffic, for how long: one of rate, users and stages."""

    rate: SomeRate | None = Field(None, description="Journeys started a second, whatever the service does.")
    users: int | None = Field(None, ge=1, le=MAX_USERS, description="Users that each run journeys in a loop.")
    stages: tuple[LoadStage, ...] | None = None
    duration: SomeSeconds | None = None
    soak: SomeSeconds | None = Field(None, description="A long duration, over which leaks are judged.")
    warmup: Seconds = Field(0.0, description="Load before the measured time. It counts in no figure.")
    timeout: SomeSeconds = Field(10.0, description="For each request, redirects included.")
    drain: Seconds | None = Field(None, description="The longest wait at the end; twice the timeout by default.")
    arrivals: Literal["even", "poisson"] | None = None
    think: Think | None = Field(None, description="A user's pause between journeys.")
    sessions: int | None = Field(None, ge=1, le=MAX_USERS, description="Users who log in and share a rate.")

    @property
    def is_closed(self) -> bool:
        return self.users is not None or any(stage.users is not None for stage in self.stages or ())

    @property
    def seconds(self) -> float:
        """The measured time."""
        return sum(stage.duration for stage in self.stages) if self.stages else self.duration or self.soak or 0.0
