"""A side of a load that is judged apart from its traffic, such as its leaks or its queries."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from loadproof.evidence.events import Event, Terms
from loadproof.judge.latency import Ruling
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion, Metric
from loadproof.modes.mode import Judgement
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw


class Aspect:
    """One instance judges one load. It is pure, and says nothing of a load whose evidence has nothing for it."""

    metrics: ClassVar[Mapping[str, Metric]] = {}
    gates: ClassVar[tuple[str, ...]] = ()
    finding_kinds: ClassVar[tuple[str, ...]] = ()

    @staticmethod
    def check(plan: SharedSections, criteria: Sequence[tuple[tuple[str, int], Criterion]]) -> Iterable[Flaw]:
        """`criteria` are the plan's criteria on this aspect's metrics, each with its keys."""
        return ()

    def __init__(self, terms: Terms, tally: Tally) -> None:
        self.terms = terms
        self.tally = tally  # It is whole, and has its phases, by the time of `rule` and `judge`.

    def take(self, event: Event) -> None:
        """Each event of the load, after the tally has had it."""

    def rule(self, criterion: Criterion) -> Ruling:
        """On one of its own metrics."""
        raise NotImplementedError

    def judge(self, stated: Sequence[Criterion], reproduce: str) -> Judgement:
        """What it adds to the load's judgement."""
        return Judgement()
