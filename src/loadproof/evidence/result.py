"""The result of a run, as `result.json` holds it. Figures are ms, bytes, events a second and fractions."""

from typing import Literal

import msgspec
from msgspec import Struct

from loadproof.language.units import Unit

FORMAT = 1

Verdict = Literal["PASS", "FAIL", "INCONCLUSIVE", "ENVIRONMENT-BLOCKED"]
Outcome = Literal["pass", "fail", "unknown"]
Severity = Literal["critical", "high", "medium", "low"]
Basis = Literal["EXECUTED", "STATIC", "INFERRED", "CONJECTURE"]
Decision = Literal["PROMOTE", "HOLD", "ROLLBACK"]
Grade = Literal["quick", "acceptance"]
Figures = dict[str, int | float | None]

EXIT_CODES: dict[Verdict, int] = {"PASS": 0, "FAIL": 1, "INCONCLUSIVE": 3, "ENVIRONMENT-BLOCKED": 4}
EXIT_USAGE = 2
EXIT_INTERRUPTED = 130


class CriterionResult(Struct, frozen=True):
    text: str
    outcome: Outcome
    observed: float | None
    unit: Unit
    reason: str
    implied: bool = False
    provisional: bool = False


class Gate(Struct, frozen=True):
    name: str
    outcome: Outcome
    reason: str
    waived: str | None = None  # The plan's reason for going on without it.

    @property
    def blocks(self) -> bool:
        return self.outcome != "pass" and self.waived is None


class Finding(Struct, frozen=True):
    id: str
    kind: str
    severity: Severity
    basis: Basis
    title: str
    reproduce: str
    next: str
    accepted: str | None = None  # The plan's reason for living with it.


class Breakdown(Struct, frozen=True):
    filters: dict[str, str]
    metrics: Figures


class ErrorGroup(Struct, frozen=True):
    step: str
    ending: str
    cause: str
    count: int
    sample: str


class Redirect(Struct, frozen=True):
    step: str
    status: int
    destination: str
    count: int


class RampStepResult(Struct, frozen=True):
    settings: str
    outcome: Outcome  # Of `healthy`.
    reason: str
    metrics: Figures


class FaultResult(Struct, frozen=True, kw_only=True):
    """A fault that was applied. `start` and `end` count from the end of the warm-up."""

    name: str
    type: str
    target: str
    start: float
    end: float | None
    touched: bool
    proof: str
    residue: str | None
    recovery: float | None
    summary: str
    ramp: list[RampStepResult]


class Artifact(Struct, frozen=True):
    kind: str
    path: str


class Result(Struct, frozen=True, kw_only=True):
    """Verdict, criteria, gates, metrics and findings of one run. `tests` has one for each test."""

    format: int = FORMAT
    id: str
    name: str
    path: str
    mode: str
    verdict: Verdict
    interrupted: bool = False
    decision: Decision | None = None  # Of a smoke gate.
    grade: Grade = "quick"
    reason: str
    criteria: list[CriterionResult] = msgspec.field(default_factory=list)
    gates: list[Gate] = msgspec.field(default_factory=list)
    metrics: Figures = msgspec.field(default_factory=dict)
    breakdown: list[Breakdown] = msgspec.field(default_factory=list)
    errors: list[ErrorGroup] = msgspec.field(default_factory=list)
    redirects: list[Redirect] = msgspec.field(default_factory=list)
    faults: list[FaultResult] = msgspec.field(default_factory=list)
    findings: list[Finding] = msgspec.field(default_factory=list)
    not_tested: list[str] = msgspec.field(default_factory=list)
    artifacts: list[Artifact] = msgspec.field(default_factory=list)
    seed: int
    reproduce: str
    tests: list["Result"] = msgspec.field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return EXIT_INTERRUPTED if self.interrupted else EXIT_CODES[self.verdict]

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode() + "\n"
