"""A rig's life: make the scratch folder, start links and services in order, watch them, and leave nothing behind."""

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

from loadproof.evidence.events import Emit, LinksLost, LinksUsage, ServiceExited
from loadproof.evidence.secrets import Masker
from loadproof.language.urls import Origin
from loadproof.links.control import LinkError, LinkHost
from loadproof.links.effects import LinkSpec
from loadproof.plan.sections import SharedSections
from loadproof.rig.commands import BlockedError
from loadproof.rig.journal import SUFFIX, Journal
from loadproof.rig.limits import Confinement
from loadproof.rig.links import upstream_of
from loadproof.rig.machine import check_machine
from loadproof.rig.oom import OomWatch
from loadproof.rig.processes import Identity, identify, is_alive
from loadproof.rig.service import HOST, Service, Site
from loadproof.rig.undoing import Remove
from loadproof.rig.usage import Root, find_watched, sample
from loadproof.wire.network import Network

SAMPLE_SECONDS = 0.5


class Rig:
    def __init__(self, plan: SharedSections, site: Site, run_values: Mapping[str, object]) -> None:
        self.plan = plan
        self.site = site
        self._watched: dict[str, Identity] = {}
        self._link_origins: dict[str, Origin] = {}
        self._link_process: Identity | None = None
        self.links = LinkHost()
        order = TopologicalSorter({name: section.needs for name, section in plan.services.items()}).static_order()
        self.services = {name: Service(name, plan.services[name], site) for name in order}
        self.scratch = site.scratch
        self.confinement = Confinement(site.journal, site.scratch.name)
        self.oom_watch = OomWatch(plan, self.services, self.confinement)
        self._is_sampled = True
        self.scope: dict[str, Any] = {
            "env": dict(os.environ),
            "run": {**run_values, "scratch": str(site.scratch), "folder": str(site.folder), "python": sys.executable},
            "services": {
                name: {"host": HOST, "port": service.port, "ports": service.ports, "url": str(service.origin)}
                for name, service in self.services.items()
            },
            "links": {name: {"host": HOST, "port": 0, "url": ""} for name in plan.links},
        }

    @property
    def origins(self) -> dict[str, Origin]:
        """What a target can name."""
        return {name: service.origin for name, service in self.services.items()} | self._link_origins

    @property
    def roots(self) -> dict[str, Root]:
        """The top of each tree that is up: the services', and those that are only watched."""
        keepers = {name: each.command.keeper for name, each in self.services.items() if each.is_watched}
        kept = {name: Root(keeper, True) for name, keeper in keepers.items() if keeper}
        return kept | {name: Root(identity, False) for name, identity in self._watched.items()}

    def set_sampling(self, is_on: bool) -> None:
        """While it is off, what the processes use counts in no figure. Exits and kills are still recorded."""
        self._is_sampled = is_on
        for service in self.services.values():
            service.is_sampled = is_on

    async def start(self, network: Network) -> None:
        """Start each service as soon as those that it needs are ready."""
        self._watched = {name: find_watched(name, each, self.site.folder) for name, each in self.plan.watch.items()}
        self.oom_watch.begin()
        for service in self.services.values():
            service.locate_socket(self.scope)
        if self.plan.links:
            await self._start_links()
        for service in self.services.values():
            service.render_files(self.scope)
        starts: dict[str, asyncio.Task[None]] = {}

        async def start_one(service: Service) -> None:
            for needed in self.plan.services[service.name].needs:
                await asyncio.shield(starts[needed])
            await service.start(self.scope, network)
            self.scope["services"][service.name] |= {"host": service.origin.host, "url": str(service.origin)}

        starts |= {name: asyncio.create_task(start_one(service)) for name, service in self.services.items()}
        try:
            await asyncio.gather(*starts.values())
        except BlockedError as error:
            raise BlockedError(" ".join([str(error), *self.oom_watch.explain()]), error.log_tail) from None
        finally:
            for task in starts.values():
                task.cancel()
            await asyncio.gather(*starts.values(), return_exceptions=True)

    def observe(self) -> None:
        """Record each process tree's usage, and any that has ended."""
        emit = self.site.emit
        self.oom_watch.look()
        for service in self.services.values():
            service.observe()
        if self._link_process and self.links.lost.is_set():
            self._link_process = None
            emit(LinksLost())
        elif self._is_sampled and self._link_process and (usage := sample("links", self._link_process, False)):
            emit(LinksUsage(cpu_seconds=usage.cpu_seconds))
        for name, identity in list(self._watched.items()):
            if not is_alive(identity):
                del self._watched[name]
                emit(ServiceExited(service=name, how="ended"))
            elif self._is_sampled and (usage := sample(name, identity, False)):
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
        await self.links.close()
        for service in self.services.values():
            service.log.close()

    async def _start_links(self) -> None:
        specs = [
            LinkSpec(name, link.protocol, upstream_of(link, self.scope, self.origins, self.site.folder), link.port or 0)
            for name, link in self.plan.links.items()
        ]
        try:
            ports = await self.links.start(specs, self.scope["run"]["seed"])
        except LinkError as error:
            raise BlockedError(str(error)) from None
        self._link_process = identify(self.links.pid) if self.links.pid else None
        for spec in specs:
            self._link_origins[spec.name] = origin = Origin(spec.upstream.scheme, HOST, ports[spec.name])
            self.scope["links"][spec.name] |= {"port": origin.port, "url": str(origin)}
        for service in self.services.values():
            service.speaks_udp = {link.protocol for link in self.plan.links.values() if link.to == service.name} == {
                "udp"
            }


@asynccontextmanager
async def fresh_rig(
    plan: SharedSections,
    *,
    folder: Path,
    run_folder: Path | None,
    run_values: Mapping[str, object],
    masker: Masker,
    emit: Emit,
) -> AsyncIterator[Rig]:
    """A rig whose services are yet to be started. However the block is left, nothing remains.

    With no `run_folder`, the logs are kept within the scratch folder, and go with it.
    """
    scratch = Path(tempfile.gettempdir(), f"loadproof-{secrets.token_hex(6)}")
    check_machine(plan, scratch.parent, run_folder or scratch.parent, emit)
    keeps_logs = run_folder is not None
    run_folder = run_folder or scratch / ".rig"
    async with AsyncExitStack() as stack:
        journal = Journal(scratch.with_suffix(SUFFIX), run_folder)
        stack.push_async_callback(asyncio.to_thread, journal.close)
        journal.note(Remove(str(scratch)))
        # Under root, servers such as nginx switch to another user, who must be able to pass through.
        scratch.mkdir(mode=0o711 if os.geteuid() == 0 else 0o700)
        if not keeps_logs:
            run_folder.mkdir(mode=0o700)
        rig = Rig(plan, Site(folder, scratch, run_folder / "logs", journal, masker, emit), run_values)
        stack.push_async_callback(rig.stop)
        for name, service in rig.services.items():
            rig.confinement.enforce(service, plan.services[name].limits)
        yield rig
