"""What a plan with `growth` must have."""

from collections.abc import Iterator
from contextlib import suppress

from loadproof.language.criteria import Criterion, Metric, parse_criterion
from loadproof.language.problems import no_such
from loadproof.modes.growth.scaling import MEASURES
from loadproof.modes.growth.section import Growth
from loadproof.modes.load.aspects import LOAD_METRICS
from loadproof.modes.load.checks import check_criteria
from loadproof.plan.references import fields_in
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw, Keys

GROWTH_METRICS = {measure.metric: Metric("count", (measure.part,)) for measure in MEASURES}


def check_growth(plan: SharedSections, section: Growth) -> Iterator[Flaw]:
    if plan.load is None:
        yield Flaw(("load",), 'it is missing. Say what to repeat at each size: "load: {rate: 20/s, duration: 10s}".')
    yield from check_criteria(plan, LOAD_METRICS | GROWTH_METRICS)
    if not _uses_the_size(plan):
        message = "nothing uses {{run.size}}, so every load would be the same. Give it to a setup command or a seed."
        yield Flaw(("growth",), message, ("services", "databases", "journeys", "login"))
    for index, name in enumerate(section.bounds):
        keys = ("growth", "bounds", index)
        if name not in plan.data:
            yield Flaw(keys, no_such("data", name, plan.data), ("data",))
        elif (span := plan.data[name].span) is None:
            yield Flaw(keys, f'{name} has no highest value. Write it as "int: [1, 1000]", or remove this.', ("data",))
        elif span[0] > section.sizes[0]:
            yield Flaw(keys, f"{name} begins at {span[0]}, above the size {section.sizes[0]}. Lower it.")
    for key in ("require", "provisional"):
        for index, text in enumerate(getattr(plan, key)):
            with suppress(ValueError):
                yield from _check_criterion((key, index), parse_criterion(text, GROWTH_METRICS), plan)


def _uses_the_size(plan: SharedSections) -> bool:
    """What a service's files hold is not known here, nor what Python does."""
    if plan.has_python:
        return True
    databases = [each.model_dump() for each in plan.databases.values()]
    fields = fields_in(plan.services, databases, plan.login, plan.journeys, plan.http, plan.target, plan.identities)
    return any(field.path == ("run", "size") for field in fields) or any(each.files for each in plan.services.values())


def _check_criterion(keys: Keys, criterion: Criterion, plan: SharedSections) -> Iterator[Flaw]:
    metric = criterion.metric
    if not criterion.is_ceiling:
        yield Flaw(keys, f'{metric} is an exponent, where 0 is flat and 1 is linear. Limit it: "{metric} < 0.3".')
    elif metric == "memory_growth" and not (plan.services or plan.watch):
        yield Flaw(keys, f"{metric} is a figure of a process. Add services, or watch one.", ("services", "watch"))
    elif metric in ("rows_growth", "queries_growth") and not any(db.record_queries for db in plan.databases.values()):
        yield Flaw(keys, f"{metric} comes from recorded queries. Declare the service's databases.", ("databases",))
