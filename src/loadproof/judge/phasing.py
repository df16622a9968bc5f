"""Sharing a run's evidence out among its phases, which can be done only once each recovery is known."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from itertools import pairwise

from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import Requests
from loadproof.judge.baseline import health_after_overload
from loadproof.judge.marks import Injected, Piece, Span
from loadproof.judge.recovery import measure_recoveries
from loadproof.judge.tally import Tally
from loadproof.judge.usage import UsageTotals


def assign_phases(tally: Tally, healthy: Sequence[str]) -> None:
    """Complete a closed tally, and give it a view for each fault: the fault itself, and its recovery."""
    if tally.faults.injected or tally.overloads:
        checked = tally.faults.checked
        tally.health = checked.criteria if checked else health_after_overload(tally, healthy)
        measure_recoveries(tally)
    if tally.faults.injected or any(each.recovers for each in tally.comebacks):
        tally.spans = list(_spans(tally))
    recovering = tally.recovering
    for piece, requests in tally.pieces.items():
        tally.series[piece.series, _phase_of(piece, tally, recovering)].absorb(requests)
    _share_out(tally, tally)
    names = (*(fault.name for fault in tally.planned.faults), *tally.planned.faults_off)
    tally.views = {name: _view(tally, name) for name in names}


def without_faults(tally: Tally, chosen: Sequence[Mapping[str, str]]) -> Tally:
    """A view that leaves out the requests which these filters, each with a fault, speak for."""
    if not chosen:
        return tally
    view = copy(tally)
    view.series = defaultdict(Requests)
    for part, requests in tally.series.items():
        if part[1] not in ("fault", "recovery"):
            view.series[part] = requests
    recovering = tally.recovering
    for piece, requests in tally.pieces.items():
        phase = _phase_of(piece, tally, recovering)
        is_chosen = any(
            piece.series in tally.steps(filters)
            and phase_within(piece, filters["fault"], tally) == filters.get("phase", phase)
            for filters in chosen
        )
        if phase in ("fault", "recovery") and not is_chosen:
            view.series[piece.series, phase].absorb(requests)
    return view


def phase_within(piece: Piece, name: str, tally: Tally) -> str | None:
    """`fault` or `recovery`, if a piece belongs to this fault."""
    fault = tally.faults.injected.get(name)
    if fault is None:
        return None
    if fault.overlaps(piece.marks):
        return "fault"
    return "recovery" if _is_in_recovery(piece, tally.recoveries[name].span, tally) else None


def _is_in_recovery(piece: Piece, span: Span | None, tally: Tally) -> bool:
    if span is None or piece.is_overload or span.end <= span.start:
        return False
    # A journey that began in time can have steps in the drain.
    is_within = piece.end > span.start and (piece.start < span.end - 1e-6 or span.end >= tally.elapsed)
    return is_within and not tally.faults.is_hit(piece.marks)


def _phase_of(piece: Piece, tally: Tally, recovering: Sequence[Span]) -> str:
    if tally.faults.is_hit(piece.marks):
        return "fault"
    if piece.is_overload:
        return "overload"
    return "recovery" if any(_is_in_recovery(piece, span, tally) for span in recovering) else "after"


def _spans(tally: Tally) -> Iterator[Span]:
    """A phase that took no time is there too, with no length."""
    faults = [_span_of(fault, tally) for fault in tally.faults.injected.values()]
    first = min([*(span.start for span in faults), *(each.end for each in tally.comebacks)])
    by_precedence = [
        *faults,
        *(span for span in tally.spans if span.phase == "overload"),
        *tally.recovering,
        Span(first, tally.duration, "after"),
        *tally.spans,
    ]
    edges = sorted({min(edge, tally.duration) for span in by_precedence for edge in (span.start, span.end)})
    for start, end in pairwise(edges):
        yield Span(start, end, next(span.phase for span in by_precedence if span.start <= start < span.end))
    yield from (Span(first, first, phase) for phase in (*["fault"] * bool(faults), "recovery", "after"))


def _span_of(fault: Injected, tally: Tally) -> Span:
    return Span(fault.start, max(fault.start, min(fault.end, tally.duration)), "fault")


def _view(tally: Tally, name: str) -> Tally:
    view = copy(tally)
    view.series, view.usage, view.longest_silences = defaultdict(Requests), defaultdict(UsageTotals), {}
    view.silences, view.unanswered = defaultdict(Histogram), defaultdict(Histogram)
    view.spans = []
    if fault := tally.faults.injected.get(name):
        recovery = tally.recoveries[name].span
        own = _span_of(fault, tally)
        view.spans = [own, recovery or Span(own.end, own.end, "recovery")]
        for piece, requests in tally.pieces.items():
            if phase := phase_within(piece, name, tally):
                view.series[piece.series, phase].absorb(requests)
        _share_out(tally, view)
    return view


def _share_out(tally: Tally, into: Tally) -> None:
    for silence in tally.held_silences:
        into.take_silence(silence)
    for (service, clock), usage in tally.usage_pieces.items():
        if phase := into.phase_at(clock):
            into.usage[service, phase].absorb(usage)
