"""One service: its ports, its set-up, its starts, and the wait until it is ready."""

import asyncio
import os
import re
import socket
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic

from loadproof.evidence.events import Emit, ServiceExited, ServiceReady, ServiceStarting, Usage
from loadproof.evidence.secrets import Masker
from loadproof.language.encodings import decode_text
from loadproof.language.templates import Scope, render
from loadproof.language.units import show_seconds
from loadproof.language.urls import Origin, quote_target
from loadproof.plan import sections
from loadproof.rig.commands import BlockedError, Command, Invocation, invocation_of
from loadproof.rig.journal import Journal
from loadproof.rig.logs import Log
from loadproof.rig.usage import sample, udp_ports
from loadproof.wire.client import AwaitedClient
from loadproof.wire.failures import Failure
from loadproof.wire.network import Network
from loadproof.wire.request import Call

HOST = "127.0.0.1"
_PROBE_SECONDS = 0.05
_PORT_VARIABLE = re.compile(r"\$PORT\b|\$\{PORT\}")


@dataclass(frozen=True)
class Site:
    """What the services of one rig share."""

    folder: Path
    scratch: Path
    logs: Path
    journal: Journal
    masker: Masker
    emit: Emit


class Service:
    def __init__(self, name: str, section: sections.Service, site: Site) -> None:
        self.name = name
        self._section = section
        self._site = site
        self._held_ports = ExitStack()  # Held until the start, so that no two services get the same one.
        self._commands: list[Command] = []
        self._waiting_for = ""
        self.log = Log(site.logs / f"{name}.log", site.masker)
        self.port = section.port or self._free_port()
        self.ports = {extra: self._free_port() for extra in section.ports}
        self.origin = Origin(section.scheme, HOST, self.port)
        self.command = Command(site.journal)
        self.fittings: list[Callable[[Invocation], Invocation]] = []  # Each changes how `run` is started.
        self.setup_fittings: list[Callable[[Invocation], Invocation]] = []  # And these, its other commands.
        self.after_setup: list[Callable[[], Awaitable[None]]] = []  # Each is awaited before `run` is first started.
        self.speaks_udp = False
        self.is_watched = False  # From when it is first ready, until it is seen to have ended.
        self.is_sampled = True
        self.on_change: Callable[[], None] = lambda: None  # Told of each turn in its life, and of new blame.
        self._blamed_fault = ""
        self._earlier_cpu_seconds = self._cpu_seconds = 0.0

    @property
    def blamed_fault(self) -> str:
        """While this is set, an exit is that fault's doing."""
        return self._blamed_fault

    @blamed_fault.setter
    def blamed_fault(self, fault: str) -> None:
        if fault != self._blamed_fault:
            self.on_change()
            self._blamed_fault = fault

    @property
    def commands(self) -> tuple[Command, ...]:
        """Those that have been started and not yet stopped: `run`, `setup` and a ready command."""
        return tuple(self._commands)

    def render_files(self, scope: Scope) -> None:
        for file in self._section.files:
            text = decode_text((self._site.folder / file).read_bytes())
            rendered = self._site.scratch / Path(file).name
            rendered.touch(0o700 if os.access(self._site.folder / file, os.X_OK) else 0o600)
            rendered.write_text(render(text.replace("\r\n", "\n"), scope), encoding="utf-8")

    def locate_socket(self, scope: Scope) -> None:
        if (section := self._section).socket:
            path = self._site.folder / render(section.socket, scope)
            self.origin = Origin(section.scheme, "localhost", 80 if section.scheme == "http" else 443, str(path))

    async def start(self, scope: Scope, network: Network) -> None:
        began = monotonic()
        section = self._section
        if (section.port or section.socket) and await self._accepts():
            raise BlockedError(
                f"{self.name} cannot start: something already listens on {self._address}. Stop it, or use $PORT."
            )
        if section.setup is not None:
            self._site.emit(ServiceStarting(service=self.name, doing="setting up"))
            await self._set_up(self._invocation(section.setup, scope))
        for step in self.after_setup:
            await step()
        self._site.emit(ServiceStarting(service=self.name, doing="starting"))
        self._held_ports.close()
        self._scope, self._network = scope, network
        await self._launch()
        try:
            await self.await_ready(began)
        except BlockedError as error:
            raise await self._blocked(str(error)) from None
        self.is_watched = True

    async def start_again(self, without: str | None = None) -> None:
        """End what is left of it, and run it anew, perhaps without one variable. Its setup is not repeated."""
        await self.end()
        self.command = Command(self._site.journal)
        self._earlier_cpu_seconds = self._cpu_seconds
        await self._launch(without)
        self.is_watched = True

    async def end(self) -> None:
        """Ask its tree to end, and kill what does not."""
        await self.command.stop()
        if self.command in self._commands:
            self._commands.remove(self.command)
        self.observe()

    async def await_ready(self, began: float) -> None:
        limit, probe = self._section.ready.timeout, self._probe(self._scope, self._network)
        try:
            async with asyncio.timeout(limit):
                while not self.command.ended.is_set() and not await probe():
                    await asyncio.sleep(_PROBE_SECONDS)
        except TimeoutError:
            raise BlockedError(
                f"{self.name} was not ready after {show_seconds(limit)}: {self._waiting_for}. "
                "Check that it listens on $PORT, or change ready and its timeout."
            ) from None
        if self.command.ended.is_set():
            raise BlockedError(f"{self.name} {self.command.how} before it was ready.")
        self.on_change()
        address = self._site.masker.line(self._address)
        self._site.emit(ServiceReady(service=self.name, address=address, seconds=round(monotonic() - began, 3)))

    def observe(self) -> None:
        """Record its usage, or that it has ended."""
        command = self.command
        if self.is_watched and command.ended.is_set():
            self.is_watched = False
            tail = self.log.tail()
            self._site.emit(ServiceExited(service=self.name, how=command.how, log_tail=tail, fault=self.blamed_fault))
        elif not self.is_sampled:
            return
        elif self.is_watched and command.keeper and (usage := sample(self.name, command.keeper, True)):
            self._cpu_seconds = usage.cpu_seconds = round(usage.cpu_seconds + self._earlier_cpu_seconds, 3)
            self._site.emit(usage)
        elif self.blamed_fault and not self.is_watched:
            nothing = {"rss_bytes": 0, "descriptors": 0, "threads": 0, "children": 0}
            self._site.emit(Usage(service=self.name, cpu_seconds=self._cpu_seconds, **nothing))

    def invocation(self) -> Invocation:
        """How `run` is started."""
        invocation = self._invocation(self._section.run, self._scope)
        for fit in self.fittings:
            invocation = fit(invocation)
        return invocation

    async def stop(self) -> None:
        self._held_ports.close()
        while self._commands:
            await self._commands[-1].stop()
            self._commands.pop()
        await asyncio.to_thread(self.log.settle)

    async def _launch(self, without: str | None = None) -> None:
        invocation = self.invocation()
        invocation = replace(invocation, env={name: text for name, text in invocation.env.items() if name != without})
        self._commands.append(self.command)
        await self.command.start(invocation, self.log.open_pipe(self._section.ready.log))
        self.on_change()

    @property
    def _address(self) -> str:
        """A URL only where the plan shows that it speaks HTTP, since it may as well be a database."""
        origin = self.origin
        if origin.socket or origin.scheme == "https" or self._section.ready.path:
            return str(origin)
        return f"[{origin.host}]:{origin.port}" if ":" in origin.host else f"{origin.host}:{origin.port}"

    def _free_port(self) -> int:
        holder = self._held_ports.enter_context(socket.socket())
        holder.bind((HOST, 0))
        return int(holder.getsockname()[1])

    def _invocation(self, command: str | tuple[str, ...], scope: Scope) -> Invocation:
        def expanded(text: str) -> str:
            return render(_PORT_VARIABLE.sub(str(self.port), text), scope)

        # Python buffers output to a pipe, which would hide the last lines of a start that fails.
        env = {"PYTHONUNBUFFERED": "1", **os.environ, "PORT": str(self.port)}
        env |= {name: expanded(value) for name, value in self._section.env.items()}
        if isinstance(command, tuple):
            command = tuple(_PORT_VARIABLE.sub(str(self.port), word) for word in command)
        return invocation_of(command, scope, env, self._site.folder)

    async def _run_through(self, invocation: Invocation, output: int) -> Command:
        for fit in self.setup_fittings:
            invocation = fit(invocation)
        command = Command(self._site.journal)
        self._commands.append(command)
        await command.start(invocation, output)
        self.on_change()
        await command.exited.wait()
        await command.stop()
        self._commands.remove(command)
        self.on_change()
        return command

    async def _set_up(self, invocation: Invocation) -> None:
        limit = self._section.setup_timeout
        try:
            async with asyncio.timeout(limit):
                command = await self._run_through(invocation, self.log.open_pipe())
        except TimeoutError:
            reason = f"the setup of {self.name} took over {show_seconds(limit)}. Raise its setup_timeout."
            raise await self._blocked(reason) from None
        if command.code != 0:
            raise await self._blocked(f"the setup of {self.name} {command.how}.")

    def _probe(self, scope: Scope, network: Network) -> Callable[[], Awaitable[bool]]:
        ready = self._section.ready

        async def has_logged() -> bool:
            self._waiting_for = f'nothing in its output matches "{ready.log}"'
            return self.log.has_found

        async def command_succeeds() -> bool:
            assert ready.command is not None
            self._waiting_for = self._waiting_for or "its ready command did not end"
            command = await self._run_through(self._invocation(ready.command, scope), os.open(os.devnull, os.O_WRONLY))
            self._waiting_for = f"its ready command {command.how}"
            return command.code == 0

        async def answers() -> bool:
            return await self._accepts() and (not ready.path or await self._answers(render(ready.path, scope), network))

        return has_logged if ready.log is not None else command_succeeds if ready.command else answers

    async def _accepts(self) -> bool:
        """Whether it listens. A program that was told `localhost` may have taken only ::1."""
        if self.speaks_udp:
            self._waiting_for = f"nothing has bound UDP port {self.port}"
            return self.port in udp_ports(self.command.processes())
        places = [(socket.AF_INET, (HOST, self.port)), (socket.AF_INET6, ("::1", self.port))]
        for family, address in [(socket.AF_UNIX, self.origin.socket)] if self.origin.socket else places:
            with suppress(OSError), socket.socket(family) as probe:
                probe.setblocking(False)
                await asyncio.get_running_loop().sock_connect(probe, address)
                if not self.origin.socket:
                    self.origin = self.origin._replace(host=address[0])
                return True
        self._waiting_for = f"nothing accepts connections on {self._address}"
        return False

    async def _answers(self, path: str, network: Network) -> bool:
        if not self._waiting_for.startswith("GET"):
            self._waiting_for = f"GET {path} got no answer"
        request = f"GET {quote_target(path)} HTTP/1.1\r\nHost: {self.origin.authority}\r\nUser-Agent: loadproof\r\n\r\n"
        client = AwaitedClient(network)
        try:
            answer = await client.fetch(Call(self.origin, "GET", self._section.ready.timeout), request.encode())
        finally:
            client.close()
        if isinstance(answer, Failure):
            self._waiting_for = f"GET {path} failed ({answer.cause})"
            return False
        self._waiting_for = f"GET {path} answers {answer[0].status}"
        return answer[0].status < 400

    async def _blocked(self, reason: str) -> BlockedError:
        await self.stop()
        return BlockedError(reason, self.log.tail())
