"""Records the statements that each load causes in the plan's databases."""

import asyncio
from time import monotonic
from typing import TYPE_CHECKING

from loadproof.databases.locating import SqliteFile, locate
from loadproof.databases.statements import for_evidence
from loadproof.evidence.topics.queries import QueriesRecorded, QueriesWatched
from loadproof.experiment.collectors.collector import Collector
from loadproof.experiment.collectors.queries.postgres import PostgresRecorder, Server
from loadproof.experiment.collectors.queries.recorder import Recorder
from loadproof.experiment.collectors.queries.sqlite import SqliteRecorder
from loadproof.experiment.collectors.queries.tracing import is_worth_tracing, trace_steps
from loadproof.plan.sections import SharedSections

if TYPE_CHECKING:
    from loadproof.experiment.conducting import Stand


class QueriesCollector(Collector):
    def __init__(self, stand: "Stand") -> None:
        super().__init__(stand)
        self._recorders: dict[str, Recorder] = {}
        self._servers: dict[str, Server] = {}
        self._recorded: list[QueriesRecorded] = []
        self._is_recording = False

    async def prepare(self) -> None:
        rig = self.stand.rig
        for name, section in rig.plan.databases.items():
            if not section.record_queries:
                continue
            database = locate(name, section, rig)
            if isinstance(database, SqliteFile):
                self._recorders[name] = await SqliteRecorder.hooked(database, rig)
                continue
            if database.server.name not in self._servers:
                self._servers[database.server.name] = Server(database, rig)
            self._recorders[name] = PostgresRecorder(database, self._servers[database.server.name])

    async def ready(self) -> None:
        for recorder in self._recorders.values():
            await recorder.ready()

    async def watch(self, plan: SharedSections, zero: float) -> None:
        self._recorded = []
        if self._recorders:
            self.stand.emit(QueriesWatched(databases=list(self._recorders)))
        await asyncio.gather(self._begin_at(zero, plan), *(server.keep_pace() for server in self._servers.values()))
        await super().watch(plan, zero)

    async def end_load(self) -> None:
        if not self._is_recording:
            return
        self._is_recording = False
        for name, recorder in self._recorders.items():
            statements, problem = await recorder.end()
            stored = for_evidence(statements, self.stand.context.masker)
            self._recorded.append(QueriesRecorded(database=name, statements=stored, problem=problem))
            self.stand.emit(self._recorded[-1])

    async def after_load(self, plan: SharedSections) -> None:
        if plan is self.stand.rig.plan and is_worth_tracing(plan, self._recorded):
            await trace_steps(self.stand, plan, self._recorders, self._recorded)

    async def close(self) -> None:
        for server in self._servers.values():
            server.close()

    async def _begin_at(self, zero: float, plan: SharedSections) -> None:
        if plan.load and plan.load.warmup:  # With none, the first request must find the recording begun.
            await asyncio.sleep(zero - monotonic())
        for recorder in self._recorders.values():
            recorder.begin()
        self._is_recording = True
