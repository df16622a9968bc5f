"""One run of a plan, as the rules see it: its mode, its criteria, and the requests that its YAML shows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from loadproof.evidence.traffic import WARMUP, Stage
from loadproof.experiment.shape import stages_of
from loadproof.language.criteria import Criterion, parse_criterion
from loadproof.modes.capacity.metrics import metrics_of
from loadproof.modes.catalog import Plan, mode_of
from loadproof.modes.load.aspects import LOAD_METRICS
from loadproof.plan.steps import Journey, Step
from loadproof.plan.tree import Keys

_METRICS = LOAD_METRICS | metrics_of(closed=False)


class Request(NamedTuple):
    keys: Keys
    step: Step
    journey: str
    share: float  # Of all journeys, those that send it.


class Stated(NamedTuple):
    keys: Keys
    criterion: Criterion


def is_refused(step: Step) -> bool:
    """Whether an error is among the replies that it expects."""
    return any(status[0] in "45" for status in step.expect.status)


@dataclass(frozen=True)
class Subject:
    plan: Plan
    folder: Path

    @property
    def mode(self) -> str:
        return mode_of(self.plan).name

    @property
    def is_load(self) -> bool:
        return self.mode != "smoke"

    @cached_property
    def journeys(self) -> dict[str, Journey]:
        """Those that are switched on. A replay takes the place of all."""
        return {name: journey for name, journey in self.plan.journeys.items() if journey.weight and not self.is_replay}

    @cached_property
    def shares(self) -> dict[str, float]:
        total = sum(journey.weight for journey in self.journeys.values())
        return {name: journey.weight / total for name, journey in self.journeys.items()}

    @cached_property
    def requests(self) -> list[Request]:
        return [
            Request(("journeys", name, "steps", index), step, name, self.shares[name])
            for name, journey in self.journeys.items()
            for index, step in enumerate(journey.steps)
            if step.methods
        ]

    @property
    def coded_journeys(self) -> list[str]:
        """Those whose steps are in Python."""
        return [name for name, journey in self.journeys.items() if journey.python]

    @property
    def is_replay(self) -> bool:
        return self.plan.is_replay

    @property
    def shows_all_requests(self) -> bool:
        return not (self.is_replay or self.coded_journeys)

    @property
    def is_closed(self) -> bool:
        load, capacity = self.plan.load, self.plan.capacity
        return capacity.counts_users(load) if capacity else bool(self.is_load and load and load.is_closed)

    @property
    def pause_seconds(self) -> float:
        """A looping user's pauses, within a journey and after it, on average."""
        within = sum(
            self.shares[name] * sum(step.think) / 2
            for name, journey in self.journeys.items()
            for step in journey.steps
            if step.think
        )
        return within + sum((self.plan.load and self.plan.load.think) or ()) / 2

    @cached_property
    def stages(self) -> list[Stage]:
        """The measured ones, where the plan itself sets them."""
        if self.plan.load is None or self.is_replay or mode_of(self.plan).shapes_load:
            return []
        return [stage for stage in stages_of(self.plan.load) if stage.phase != WARMUP]

    @property
    def judged_sections(self) -> tuple[str, ...]:
        """A smoke gate does not judge `healthy`."""
        return ("require", "provisional", "healthy") if self.is_load else ("require", "provisional")

    @cached_property
    def criteria(self) -> list[Stated]:
        """Those on a load's figures. The plan has been checked, so one that does not parse is on another mode's."""
        return list(self._stated())

    def _stated(self) -> Iterator[Stated]:
        for section in self.judged_sections:
            for index, text in enumerate(getattr(self.plan, section)):
                with suppress(ValueError):
                    yield Stated((section, index), parse_criterion(text, _METRICS))
