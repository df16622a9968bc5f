"""What a review finds, as `--json` prints it."""

from typing import Literal

import msgspec
from msgspec import Struct

from loadproof.evidence.result import Basis, Grade


class Remark(Struct, frozen=True):
    rule: str
    blocks: bool
    file: str
    line: int | None
    key: str
    message: str
    why: str
    fix: str
    tests: tuple[str, ...] = ()  # Empty if it holds for the whole plan.
    basis: Basis = "STATIC"


class Forecast(Struct, frozen=True):
    """Whether a run of the plan could supply the evidence for an acceptance gate."""

    name: str
    possible: bool
    reason: str
    waived: str | None = None
    outcome: Literal["NOT RUN"] = "NOT RUN"


class Figure(Struct, frozen=True):
    """A criterion, which only a run can judge."""

    text: str
    section: str
    file: str
    line: int | None
    tests: tuple[str, ...] = ()
    outcome: Literal["NOT RUN"] = "NOT RUN"


class Operations(Struct, frozen=True):
    document: str
    covered: list[str]
    uncovered: list[str]


class Review(Struct, frozen=True):
    plan: str
    verdict: Literal["AUTHORED", "NEEDS_WORK"]
    grade: Grade
    remarks: list[Remark]
    gates: list[Forecast]
    criteria: list[Figure]
    operations: Operations | None
    not_reviewed: list[str]
    next: str

    @property
    def exit_code(self) -> int:
        return int(self.verdict == "NEEDS_WORK")

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self), indent=2).decode() + "\n"
