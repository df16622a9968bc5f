"""The one figure that decides a comparison. Trying several would multiply the false alarms."""

from loadproof.judge.metrics import is_latency
from loadproof.language.criteria import Criterion, Metric, parse_criterion
from loadproof.modes.load.aspects import LOAD_METRICS

DEFAULT_METRIC = "mean"
CHANGE = "change"
COMPARE_METRICS = LOAD_METRICS | {CHANGE: Metric("fraction", is_signed=True)}

_MORE_IS_BETTER = ("throughput", "capacity")
_COSTS = ("cpu_per_request", "cpu", "rss_peak", "fds_peak", "threads_peak", "recovery", "rows_scanned", "queries")


def parse_measure(text: str) -> Criterion:
    """`p95(step=order)`, as a criterion whose limit means nothing."""
    text = text.strip()
    if not text:
        raise ValueError("it is empty. Name a metric: p95, or p95(step=order).")
    try:
        measure = parse_criterion(f"{text} < 0", LOAD_METRICS)
    except ValueError as error:
        if " < 0" not in str(error):
            raise
        raise ValueError(f'"{text[:80]}" is not a metric. Name one, with no limit: p95, or p95(step=order).') from None
    if not is_latency(measure.metric) and measure.metric not in (*_MORE_IS_BETTER, *_COSTS):
        others = ", ".join(name for name in (*_MORE_IS_BETTER, *_COSTS) if name in LOAD_METRICS)
        raise ValueError(f"{measure.metric} cannot decide a comparison. Use a latency, or one of {others}.")
    return Criterion(text, measure.metric, measure.filters, "<", 0, measure.unit)


def parse_change(text: str) -> Criterion:
    criterion = parse_criterion(text, {CHANGE: COMPARE_METRICS[CHANGE]})
    if criterion.limit <= -1:
        raise ValueError("a figure cannot fall by 100% or more. Twice as fast is -50%.")
    return criterion


def is_on_change(text: str) -> bool:
    """A text that is no criterion is on nothing."""
    try:
        return parse_criterion(text, COMPARE_METRICS).metric == CHANGE
    except ValueError:
        return False


def more_is_better(metric: str) -> bool:
    return metric in _MORE_IS_BETTER
