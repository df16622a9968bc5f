"""The figures of a load: their names, units and filters, and how each is computed."""

import math
from collections.abc import Mapping

from loadproof.evidence.histogram import Histogram
from loadproof.evidence.result import Figures
from loadproof.evidence.traffic import ENDINGS, Requests, Timings
from loadproof.judge.tally import Tally
from loadproof.judge.usage import PEAKS
from loadproof.language.criteria import Metric, quantile_of

LATENCIES = ("min", "mean", "p50", "p90", "p95", "p99", "p99.9", "max")
JOURNEY = "journey_"

_OF_REQUESTS = ("step", "journey", "phase", "fault")
_OF_SERVICES = ("service", "phase", "fault")
REQUEST_METRICS: dict[str, Metric] = {
    "requests": Metric("count", _OF_REQUESTS),
    **dict.fromkeys(ENDINGS, Metric("count", _OF_REQUESTS, may_be_share=True)),
    "errors": Metric("fraction", _OF_REQUESTS),
    "throughput": Metric("/s", _OF_REQUESTS),
    **dict.fromkeys((*LATENCIES, "send_lag"), Metric("ms", _OF_REQUESTS)),
}
JOURNEY_METRICS = {JOURNEY + name: Metric("ms", ("journey", "phase", "fault")) for name in LATENCIES}
RUN_METRICS = dict.fromkeys(("journeys", "unsent", "redirects", "retries", "relogins"), Metric("count"))
SERVICE_METRICS: dict[str, Metric] = {
    "cpu": Metric("fraction", _OF_SERVICES),
    "cpu_per_request": Metric("ms", _OF_SERVICES),
    **dict.fromkeys(PEAKS, Metric("count", _OF_SERVICES)),
    "rss_peak": Metric("bytes", _OF_SERVICES),
    "exits": Metric("count", ("service",)),
}
FAULT_METRICS = {"recovery": Metric("ms", ("fault", "phase"))}
METRICS = REQUEST_METRICS | JOURNEY_METRICS | RUN_METRICS | SERVICE_METRICS | FAULT_METRICS


def is_latency(metric: str) -> bool:
    name = metric.removeprefix(JOURNEY)
    return name in LATENCIES or quantile_of(name) is not None


def statistic(metric: str, histogram: Histogram) -> float | None:
    if not histogram.count:
        return None
    if quantile := quantile_of(metric):
        return histogram.quantile(quantile)
    return {"min": histogram.least, "mean": histogram.mean, "max": histogram.most}[metric.removeprefix(JOURNEY)]


def latency(metric: str, timings: Timings) -> float | None:
    """The larger of two, with and without errors: fast errors never improve it, and slow ones never hide."""
    served = timings.good + timings.cut
    figures = (statistic(metric, served), statistic(metric, served + timings.errored))
    return max((figure for figure in figures if figure is not None), default=None)


def request_figure(metric: str, requests: Requests, seconds: float) -> int | float | None:
    if is_latency(metric):
        return latency(metric, requests.latency)
    match metric:
        case "requests":
            return requests.count
        case "errors":
            return (requests.count - requests.latency.good.count) / requests.count if requests.count else None
        case "throughput":
            return requests.completed / seconds if seconds and requests.count else None
        case "send_lag":
            return requests.send_lag.quantile(0.99)
    return next(requests.endings.get(ending, 0) for ending in ENDINGS if ending == metric)


def service_figure(metric: str, tally: Tally, filters: Mapping[str, str]) -> int | float | None:
    """Unfiltered, the figure is the worst service's, and there is none unless each service has one."""
    names = [name for name in tally.planned.processes if filters.get("service", name) == name]
    if metric == "exits":
        return sum(event.service in names for event in tally.exits)
    figures: list[int | float | None] = []
    for usage in (tally.used(name, filters) for name in names):
        if metric in PEAKS:
            figures.append(usage.peaks.get(metric))
        elif metric == "cpu":
            figures.append(usage.cpu)
        else:
            count = tally.selected(filters).count
            figures.append(usage.cpu_seconds * 1000 / count if count and usage.seconds else None)
    return None if None in figures else max((each for each in figures if each is not None), default=None)


def run_figure(metric: str, tally: Tally) -> int:
    counts = (tally.journeys, tally.unsent, tally.redirects.total(), tally.retries, tally.relogins)
    return dict(zip(RUN_METRICS, counts, strict=True))[metric]


def recovery_figure(tally: Tally, filters: Mapping[str, str]) -> float | None:
    """The worst of the overloads, and of the faults that touched something. If cut short, its lower bound counts."""
    found = [
        tally.recoveries[name]
        for name, fault in tally.faults.injected.items()
        if filters.get("fault", name) == name and filters.get("phase") != "overload" and fault.touched
    ]
    found += tally.comebacks.values() if is_of_overloads(filters) else ()
    is_known = found and all(math.isfinite(each.most) for each in found)
    return max(each.least for each in found) * 1000 if is_known else None


def is_of_overloads(filters: Mapping[str, str]) -> bool:
    return "fault" not in filters and filters.get("phase") != "fault"


def request_figures(tally: Tally, filters: Mapping[str, str]) -> Figures:
    requests, seconds = tally.selected(filters), tally.seconds(filters)
    return {name: tidy(request_figure(name, requests, seconds)) for name in REQUEST_METRICS}


def journey_figures(tally: Tally, filters: Mapping[str, str]) -> Figures:
    timings = tally.requests(tally.journey_series(filters), tally.phases(filters)).latency
    return {name: tidy(statistic(name, timings.good)) for name in JOURNEY_METRICS}


def service_figures(tally: Tally, filters: Mapping[str, str]) -> Figures:
    names = (name for name, metric in SERVICE_METRICS.items() if filters.keys() <= {*metric.filters})
    return {name: tidy(service_figure(name, tally, filters)) for name in names}


def tidy(figure: int | float | None) -> int | float | None:
    return float(f"{figure:.7g}") if isinstance(figure, float) else figure
