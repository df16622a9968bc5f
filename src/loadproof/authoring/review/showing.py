"""A review as text. What matters most comes last, where a terminal leaves it in sight."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from loadproof.authoring.review.outcome import Forecast, Remark, Review
from loadproof.language.text import counted, printable


def review_text(review: Review) -> str:
    advice = [remark for remark in review.remarks if not remark.blocks]
    blocking = [remark for remark in review.remarks if remark.blocks]
    parts = (
        [f"{review.plan}: a STATIC review. Nothing was started or sent."],
        _criteria(review),
        _gates(review),
        _operations(review),
        ["Not reviewed", *(f"  {text}" for text in review.not_reviewed)] if review.not_reviewed else [],
        *(_rule(list(same)) for _, same in groupby(advice + blocking, key=lambda remark: remark.rule)),
        _ending(review, len(blocking), len(advice)),
    )
    return printable("\n\n".join(filter(None, map("\n".join, parts)))) + "\n"


def _in_tests(tests: Sequence[str]) -> str:
    return f"  (in {', '.join(tests)})" if tests else ""


def _criteria(review: Review) -> Iterator[str]:
    yield "Criteria"
    for each in review.criteria:
        section = f"{each.section}: " * (each.section != "require")
        yield f"  {each.outcome}  {section}{each.text}{_in_tests(each.tests)}"
    yield "  NOT RUN  those that every run implies, such as no errors and no wrong replies"


def _gates(review: Review) -> Iterator[str]:
    optional = " They count only under grade: acceptance." * (review.grade != "acceptance")
    yield f"Acceptance gates (NOT RUN): could this plan supply the evidence?{optional}"
    width = max(len(gate.name) for gate in review.gates)
    for gate in review.gates:
        answer, reason = _answer(gate)
        yield f"  {answer:<7}  {gate.name:<{width}}  {reason}"


def _answer(gate: Forecast) -> tuple[str, str]:
    if gate.waived is not None and not gate.possible:
        return "waived", gate.waived
    return "yes" if gate.possible else "no", gate.reason


def _operations(review: Review) -> Iterator[str]:
    if (operations := review.operations) and not operations.uncovered:
        yield f"API: steps call every operation in {operations.document} ({len(operations.covered):,})."


def _rule(remarks: Sequence[Remark]) -> Iterator[str]:
    first = remarks[0]
    yield f"{'BLOCKS' if first.blocks else 'ADVICE'}  {first.rule} ({first.basis})"
    for each in remarks:
        place = f"{each.file}:{each.line}" if each.line else each.file
        yield f"  {place}: {each.key}: {each.message}.{_in_tests(each.tests)}"
    yield f"  Why: {first.why}"
    yield f"  Fix: {first.fix}"


def _ending(review: Review, blocking: int, advice: int) -> Iterator[str]:
    said = f"{counted(blocking, 'remark')} to fix" if blocking else "nothing blocks"
    yield f"{review.verdict} (exit {review.exit_code})   {said}" + f"; {counted(advice, 'piece')} of advice" * bool(
        advice
    )
    yield f"Next: {'fix what blocks, then ' * bool(blocking)}{review.next}"
