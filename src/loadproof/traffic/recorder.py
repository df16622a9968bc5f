"""What a worker has seen since its last tick."""

from bisect import bisect
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from time import monotonic, process_time

from loadproof.evidence.events import Tick
from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import (
    ENDINGS,
    OTHER_PLACES,
    Ending,
    ErrorCount,
    Hindrance,
    HindranceCount,
    Marks,
    RedirectCount,
)
from loadproof.traffic.folding import KINDS, Folder, pack_sample
from loadproof.traffic.workload import Workload

_FOLD_AT_BYTES = 4096 * 32
_MOST_CAUSES = 40  # For each step. More than these, or more destinations, are counted together.
_MOST_DESTINATIONS = 5
_MOST_PAUSES = 512
_SHORTEST_PAUSE_SECONDS = 0.003  # The loop's timers are this inexact anyway.


class Recorder:
    def __init__(self, workload: Workload, worker: int, zero: float, marks: Sequence[float] = ()) -> None:
        """`marks` grows while the load runs."""
        steps = workload.step_count
        self._folder = Folder(workload.stages, steps, steps + len(workload.journeys), zero, workload.closed, marks)
        self._marks = marks
        self._worker = worker
        self._number = 0
        self._samples = bytearray()
        self._pauses: deque[tuple[float, float]] = deque(maxlen=_MOST_PAUSES)
        self._loop_lag = Histogram()
        self._errors: dict[tuple[int, Ending, str, Marks], ErrorCount] = {}
        self._redirects: Counter[tuple[int, int, str]] = Counter()
        self._hindrances: Counter[tuple[Hindrance, str]] = Counter()
        self._causes: list[set[str]] = [set() for _ in range(steps)]
        self._hindering: set[str] = set()
        self._destinations: list[set[str]] = [set() for _ in range(steps)]
        self._last_tick = (monotonic(), process_time())
        self.zero = zero - 1e-7  # What is due before this is warm-up.
        self.add = self._samples.extend
        self.journeys = 0
        self.retries = 0
        self.relogins = 0
        self.fresh_names: dict[int, str] = {}  # Of steps that are not in the plan, by their series.
        self.printed: list[str] = []
        self._readings: dict[str, Histogram] = {}

    def error(
        self, step: int, ending: Ending, times: tuple[float, float, float], cause: str, sample: Callable[[], str]
    ) -> None:
        """Record a request that was not good. `times` are due, sent and end. Only the first gets a sample."""
        self.add(pack_sample(step * KINDS + ENDINGS.index(ending), *times))
        if times[0] < self.zero:
            return
        known = self._causes[step]
        is_new = cause not in known
        cause = _bounded(known, cause, _MOST_CAUSES, "other causes")
        marks = (bisect(self._marks, times[0] - self.zero), bisect(self._marks, times[2] - self.zero))
        count = self._errors.get(key := (step, ending, cause, marks))
        if count is None:
            count = self._errors[key] = ErrorCount(step, ending, cause, 0, sample() if is_new else "", marks)
        count.count += 1

    def redirect(self, step: int, status: int, destination: str) -> None:
        destination = _bounded(self._destinations[step], destination, _MOST_DESTINATIONS, OTHER_PLACES)
        self._redirects[step, status, destination] += 1

    def hinder(self, kind: Hindrance, cause: str, due: float, count: int = 1) -> None:
        if due >= self.zero and count:
            self._hindrances[kind, _bounded(self._hindering, cause, _MOST_CAUSES, "other causes")] += count

    def read(self, metric: str, value: float) -> None:
        """Record a value of one of the plan's own metrics."""
        if monotonic() >= self.zero:
            self._readings.setdefault(metric, Histogram()).add(value)

    def woke(self, expected: float, now: float) -> None:
        """Note how late a periodic timer was: for that long, this process attended to nothing."""
        self._loop_lag.add(max(now - expected, 0) * 1000)
        if now - expected >= _SHORTEST_PAUSE_SECONDS:
            self._pauses.append((expected, now))
        if len(self._samples) >= _FOLD_AT_BYTES:
            self._fold()

    def tick(self, waiting: Iterable[tuple[int, float]], last: bool = False) -> Tick:
        """Sum up and start afresh. `waiting` has the step of each open request, and since when it has been open."""
        self._fold()
        now, cpu = monotonic(), process_time()
        tick = Tick(
            worker=self._worker,
            number=self._number,
            clock=round(now - self.zero, 4),
            cells=list(self._folder.cells.values()),
            errors=list(self._errors.values()),
            redirects=[RedirectCount(*key, count) for key, count in self._redirects.items()],
            hindrances=[HindranceCount(*key, count) for key, count in self._hindrances.items()],
            silences=self._folder.silences,
            waiting=_ages(waiting, now),
            journeys=self.journeys,
            retries=self.retries,
            relogins=self.relogins,
            cpu_share=round((cpu - self._last_tick[1]) / max(now - self._last_tick[0], 0.05), 3),
            loop_lag=self._loop_lag,
            last=last,
            named=dict(self.fresh_names),
            readings=self._readings,
            printed=self.printed,
        )
        self.fresh_names.clear()
        self._readings, self.printed = {}, []
        self._number += 1
        self._last_tick = (now, cpu)
        self._folder.cells, self._folder.silences, self._loop_lag = {}, [], Histogram()
        self._errors, self._redirects, self._hindrances = {}, Counter(), Counter()
        self.journeys = self.retries = self.relogins = 0
        return tick

    def glimpse(self, waiting: Iterable[tuple[int, float]]) -> Tick:
        """The requests since the last tick. The next one will have them too."""
        self._fold()
        now = monotonic()
        return Tick(
            worker=self._worker,
            number=self._number,
            clock=round(now - self.zero, 4),
            cells=list(self._folder.cells.values()),
            waiting=_ages(waiting, now),
            named=dict(self.fresh_names),
        )

    def _fold(self) -> None:
        self._folder.fold(bytes(self._samples), self._pauses)
        self._samples.clear()


def rehearse(workload: Workload) -> None:
    """Fold once before the load. numpy imports parts of itself on first use, which is slow and takes descriptors."""
    recorder = Recorder(workload, 0, 0.0, marks=[0.5])
    recorder.add(pack_sample(0, 0.0, 0.0, 1.0))
    recorder.tick(())


def _ages(waiting: Iterable[tuple[int, float]], now: float) -> dict[int, Histogram]:
    """Floored to a tenth of a second, which keeps thousands of open requests cheap."""
    ages: dict[int, Histogram] = {}
    for (step, tenths), count in Counter((step, max(int((now - since) * 10), 0)) for step, since in waiting).items():
        ages.setdefault(step, Histogram()).add(tenths * 100.0, count)
    return ages


def _bounded(known: set[str], text: str, most: int, rest: str) -> str:
    if text not in known and len(known) >= most:
        return rest
    known.add(text)
    return text
