"""Seeds each database between its first service's setup and start, and counts its tables before the load."""

import asyncio
import time
from functools import partial

from msgspec.structs import replace

from loadproof.databases import seeding
from loadproof.databases.counting import count
from loadproof.databases.locating import locate
from loadproof.databases.ownership import confirm_own
from loadproof.databases.seeding.request import Request, rows_of
from loadproof.evidence.events import Progress
from loadproof.evidence.topics.tables import TablesCounted
from loadproof.experiment.collectors.collector import Collector
from loadproof.plan.databases import Database
from loadproof.plan.references import fields_in
from loadproof.plan.sections import SharedSections
from loadproof.plan.tables import Seed, names_table
from loadproof.rig.commands import BlockedError

_DAY_SECONDS = 86400


class TablesCollector(Collector):
    async def prepare(self) -> None:
        self._seeded: dict[str, dict[str, int]] = {}
        self._counts: list[TablesCounted] = []
        self._has_loaded = False
        self._since = time.time()
        rig = self.stand.rig
        for name, section in rig.plan.databases.items():
            database = locate(name, section, rig)
            if section.seed:
                seeding.need_libraries(name)
                self._learn_secrets(section.seed)
                database.users[0].after_setup.append(partial(self._seed, name, section, section.seed))

    async def ready(self) -> None:
        rig, line = self.stand.rig, self.stand.context.masker.line
        for name, section in rig.plan.databases.items():
            try:
                min_rows = rows_of(section.min_rows, rig.scope)
            except ValueError as error:
                raise BlockedError(f"databases.{name}.min_rows: {error}") from None
            rows = await count(locate(name, section, rig))
            unmatched = [each for each in section.small_tables if not any(names_table(each, table) for table in rows)]
            counted = TablesCounted(
                database=name,
                rows={line(table): number for table, number in rows.items()},
                small={line(table): line(reason) for table in rows if (reason := section.why_small(table))},
                min_rows=min_rows,
                unmatched=list(map(line, unmatched)),
                seeded={line(table): number for table, number in self._seeded.get(name, {}).items()},
            )
            self._counts.append(counted)
            self.stand.emit(counted)

    async def watch(self, plan: SharedSections, zero: float) -> None:
        """Each load is judged by its own events, and counting again would disturb it."""
        for counted in self._counts if self._has_loaded else ():
            self.stand.emit(replace(counted))
        self._has_loaded = True
        await super().watch(plan, zero)

    async def _seed(self, name: str, section: Database, seed: Seed) -> None:
        rig, context = self.stand.rig, self.stand.context
        database = locate(name, section, rig)  # Anew, since the setup may have put a link where the file belongs.
        await asyncio.to_thread(confirm_own, database, rig.scratch, self._since)
        today = int(time.time()) // _DAY_SECONDS * _DAY_SECONDS
        request = Request(section, seed, rig.scope, f"{context.seed}/{name}", today)
        self._seeded[name] = await seeding.seed(
            database, request, lambda text: self.stand.emit(Progress(text=context.masker.line(text)))
        )

    def _learn_secrets(self, seed: Seed) -> None:
        for field in fields_in(seed.model_dump()):
            if field.root == "env":
                self.stand.context.masker.learn(field.lookup(self.stand.rig.scope))
