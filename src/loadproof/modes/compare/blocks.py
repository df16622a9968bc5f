"""What the reports show of a comparison."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from loadproof.evidence.display import Block, Curve, Headline, Point, Remark, Remarks, Row, Table
from loadproof.evidence.result import Finding
from loadproof.language.units import show, show_change
from loadproof.modes.compare.comparison import Comparison, Shift
from loadproof.modes.compare.rulings import INTERVAL, interval_text
from loadproof.modes.compare.samples import Sample


def change_blocks(comparison: Comparison, baseline_only: Sequence[Finding]) -> Iterator[Block]:
    shift = comparison.deciding
    _, before, after, change, interval = _cells(shift, shift.name)
    figures = (("answer", shift.answer), (f"baseline {shift.name}", before), (f"candidate {shift.name}", after))
    yield Headline((*figures, ("change", change), (INTERVAL, interval)))
    if shift.baseline is not None or shift.candidate is not None or comparison.others:
        rows = [_cells(shift, f"{shift.name} (decides)"), *(_cells(each, each.name) for each in comparison.others)]
        yield Table("Change", ("metric", "baseline", "candidate", "change", INTERVAL), tuple(map(Row, rows)))
    if baseline_only:
        remarks = (Remark("baseline only", f"{each.severity} {each.kind}: {each.title}") for each in baseline_only)
        yield Remarks("Findings that the candidate does not have", tuple(remarks))


def pair_blocks(comparison: Comparison) -> Iterator[Block]:
    name, unit = comparison.measure.text, comparison.measure.unit
    rows = []
    for before, after in zip(comparison.baseline, comparison.candidate, strict=False):
        change = show_change(after.figure / before.figure - 1) if before.figure and after.figure else "-"
        rows.append(Row((before.label, show(before.figure, unit), show(after.figure, unit), change)))
    if rows:
        sides = {"baseline": comparison.baseline, "candidate": comparison.candidate}
        lines = tuple((side, tuple(_points(samples))) for side, samples in sides.items())
        yield Curve("Run by run", "pair", "count", name, unit, lines)
        yield Table("Pairs", (name, "baseline", "candidate", "change"), tuple(rows))


def troubled_run_blocks(comparison: Comparison) -> Iterator[Block]:
    """The details of one run, if any went wrong. Those of all runs would bury the change."""
    runs = [("candidate", each) for each in comparison.candidate if each.flaw or each.broke_a_criterion]
    runs += (("baseline", each) for each in comparison.baseline if each.flaw)
    for side, sample in runs[:1]:
        where = f"the {side} in {sample.label}"
        details = [block for block in sample.judgement.blocks if not isinstance(block, Headline)]
        if details:
            yield Remarks("The run that is shown", (Remark("details", f"The timeline and the steps are of {where}."),))
            yield from (replace(block, title=f"{block.title} ({where})") for block in details)


def _cells(shift: Shift, name: str) -> tuple[str, ...]:
    change = (show_change(shift.change.estimate), interval_text(shift.change)) if shift.change else ("-", "-")
    if not shift.change and shift.baseline and shift.candidate:
        change = (show_change(shift.candidate / shift.baseline - 1), "cannot tell")
    return (name, show(shift.baseline, shift.unit), show(shift.candidate, shift.unit), *change)


def _points(samples: Sequence[Sample]) -> Iterator[Point]:
    for number, each in enumerate(samples, 1):
        if each.figure is not None:
            yield Point(number, each.figure, is_trouble=bool(each.flaw))
