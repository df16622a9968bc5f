"""The summary that ends a run. Every line is plain text to Rich, so nothing in it is read as markup."""

import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from rich.cells import cell_len
from rich.text import Text

from loadproof.evidence.display import Account, Code, Remarks, Table, Timeline
from loadproof.evidence.result import Result
from loadproof.language.text import printable
from loadproof.report.console import Output
from loadproof.report.strips import BARS, COLUMNS, PLAIN_BARS, strips
from loadproof.report.wording import (
    MARKS,
    criterion_text,
    finding_text,
    gate_reason,
    gate_state,
    grade_text,
    shown_gates,
    verdict_text,
)

_STYLES = {
    "pass": "green",
    "fail": "bold red",
    "unknown": "yellow",
    "waived": "cyan",
    "PASS": "bold green",
    "FAIL": "bold red",
    "INCONCLUSIVE": "bold yellow",
    "ENVIRONMENT-BLOCKED": "bold magenta",
}
_MOST_ERRORS = 10
_WIDEST_FIRST_COLUMN = 48
_NOTE_WIDTH = 24

Line = list[tuple[str, str]]  # Text and its style.


def print_summary(account: Account, file: TextIO, exit_code: int) -> None:
    console = Output(file)
    bars = BARS if console.encoding.startswith("utf") else PLAIN_BARS
    for line in _summary(account, exit_code, console.width if console.is_terminal else sys.maxsize, bars):
        console.print(Text.assemble(*((printable(text), style) for text, style in line)))


def _summary(account: Account, exit_code: int, room: int, bars: str) -> Iterator[Line]:
    result = account.result
    for each in account.tests or (account,):
        yield from _details(each, room, bars)
    yield []
    for test in result.tests:
        yield [
            (f"{test.verdict:{max(len(each.verdict) for each in result.tests)}}", _STYLES[test.verdict]),
            (f"  {test.name}", ""),
        ]
    if result.tests:
        yield []
    if result.tests and (lines := list(_outcomes(result, room))):
        yield from (*lines, [])
    report = Path(result.path, "report.html")
    yield [
        (verdict_text(result), _STYLES[result.verdict]),
        (f"{grade_text(result)} (exit {exit_code})   report: {report}", ""),
    ]
    if not_tested := dict.fromkeys(text for each in (result, *result.tests) for text in each.not_tested):
        yield [("Not tested:", "dim")]
        yield from ([(f"  {text}", "dim")] for text in not_tested)
    yield [("Next: ", "bold"), (next((t.reproduce for t in result.tests if t.verdict != "PASS"), result.reproduce), "")]


def _details(account: Account, room: int, bars: str) -> Iterator[Line]:
    result = account.result
    yield []
    yield [(result.name, "bold"), (f": {account.subject}" if account.subject else "", "")]
    yield []
    if result.verdict == "ENVIRONMENT-BLOCKED":
        yield [(result.reason, _STYLES[result.verdict])]
    else:
        yield from _outcomes(result, room)
    for block in account.blocks:
        if isinstance(block, Table):
            yield []
            yield from _table(block)
        elif isinstance(block, Timeline):
            yield from _timeline(block, room, bars)
        elif isinstance(block, Remarks):
            yield []
            yield from _remarks(block, room)
        elif isinstance(block, Code):
            yield []
            yield [(f"{block.title}:", "bold")]
            yield from ([(f"  | {text}", "")] for text in block.text.splitlines()[:20])
    if result.errors:
        yield []
        yield [("Errors", "bold")]
        yield from _errors(result)
    if result.findings:
        yield []
        yield [("Findings", "bold")]
    for finding in result.findings:
        yield [(f"  {finding.severity}  ", "yellow"), (f"{finding.kind}: {finding_text(finding)}", "")]


def _outcomes(result: Result, room: int) -> Iterator[Line]:
    """One line each. Only in a terminal, which has `room` columns, is a long reason folded."""
    rows: list[tuple[str, str, str]] = [(each.outcome, criterion_text(each), each.reason) for each in result.criteria]
    rows += [(gate_state(gate), f"gate {gate.name}", gate_reason(gate)) for gate in shown_gates(result)]
    width = min(max((cell_len(text) for _, text, _ in rows), default=0), _WIDEST_FIRST_COLUMN)
    for state, text, reason in rows:
        lead = f"  {text}{_gap(text, width)}   "
        indent = len(MARKS[state]) + cell_len(lead)
        first, *rest = textwrap.wrap(reason, max(room - indent, 30), break_on_hyphens=False) or [""]
        yield [(MARKS[state], _STYLES[state]), (lead + first, "")]
        yield from ([(" " * indent + more, "")] for more in rest)


def _timeline(timeline: Timeline, room: int, bars: str) -> Iterator[Line]:
    labels = [band.lane for band in timeline.bands]
    labels += [series.label for panel in timeline.panels for series in panel.series if series.is_main]
    width = min(max(map(cell_len, labels), default=0), _WIDEST_FIRST_COLUMN)
    for number, strip in enumerate(strips(timeline, min(max(room - width - _NOTE_WIDTH, 20), COLUMNS), bars)):
        yield from [[]] * (not number)
        lead = f"{strip.label}{_gap(strip.label, width)}  "
        yield [(lead, ""), (strip.text, strip.style), (f"  {strip.note}".rstrip(), "dim")]


def _remarks(block: Remarks, room: int) -> Iterator[Line]:
    width = min(max(cell_len(each.label) for each in block.remarks), _WIDEST_FIRST_COLUMN)
    for remark in block.remarks:
        lead = f"{remark.label}{_gap(remark.label, width)}  "
        for text, style in ((remark.text, ""), (remark.detail, "dim")):
            for line in textwrap.wrap(text, max(room - width - 2, 30), break_on_hyphens=False):
                yield [(lead, "bold"), (line, style)]
                lead = " " * (width + 2)


def _table(table: Table) -> Iterator[Line]:
    lines = [table.columns, *(row.cells for row in table.rows)]
    widths = [min(max(map(cell_len, column)), _WIDEST_FIRST_COLUMN) for column in zip(*lines, strict=True)]

    def aligned(cells: tuple[str, ...]) -> str:
        return "  ".join(
            cell + _gap(cell, width) if index < table.text_columns else _gap(cell, width) + cell
            for index, (cell, width) in enumerate(zip(cells, widths, strict=True))
        ).rstrip()

    yield [(aligned(table.columns), "bold")]
    for row in table.rows:
        yield [(aligned(row.cells), "")]
        yield from ([(f"  {note}", "yellow")] for note in row.notes)


def _errors(result: Result) -> Iterator[Line]:
    width = len(f"{result.errors[0].count:,}")
    for error in result.errors[:_MOST_ERRORS]:
        yield [(f"  {error.count:{width},}  ", "red"), (f"{error.step}: {error.cause} ({error.ending})", "")]
        yield from ([(f"  {'':{width}}    {text[:160]}", "dim")] for text in error.sample.splitlines())
    if len(result.errors) > _MOST_ERRORS:
        yield [(f"  {len(result.errors) - _MOST_ERRORS} more causes are in the report.", "dim")]


def _gap(text: str, width: int) -> str:
    return " " * (width - cell_len(text))
