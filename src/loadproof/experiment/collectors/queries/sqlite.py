"""SQLite runs within the service, so the hook does the recording."""

from collections.abc import Mapping
from typing import Self

import msgspec

from loadproof.databases.locating import SqliteFile
from loadproof.evidence.topics.queries import Statement
from loadproof.experiment.collectors.queries.recorder import Recorder
from loadproof.faults.inside.hook import hook_into
from loadproof.faults.inside.switchboard import Switchboard, unannounced
from loadproof.rig.rig import Rig

KIND = "sqlite.recording"
_REPORT_SECONDS = 3.0


class Report(msgspec.Struct):
    statements: list[Statement]


class SqliteRecorder(Recorder):
    def __init__(self, database: SqliteFile, boards: Mapping[str, Switchboard]) -> None:
        self._database = database
        self._boards = boards
        self._recordings = 0

    @classmethod
    async def hooked(cls, database: SqliteFile, rig: Rig) -> Self:
        return cls(database, {service.name: await hook_into(service, rig, KIND) for service in database.users})

    def begin(self) -> None:
        self._recordings += 1
        for board in self._boards.values():
            board.order(self._name, {"kind": KIND, "path": str(self._database.path.resolve())})

    async def end(self) -> tuple[list[Statement], str]:
        for board in self._boards.values():
            board.order(self._name, None)
        statements, problem = [], ""
        for service, board in self._boards.items():
            if await board.await_obedience(self._name, _REPORT_SECONDS):
                problem = f"a process of {service} was too busy to give its last report"
            if not board.was_greeted:
                problem = unannounced(service)
            for report in board.take_reports(self._name):
                statements += msgspec.json.decode(report, type=Report).statements
        if not self._database.path.exists():
            problem = "its file does not exist. Give the path that the service opens"
        return statements, problem

    @property
    def _name(self) -> str:
        return f"queries {self._recordings} of {self._database.name}"
