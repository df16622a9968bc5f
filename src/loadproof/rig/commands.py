"""The runner's handle on a command that runs under a keeper."""

import asyncio
import json
import os
import re
import shutil
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from loadproof.language.shell import render_shell
from loadproof.language.templates import Scope, render
from loadproof.links.lifelines import keep_from_forks
from loadproof.rig.journal import Journal
from loadproof.rig.processes import Identity, descendants, identify
from loadproof.rig.undoing import End


class BlockedError(Exception):
    """The run cannot be made on this machine as it is."""

    def __init__(self, reason: str, log_tail: str = "") -> None:
        super().__init__(reason)
        self.log_tail = log_tail


@dataclass(frozen=True)
class Invocation:
    argv: tuple[str, ...]
    env: Mapping[str, str]
    cwd: Path
    cgroups: frozenset[str] = frozenset()  # The command joins them, and its keeper does not.
    count_oom_kills: Callable[[], int] | None = None
    mounter: Identity | None = None
    namespaces: tuple[str, ...] = ()  # Those of the mounter that it runs in.


def invocation_of(command: str | tuple[str, ...], scope: Scope, env: Mapping[str, str], cwd: Path) -> Invocation:
    """Text runs in sh, and a list runs directly."""
    if isinstance(command, tuple):
        return Invocation(tuple(render(word, scope) for word in command), env, cwd)
    script, variables = render_shell(command, scope)
    if _is_one_program(script, env.get("PATH")):
        script = f"exec {script.strip()}"  # Or the shell would stay, and count as a part of the service.
    return Invocation(("/bin/sh", "-c", script), {**env, **variables}, cwd)


class Command:
    """`exited` is set when the command itself has ended. `ended` waits for a daemon that it left, too."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._entries: list[int] = []
        self._process: asyncio.subprocess.Process | None = None
        self._listener: asyncio.Task[None] | None = None
        self._leader: Identity | None = None
        self.keeper: Identity | None = None
        self.exited = asyncio.Event()
        self.ended = asyncio.Event()
        self.code: int | None = None
        self.how = "lost the process that kept it"

    async def start(self, invocation: Invocation, output: int) -> None:
        """`output` is a descriptor, which is closed here."""
        try:
            self._process = process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "loadproof.rig.keeper"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=output,
                start_new_session=True,
            )
        finally:
            os.close(output)
        assert process.stdin and process.stdout
        keep_from_forks(process.stdin.get_extra_info("pipe"))
        self.keeper = identify(process.pid)
        if self.keeper:
            self._entries.append(self._journal.note(End(self.keeper)))
        order = {
            "argv": invocation.argv,
            "env": dict(invocation.env),
            "cwd": str(invocation.cwd.absolute()),
            "cgroups": sorted(invocation.cgroups),
            "mounter": invocation.mounter,
            "namespaces": invocation.namespaces,
        }
        count_oom_kills = invocation.count_oom_kills or (lambda: 0)
        earlier_kills = count_oom_kills()
        process.stdin.write(json.dumps(order).encode() + b"\n")
        self._listener = asyncio.create_task(self._listen(process.stdout, lambda: count_oom_kills() > earlier_kills))

    def processes(self) -> set[Identity]:
        """Those of its tree that still run."""
        return descendants(self.keeper) if self.keeper else set()

    async def stop(self) -> None:
        """End the whole tree, and wait until it is gone."""
        if self._process is None:
            return
        assert self._process.stdin and self._listener
        self._process.stdin.close()
        await asyncio.shield(self._listener)
        if await self._process.wait() != 0 and self._leader:
            await asyncio.to_thread(End(self._leader).undo)  # The keeper was killed.
        while self._entries:
            self._journal.strike(self._entries.pop())

    async def _listen(self, output: asyncio.StreamReader, ran_out_of_memory: Callable[[], bool]) -> None:
        async for line in output:
            news = json.loads(line)
            if "started" in news:
                self._leader = Identity(*news["started"])
                self._entries.append(self._journal.note(End(self._leader)))
            elif "error" in news:
                self.how = f"could not be started ({news['error']})"
            elif "exited" in news:
                self.code, self.how = news["exited"], _ending(news["exited"])
                if self.code in (-signal.SIGKILL, 128 + signal.SIGKILL) and ran_out_of_memory():
                    self.how = f"ran out of memory and {self.how}"
                self.exited.set()
                if self.code:
                    self.ended.set()
        self.exited.set()
        self.ended.set()


def _ending(code: int) -> str:
    """A shell reports a child's death by signal as 128 plus its number."""
    with suppress(ValueError):
        name = signal.Signals(-code if code < 0 else code - 128).name
        return f"was killed by {name}" if code < 0 else f"exited with code {code} ({name})"
    return f"exited with code {code}" + {126: " (not executable)", 127: " (command not found)"}.get(code, "")


def _is_one_program(script: str, path: str | None) -> bool:
    match = re.fullmatch(r"([\w./+-]+)(?: [^;&|\n]*)?", script.strip())
    return match is not None and ("/" in match[1] or shutil.which(match[1], path=path) is not None)
