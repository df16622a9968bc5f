"""From criteria, gates and findings to one verdict. The first rule that applies wins."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from msgspec.structs import replace

from loadproof.evidence import events
from loadproof.evidence.result import CriterionResult, Decision, Finding, Gate, Result, Severity, Verdict
from loadproof.language.text import counted

COMPLETED = "run-completed"  # The one gate that cannot be waived.
_WORST_FIRST: tuple[Verdict, ...] = ("FAIL", "ENVIRONMENT-BLOCKED", "INCONCLUSIVE", "PASS")


@dataclass
class Course:
    """How a run went as a whole, in any mode."""

    terms: events.Terms | None = None
    blocked: events.Blocked | None = None
    interrupted: events.Interrupted | None = None
    finished: bool = False

    def follow(self, stream: Iterable[events.Event]) -> Iterator[events.Event]:
        """Pass events on, noting those that concern the whole run."""
        for event in stream:
            match event:
                case events.Terms():
                    self.terms = event
                case events.Blocked():
                    self.blocked = self.blocked or event
                case events.Interrupted():
                    self.interrupted = event
                case events.Finished():
                    self.finished = True
            yield event

    def gate(self) -> Gate:
        if self.interrupted:
            return Gate(COMPLETED, "fail", f"the run was interrupted by {self.interrupted.signal}")
        if not self.finished:
            return Gate(COMPLETED, "fail", "the run was killed, or never began: its evidence has no end")
        return Gate(COMPLETED, "pass", "the evidence is whole")


def with_waivers(gates: Iterable[Gate], waive: Mapping[str, str]) -> list[Gate]:
    return [replace(gate, waived=waive.get(gate.name)) if gate.outcome != "pass" else gate for gate in gates]


def with_provisional(criteria: Iterable[CriterionResult], texts: Iterable[str]) -> list[CriterionResult]:
    """A mode may add to a criterion's text, as when it judges that more than once."""
    guesses = tuple(text.strip() for text in texts)
    return [
        replace(each, provisional=not each.implied and any(f"{each.text} ".startswith(f"{text} ") for text in guesses))
        for each in criteria
    ]


def with_acceptances(findings: Iterable[Finding], accept: Mapping[str, str]) -> list[Finding]:
    """The most severe come first."""
    ordered = sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))
    return [replace(each, accepted=accept.get(each.id, accept.get(each.kind))) for each in ordered]


def no_serious_findings(findings: Sequence[Finding]) -> CriterionResult:
    serious = [
        finding
        for finding in findings
        if finding.severity in ("critical", "high") and finding.basis in ("EXECUTED", "STATIC") and not finding.accepted
    ]
    reason = "; ".join(finding.title for finding in serious) or "there is none"
    return CriterionResult(
        "no critical or high finding", "fail" if serious else "pass", len(serious), "count", reason, implied=True
    )


def decide(criteria: Sequence[CriterionResult], gates: Sequence[Gate], blocked: str | None) -> tuple[Verdict, str]:
    """The verdict, and its reason in a sentence."""
    if broken := [each for each in criteria if each.outcome == "fail"]:
        how = "fired" if broken[0].text.startswith("abort_if ") else "is broken"
        return "FAIL", f"{broken[0].text} {how}: {broken[0].reason}{_and_more(broken)}"
    if blocked:
        return "ENVIRONMENT-BLOCKED", blocked
    if shut := [gate for gate in gates if gate.blocks]:
        return "INCONCLUSIVE", f"{shut[0].reason}{_and_more(shut)}"
    if unknown := [each for each in criteria if each.outcome == "unknown"]:
        return ("INCONCLUSIVE", f"{unknown[0].text} could not be judged: {unknown[0].reason}{_and_more(unknown)}")
    if not criteria:
        return "INCONCLUSIVE", "nothing was judged"
    waived = sum(gate.waived is not None for gate in gates)
    passed = f"{counted(len(gates) - waived, 'gate')} passed" + (f", {waived} waived" if waived else "")
    return "PASS", f"all {len(criteria)} criteria hold, and {passed}"


def decide_together(tests: Sequence[Result], gates: Sequence[Gate] = ()) -> tuple[Verdict, str]:
    """`gates` are those on all of the tests."""
    worst = min(tests, key=lambda test: _WORST_FIRST.index(test.verdict))
    if worst.verdict == "PASS" and (shut := [gate for gate in gates if gate.blocks]):
        return "INCONCLUSIVE", f"{shut[0].reason}{_and_more(shut)}"
    if worst.verdict == "PASS":
        waived = sum(gate.waived is not None for gate in gates)
        but = f", with {counted(waived, 'gate')} waived" * bool(waived)
        return "PASS", f"{len(tests)} of {counted(len(tests), 'test')} passed{but}"
    return worst.verdict, f"{worst.name}: {worst.reason}"


def decision_under(verdict: Verdict, decision: Decision) -> Decision:
    """Nothing is promoted without a PASS."""
    return "HOLD" if decision == "PROMOTE" and verdict != "PASS" else decision


def decision_together(verdict: Verdict, tests: Sequence[Result]) -> Decision | None:
    decisions = [test.decision for test in tests if test.decision]
    return decision_under(verdict, max(decisions, key=get_args(Decision).index)) if decisions else None


def _and_more(items: Sequence[object]) -> str:
    return f" (and {len(items) - 1} more)" if len(items) > 1 else ""
