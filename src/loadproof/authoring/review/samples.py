"""How many samples each criterion will get. Where only a run can tell, the most that it could get counts."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from loadproof.authoring.review import rules
from loadproof.authoring.review.rules import Sighting
from loadproof.authoring.review.subject import Stated, Subject
from loadproof.evidence.traffic import Stage
from loadproof.judge.latency import samples_needed
from loadproof.judge.metrics import JOURNEY
from loadproof.language.criteria import Criterion, quantile_of
from loadproof.language.text import counted
from loadproof.modes.capacity.metrics import COLD
from loadproof.modes.capacity.recording import planned_search
from loadproof.modes.capacity.search import LONGEST_STEP_SECONDS

Window = tuple[float, float]


def too_few_samples(subject: Subject) -> Iterator[Sighting]:
    for keys, criterion in _judged_whole(subject):
        if cause := _switched_off(subject, criterion):
            yield rules.NEVER_MEASURED.at(keys, f'"{criterion.text}" would have no data, since {cause}')
        elif (needed := _needed(subject, criterion)) and (most := round(_samples(subject, criterion), 6)) < needed:
            noun = "journey" if criterion.metric.startswith(JOURNEY) else "request"
            bound = "at most" if subject.is_closed or subject.plan.capacity else "about"
            message = f'"{criterion.text}" needs {counted(needed, noun)}, and would get {bound} {math.floor(most):,}'
            yield rules.TOO_FEW_SAMPLES.at(keys, message)


def uncounted(subject: Subject) -> Iterator[str]:
    """The criteria whose samples the plan does not bound."""
    for _, criterion in _judged_whole(subject):
        if _needed(subject, criterion) and math.isinf(_samples(subject, criterion)):
            yield criterion.text


def _judged_whole(subject: Subject) -> Iterator[Stated]:
    """Under faults, `healthy` takes a test made for small samples. Before an overload it is judged as any other."""
    for keys, criterion in subject.criteria:
        if keys[0] != "healthy":
            yield Stated(keys, criterion)
        elif not subject.plan.active_faults:
            before = {"phase": "baseline"} if any(stage.recovers for stage in subject.stages) else {}
            yield Stated(keys, replace(criterion, filters={**criterion.filters, **before}))


def _needed(subject: Subject, criterion: Criterion) -> int:
    """A smoke gate's own checks refuse a percentile with too few."""
    quantile = quantile_of(criterion.metric)
    if quantile is None or not subject.is_load:
        return 0
    return samples_needed(quantile if criterion.is_ceiling else 1 - quantile)


def _switched_off(subject: Subject, criterion: Criterion) -> str:
    plan, filters = subject.plan, criterion.filters
    if "fault" in filters and filters["fault"] not in plan.active_faults:
        return f"the fault {filters['fault']} has the probability 0"
    if "journey" in filters and filters["journey"] in plan.journeys.keys() - subject.journeys.keys():
        return f"the journey {filters['journey']} has the weight 0"
    if "step" in filters and not _per_journey(subject, criterion):
        return f"no journey that is switched on has the step {filters['step']}"
    return ""


def _samples(subject: Subject, criterion: Criterion) -> float:
    each = _per_journey(subject, criterion)
    return math.inf if math.isinf(each) else each * _journeys(subject, criterion)


def _per_journey(subject: Subject, criterion: Criterion) -> float:
    """The samples that a journey gives, on average over all of them."""
    filters = criterion.filters
    chosen = {name: share for name, share in subject.shares.items() if filters.get("journey", name) == name}
    if subject.is_replay:
        return math.inf
    if criterion.metric.startswith(JOURNEY):
        return sum(chosen.values())
    if chosen.keys() & subject.coded_journeys:
        return math.inf
    own = (each for each in subject.requests if each.journey in chosen)
    return sum(each.share for each in own if filters.get("step", each.step.label) == each.step.label)


def _journeys(subject: Subject, criterion: Criterion) -> float:
    if subject.plan.capacity:
        search = planned_search(subject.plan, subject.plan.capacity)
        level, seconds = search.most, max(LONGEST_STEP_SECONDS, 4 * search.step_seconds)
        if criterion.metric.startswith(COLD):
            level, seconds = search.demand or search.first, search.step_seconds
        volume, peak = level * seconds, level
    else:
        windows = _windows(subject, criterion.filters)
        if windows is None:
            return math.inf
        volume = sum(_volume(stage, window) for stage in subject.stages for window in windows)
        peak = max(max(stage.first, stage.last) for stage in subject.stages)
    if not subject.is_closed:
        return volume
    # Users are quickest if the service takes no time, and each may begin with a journey.
    return volume / subject.pause_seconds + peak if subject.pause_seconds else math.inf


def _volume(stage: Stage, window: Window) -> float:
    """A stage's level times its seconds, within a window."""
    start, end = max(stage.start, window[0]), min(stage.end, window[1])
    if end <= start:
        return 0.0
    progress = ((start + end) / 2 - stage.start) / (stage.end - stage.start)
    return (stage.first + (stage.last - stage.first) * progress) * (end - start)


def _windows(subject: Subject, filters: Mapping[str, str]) -> list[Window] | None:
    """When the requests are sent that these filters can choose. None if that is the service's doing."""
    phase, end = filters.get("phase"), subject.stages[-1].end
    named = subject.plan.active_faults.items()
    faults = sorted((each.at, each.end) for name, each in named if filters.get("fault", name) == name)
    overloads = [(stage.start, stage.end) for stage in subject.stages if stage.phase == "overload"]
    trouble = min((start for start, _ in faults + overloads), default=end)
    if phase == "recovery" or (phase == "fault" and any(start == stop for start, stop in faults)):
        return None
    if phase == "fault":
        return _without([(0.0, end)], _without([(0.0, end)], faults))  # Overlaps count once.
    if "fault" in filters:
        return [(start, end) for start, _ in faults]
    if phase == "overload":
        return _without(overloads, faults)
    if phase == "after":
        return _without([(trouble, end)], faults + overloads)
    return [(0.0, trouble if phase == "baseline" else end)]


def _without(windows: list[Window], holes: list[Window]) -> list[Window]:
    for opening, closing in holes:
        parts = (part for start, end in windows for part in ((start, min(end, opening)), (max(start, closing), end)))
        windows = [(start, end) for start, end in parts if start < end]
    return windows
