"""What a mode brings: checks of its plan, a way to record evidence, and a pure way to judge it."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from loadproof.evidence.display import Block
from loadproof.evidence.events import Event, Terms
from loadproof.evidence.result import (
    Breakdown,
    CriterionResult,
    Decision,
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
    decision: Decision | None = None

    def joined(self, more: "Judgement") -> "Judgement":
        """With another's lists after its own. Figures with the same filters are put together."""
        parts: dict[frozenset[tuple[str, str]], Breakdown] = {}
        for part in (*self.breakdown, *more.breakdown):
            known = parts.get(key := frozenset(part.filters.items()))
            parts[key] = Breakdown(known.filters, known.metrics | part.metrics) if known else part
        lists = ("criteria", "gates", "errors", "redirects", "faults", "findings", "not_tested", "blocks")
        longer = {name: getattr(self, name) + getattr(more, name) for name in lists}
        return replace(self, metrics=self.metrics | more.metrics, breakdown=list(parts.values()), **longer)


@dataclass(frozen=True)
class Mode:
    name: str
    gates: tuple[str, ...]
    finding_kinds: tuple[str, ...]
    check: Callable[["Plan"], Iterable[Flaw]]
    record: Callable[["Plan", Context], Awaitable[None]]
    judge: Callable[[Terms, Iterable[Event], str], Judgement]  # The last argument reproduces the run.
    shapes_load: bool = False  # It chooses how much load there is and for how long, so `load` need not say.
    run_names: tuple[str, ...] = ()  # What it adds to the values that templates find under `run`.
    variants: tuple[str, ...] = ()  # Keys of its section that hold overrides. It gets each as a checked plan.
