"""A rig's life: make the scratch folder, start services in order, watch them, and leave nothing behind."""

import asyncio
import os
import secrets
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from loadproof.evidence.events import Emit, ServiceExited
from loadproof.evidence.secrets import Masker
from loadproof.plan.sections import SharedSections
from loadproof.rig.guardian import Journal, remove_folder
from loadproof.rig.processes import Identity, is_alive
from loadproof.rig.service import HOST, Service, Site
from loadproof.rig.usage import find_watched, sample
from loadproof.wire.network import Network

SAMPLE_SECONDS = 0.5


class Rig:
    def __init__(self, plan: SharedSections, site: Site, run_values: Mapping[str, object]) -> None:
        self._plan = plan
        self._site = site
        self._watched: dict[str, Identity] = {}
        self._running: list[Service] = []
        order = TopologicalSorter({name: section.needs for name, section in plan.services.items()}).static_order()
        self.services = {name: Service(name, plan.services[name], site) for name in order}
        self.scratch = site.scratch
        self.scope: dict[str, Any] = {
            "env": dict(os.environ),
            "run": {**run_values, "scratch": str(site.scratch), "folder": str(site.folder), "python": sys.executable},
            "services": {
                name: {"host": HOST, "port": service.port, "ports": service.ports, "url": str(service.origin)}
                for name, service in self.services.items()
            },
        }

    async def start(self, network: Network) -> None:
        """Start each service as soon as those that it needs are ready."""
        self._watched = {name: find_watched(name, each, self._site.folder) for name, each in self._plan.watch.items()}
        for service in self.services.values():
            service.render_files(self.scope)
        starts: dict[str, asyncio.Task[None]] = {}

        async def start_one(service: Service) -> None:
            for needed in self._plan.services[service.name].needs:
                await asyncio.shield(starts[needed])
            await service.start(self.scope, network)
            self.scope["services"][service.name] |= {"host": service.origin.host, "url": str(service.origin)}
            self._running.append(service)

        starts |= {name: asyncio.create_task(start_one(service)) for name, service in self.services.items()}
        try:
            await asyncio.gather(*starts.values())
        finally:
            for task in starts.values():
                task.cancel()
            await asyncio.gather(*starts.values(), return_exceptions=True)

    def observe(self) -> None:
        """Record each process tree's usage, and any that has ended."""
        emit = self._site.emit
        for service in list(self._running):
            if service.command.ended.is_set():
                self._running.remove(service)
                emit(ServiceExited(service=service.name, how=service.command.how, log_tail=service.log.tail()))
            elif service.command.keeper and (usage := sample(service.name, service.command.keeper, True)):
                emit(usage)
        for name, identity in list(self._watched.items()):
            if not is_alive(identity):
                del self._watched[name]
                emit(ServiceExited(service=name, how="ended"))
            elif usage := sample(name, identity, False):
                emit(usage)

    async def keep_watch(self) -> None:
        while True:
            await asyncio.sleep(SAMPLE_SECONDS)
            self.observe()
            for service in self.services.values():
                service.log.flush()

    async def stop(self) -> None:
        """Stop callers before what they call."""
        for service in reversed(self.services.values()):
            await service.stop()
        for service in self.services.values():
            service.log.close()


@asynccontextmanager
async def fresh_rig(
    plan: SharedSections, *, folder: Path, logs: Path, run_values: Mapping[str, object], masker: Masker, emit: Emit
) -> AsyncIterator[Rig]:
    """A rig whose services are yet to be started. However the block is left, nothing remains."""
    scratch = Path(tempfile.gettempdir(), f"loadproof-{secrets.token_hex(6)}")
    async with AsyncExitStack() as stack:
        stack.callback(remove_folder, scratch)
        journal = Journal()
        stack.push_async_callback(asyncio.to_thread, journal.close)
        journal.will_remove(scratch)
        # Under root, servers such as nginx switch to another user, who must be able to pass through.
        scratch.mkdir(mode=0o711 if os.geteuid() == 0 else 0o700)
        rig = Rig(plan, Site(folder, scratch, logs, journal, masker, emit), run_values)
        stack.push_async_callback(rig.stop)
        yield rig
