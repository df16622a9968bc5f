"""The figures of a load: their names, units and filters, and how each is computed."""

from collections.abc import Mapping

from loadproof.evidence.histogram import Histogram
from loadproof.evidence.result import Figures
from loadproof.evidence.traffic import ENDINGS, Requests, Timings
from loadproof.judge.tally import Tally
from loadproof.judge.usage import PEAKS
from loadproof.language.criteria import Metric, quantile_of

LATENCIES = ("min", "mean", "p50", "p90", "p95", "p99", "p99.9", "max")
JOURNEY = "journey_"

_OF_REQUESTS = ("step", "journey", "phase")
REQUEST_METRICS: dict[str, Metric] = {
    "requests": Metric("count", _OF_REQUESTS),
    **dict.fromkeys(ENDINGS, Metric("count", _OF_REQUESTS, may_be_share=True)),
    "errors": Metric("fraction", _OF_REQUESTS),
    "throughput": Metric("/s", _OF_REQUESTS),
    **dict.fromkeys((*LATENCIES, "send_lag"), Metric("ms", _OF_REQUESTS)),
}
JOURNEY_METRICS = {JOURNEY + name: Metric("ms", ("journey", "phase")) for name in LATENCIES}
RUN_METRICS = dict.fromkeys(("journeys", "unsent", "redirects", "retries", "relogins"), Metric("count"))
SERVICE_METRICS: dict[str, Metric] = {
    "cpu": Metric("fraction", ("service",)),
    "cpu_per_request": Metric("ms", ("service",)),
    **dict.fromkeys(PEAKS, Metric("count", ("service",))),
    "rss_peak": Metric("bytes", ("service",)),
    "exits": Metric("count", ("service",)),
}
METRICS = REQUEST_METRICS | JOURNEY_METRICS | RUN_METRICS | SERVICE_METRICS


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
    for usage in map(tally.usage.get, names):
        if usage is None or metric in PEAKS:
            figures.append(usage.peaks.get(metric) if usage else None)
        elif metric == "cpu":
            figures.append(usage.cpu)
        else:
            count = sum(part.count for (step, _), part in tally.series.items() if step < len(tally.planned.steps))
            figures.append(usage.cpu_seconds * 1000 / count if count and usage.seconds else None)
    return None if None in figures else max((each for each in figures if each is not None), default=None)


def run_figure(metric: str, tally: Tally) -> int:
    counts = (tally.journeys, tally.unsent, tally.redirects.total(), tally.retries, tally.relogins)
    return dict(zip(RUN_METRICS, counts, strict=True))[metric]


def request_figures(tally: Tally, filters: Mapping[str, str]) -> Figures:
    requests, seconds = tally.selected(filters), tally.seconds(filters)
    return {name: tidy(request_figure(name, requests, seconds)) for name in REQUEST_METRICS}


def journey_figures(tally: Tally, filters: Mapping[str, str]) -> Figures:
    timings = tally.requests(tally.journey_series(filters), tally.phases(filters)).latency
    return {name: tidy(statistic(name, timings.good)) for name in JOURNEY_METRICS}


def service_figures(tally: Tally, filters: Mapping[str, str]) -> Figures:
    return {name: tidy(service_figure(name, tally, filters)) for name in SERVICE_METRICS}


def tidy(figure: int | float | None) -> int | float | None:
    return float(f"{figure:.7g}") if isinstance(figure, float) else figure
