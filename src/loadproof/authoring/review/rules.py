"""The rules by name: whether each blocks, why it matters, and its fix.

A rule blocks only if the verdict could not answer what the plan asks. One that narrows what a PASS covers is advice.
"""

from collections.abc import Iterable
from typing import NamedTuple

from loadproof.plan.tree import Keys

_MOST_NAMED = 5


class Rule(NamedTuple):
    name: str
    why: str
    fix: str
    blocks: bool = False

    def at(self, keys: Keys, message: str) -> "Sighting":
        return Sighting(self, keys, message)


class Sighting(NamedTuple):
    """A remark that knows its keys and not yet its line."""

    rule: Rule
    keys: Keys
    message: str


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)


MEANS_ONLY = Rule(
    "means-only",
    "A mean of 100 ms can hide one user in fifty who waits 4 s, so a PASS would not say that the service is quick.",
    'Limit a percentile too, such as "p95 < 300ms".',
    blocks=True,
)
TOO_FEW_SAMPLES = Rule(
    "too-few-samples",
    "A percentile with no sample beyond it is never passed, so even a sound service would be INCONCLUSIVE.",
    "Raise the load, its duration or the journey's weight; or limit a lower percentile, or max.",
    blocks=True,
)
NEVER_MEASURED = Rule(
    "never-measured",
    "A criterion with no data is never passed, so even a sound service would be INCONCLUSIVE.",
    "Switch on what it names, or remove the criterion.",
    blocks=True,
)
GATE_OUT_OF_REACH = Rule(
    "gate-out-of-reach",
    "At the grade acceptance, a gate without evidence keeps every run from passing.",
    'Supply the evidence, or give the reason for going without it: "waive: {GATE: REASON}".',
    blocks=True,
)
NO_LATENCY_LIMIT = Rule(
    "no-latency-limit",
    "The service passes however slow it is, as long as it answers before the timeout.",
    'Add one, such as "require: [p95 < 300ms]". While the number is a guess, put it under provisional.',
)
NO_BODY_CHECK = Rule(
    "no-body-check",
    "A login page, an empty list or another user's data with the status 200 counts as a good reply.",
    'Say what the reply must hold, such as "expect: {has: $.id}" or "expect: {contains: Welcome}".',
)
NO_WARMUP = Rule(
    "no-warmup",
    "Cold caches, pools and compilers count in the figures, so a sound service can fail.",
    'Add one to load, such as "warmup: 10s".',
)
CLOSED_LOAD = Rule(
    "closed-load",
    "Looping users send less when the service slows down. Real arrivals do not, and queue up.",
    'Use a rate, such as "rate: 50/s". If the callers really are a fixed crowd, give them "think".',
)
HOT_KEY = Rule(
    "hot-key",
    "One record stays in every cache, or queues on one lock, so its figures are not those of real traffic.",
    'Draw from many, such as "data: {id: {int: [1, 100000]}}" with {{id}} in the path.',
)
NO_UNHAPPY_PATH = Rule(
    "no-unhappy-path",
    "Unknown ids, bad input and refused logins miss the caches, and run code that good requests never reach.",
    'Add a journey that must be refused, with "expect: {status: 404}" or the like. The guide is 20 to 30%.',
)
FAULTS_WITHOUT_HEALTHY = Rule(
    "faults-without-healthy",
    "Recovery is then judged by limits derived from the baseline, however poor that was.",
    'Say what healthy is, such as "healthy: [p95 < 300ms, errors < 1%]".',
)
FAULTS_WITHOUT_ABORT = Rule(
    "faults-without-abort",
    "If a fault does more harm than was meant, the load and the later faults go on regardless.",
    'Say when to stop, such as "abort_if: [errors > 50% for 10s]".',
)
SECRET_IN_PLAN = Rule(
    "secret-in-plan",
    "Reports mask it, but whoever can read the plan or its history has it.",
    'Write "{{env.NAME}}", and export the value. If it is real and was committed, replace it.',
)
UNCOVERED_OPERATIONS = Rule(
    "uncovered-operations",
    "The verdict says nothing of an operation that is never called.",
    "Add steps for those that users depend on. loadproof init --from drafts them, and --json lists them all.",
)

RULES = (
    MEANS_ONLY,
    TOO_FEW_SAMPLES,
    NEVER_MEASURED,
    GATE_OUT_OF_REACH,
    SECRET_IN_PLAN,
    NO_LATENCY_LIMIT,
    NO_BODY_CHECK,
    NO_WARMUP,
    CLOSED_LOAD,
    HOT_KEY,
    NO_UNHAPPY_PATH,
    FAULTS_WITHOUT_HEALTHY,
    FAULTS_WITHOUT_ABORT,
    UNCOVERED_OPERATIONS,
)
