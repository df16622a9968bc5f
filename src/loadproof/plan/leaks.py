"""The plan's section for the search for leaks."""

import re
from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from loadproof.plan.fields import Section, SomeSeconds

LEAK_METRICS = ("leak_per_request", "fd_leak", "thread_leak", "child_leak")


class Leaks(Section):
    """How leaks are looked for."""

    replay: Literal["reads", "all", "none"] = Field("reads", description="What may be sent again, if something grows.")
    replay_duration: SomeSeconds | None = Field(None, description="By default, as long as the growth needs to show.")
    idle: SomeSeconds = Field(2.0, description="The wait with no load, for a service to give back what it holds.")


def metrics_named(criteria: Iterable[str]) -> set[str]:
    """For those who gather evidence only if a criterion needs it."""
    return {name[1] for text in criteria if (name := re.match(r"\s*([\w.]+)", text))}
