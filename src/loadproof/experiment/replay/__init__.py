"""A replay's file is read to its end, and put on a tape, before anything starts.

Parsing and scrubbing cost more than sending does, and would make workers late. Done first, they also give the judge
the number of requests that are due, which no worker can then fall short of unseen.
"""

from typing import NamedTuple

from loadproof.evidence.events import PlannedReplay
from loadproof.plan.sections import SharedSections
from loadproof.traffic.workload import ReplaySpec


class Tape(NamedTuple):
    plan: SharedSections  # With the replay's length and mean rate, and with its own journeys switched off.
    steps: dict[str, int]  # Each with its requests after the warm-up.
    spec: ReplaySpec
    account: PlannedReplay
