"""What `loadproof compare` prints."""

from collections.abc import Iterator, Sequence

from loadproof.evidence.display import Remarks, Table
from loadproof.history.comparing import Compared
from loadproof.history.differences import Difference
from loadproof.history.lines import Line, columns
from loadproof.language.text import one_line
from loadproof.report.wording import MARKS, criterion_text, finding_text, gate_reason, gate_state

_MOST_DIFFERENCES = 30


def compared_lines(compared: Compared) -> Iterator[Line]:
    result = compared.result
    for test in compared.tests or [compared] * bool(result.criteria):
        yield from _details(test)
        yield ()
    if result.tests:
        yield from columns([(test.verdict, test.name) for test in result.tests])
        yield ()
    yield (result.verdict, f" (exit {result.exit_code})   {result.reason}")
    if not_tested := dict.fromkeys(text for each in (result, *result.tests) for text in each.not_tested):
        yield ("Not tested:",)
        yield from ((f"  {text}",) for text in not_tested)


def _details(compared: Compared) -> Iterator[Line]:
    result = compared.result
    yield (f"{result.name}: {', '.join(compared.candidate)} against the baseline {', '.join(compared.baseline)}",)
    yield ()
    rows = [(MARKS[each.outcome], criterion_text(each), each.reason) for each in result.criteria]
    shut = (gate for gate in result.gates if gate.outcome != "pass")
    yield from columns([*rows, *((MARKS[gate_state(gate)], f"gate {gate.name}", gate_reason(gate)) for gate in shut)])
    for block in compared.blocks:
        if isinstance(block, Table):
            yield ()
            yield from columns([block.columns, *(row.cells for row in block.rows)], range(1, len(block.columns)))
        elif isinstance(block, Remarks):
            yield ()
            yield from columns([(each.label, each.text) for each in block.remarks])
    yield ()
    yield from _differences(compared.differences)
    if result.findings:
        yield from ((), ("Findings",))
        yield from ((f"  {each.severity}  {each.kind}: {finding_text(each)}",) for each in result.findings)


def _differences(differences: Sequence[Difference]) -> Iterator[Line]:
    if not differences:
        yield ("The plans and the environments were the same.",)
        return
    in_order = sorted(differences, key=lambda each: each.where)
    rows = [(f"{each.where}: {each.key}", _values(each.baseline), _values(each.candidate)) for each in in_order]
    yield from columns([("what differed", "baseline", "candidate"), *rows[:_MOST_DIFFERENCES]])
    if len(rows) > _MOST_DIFFERENCES:
        yield (f"{len(rows) - _MOST_DIFFERENCES:,} more are in the output of --json.",)


def _values(values: Sequence[str | None]) -> str:
    return " | ".join("not set" if value is None else one_line(value, 120) for value in values)
