"""Findings from run to run. A finding that is missing is not yet gone: the later run may not have looked."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from loadproof.evidence.result import Figures, Finding, Result, Severity
from loadproof.history.shelf import Trial, is_trusted

Status = Literal["new", "known", "gone"]

_ENOUGH_LOAD = 0.8  # Of that which showed the finding.
_LEAST_BY_CHANCE = 0.6
_FEWEST_REQUESTS = 100  # No tail shows in fewer.
_PARTS = ("step", "service", "fault", "database", "deciding")
# A figure that tells that a run looked for each of these kinds. The others need only the load.
_LOOKED_FOR = {
    "memory-leak": "leak_per_request",
    "fd-leak": "fd_leak",
    "table-scan": "rows_scanned",
    "n-plus-one": "queries",
    "regression": "change",
}


class Tracked(Struct):
    name: str
    test: str | None
    id: str
    kind: str
    severity: Severity
    title: str
    accepted: str | None
    status: Status
    first_seen: str  # Since it was last gone.
    last_seen: str
    gone_in: str | None = None
    note: str = ""


def track(name: str, trials: Sequence[Trial]) -> list[Tracked]:
    """`trials` are those of one test in one mode, the oldest first."""
    tracked: dict[str, Tracked] = {}
    sightings: dict[str, tuple[Finding, Result]] = {}  # The latest of each that is not gone.
    for trial in trials:
        found = {finding.id: (finding, result) for result in trial.results for finding in result.findings}
        for finding, _ in found.values():
            tracked[finding.id] = _seen(name, trial, finding, tracked.get(finding.id))
        for missing in sightings.keys() - found.keys():
            blind_spots = [next(_blind_spots(result, *sightings[missing]), "") for result in trial.results]
            own = tracked[missing]
            if all(blind_spots):
                own.status, own.note = "known", f"{trial.run} could not have seen it: {blind_spots[0]}"
            else:
                own.status, own.gone_in, own.note = "gone", trial.run, ""
                del sightings[missing]
        sightings |= found
    return list(tracked.values())


def _seen(name: str, trial: Trial, finding: Finding, before: Tracked | None) -> Tracked:
    facts = (finding.id, finding.kind, finding.severity, finding.title, finding.accepted)
    if before and before.status != "gone":
        return Tracked(name, trial.test, *facts, "known", before.first_seen, trial.run)
    note = f"it is back, after it was gone in {before.gone_in}" if before else ""
    return Tracked(name, trial.test, *facts, "new", trial.run, trial.run, note=note)


def _blind_spots(later: Result, finding: Finding, earlier: Result) -> Iterator[str]:
    """Why the later run may have missed what the earlier one found."""
    if not is_trusted(later):
        yield "its evidence cannot be trusted"
    yield from (f"{each.text} could not be judged" for each in later.criteria if each.outcome == "unknown")
    needed = [_LOOKED_FOR[finding.kind]] if finding.kind in _LOOKED_FOR else earlier.metrics
    for metric in needed:
        if earlier.metrics.get(metric) is not None and later.metrics.get(metric) is None:
            yield f"it did not measure {metric}"
    before, after = _parts(earlier), _parts(later)
    named = [part for part in before if part[0] == "step" and finding.id == f"{finding.kind}:{part[1]}"]
    for part in [*named, *(part for part in before if not named or part[0] != "step")]:
        if part not in after:
            yield f"it was not decided by {part[1]}" if part[0] == "deciding" else f"it had no {part[0]} {part[1]}"
        elif part[0] == "step" and _is_lighter(after[part], before[part]):
            yield f"it gave {part[1]} less load, or fewer good replies"
    tail = after.get(named[0], {}) if named else later.metrics
    if finding.kind == "long-tail" and (tail.get("good") or 0) < _FEWEST_REQUESTS:
        yield "it had less load than a tail needs to show"


def _parts(result: Result) -> dict[tuple[str, str], Figures]:
    parts = {key: part.metrics for part in result.breakdown if len(part.filters) == 1 for key in part.filters.items()}
    return {key: figures for key, figures in parts.items() if key[0] in _PARTS or key == ("phase", "overload")}


def _is_lighter(later: Figures, earlier: Figures) -> bool:
    good, rate = earlier.get("good") or 0, earlier.get("throughput") or 0
    # Journeys are drawn at random, so a rare step's count differs between two runs of one plan.
    by_chance = max(1 - 3 * math.sqrt(2 / good), _LEAST_BY_CHANCE) if good else 1
    share = min(_ENOUGH_LOAD, by_chance)
    return (later.get("good") or 0) < share * good or (later.get("throughput") or 0) < share * rate
