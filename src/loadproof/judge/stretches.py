"""The requests of a calm after a fault or an overload, slice by slice, as one test of health sees them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from loadproof.evidence.traffic import Requests
from loadproof.judge.health import Score, Test, test_of
from loadproof.judge.marks import Piece, Span
from loadproof.judge.metrics import METRICS, SERVICE_METRICS
from loadproof.judge.tally import Tally
from loadproof.language.criteria import parse_criterion

WINDOW_REQUESTS = 20


@dataclass(frozen=True)
class Slice:
    end: float
    seconds: float  # Since the one before it, so that time with no requests counts too.
    requests: Requests
    score: Score


def health_tests(tally: Tally) -> list[Test]:
    criteria = (parse_criterion(text, METRICS) for text in tally.health)
    return [test_of(criterion) for criterion in criteria if criterion.metric not in SERVICE_METRICS]


def pooled(parts: Iterable[Requests]) -> Requests:
    total = Requests()
    for part in parts:
        total.absorb(part)
    return total


def total(slices: Iterable[Slice]) -> Score:
    return reduce(Score.plus, (each.score for each in slices), Score())


def calm_slices(tally: Tally, calm: Span, test: Test) -> list[Slice]:
    steps = set(tally.steps(test.criterion.filters))
    by_end: defaultdict[float, Requests] = defaultdict(Requests)
    by_end[calm.end] = Requests()
    for piece, requests in tally.pieces.items():
        if piece.series in steps and piece.start < calm.end and piece.end > calm.start and not piece.is_overload:
            _take(by_end[min(piece.end, calm.end)], piece, requests, tally, calm)
    ends = sorted(by_end)
    return [
        Slice(end, end - before, by_end[end], test.score(by_end[end], end - before))
        for before, end in zip([calm.start, *ends], ends, strict=False)
    ]


def _take(into: Requests, piece: Piece, requests: Requests, tally: Tally, calm: Span) -> None:
    if tally.faults.is_hit((piece.marks[0], piece.marks[0])):
        return
    if piece.marks[0] == piece.marks[1]:
        into.absorb(requests)
    elif piece.end < calm.end:
        # The next fault has these. But they had waited this long before it began, and a hang must not hide.
        for timings in (into.latency, into.unlagged):
            timings.cut.add((calm.end - piece.end) * 1000, requests.count)


def windows(slices: Sequence[Slice]) -> Iterator[list[Slice]]:
    """Runs of slices, each just wide enough to hold 20 requests. The last may hold fewer."""
    window: list[Slice] = []
    count = 0
    for each in slices:
        window.append(each)
        count += each.requests.count
        if count >= WINDOW_REQUESTS:
            yield window
            window, count = [], 0
    if window:
        yield window
