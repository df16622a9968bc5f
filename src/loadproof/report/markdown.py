"""Markdown for a pull request. Text from a service cannot become a link, a mention or markup in it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from loadproof.evidence.display import Account, Code, Remarks, Table
from loadproof.evidence.result import Result
from loadproof.language.text import one_line, printable
from loadproof.report.wording import (
    criterion_text,
    finding_text,
    gate_reason,
    gate_state,
    grade_text,
    shown_gates,
    verdict_text,
)

_MARKS = {"pass": "✅ pass", "fail": "❌ fail", "unknown": "❔ unknown", "waived": "⏭️ waived"}
_MOST_ERRORS = 10
_MOST_ROWS = 50
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def markdown_report(account: Account) -> str:
    result = account.result
    parts = [f"## {verdict_text(result)}{grade_text(result)}: {_text(result.name)}", _text(result.reason)]
    if account.tests:
        parts.append(_table(("", "of all tests together", "observed"), _outcomes(result), text_columns=3))
        for test in account.tests:
            parts += [f"### {verdict_text(test.result)}: {_text(test.result.name)}", *_details(test)]
    else:
        parts += _details(account)
    if not_tested := dict.fromkeys(text for each in (result, *result.tests) for text in each.not_tested):
        parts += ["**Not tested**", "\n".join(f"- {_text(text)}" for text in not_tested)]
    parts += ["To run it again:", _fenced(result.reproduce, "sh")]
    return "\n\n".join(part for part in parts if part) + "\n"


def _details(account: Account) -> Iterator[str]:
    result = account.result
    yield _text(account.subject)
    yield _table(("", "criterion", "observed"), _outcomes(result), text_columns=3)
    for block in account.blocks:
        if isinstance(block, Table):
            rows = [[_text(cell) for cell in row.cells] for row in block.rows[:_MOST_ROWS]]
            for cells, row in zip(rows, block.rows, strict=False):
                cells[0] += "".join(f"<br>{_code(note)}" for note in row.notes)
            yield _table(block.columns, rows, block.text_columns)
        elif isinstance(block, Remarks):
            items = block.remarks[:_MOST_ROWS]
            yield "\n".join(f"- **{_text(each.label)}**: {_text(each.text)}<br>{_text(each.detail)}" for each in items)
        elif isinstance(block, Code):
            yield f"**{_text(block.title)}**"
            yield _fenced("\n".join(block.text.splitlines()[:20]))
    errors = (
        (_text(each.step), _code(each.cause), _code(each.sample), f"{each.count:,}")
        for each in result.errors[:_MOST_ERRORS]
    )
    yield _table(("step", "error", "sample", "count"), errors, text_columns=3)
    yield "\n".join(f"- **{each.severity}** `{each.kind}`: {_text(finding_text(each))}" for each in result.findings)


def _outcomes(result: Result) -> Iterator[tuple[str, str, str]]:
    for criterion in result.criteria:
        yield _MARKS[criterion.outcome], _code(criterion_text(criterion)), _text(criterion.reason)
    for gate in shown_gates(result):
        yield _MARKS[gate_state(gate)], f"gate `{gate.name}`", _text(gate_reason(gate))


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> str:
    body = list(rows)
    rule = ["---" if index < text_columns else "---:" for index in range(len(columns))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (columns, rule, *body)) if body else ""


def _text(text: str) -> str:
    """Words that a forge would link or ping by themselves go in code spans. The rest is escaped."""
    return " ".join(
        _code(word) if re.search(r"://|www\.|@\w|#[0-9]", word) else re.sub(r"[&<>\\`*_\[\]|~$#!]", _escaped, word)
        for word in one_line(text, 1000).split(" ")
    )


def _escaped(match: re.Match[str]) -> str:
    return _ENTITIES.get(match[0], "\\" + match[0])


def _code(text: str) -> str:
    # A backslash before a bar would undo the bar's escape, and end the table's cell.
    line = re.sub(r"\\*\|", lambda match: "\\ " * (len(match[0]) - 1) + "\\|", one_line(text, 900))
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    padding = " " * (len(fence) > 1)
    return f"{fence}{padding}{line}{padding}{fence}" if line else ""


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{language}\n{printable(text)}\n{fence}"
