"""What was not the same in the plans and environments of stored runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Literal

from msgspec import Struct

from loadproof.history.sides import StoredRun
from loadproof.language.problems import PlanError
from loadproof.modes.compare.flattening import flattened, is_of_the_work
from loadproof.plan.parsing import parse_value
from loadproof.plan.writing import plan_values

Place = Literal["plan", "environment"]

_LOAD_AVERAGE = "load average"
_ALWAYS_DIFFERENT = ("started", "seed")


class Difference(Struct, frozen=True):
    """Each side has its distinct values, so several mean that its own runs differ. None is a key that is not set."""

    where: Place
    key: str
    baseline: list[str | None]
    candidate: list[str | None]

    @property
    def changes_the_work(self) -> bool:
        return self.where == "plan" and is_of_the_work(self.key)


def differences(baseline: Sequence[StoredRun], candidate: Sequence[StoredRun]) -> list[Difference]:
    plans = ([_plan_of(run) for run in side] for side in (baseline, candidate))
    before, after = ([run.manifest.environment for run in side] for side in (baseline, candidate))
    of_machines = (each for each in _between("environment", before, after) if each.key not in _ALWAYS_DIFFERENT)
    return [*_between("plan", *plans), *filter(_is_notable, of_machines)]


def _between(
    where: Place, before: Sequence[Mapping[str, str]], after: Sequence[Mapping[str, str]]
) -> Iterator[Difference]:
    for key in dict.fromkeys(key for facts in (*before, *after) for key in facts):
        baseline, candidate = (list(dict.fromkeys(facts.get(key) for facts in side)) for side in (before, after))
        if len({*baseline, *candidate}) > 1:
            yield Difference(where, key, baseline, candidate)


def _is_notable(difference: Difference) -> bool:
    """The load average never repeats. It counts once one side had a whole busy core more."""
    if difference.key == _LOAD_AVERAGE:
        with suppress(ValueError):
            sides = (difference.baseline, difference.candidate)
            before, after = (fmean(float(each or 0) for each in side) for side in sides)
            return abs(after - before) >= 1
    return True


def _plan_of(run: StoredRun) -> dict[str, str]:
    with suppress(PlanError):
        tree, _ = parse_value(run.folder.plan_text(), "plan.yaml")
        if isinstance(tree, dict):
            return dict(flattened(plan_values(tree)))
    return {"plan.yaml": "cannot be read"}
