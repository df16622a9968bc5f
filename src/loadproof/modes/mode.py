"""What a mode brings: checks of its plan, a way to record evidence, and a pure way to judge it."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from loadproof.evidence.display import Block
from loadproof.evidence.events import Event, Terms
from loadproof.evidence.result import (
    Breakdown,
    CriterionResult,
    ErrorGroup,
    FaultResult,
    Figures,
    Finding,
    Gate,
    Redirect,
)
from loadproof.experiment.context import Context
from loadproof.plan.tree import Flaw

if TYPE_CHECKING:
    from loadproof.modes.catalog import Plan


@dataclass(frozen=True)
class Judgement:
    subject: str = ""
    criteria: list[CriterionResult] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    metrics: Figures = field(default_factory=dict)
    breakdown: list[Breakdown] = field(default_factory=list)
    errors: list[ErrorGroup] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    faults: list[FaultResult] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    not_tested: list[str] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)


@dataclass(frozen=True)
class Mode:
    name: str
    gates: tuple[str, ...]
    finding_kinds: tuple[str, ...]
    check: Callable[["Plan"], Iterable[Flaw]]
    record: Callable[["Plan", Context], Awaitable[None]]
    judge: Callable[[Terms, Iterable[Event], str], Judgement]  # The last argument reproduces the run.
