"""A load's statements, set against its requests and shared out among its steps."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from loadproof.evidence.events import Event, Tick
from loadproof.evidence.topics.queries import QueriesRecorded, QueriesWatched, Statement, StepTraced
from loadproof.evidence.traffic import WARMUP, Cell
from loadproof.judge.tally import Tally

_WELL_EXPLAINED = 0.8  # If the steps alone account for this share of a statement's calls, they get the rest too.
_MARGIN_DEVIATIONS = 3
_EDGE_SECONDS = 0.02
_WIDEST_EDGE = 0.05


class Figure(NamedTuple):
    """For each request. The two differ by what could not be laid to any one step."""

    least: float
    most: float
    requests: int
    margin: float  # How far off both may be, since only a sample of the statements was logged.


@dataclass
class QueryAccount:
    tally: Tally
    databases: list[str] = field(default_factory=list)
    recorded: dict[str, QueriesRecorded] = field(default_factory=dict)
    traces: defaultdict[str, dict[int, StepTraced]] = field(default_factory=lambda: defaultdict(dict))
    straddlers: float = 0.0  # Requests of the warm-up that were open as it ended. They add statements, but no requests.

    def take(self, event: Event) -> None:
        match event:
            case Tick():
                cells = (cell for cell in event.cells if cell.series < len(self.tally.planned.steps))
                self.straddlers += sum(_open_at_zero(cell) for cell in cells if cell.phase == WARMUP)
            case QueriesWatched():
                self.databases = event.databases
            case QueriesRecorded():
                self.recorded[event.database] = event
            case StepTraced():
                self.traces[event.database][event.step] = event

    def requests(self, steps: Sequence[int] | None = None) -> int:
        tally = self.tally
        return tally.requests(tally.steps({}) if steps is None else steps, tally.phases({})).count

    def statements(self, filters: Mapping[str, str]) -> Iterator[tuple[str, Statement]]:
        for name in self.chosen(filters):
            yield from ((name, each) for each in (self.recorded[name].statements if name in self.recorded else ()))

    def chosen(self, filters: Mapping[str, str]) -> list[str]:
        return [name for name in self.databases if filters.get("database", name) == name]

    def doubt(self, database: str) -> str:
        """Why its statements are no evidence, or not all of it."""
        if (record := self.recorded.get(database)) is None:
            return f"the recording of {database} did not come to its end"
        if record.problem:
            return f"the recording of {database} is not whole: {record.problem}"
        if not any(each.calls for each in record.statements):
            return (
                f"no statement was seen in {database}. Check that the journeys reach it, and that the service opens "
                "this very database; or set record_queries: false"
            )
        return ""

    def figure(self, metric: str, filters: Mapping[str, str]) -> Figure | None:
        steps = self.tally.steps(filters)
        requests = self.requests(steps)
        if not requests or not self.chosen(filters) or any(map(self.doubt, self.chosen(filters))):
            return None
        least = most = variance = 0.0
        for database, statement in self.statements(filters):
            if metric == "queries" and statement.is_nested:
                continue
            total = statement.calls if metric == "queries" else statement.rows or 0.0
            shares = self.shares(database, statement, of_rows=metric != "queries")
            own = 1.0 if requests == self.requests() else sum(shares.get(step, 0.0) for step in steps)
            least += total * own
            variance += statement.variance * (total * own / max(statement.calls, 1)) ** 2
            most += total * min(1.0, own + max(0.0, 1 - sum(shares.values())))
        margin = _MARGIN_DEVIATIONS * math.sqrt(variance) / requests
        if metric == "queries":
            return Figure(self._snapped(least / requests), self._snapped(most / requests), requests, margin)
        return Figure(least / requests, most / requests, requests, margin)

    def shares(self, database: str, statement: Statement, *, of_rows: bool = False) -> dict[int, float]:
        """What part of it each step is known to have caused. The traces only divide what the load itself did."""
        sent = {step: count for step in self.tally.steps({}) if (count := self.requests([step]))}
        if len(sent) == 1:
            return dict.fromkeys(sent, 1.0)
        traces = self.traces[database]
        alone = {step: traces[step].shares.get(statement.key, (0.0, 0.0)) for step in sent if step in traces}
        calls = {step: each[0] * sent[step] for step, each in alone.items()}
        if not statement.calls or not (expected := sum(calls.values())):
            return {}
        explained = min(1.0, expected / statement.calls)
        if explained >= (_WELL_EXPLAINED if len(alone) == len(sent) else 1 - self._edge()):
            explained = 1.0
        rows = {step: each[1] * sent[step] for step, each in alone.items()}
        parts = rows if of_rows and any(rows.values()) else calls
        return {step: explained * part / sum(parts.values()) for step, part in parts.items()}

    def _edge(self) -> float:
        """The share of the statements that may lie on the wrong side of the warm-up's end."""
        tally = self.tally
        if tally.planned.stages[0].start >= 0 or not tally.elapsed:
            return 1e-9
        return min(_WIDEST_EDGE, (2 + self.straddlers) / max(1, self.requests()) + _EDGE_SECONDS / tally.elapsed)

    def _snapped(self, queries: float) -> float:
        """So that two queries in each request come out as 2, not as 2.004."""
        return float(round(queries)) if abs(queries - round(queries)) <= self._edge() * queries else queries


def _open_at_zero(cell: Cell) -> float:
    """How many, if they were due evenly over their second."""
    timings = cell.requests.latency
    times = (timings.good + timings.errored + timings.cut).items()
    return sum(count * min(1.0, max(0.0, cell.second + 1 + ms / 1000)) for ms, count in times)
