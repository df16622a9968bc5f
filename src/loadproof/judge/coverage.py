"""What a run of any mode covered, as far as the acceptance grade asks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from loadproof.evidence import events
from loadproof.evidence.topics.limits import Limited, OomKilled
from loadproof.evidence.topics.tables import TablesCounted


@dataclass
class Coverage:
    """Over several loads, each figure is the best one: a search or a growth run has lesser loads by design."""

    warmup_seconds: float = 0.0
    users: int = 0
    processes: dict[str, Limited | None] = field(default_factory=dict)
    oom_kills: dict[str, int] = field(default_factory=dict)
    growable_rows: dict[str, int] = field(default_factory=dict)  # By database.table.
    declared_rows: dict[str, int] = field(default_factory=dict)  # The same tables' `min_rows`.
    first_fault_seconds: float | None = None
    _planned: events.LoadPlanned | None = None

    def follow(self, stream: Iterable[events.Event]) -> Iterator[events.Event]:
        for event in stream:
            self._take(event)
            yield event

    def _take(self, event: events.Event) -> None:
        match event:
            case events.LoadPlanned():
                self._planned = event
                self.processes = dict.fromkeys(event.processes) | self.processes
                self.first_fault_seconds = min((fault.at for fault in event.faults), default=self.first_fault_seconds)
            case events.LoadStarted() if self._planned:
                stages = self._planned.stages
                self.warmup_seconds = max(self.warmup_seconds, -stages[0].start)
                self.users = max(self.users, *(round(stage.last) * self._planned.closed for stage in stages))
            case Limited():
                self.processes[event.service] = event
            case OomKilled(fault=""):
                self.oom_kills[event.service] = self.oom_kills.get(event.service, 0) + event.count
            case TablesCounted():
                for table in event.rows.keys() - event.small.keys():
                    name = f"{event.database}.{table}"
                    self.growable_rows[name] = max(self.growable_rows.get(name, 0), event.rows[table])
                    self.declared_rows[name] = event.min_rows or 0
