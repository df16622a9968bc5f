"""What criteria can name in a smoke gate. Rates and CPU shares mean nothing for a dozen requests."""

from dataclasses import replace

from loadproof.judge.metrics import REQUEST_METRICS, SERVICE_METRICS
from loadproof.language.criteria import Metric
from loadproof.modes.load.aspects.limits import LimitsAspect
from loadproof.modes.load.aspects.tables import TablesAspect

RIG_ASPECTS = (LimitsAspect, TablesAspect)  # Those that hold whatever the traffic is.
OF_A_LOAD = ("throughput", "send_lag", "cpu", "cpu_per_request")


def _without_phases(metrics: dict[str, Metric]) -> dict[str, Metric]:
    return {
        name: replace(metric, filters=tuple(each for each in metric.filters if each not in ("phase", "fault")))
        for name, metric in metrics.items()
        if name not in OF_A_LOAD
    }


COUNTS = dict.fromkeys(("checks", "flaky", "rounds"), Metric("count"))
OF_REQUESTS = _without_phases(REQUEST_METRICS)
OF_SERVICES = _without_phases(SERVICE_METRICS)
OF_THE_RIG = _without_phases({name: metric for aspect in RIG_ASPECTS for name, metric in aspect.metrics.items()})
SMOKE_METRICS = COUNTS | OF_REQUESTS | OF_SERVICES | OF_THE_RIG
