"""Phrases that every report shares, so that they all say the same thing."""

from loadproof.evidence.result import CriterionResult, Finding, Gate, Result

MARKS = {"pass": "PASS", "fail": "FAIL", "unknown": "????", "waived": "WAIV"}


def verdict_text(result: Result) -> str:
    return ", ".join(filter(None, (result.verdict, "interrupted" * result.interrupted, result.decision)))


def grade_text(result: Result) -> str:
    return " at the grade acceptance" if result.grade == "acceptance" else ""


def criterion_text(criterion: CriterionResult) -> str:
    return criterion.text + " (implied)" * criterion.implied + " (provisional)" * criterion.provisional


def gate_state(gate: Gate) -> str:
    """A gate that did not pass casts doubt on the evidence. It says nothing against the service."""
    return "pass" if gate.outcome == "pass" else "unknown" if gate.blocks else "waived"


def shown_gates(result: Result) -> list[Gate]:
    """Of a single run's gates, only those that did not pass are news."""
    return [gate for gate in result.gates if gate.outcome != "pass" or result.tests]


def gate_reason(gate: Gate) -> str:
    return gate.reason if gate.waived is None else f"{gate.reason}. Waived: {gate.waived}"


def finding_text(finding: Finding) -> str:
    return finding.title if finding.accepted is None else f"{finding.title}. Accepted: {finding.accepted}"
