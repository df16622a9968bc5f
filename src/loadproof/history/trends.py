"""How each test's main figures went from run to run. A trend has no interval, so it gives no verdict."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from msgspec import Struct

from loadproof.history.shelf import Trial, is_trusted
from loadproof.language.units import Unit

_OF_MODES: dict[str, dict[str, Unit]] = {
    "capacity": {"capacity": "count"},  # Journeys a second, or users.
    "compare": {"change": "fraction"},
}
_USUAL: dict[str, Unit] = {
    "p50": "ms",
    "p95": "ms",
    "p99": "ms",
    "errors": "fraction",
    "throughput": "/s",
    "cpu_per_request": "ms",
    "rss_peak": "bytes",
}


class Trend(Struct, frozen=True):
    name: str
    test: str | None
    metric: str
    unit: Unit
    runs: list[str]
    values: list[float]  # Of repeats, their median.
    load_changed_in: list[str]


def trends_of(name: str, trials: Sequence[Trial]) -> Iterator[Trend]:
    """`trials` are those of one test in one mode, the oldest first."""
    trusted = [trial for trial in trials if all(map(is_trusted, trial.results))]
    for metric, unit in _OF_MODES.get(trials[0].results[0].mode, _USUAL).items():
        measured, values = [], []
        for trial in trusted:
            if figures := [figure for each in trial.results if (figure := each.metrics.get(metric)) is not None]:
                measured.append(trial)
                values.append(median(figures))
        if len(values) > 1:
            changed = [later.run for earlier, later in pairwise(measured) if later.load != earlier.load]
            yield Trend(name, trials[0].test, metric, unit, [trial.run for trial in measured], values, changed)
