"""The course of a comparison. Between these events lies the ordinary evidence of each run."""

from typing import Literal

from loadproof.evidence.events import Record

Side = Literal["baseline", "candidate"]


class ComparisonPlanned(Record):
    metric: str
    pairs: int  # As many again follow if these leave it undecided.
    overrides: dict[str, str]  # What makes the baseline of the plan, by dotted key.
    baseline_require: list[str]
    baseline_healthy: list[str]


class SideBegan(Record):
    pair: int  # From 1.
    side: Side
    seed: int
