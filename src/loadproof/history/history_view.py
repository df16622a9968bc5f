"""What `loadproof history` prints."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from loadproof.evidence.result import Result
from loadproof.history.lines import Line, columns
from loadproof.history.listing import History
from loadproof.history.shelf import Entry
from loadproof.history.tracking import Tracked
from loadproof.history.trends import Trend
from loadproof.language.text import counted, one_line
from loadproof.language.units import show, show_change


def history_lines(history: History, last: int, bars: str) -> Iterator[Line]:
    """Findings are followed through all runs, but only the `last` are shown."""
    if not history.runs:
        yield (f'There are no runs in {history.store}. Try "loadproof demo", or name another store with --out.',)
        return
    runs = history.runs[-last:]
    shown = {entry.id for entry in runs}
    if earlier := len(history.runs) - len(runs):
        yield (f"{counted(earlier, 'earlier run')} not shown. Use --last for more.",)
    yield from columns([("run", "started", "revision", "verdict", ""), *map(_run_row, runs)])
    for title, group in groupby(history.trends, key=_title):
        trends = list(group)
        if rows := [row for trend in trends if (row := _trend_row(trend, shown, bars))]:
            yield ()
            yield from columns([(title, "first", "latest", "change", "by run"), *rows], (1, 2, 3))
            if changed := [run for run in trends[0].load_changed_in if run in shown]:
                yield (f"The load changed in {', '.join(changed[-3:])}{' and before' * (len(changed) > 3)}.",)
    if findings := [each for each in history.findings if each.status != "gone" or each.gone_in in shown]:
        yield from ((), ("Findings",))
        yield from _findings(findings)


def _run_row(entry: Entry) -> tuple[str, ...]:
    environment = entry.manifest.environment if entry.manifest else {}
    started = environment.get("started", "")[:16].replace("T", " ")
    result = entry.result
    state = result.verdict if result and entry.state == "finished" else entry.state
    return entry.id, started, environment.get("revision", "-"), state, _summary(result) if result else entry.note


def _summary(result: Result) -> str:
    return f"{result.decision}: " * bool(result.decision) + _gist(result)


def _gist(result: Result) -> str:
    figures = result.metrics
    if result.verdict != "PASS" or result.tests:
        return one_line(result.reason, 80)
    if (change := figures.get("change")) is not None:
        return f"change {show_change(change)}"
    if figures.get("capacity") is not None:
        return f"capacity {'at least ' * (figures.get('capacity_high') is None)}{show(figures['capacity'], 'count')}"
    if figures.get("p95") is not None:
        return f"p95 {show(figures['p95'], 'ms')}, errors {show(figures.get('errors'), 'fraction')}"
    return one_line(result.reason, 80)


def _trend_row(trend: Trend, shown: set[str], bars: str) -> tuple[str, ...]:
    values = [value for run, value in zip(trend.runs, trend.values, strict=True) if run in shown]
    if len(values) < 2:
        return ()
    first, latest = values[0], values[-1]
    # From zero, so that noise does not look like a cliff.
    bottom = min(0, *values)
    height = max(values) - bottom or 1
    strip = "".join(bars[round((value - bottom) / height * (len(bars) - 1))] for value in values)
    if trend.metric == "change":
        return trend.metric, show_change(first), show_change(latest), "-", strip
    change = show_change(latest / first - 1) if first else "-"
    return trend.metric, show(first, trend.unit), show(latest, trend.unit), change, strip


def _findings(findings: Sequence[Tracked]) -> Iterator[Line]:
    rows = [(each.status, each.severity, f"{_title(each)}: {each.id}: {each.title}") for each in findings]
    for each, line in zip(findings, columns(rows), strict=True):
        seen = f"seen in {each.first_seen}" + f", and last in {each.last_seen}" * (each.last_seen != each.first_seen)
        notes = (seen, each.gone_in and f"gone in {each.gone_in}", each.note, each.accepted and "accepted")
        yield line
        yield (" " * len("".join(line[:6])), "; ".join(filter(None, notes)))


def _title(each: Trend | Tracked) -> str:
    return f"{each.name}, {each.test}" if each.test else each.name
