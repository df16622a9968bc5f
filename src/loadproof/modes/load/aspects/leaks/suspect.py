"""One process tree, with each thing that it could leak."""

from collections.abc import Mapping
from typing import NamedTuple

from loadproof.evidence.result import Figures
from loadproof.evidence.topics.limits import Limited, LimitsUsed
from loadproof.judge.latency import Ruling
from loadproof.judge.leaks.case import Case, Resource
from loadproof.judge.leaks.counts import count_growth
from loadproof.judge.leaks.memory import memory_growth
from loadproof.judge.metrics import tidy
from loadproof.language.criteria import Criterion
from loadproof.plan.leaks import LEAK_METRICS


class Kind(NamedTuple):
    resource: Resource
    finding: str
    next: str


_KINDS = (
    Kind("memory", "memory-leak", "Compare two heap snapshots under this load, to find what each request leaves."),
    Kind("descriptors", "fd-leak", "List /proc/PID/fd under this load, and close what piles up, on error paths too."),
    Kind("threads", "thread-leak", "Take a thread dump under this load, and end or pool the threads that pile up."),
    Kind("children", "child-leak", "List its children under this load, and wait for each one that it starts."),
)
KINDS = dict(zip(LEAK_METRICS, _KINDS, strict=True))  # By metric.
MEMORY = LEAK_METRICS[0]


class Suspect:
    def __init__(self, case: Case, limits: Limited, used: LimitsUsed) -> None:
        self.name = case.name
        self.case = case
        self.limits = limits
        self.used = used
        self.memory = memory_growth(case)
        self.counts = {
            metric: count_growth(case, kind.resource, limits.processes)
            for metric, kind in KINDS.items()
            if metric != MEMORY
        }

    def is_named_by(self, criterion: Criterion) -> bool:
        return criterion.filters.get("service", self.name) == self.name

    def finding_id(self, metric: str) -> str:
        return f"{KINDS[metric].finding}:{self.name}"

    def is_accepted(self, metric: str, accept: Mapping[str, str]) -> bool:
        return KINDS[metric].finding in accept or self.finding_id(metric) in accept

    def is_unreadable(self, metric: str) -> bool:
        """As the descriptors of another user's process are."""
        return metric != MEMORY and self.memory is not None and self.counts[metric] is None

    def rule(self, metric: str, criterion: Criterion | None) -> Ruling:
        if growth := self.memory if metric == MEMORY else self.counts[metric]:
            return growth.rule(criterion) if criterion else growth.rule_unasked()
        unreadable = f"no data: the {KINDS[metric].resource} of {self.name} could not be read"
        return Ruling("unknown", None, unreadable if self.is_unreadable(metric) else self.case.why_unseen)

    def coverage(self, limit_bytes: float) -> float | None:
        """What a leak at this limit would have come to, over the tree's size."""
        return limit_bytes * self.case.requests / max(self.memory.load.last, 1) if self.memory else None

    @property
    def seconds_left(self) -> float | None:
        """Until its memory limit, or else until the machine has no more."""
        if self.memory is None:
            return None
        load, limit = self.memory.load, self.limits.memory_bytes
        room = limit - self.used.charged(load.last) if limit else self.case.sought.free_bytes - load.growth
        return self.memory.seconds_to_fill(room)

    def figures(self, limit_bytes: float) -> Figures:
        memory, seconds = self.memory, self.seconds_left
        return {
            MEMORY: tidy(memory.rate) if memory else None,
            **{metric: growth.kept if growth else None for metric, growth in self.counts.items()},
            "smallest_leak": tidy(memory.smallest_visible) if memory else None,
            "time_to_limit": None if seconds is None else tidy(seconds * 1000),
            "leak_coverage": tidy(self.coverage(limit_bytes)),
        }
