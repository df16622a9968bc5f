"""What the reports say of leaks: findings, a table, a curve, and what the run could not show."""

from collections.abc import Iterator, Mapping, Sequence

from loadproof.evidence.display import Block, Curve, Point, Row, Table
from loadproof.evidence.result import Figures, Finding
from loadproof.evidence.topics.leaks import Replayed
from loadproof.language.criteria import Criterion
from loadproof.language.text import counted
from loadproof.language.units import Unit, show, show_seconds
from loadproof.modes.load.aspects.leaks.suspect import KINDS, MEMORY, Suspect

_COLUMNS: dict[str, tuple[str, Unit]] = {
    "memory a request": (MEMORY, "bytes"),
    "smallest visible": ("smallest_leak", "bytes"),
    "descriptors": ("fd_leak", "count"),
    "threads": ("thread_leak", "count"),
    "children": ("child_leak", "count"),
}


def findings_of(suspect: Suspect, own: Sequence[Criterion], reproduce: str) -> Iterator[Finding]:
    def finding(metric: str, figure: float, is_firm: bool, title: str, advice: str) -> Finding:
        limits = [each for each in own if each.metric == metric and suspect.is_named_by(each)]
        is_allowed = limits and all(each.holds(figure) for each in limits)
        return Finding(
            id=suspect.finding_id(metric),
            kind=KINDS[metric].finding,
            severity="high" if is_firm and not is_allowed else "medium",
            basis="EXECUTED",
            title=title,
            reproduce=reproduce,
            next=advice,
        )

    if (memory := suspect.memory) and (memory.is_firm or memory.is_notable):
        if doubt := memory.doubt:
            title = f"{suspect.name} may leak {show(memory.rate, 'bytes')} a request: {memory.seen}; {doubt.reason}"
            yield finding(MEMORY, memory.rate, False, title, doubt.next)
        else:
            yield finding(MEMORY, memory.rate, True, f"{memory.proof}; {_outlook(suspect)}", KINDS[MEMORY].next)
    for metric, growth in suspect.counts.items():
        if growth and (growth.is_firm or growth.is_notable):
            title = growth.seen if growth.is_firm else f"{growth.seen}; {growth.doubt}"
            yield finding(metric, growth.kept, growth.is_firm, title, KINDS[metric].next)


def blocks_of(suspects: Sequence[Suspect], figures: Mapping[str, Figures]) -> Iterator[Block]:
    if not (judged := [each for each in suspects if each.memory]):
        return
    rows = (
        Row(
            (each.name, *(show(figures[each.name][name], unit) for name, unit in _COLUMNS.values())),
            tuple(_notes(each)),
        )
        for each in judged
    )
    yield Table("Leaks", ("kept by", *_COLUMNS), tuple(rows))
    lines = []
    for case in (each.case for each in judged):
        load = [Point(each.clock * 1000, each.memory) for each in case.during("load") if each.clock >= 0]
        lines.append((case.name, tuple(load)))
        if replay := [Point(load[-1].x + each.clock * 1000, each.memory) for each in case.during("replay")]:
            lines.append((f"{case.name}, under the replay", tuple(replay)))
    yield Curve("Memory that no file backs", "time under load", "ms", "memory", "bytes", tuple(lines))


def untested(suspect: Suspect, figures: Figures) -> Iterator[str]:
    case, memory = suspect.case, suspect.memory
    if memory is None:
        return
    if not memory.is_firm and (figures["leak_coverage"] or 0) < 1:
        hidden = show(memory.load.last / case.requests, "bytes")
        yield f"A leak into memory that {suspect.name} had freed: up to {hidden} a request could hide there."
    if case.tally.planned.faults or case.tally.overloads:
        yield "Leaks that only a fault or an overload causes: those times are left out of the search."
    if case.tree and case.tree.brief_processes:
        yield f"Leaks in the processes of {suspect.name} that lasted under a second."
    if suspect.is_unreadable("fd_leak"):
        yield f"Whether {suspect.name} leaks descriptors: they may not be read."


def _notes(suspect: Suspect) -> Iterator[str]:
    case = suspect.case
    if suspect.seconds_left is not None:
        yield _outlook(suspect)
    if case.replacements or case.seconds < case.tally.elapsed * 0.6:
        start, end = (show_seconds(round(each.clock, 1)) for each in (case.stretch[0], case.stretch[-1]))
        replaced = f"; a process ended or was replaced {counted(case.replacements, 'time')}" * bool(case.replacements)
        yield f"judged from {start} to {end}{replaced}"
    if isinstance(case.replayed, Replayed) and suspect.memory and (replay := suspect.memory.replay):
        requests = counted(case.replayed.requests, "request")
        yield f"it grew by {show(replay.growth / replay.span, 'bytes')} a request in a replay of {requests}"


def _outlook(suspect: Suspect) -> str:
    limit = suspect.limits.memory_bytes
    end = f"reaches its limit of {show(limit, 'bytes')}" if limit else "fills this machine's memory"
    return f"at this pace it {end} in {show_seconds(suspect.seconds_left or 0)}"
