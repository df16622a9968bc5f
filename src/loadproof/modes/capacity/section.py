"""The plan's section for a search for capacity."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator, WithJsonSchema

from loadproof.language.text import counted
from loadproof.language.units import exact_text, parse_rate, show
from loadproof.plan.fields import MAX_RATE, MAX_USERS, Section, Share, SomeSeconds
from loadproof.plan.load import Load

_FINEST, _COARSEST = 0.01, 0.25


class Level(NamedTuple):
    amount: float
    is_users: bool


def show_level(amount: float, closed: bool) -> str:
    return counted(round(amount), "user") if closed else show(amount, "/s")


def _level(value: object) -> Level:
    if isinstance(value, Level):
        return value
    text = str(value).strip()
    if users := re.fullmatch(r"([0-9][0-9_]{0,17})(?: *users?)?", text):
        level, most = Level(int(users[1].replace("_", "")), is_users=True), MAX_USERS
    else:
        try:
            level, most = Level(parse_rate(text), is_users=False), MAX_RATE
        except ValueError:
            raise ValueError(f'"{text[:80]}" is not a level. Write a rate (200/s) or users (500).') from None
    if not 0 < level.amount <= most:
        raise ValueError(f'"{text}" is out of range. Use more than 0, and at most {show_level(most, level.is_users)}.')
    return level


def _written(level: Level) -> int | str:
    return round(level.amount) if level.is_users else f"{exact_text(level.amount)}/s"


def _step_seconds(seconds: float) -> float:
    if seconds < 2 or seconds % 1:
        raise ValueError("a climb in latency shows from one second to the next. Use whole seconds, and 2s or more.")
    return seconds


def _precision(share: float) -> float:
    if not _FINEST <= share <= _COARSEST:
        raise ValueError(f"this is out of range. Use {_FINEST:.0%} to {_COARSEST:.0%}.")
    return share


WrittenLevel = Annotated[
    Level,
    PlainValidator(_level),
    PlainSerializer(_written),
    WithJsonSchema({"type": ["string", "integer"], "examples": ["200/s", 500]}),
]


class Capacity(Section):
    """A search for the highest level at which `healthy` holds. A level is a rate, or a number of users."""

    min: WrittenLevel | None = Field(None, description="The first level, and the lowest.")
    max: WrittenLevel | None = Field(None, description="The highest level that may be tried.")
    step_duration: Annotated[SomeSeconds, AfterValidator(_step_seconds)] = 10.0
    repeats: int = Field(3, ge=1, le=20, description="How many steps must hold at the answer.")
    demand: WrittenLevel | None = Field(None, description="What the service has to take. headroom is capacity over it.")
    precision: Annotated[Share, AfterValidator(_precision)] = Field(0.05, description="The bracket's width.")

    @property
    def levels(self) -> dict[str, Level]:
        """Those that the plan gives, by key."""
        return {key: level for key in ("min", "max", "demand") if (level := getattr(self, key))}

    def counts_users(self, load: Load | None) -> bool:
        """With no level of its own, it follows the load."""
        return next((level.is_users for level in self.levels.values()), bool(load and (load.is_closed or load.think)))
