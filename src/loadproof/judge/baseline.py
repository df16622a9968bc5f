"""The steady state: what health is, and its check before the first fault, on the evidence so far."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from loadproof.evidence.events import Event, HealthChecked, LoadPlanned, Tick
from loadproof.evidence.traffic import Requests
from loadproof.judge.health import FALSE_ALARM_RATE, derived_criteria, test_of, unfit_for_health
from loadproof.judge.metrics import METRICS, SERVICE_METRICS, is_latency, service_figure
from loadproof.judge.stretches import health_tests
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion, parse_criterion
from loadproof.language.text import counted
from loadproof.language.units import show

FEWEST_REQUESTS = 5
_CALM = ("baseline", "after")


def health_after_overload(tally: Tally, healthy: Sequence[str]) -> list[str]:
    """Those of the plan's criteria that can be judged over any few seconds, and what they leave unsaid."""
    stated = []
    for text in dict.fromkeys(healthy):
        with suppress(ValueError):  # It is on a metric of another kind, such as leaks.
            stated.append(parse_criterion(text, METRICS))
    fit = [criterion for criterion in stated if not unfit_for_health(criterion)]
    return [*(each.text for each in fit), *derived_criteria(tally.requests(tally.steps({}), ["baseline"]), fit)]


def baseline_breaks(tally: Tally) -> str | None:
    """What the baseline of a whole tally broke beyond chance, of the criteria for health."""
    seconds = tally.seconds({"phase": "baseline"})
    for test in health_tests(tally):
        requests = tally.requests(tally.steps(test.criterion.filters), ["baseline"])
        if test.chance(test.score(requests, seconds)) < FALSE_ALARM_RATE:
            return test.describe(requests, seconds)
    return None


class BaselineWatch:
    def __init__(self, healthy: Sequence[str], planned: LoadPlanned) -> None:
        self._stated = [parse_criterion(text, METRICS) for text in dict.fromkeys(healthy) if planned.faults]
        self._tally = Tally(planned)
        self._is_needed = bool(planned.faults)
        self._near_misses: list[str] = []

    def take(self, event: Event) -> None:
        if self._is_needed:
            self._tally.take(event)

    def check(self, glimpses: Sequence[Tick]) -> HealthChecked:
        """Only a criterion that is broken beyond chance keeps the faults back."""
        self._is_needed = False
        tally = self._tally
        for tick in glimpses:
            if tick.worker not in tally.last_ticks or tick.number > tally.last_ticks[tick.worker].number:
                tally.take(tick)
        for piece, requests in tally.pieces.items():  # Those after an overload.
            tally.series[piece.series, "after"].absorb(requests)
        baseline = tally.requests(tally.steps({}), _CALM)
        derived = list(derived_criteria(baseline, self._stated))
        criteria = [*self._stated, *(parse_criterion(text, METRICS) for text in derived)]
        total = counted(baseline.count, "request")
        if problems := [problem for criterion in criteria for problem in self._problems(criterion)]:
            reason = f"the baseline was not healthy: {'; '.join(problems)}"
        elif baseline.count < FEWEST_REQUESTS:
            reason = f"the baseline had only {total}, and needs {FEWEST_REQUESTS}. Begin the first fault later"
        else:
            reason = ""
        held = f"it held over {total} of baseline"
        if self._near_misses:
            held = f"the baseline broke {self._near_misses[0]}, but by no more than chance would"
        texts = [criterion.text for criterion in criteria]
        return HealthChecked(holds=not reason, reason=reason or held, criteria=texts, derived=derived)

    def _problems(self, criterion: Criterion) -> Iterator[str]:
        tally = self._tally
        if criterion.metric in SERVICE_METRICS:
            figure = service_figure(criterion.metric, tally, criterion.filters)
            if figure is not None and not criterion.holds(figure):
                yield f"it broke {criterion.text} (it was {show(figure, criterion.unit)})"
            return
        steps = tally.steps(criterion.filters)
        requests = self._with_open(tally.requests(steps, _CALM), steps, criterion)
        test, seconds = test_of(criterion), sum(tally.seconds({"phase": phase}) for phase in _CALM)
        score = test.score(requests, seconds)
        if test.chance(score) < FALSE_ALARM_RATE:
            yield f"it broke {test.describe(requests, seconds)}"
        elif criterion.filters and not requests.count:
            yield f"it had no request for {criterion.text}. Begin the first fault later"
        elif test.is_broken(score):
            self._near_misses.append(test.describe(requests, seconds))

    def _with_open(self, requests: Requests, steps: Sequence[int], criterion: Criterion) -> Requests:
        """Open requests that are already too slow count, so that a service which has just hung is not healthy.

        Younger ones say nothing yet, and would dilute the slow ones.
        """
        for tick in self._tally.last_ticks.values() if is_latency(criterion.metric) else ():
            for ms, count in (age for step in tick.waiting.keys() & steps for age in tick.waiting[step].items()):
                if not criterion.holds(ms):
                    requests.unlagged.cut.add(ms, count)
                    requests.latency.cut.add(ms, count)
        return requests
