"""Turning a batch of raw samples into cells and silences, with numpy and no loop over requests."""

import struct
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from loadproof.evidence.histogram import BUCKETS_PER_DOUBLING, Histogram
from loadproof.evidence.traffic import (
    CUT_ENDINGS,
    ENDINGS,
    FINE_SECONDS,
    UNMARKED,
    Cell,
    Marks,
    Requests,
    Silence,
    Stage,
)

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Part = tuple[int, Marks]  # The tenth of a second, and the marks.

# One sample: series * KINDS + ending, and the due, sent and end times on the monotonic clock.
pack_sample = struct.Struct("dddd").pack
KINDS = 8
SHORTEST_SILENCE_SECONDS = 0.1

_MOST_JITTER_SECONDS = 0.1
_BUCKET_SPAN = 2**13
_SECOND_SPAN = 2**23  # Room for the longest warm-up and the longest load.


class Folder:
    """Holds the cells of the current tick."""

    def __init__(
        self, stages: Sequence[Stage], steps: int, series: int, zero: float, closed: bool, marks: Sequence[float] = ()
    ) -> None:
        self._marks = marks
        self._zero = zero
        self._steps = steps
        self._closed = closed
        self._phases = [stage.phase for stage in stages]
        self._starts = np.array([stage.start for stage in stages[1:]])
        self._end = stages[-1].end
        self._jitter_seconds = min(_MOST_JITTER_SECONDS, self._end / 100)
        self._fastest = np.full(series, np.inf)
        self._last_reply: dict[int, float] = {}
        self.cells: dict[tuple[int, int, str, int, Marks], Cell] = {}
        self.silences: list[Silence] = []

    def fold(self, samples: bytes, pauses: Sequence[tuple[float, float]]) -> None:
        """`pauses` are the spans in which this process did not run, in order."""
        if not samples:
            return
        code, due, sent, end = np.frombuffer(samples).reshape(-1, 4).T
        series, kind = np.divmod(code.astype(np.int64), KINDS)
        paused = _Paused(pauses)
        latency = end - due
        unlagged = end - sent - paused.between(sent, end)

        keys, parts = self._keys(series, due - self._zero, end - self._zero)
        keys = keys * KINDS + kind
        order = np.argsort(keys, kind="stable")
        groups, starts = np.unique(keys[order], return_index=True)
        measures = [_histograms(seconds[order], starts) for seconds in (latency, unlagged, sent - due)]
        for key, whole, own, lag in zip(groups.tolist(), *measures, strict=True):
            requests, ending = self._cell(key // KINDS, parts), ENDINGS[key % KINDS]
            requests.endings[ending] = requests.endings.get(ending, 0) + whole.count
            requests.latency.of(ending).absorb(whole)
            requests.unlagged.of(ending).absorb(own)
            requests.send_lag.absorb(lag)

        is_step = series < self._steps
        good = is_step & (kind == 0)
        self._count_completions(series[good], due[good], latency[good])
        self._find_silences(series[is_step], kind[is_step], sent[is_step], end[is_step], paused)

    def _keys(self, series: Integers, clock: Floats, end: Floats) -> tuple[Integers, list[Part]]:
        """A number for each sample's cell, and the parts of a second that those numbers refer to."""
        clock = clock.round(6)  # A due time on a boundary must not slip across it by a rounding error.
        second = np.floor(clock).astype(np.int64)
        stage = np.searchsorted(self._starts, clock + 1e-7, side="right")
        keys = (series * _SECOND_SPAN + second + _SECOND_SPAN // 2) * len(self._phases) + stage
        if not self._marks:
            return keys, [(0, UNMARKED)]
        by_due, by_end = (np.searchsorted(self._marks, times, side="right") for times in (clock, end))
        is_fine = second < np.array([-np.inf, *self._marks])[by_due] + FINE_SECONDS
        tenth = np.floor((clock - second) * 10 + 1e-6).astype(np.int64) * is_fine
        span = len(self._marks) + 1
        codes, which = np.unique((by_due * span + by_end) * 10 + tenth, return_inverse=True)
        return keys * len(codes) + which, [(code % 10, divmod(code // 10, span)) for code in codes.tolist()]

    def _cell(self, key: int, parts: list[Part]) -> Requests:
        rest, part = divmod(key, len(parts))
        rest, stage = divmod(rest, len(self._phases))
        series, second = divmod(rest, _SECOND_SPAN)
        place = (series, second - _SECOND_SPAN // 2, self._phases[stage])
        if (cell := self.cells.get(place + parts[part])) is None:
            cell = self.cells[place + parts[part]] = Cell(*place, Requests(), *parts[part])
        return cell.requests

    def _count_completions(self, series: Integers, due: Floats, latency: Floats) -> None:
        """Count replies by when they came, so that a backlog that clears in the drain is no throughput.

        The step's quickest time is taken off, or a slow and steady service would seem to fall short. A little
        jitter is no backlog either: it must not decide whether the last requests count.
        """
        np.minimum.at(self._fastest, series, latency)
        queued = latency - self._fastest[series]
        clock = due + np.where(queued > self._jitter_seconds, queued, 0.0) - self._zero
        keys, parts = self._keys(series, clock, clock)
        keys, counts = np.unique(keys[clock < self._end], return_counts=True)
        for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
            self._cell(key, parts).completed += count

    def _find_silences(self, series: Integers, kind: Integers, sent: Floats, end: Floats, paused: "_Paused") -> None:
        """Looping users all wait together. Under a rate, each step can fall silent by itself."""
        groups = np.zeros_like(series) if self._closed else series
        for group in np.unique(groups[end - sent >= SHORTEST_SILENCE_SECONDS]).tolist():
            mine = groups == group
            ends = end[mine]
            oldest_open = np.minimum.accumulate(sent[mine][::-1])[::-1]
            begins = np.maximum(oldest_open, np.concatenate(([self._last_reply.get(group, 0.0)], ends[:-1])))
            seconds = ends - begins - paused.between(begins, ends)
            long = seconds >= SHORTEST_SILENCE_SECONDS
            columns = (series[mine], kind[mine], ends - self._zero, seconds)
            for step, ending, clock, length in zip(*(column[long].tolist() for column in columns), strict=True):
                self._note_silence(step, clock, length, ENDINGS[ending] in CUT_ENDINGS)
        last = len(groups) - 1 - np.unique(groups[::-1], return_index=True)[1]
        self._last_reply.update(zip(groups[last].tolist(), end[last].tolist(), strict=True))

    def _note_silence(self, step: int, end: float, seconds: float, unanswered: bool) -> None:
        """Outside the measured time, a silence keeps no request from being counted."""
        start, end = max(end - seconds, 0.0), min(end, self._end)
        if end - start >= SHORTEST_SILENCE_SECONDS:
            phase = self._phases[np.searchsorted(self._starts, start, side="right")]
            self.silences.append(Silence(step, phase, round(start, 4), round(end - start, 4), unanswered))


class _Paused:
    """How long the process stood still between two times."""

    def __init__(self, pauses: Sequence[tuple[float, float]]) -> None:
        self._times = np.array(pauses or [(0.0, 0.0)]).ravel()
        lengths = np.diff(self._times, prepend=0.0)
        lengths[::2] = 0
        self._totals = np.cumsum(lengths)

    def between(self, starts: Floats, ends: Floats) -> Floats:
        by_start, by_end = (np.interp(times, self._times, self._totals) for times in (starts, ends))
        return np.asarray(by_end - by_start)


def _histograms(seconds: Floats, starts: NDArray[np.intp]) -> Iterator[Histogram]:
    """One histogram for each run of samples that begins at `starts`."""
    ms = np.maximum(seconds, 0) * 1000
    sizes = np.diff(starts, append=len(ms))
    buckets = np.ceil(np.log2(np.maximum(ms * 1000, 1)) * BUCKETS_PER_DOUBLING).astype(np.int64)
    pairs, counts = np.unique(np.repeat(np.arange(len(starts)), sizes) * _BUCKET_SPAN + buckets, return_counts=True)
    bounds = np.searchsorted(pairs, np.arange(len(starts) + 1) * _BUCKET_SPAN).tolist()
    names, numbers = (pairs % _BUCKET_SPAN).tolist(), counts.tolist()
    summaries = (how.reduceat(ms, starts).round(6).tolist() for how in (np.add, np.minimum, np.maximum))
    for low, high, size, total, least, most in zip(bounds, bounds[1:], sizes.tolist(), *summaries, strict=False):
        yield Histogram(dict(zip(names[low:high], numbers[low:high], strict=True)), size, total, least, most)
