"""PostgreSQL logs each plan itself, so its clients can be in any language."""

import asyncio
from contextlib import suppress
from time import monotonic, time

from loadproof.databases.locating import PostgresDatabase
from loadproof.databases.ownership import confirm_own
from loadproof.databases.postgres_log import settings
from loadproof.databases.postgres_log.ledger import Ledger
from loadproof.databases.postgres_log.tap import Tap
from loadproof.evidence.topics.queries import Statement
from loadproof.experiment.collectors.queries.recorder import Recorder
from loadproof.language.text import counted
from loadproof.rig.commands import BlockedError
from loadproof.rig.rig import Rig

MOST_PLANS_A_SECOND = 1000  # Past this, only a sample is logged.
_PACE_SECONDS = 0.5


class Server:
    """Shared by the databases on it."""

    def __init__(self, database: PostgresDatabase, rig: Rig) -> None:
        self._database = database
        self._scratch, self._since = rig.scratch, time()
        self._loaded: settings.Loaded | None = None
        self._loading = asyncio.Lock()
        self._sample_rate = 1.0
        server = database.server
        self.tap = Tap(rig.scratch / f".plans-{server.port}", server.log.open_pipe())
        server.fittings.append(self.tap)
        for name, service in rig.services.items():
            if _needs(rig, name, server.name):
                service.after_setup.append(self._try_loading)

    async def load_module(self) -> settings.Loaded:
        async with self._loading:
            if not self._loaded:
                await asyncio.to_thread(confirm_own, self._database, self._scratch, self._since)
                self._loaded = await asyncio.to_thread(settings.load_module, self._database)
            return self._loaded

    async def log_plans(self, sample_rate: float) -> None:
        await asyncio.to_thread(settings.log_plans, self._database, await self.load_module(), sample_rate)
        self._sample_rate = sample_rate

    async def keep_pace(self) -> None:
        """Keep the number of plans, and so their cost, within bounds."""
        while True:
            plans, began = self.tap.plans, monotonic()
            await asyncio.sleep(_PACE_SECONDS)
            pace = (self.tap.plans - plans) / (monotonic() - began)
            is_sparse = self._sample_rate < 1 and pace < MOST_PLANS_A_SECOND / 5
            if pace > MOST_PLANS_A_SECOND or is_sparse:
                rate = self._sample_rate * MOST_PLANS_A_SECOND / 2 / max(pace, 1)
                with suppress(BlockedError):  # A fault may have the server down.
                    await self.log_plans(min(1.0, float(f"{rate:.2g}")))

    def close(self) -> None:
        self.tap.close()

    async def _try_loading(self) -> None:
        """Before a client starts, since only new sessions get the module. The database may be another's to create."""
        with suppress(BlockedError):
            await self.load_module()


class PostgresRecorder(Recorder):
    def __init__(self, database: PostgresDatabase, server: Server) -> None:
        self._database = database
        self._server = server
        self._problem = ""

    async def ready(self) -> None:
        database, loaded = self._database, await self._server.load_module()
        await self._server.log_plans(1.0)
        self._name = await asyncio.to_thread(settings.name_on_server, database)
        if older := await asyncio.to_thread(settings.older_sessions, database, loaded):
            self._problem = (
                f"{counted(older, 'session')} began before the recording could. "
                f"Give each service that uses it needs: [{database.server.name}]"
            )

    def begin(self) -> None:
        self._ledger, self._unreadable = Ledger(), self._server.tap.unreadable
        self._server.tap.keep(self._name, self._ledger)

    async def end(self) -> tuple[list[Statement], str]:
        tap = self._server.tap
        tap.keep(self._name, None)
        if lost := tap.unreadable - self._unreadable:
            return self._ledger.statements, f"{counted(lost, 'plan')} in the server's log could not be read"
        return self._ledger.statements, self._problem


def _needs(rig: Rig, name: str, needed: str) -> bool:
    return any(each == needed or _needs(rig, each, needed) for each in rig.plan.services[name].needs)
