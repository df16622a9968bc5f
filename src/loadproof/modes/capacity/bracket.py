"""What the steps so far say of the capacity."""

from collections.abc import Iterable
from dataclasses import dataclass

from loadproof.modes.capacity.trials import Outcome, Reading


@dataclass(frozen=True)
class Rung:
    """All steps at one level."""

    level: float
    readings: tuple[Reading, ...]

    def count(self, *outcomes: Outcome) -> int:
        return sum(reading.outcome in outcomes for reading in self.readings)

    @property
    def holds(self) -> bool:
        return bool(self.count("held")) and not self.count("broke") and not self.is_beyond_reach

    @property
    def breaks(self) -> bool:
        return bool(self.count("broke")) and not self.count("held")

    @property
    def wavers(self) -> bool:
        return bool(self.count("broke") and self.count("held"))

    @property
    def is_open(self) -> bool:
        """It has had one try, which told nothing."""
        return not self.count("held", "broke") and not self.is_beyond_reach

    @property
    def is_beyond_reach(self) -> bool:
        """Trying it again has not helped to tell."""
        return not self.count("broke") and self.count("unclear", "undelivered") > max(1, self.count("held"))


@dataclass(frozen=True)
class Bracket:
    rungs: tuple[Rung, ...]  # From the lowest up.
    low: Rung | None  # The highest that always held, of those under `high`.
    high: Rung | None  # The lowest that never held.

    @property
    def between(self) -> list[Rung]:
        low, high = self.low, self.high
        return [
            rung for rung in self.rungs if (not low or rung.level > low.level) and (not high or rung.level < high.level)
        ]

    @property
    def wavering(self) -> list[float]:
        """The levels within it at which steps both held and broke. No more steps would narrow it there."""
        return [rung.level for rung in self.between if rung.wavers]

    @property
    def barrier(self) -> Rung | None:
        """Where the measuring gave out before the service did."""
        return next((rung for rung in self.between if rung.is_beyond_reach), None)

    @property
    def strays(self) -> list[Reading]:
        """Steps that broke under the answer."""
        under = [rung for rung in self.rungs if self.low and rung.level < self.low.level]
        return [reading for rung in under for reading in rung.readings if reading.outcome == "broke"]


def bracket_of(steps: Iterable[Reading]) -> Bracket:
    by_level: dict[float, list[Reading]] = {}
    for step in (step for step in steps if step.outcome != "stopped"):
        by_level.setdefault(step.level, []).append(step)
    rungs = tuple(Rung(level, tuple(readings)) for level, readings in sorted(by_level.items()))
    high = next((rung for rung in rungs if rung.breaks), None)
    low = next((rung for rung in reversed(rungs) if rung.holds and (not high or rung.level < high.level)), None)
    return Bracket(rungs, low, high)
