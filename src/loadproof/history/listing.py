"""`loadproof history`: a store's runs, the trends of their figures, and what became of their findings."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import msgspec

from loadproof.evidence.result import FORMAT, Severity
from loadproof.history.shelf import Entry, Trial, read_store
from loadproof.history.tracking import Status, Tracked, track
from loadproof.history.trends import Trend, trends_of
from loadproof.language.problems import PlanError, Problem, no_such


@dataclass(frozen=True)
class History:
    store: Path
    runs: list[Entry]
    trends: list[Trend]
    findings: list[Tracked]

    def to_json(self) -> str:
        fields = {"format": FORMAT, "runs": list(map(_fields, self.runs)), "trends": self.trends}
        return msgspec.json.format(msgspec.json.encode(fields | {"findings": self.findings})).decode() + "\n"


def read_history(store: Path, name: str | None) -> History:
    """Of all plans, or of the one with this name."""
    runs = read_store(store)
    if name is not None:
        names = [entry.name for entry in reversed(runs)]
        runs = [entry for entry in runs if name in (entry.name, entry.manifest and entry.manifest.name)]
        if not runs:
            raise PlanError([Problem(str(store), None, "", no_such("plan", name, names))])
    series: defaultdict[tuple[str, str | None, str], list[Trial]] = defaultdict(list)
    for entry in runs:
        for trial in entry.trials:
            series[entry.name, trial.test, trial.results[0].mode].append(trial)
    trends = [trend for (plan, _, _), trials in series.items() for trend in trends_of(plan, trials)]
    findings = [each for (plan, _, _), trials in series.items() for each in track(plan, trials)]
    findings.sort(key=lambda each: (get_args(Status).index(each.status), get_args(Severity).index(each.severity)))
    return History(store, runs, trends, findings)


def _fields(entry: Entry) -> dict[str, object]:
    environment = entry.manifest.environment if entry.manifest else {}
    result = entry.result
    return {
        "id": entry.id,
        "name": entry.name,
        "path": str(entry.path),
        "state": entry.state,
        "started": environment.get("started"),
        "revision": environment.get("revision"),
        "mode": entry.manifest.mode if entry.manifest else None,
        "verdict": result.verdict if result else None,
        "decision": result.decision if result else None,
        "reason": result.reason if result else entry.note,
        "metrics": result.metrics if result else {},
        "tests": [
            {"name": test.name, "mode": test.mode, "verdict": test.verdict, "metrics": test.metrics}
            for test in (result.tests if result else ())
        ],
    }
