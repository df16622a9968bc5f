"""The runner's handle on a command that runs under a keeper."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from loadproof.rig.guardian import Journal, undo
from loadproof.rig.processes import Identity, identify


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
        self.keeper = identify(process.pid)
        if self.keeper:
            self._entries.append(self._journal.will_end(self.keeper))
        order = {"argv": invocation.argv, "env": dict(invocation.env), "cwd": str(invocation.cwd)}
        process.stdin.write(json.dumps(order).encode() + b"\n")
        self._listener = asyncio.create_task(self._listen(process.stdout))

    async def stop(self) -> None:
        """End the whole tree, and wait until it is gone."""
        if self._process is None:
            return
        assert self._process.stdin and self._listener
        self._process.stdin.close()
        await asyncio.shield(self._listener)
        if await self._process.wait() != 0 and self._leader:
            await asyncio.to_thread(undo, {"end": self._leader})  # The keeper was killed.
        while self._entries:
            self._journal.strike(self._entries.pop())

    async def _listen(self, output: asyncio.StreamReader) -> None:
        async for line in output:
            news = json.loads(line)
            if "started" in news:
                self._leader = Identity(*news["started"])
                self._entries.append(self._journal.will_end(self._leader))
            elif "error" in news:
                self.how = f"could not be started ({news['error']})"
            elif "exited" in news:
                self.code, self.how = news["exited"], _ending(news["exited"])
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
