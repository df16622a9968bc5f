"""Rules on what a plan demands, and on the shape of its load."""

from collections.abc import Iterator

from loadproof.authoring.review import rules
from loadproof.authoring.review.rules import Sighting
from loadproof.authoring.review.subject import Stated, Subject
from loadproof.judge.metrics import JOURNEY, is_latency


def means_only(subject: Subject) -> Iterator[Sighting]:
    """An objective with a latency limits the tail as a percentile does."""
    limits = _latency_limits(subject)
    statistics = [each.criterion.metric.removeprefix(JOURNEY) for each in limits]
    if "mean" in statistics and {*statistics} <= {"mean", "min"} and not _has_latency_objective(subject):
        keys, criterion = limits[statistics.index("mean")]
        yield rules.MEANS_ONLY.at(keys, f'latency is limited only by its mean: "{criterion.text}"')


def no_latency_limit(subject: Subject) -> Iterator[Sighting]:
    """A comparison and a growth run judge latency against itself, and faults have a rule of their own."""
    plan = subject.plan
    is_own_figure = any(text.lstrip().startswith("custom.") for text in plan.required)
    is_limited = _latency_limits(subject) or _has_latency_objective(subject) or is_own_figure
    if subject.mode in ("load", "capacity") and not is_limited and not plan.active_faults:
        section = next((name for name in subject.judged_sections if getattr(plan, name)), "load")
        yield rules.NO_LATENCY_LIMIT.at((section,), "no criterion limits latency")


def no_warmup(subject: Subject) -> Iterator[Sighting]:
    """Each step of a search has an unmeasured lead."""
    load = subject.plan.load
    if subject.is_load and subject.mode != "capacity" and load and not load.warmup:
        yield rules.NO_WARMUP.at(("load", "warmup"), "the figures count from the very first request")


def closed_load(subject: Subject) -> Iterator[Sighting]:
    """Looping users are the right way to find the most throughput, and to stand for a crowd that pauses."""
    plan = subject.plan
    if not subject.is_closed or not _latency_limits(subject) or (plan.compare and "throughput" in plan.compare.metric):
        return
    keys = ("capacity",) if plan.capacity else ("load", "stages" if plan.load and plan.load.stages else "users")
    rates = [each for _, each in subject.criteria if each.metric == "throughput" and not each.is_ceiling]
    if subject.shows_all_requests and not subject.pause_seconds:
        yield rules.CLOSED_LOAD.at(keys, "latency is judged under users who never pause, so the service sets the rate")
    elif rates:
        yield rules.CLOSED_LOAD.at(keys, f'"{rates[0].text}" names a rate, but latency is judged under looping users')


def unguarded_faults(subject: Subject) -> Iterator[Sighting]:
    plan = subject.plan
    if plan.active_faults and not plan.healthy:
        yield rules.FAULTS_WITHOUT_HEALTHY.at(("faults",), "there are faults, and no healthy")
    if plan.active_faults and not plan.abort_if:
        yield rules.FAULTS_WITHOUT_ABORT.at(("faults",), "there are faults, and no abort_if")


def _latency_limits(subject: Subject) -> list[Stated]:
    return [each for each in subject.criteria if is_latency(each.criterion.metric) and each.criterion.is_ceiling]


def _has_latency_objective(subject: Subject) -> bool:
    return bool(subject.is_load and subject.plan.slo and subject.plan.slo.latency)
