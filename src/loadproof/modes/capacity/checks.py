"""What a plan with `capacity` must have."""

from collections.abc import Iterator
from contextlib import suppress

from loadproof.language.criteria import Criterion, parse_criterion
from loadproof.modes.capacity.metrics import COLD, metrics_of
from loadproof.modes.capacity.section import Capacity
from loadproof.modes.load.aspects import LOAD_METRICS
from loadproof.modes.load.checks import check_criteria
from loadproof.plan.references import fields_in
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw, Keys

_VOLUMES = ("requests", "good", "throughput", "journeys")


def check_search(plan: SharedSections, section: Capacity) -> Iterator[Flaw]:
    metrics = LOAD_METRICS | metrics_of(section.counts_users(plan.load))
    yield from _check_levels(section)
    yield from check_criteria(plan.model_copy(update={"load": None, "faults": ()}), metrics)
    if not plan.healthy:
        message = 'it searches for the highest level at which healthy holds. Add that: "healthy: [p99 < 200ms]".'
        yield Flaw(("capacity",), message, ("healthy",))
    if plan.faults:
        yield Flaw(("faults",), "a search for capacity has no faults. Put each under tests, or remove these.")
    if plan.allow and not plan.services and not section.max:
        message = 'the search would go on until the allowed host gives way. Say how far it may go: "max: 500/s".'
        yield Flaw(("capacity",), message)
    if draws_unique_data(plan) and not plan.services and not plan.teardown:
        message = "each step would send the unique data again. Add a teardown or services, or use uuid: true."
        yield Flaw(("capacity",), message, ("data", "services", "teardown"))
    for key in ("require", "provisional", "healthy"):
        for index, text in enumerate(getattr(plan, key)):
            with suppress(ValueError):
                yield from _check_criterion((key, index), parse_criterion(text, metrics), plan, section)


def draws_unique_data(plan: SharedSections) -> bool:
    """Each load begins such data anew. What a login takes stays with its user, and may be used again."""
    named = set(plan.data) if plan.has_python else {field.root for field in fields_in(plan.journeys)}
    drawn = named - {field.root for field in fields_in(plan.login)}
    return any(source.order == "unique" for name, source in plan.data.items() if name in drawn)


def _check_levels(section: Capacity) -> Iterator[Flaw]:
    levels = section.levels
    if len({level.is_users for level in levels.values()}) > 1:
        users = " and ".join(key for key, level in levels.items() if level.is_users)
        yield Flaw(("capacity",), f"a bare number is users, as in {users}, and there is a rate too. Use one kind.")
        return
    for key in ("min", "demand"):
        if section.max and key in levels and levels[key].amount > section.max.amount:
            yield Flaw(("capacity", key), "this is above max, so the search could not reach it. Raise max.")


def _check_criterion(keys: Keys, criterion: Criterion, plan: SharedSections, section: Capacity) -> Iterator[Flaw]:
    metric = criterion.metric
    if keys[0] == "healthy":
        if metric in _VOLUMES and criterion.unit != "fraction":
            yield Flaw(keys, f"{metric} depends on the level, which the search chooses. Move this to require.")
    elif metric in ("capacity", "headroom") and criterion.operator in ("==", "!="):
        yield Flaw(keys, f"{metric} is known only as a bracket, so {criterion.operator} cannot judge it. Use < or >.")
    elif metric == "headroom" and not section.demand:
        yield Flaw(
            keys, 'headroom is capacity over the demand. Declare it: "capacity: {demand: 100/s}".', ("capacity",)
        )
    elif metric.startswith(COLD) and not plan.services:
        yield Flaw(keys, "only a service that the run starts is cold. Add it to services.", ("services",))
