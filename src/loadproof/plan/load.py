"""The plan's section for the load, and the short forms of its stages."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from loadproof.language.units import parse_rate
from loadproof.plan.fields import (
    MAX_USERS,
    AlsoWrittenAs,
    Many,
    OsText,
    Rate,
    Seconds,
    Section,
    SomeRate,
    SomeSeconds,
    Text,
    Think,
    short_for,
)

_TIMES = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) *x")
_USERS = re.compile(r"[0-9]{1,18}")


def _peak(text: str) -> str:
    if not _TIMES.fullmatch(text) and not _USERS.fullmatch(text):
        try:
            parse_rate(text)
        except ValueError:
            raise ValueError(
                f'"{text[:80]}" is not a level. Write a rate (900/s), users (500) or times (5x).'
            ) from None
    return text


def _whole(seconds: float) -> float:
    if seconds % 1:
        raise ValueError("the figures of each stage are kept by the second. Use whole seconds.")
    return seconds


WholeSeconds = Annotated[SomeSeconds, AfterValidator(_whole)]
_AS_LEVEL = AlsoWrittenAs({"type": ["string", "integer"]})


class Surge(Section):
    to: Annotated[Text, AfterValidator(_peak)] = Field(description="A rate, a number of users, or a multiple: 5x.")
    at: WholeSeconds | None = Field(None, description="The time at normal load before it.")

    def peak(self, normal: float) -> float:
        if times := _TIMES.fullmatch(self.to):
            return normal * float(times[1])
        return float(self.to) if self.is_closed else parse_rate(self.to)

    @property
    def is_closed(self) -> bool | None:
        """Whether it counts users. A multiple fits both kinds of load."""
        return None if _TIMES.fullmatch(self.to) else bool(_USERS.fullmatch(self.to))


class Spike(Surge):
    """A sudden overload, and then normal load again. Text alone is `to`."""

    duration: WholeSeconds | None = None


class Stress(Surge):
    """Even steps up to an overload, and then normal load again. Text alone is `to`."""

    steps: int = Field(4, ge=2, le=50)
    step_duration: WholeSeconds | None = None


class LoadStage(Section):
    rate: Rate | None = None
    users: int | None = Field(None, ge=0, le=MAX_USERS)
    duration: SomeSeconds
    ramp: bool = Field(False, description="Move evenly from the previous level, instead of at once.")
    overload: bool = Field(False, description="Errors are expected: implied criteria leave this stage out.")
    recovers: bool = Field(False, description="After this overload, health must come back; until then is recovery.")


class Load(Section):
    """How much traffic, for how long: one of rate, users, stages and replay."""

    rate: SomeRate | None = Field(None, description="Journeys started a second, whatever the service does.")
    users: int | None = Field(None, ge=1, le=MAX_USERS, description="Users that each run journeys in a loop.")
    stages: tuple[LoadStage, ...] | None = None
    replay: OsText | None = Field(None, description="An access log, GoReplay file or HAR, sent with its own timing.")
    speed: float | None = Field(None, ge=0.001, le=1e6, description="How many times as fast as recorded; 1 by default.")
    include: Many[Literal["writes", "destructive", "assets", "monitoring"]] = Field(
        (), description="What a replay would otherwise leave out."
    )
    duration: SomeSeconds | None = None
    soak: SomeSeconds | None = Field(None, description="A long duration, over which leaks are judged.")
    spike: Annotated[Spike, short_for("to"), _AS_LEVEL] | None = None
    stress: Annotated[Stress, short_for("to"), _AS_LEVEL] | None = None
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
        """The measured time. For a replay it is only a limit, or 0, until the file has been read."""
        return sum(stage.duration for stage in self.stages) if self.stages else self.duration or self.soak or 0.0

    @property
    def shape(self) -> str:
        return next((name for name in ("spike", "stress", "soak") if getattr(self, name)), "")

    @property
    def all_stages(self) -> tuple[LoadStage, ...]:
        """What `stages` says, or what the other keys are short for."""
        return self.stages or tuple(self._spelt_out())

    def _spelt_out(self) -> Iterator[LoadStage]:
        total, normal = self.seconds, self.users or self.rate or 0
        if self.spike:
            before = self.spike.at or _part(total, 4)
            surges = [(self.spike.peak(normal), self.spike.duration or _part(total, 6))]
        elif self.stress:
            before, steps = self.stress.at or _part(total, 6), self.stress.steps
            rise, seconds = self.stress.peak(normal) - normal, self.stress.step_duration or _part(total, 2 * steps)
            surges = [(normal + rise * step / steps, seconds) for step in range(1, steps + 1)]
        else:
            yield self._stage(normal, total)
            return
        yield self._stage(normal, before)
        yield from (self._stage(level, seconds, is_surge=True) for level, seconds in surges)
        yield self._stage(normal, round(total - before - sum(seconds for _, seconds in surges), 6))

    def _stage(self, level: float, seconds: float, is_surge: bool = False) -> LoadStage:
        rate, users = (None, round(level)) if self.is_closed else (level, None)
        return LoadStage.model_construct(rate=rate, users=users, duration=seconds, overload=is_surge, recovers=is_surge)


def _part(seconds: float, parts: int) -> float:
    return max(seconds // parts, 1.0)
