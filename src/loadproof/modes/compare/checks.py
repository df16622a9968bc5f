"""What a comparison's plan must have."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from loadproof.modes.compare.measure import COMPARE_METRICS, is_on_change, parse_change, parse_measure
from loadproof.modes.load.checks import check_criteria
from loadproof.plan.tree import Flaw

if TYPE_CHECKING:
    from loadproof.modes.catalog import Plan

_OF_THE_WHOLE = ("compare", "tests", "repeats", "grade", "accept", "waive")


def check(plan: "Plan") -> Iterator[Flaw]:
    assert plan.compare is not None
    if plan.load is None:
        yield Flaw(("load",), 'it is missing. Say what each run sends: "load: {rate: 50/s, duration: 10s}".')
    yield from check_criteria(plan, COMPARE_METRICS)
    for key in _OF_THE_WHOLE:
        if key in plan.compare.baseline:
            yield Flaw(("compare", "baseline", key), "this is of the whole comparison, not of one side. Move it up.")
    for section in ("require", "provisional"):
        for index, text in enumerate(getattr(plan, section)):
            try:
                if is_on_change(text):
                    parse_change(text)
            except ValueError as error:
                yield Flaw((section, index), str(error))
        own = plan.compare.baseline.get(section)
        for text in map(str, own if isinstance(own, list) else [own]):
            if is_on_change(text) and text not in getattr(plan, section):
                yield Flaw(("compare", "baseline", section), f"{text} is of the whole comparison. Move it up.")
    yield from _check_metric(plan, plan.compare.metric)


def _check_metric(plan: "Plan", text: str) -> Iterator[Flaw]:
    """It must name what exists, just as a criterion on it would have to."""
    try:
        parse_measure(text)
    except ValueError as error:
        yield Flaw(("compare", "metric"), str(error))
        return
    alone = plan.model_copy(update={"require": (f"{text} < 0",), "provisional": (), "healthy": (), "abort_if": ()})
    for flaw in check_criteria(alone, COMPARE_METRICS):
        if flaw.keys == ("require", 0):
            yield flaw._replace(keys=("compare", "metric"))
