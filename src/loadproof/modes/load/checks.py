"""What a load plan must have, and whether its criteria name things that exist."""

from collections.abc import Iterator, Mapping

from loadproof.judge.aborting import LIVE_METRICS
from loadproof.judge.health import unfit_for_health
from loadproof.judge.metrics import JOURNEY, METRICS, SERVICE_METRICS, is_latency
from loadproof.language.criteria import Criterion, Metric, parse_criterion
from loadproof.language.problems import no_such
from loadproof.modes.load.aspects import ASPECTS, LOAD_METRICS
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw

_SECTIONS = {
    "step": ("journeys",),
    "journey": ("journeys",),
    "service": ("services", "watch"),
    "phase": ("load", "faults"),
    "fault": ("faults",),
    "database": ("databases",),
}


def check(plan: SharedSections) -> Iterator[Flaw]:
    if plan.load is None:
        yield Flaw(("load",), 'it is missing. Say how much and how long: "load: {rate: 50/s, duration: 30s}".')
    yield from check_criteria(plan, LOAD_METRICS)


def check_criteria(plan: SharedSections, required: Mapping[str, Metric]) -> Iterator[Flaw]:
    """All but the shape of the load. `required` are the metrics that `require` can name in the plan's mode."""
    if not plan.journeys and not plan.is_replay:
        yield Flaw(("journeys",), 'there are none. Add one: "journeys: {home: {steps: [{get: /}]}}".')
    parsed: list[tuple[tuple[str, int], Criterion]] = []
    for section in ("require", "provisional", "healthy", "abort_if"):
        for index, text in enumerate(getattr(plan, section)):
            try:
                criterion = parse_criterion(text, LOAD_METRICS if section in ("healthy", "abort_if") else required)
            except ValueError as error:
                yield Flaw((section, index), str(error))
                continue
            parsed.append(((section, index), criterion))
            for message, relies_on in _mistakes(criterion, plan, is_abort=section == "abort_if"):
                yield Flaw((section, index), message, relies_on)
            if section == "healthy" and _must_recover(plan) and (message := unfit_for_health(criterion) or ""):
                yield Flaw((section, index), message)
    for aspect in ASPECTS:
        yield from aspect.check(plan, [(keys, each) for keys, each in parsed if each.family in aspect.metrics])


def _mistakes(criterion: Criterion, plan: SharedSections, is_abort: bool) -> Iterator[tuple[str, tuple[str, ...]]]:
    metric, filters = criterion.metric, criterion.filters
    journey = plan.journeys.get(filters.get("journey", ""))
    journeys = [journey] if journey else plan.journeys.values()
    known = {
        "step": [step.label for each in journeys for step in each.steps if step.name or step.methods],
        "journey": list(plan.journeys),
        "service": [*plan.services, *plan.watch],
        "phase": _phases(plan),
        "fault": plan.fault_names,
        "database": list(plan.databases),
    }
    if plan.is_replay or any(each.python for each in journeys):
        del known["step"]  # The steps are known only from the file, or as the journey runs.
    if plan.is_replay and "journey" in filters:
        del known["journey"]
        yield 'a replay has no journeys. Name a step, as in step="GET /orders/{id}".', ()
    for kind, name in filters.items():
        if kind in known and name not in known[kind]:
            yield no_such(kind, name, known[kind]), _SECTIONS[kind]
    if metric in SERVICE_METRICS and not known["service"] and not filters:
        yield f"{metric} is a figure of a process. Add services, or watch one.", _SECTIONS["service"]
    if metric == "recovery" and not filters and "after" not in known["phase"]:
        yield "recovery is the time after a fault or an overload, and the plan has none. Add one.", ("faults", "load")
    if metric == "recovery" and filters.get("phase", "fault") not in ("fault", "overload"):
        yield "recovery follows the phases fault and overload. Name one of them, or none.", ()
    if is_abort and _must_recover(plan) and ("fault" in filters or filters.get("phase") in ("recovery", "after")):
        yield "where a recovery ends is known only at the end. Use phase=fault, or no such filter.", ()
    if "fault" in filters and filters.get("phase", "fault") not in ("fault", "recovery"):
        yield "a fault has only the phases fault and recovery. Remove one of the filters.", ()
    if criterion.for_seconds is not None and not is_abort:
        yield '"for" belongs to abort_if. Here a criterion covers the whole run, so remove it.', ()
    is_live = metric in LIVE_METRICS or (is_latency(metric) and not metric.startswith(JOURNEY))
    if is_abort and not is_live:
        yield f"{metric} is known only at the end. Move this to require.", ()
    if criterion.unit == "fraction" and criterion.limit > 1 and metric in METRICS and metric != "cpu":
        yield "a share cannot be over 100%. Lower the limit.", ()


def _must_recover(plan: SharedSections) -> bool:
    return bool(plan.faults) or any(stage.recovers for stage in (plan.load.all_stages if plan.load else ()))


def _phases(plan: SharedSections) -> list[str]:
    overloads = [stage.overload for stage in (plan.load.all_stages if plan.load else ())]
    if plan.faults:
        return ["baseline", "fault", "recovery", *["overload"] * any(overloads), "after"]
    if not any(overloads):
        return ["baseline"]
    has_after = not all(overloads[overloads.index(True) :])
    return ["baseline"] * (not overloads[0]) + ["recovery"] * _must_recover(plan) + ["overload"] + ["after"] * has_after
