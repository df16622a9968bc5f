"""The runner's handle on the one process that carries all of a rig's links."""

import asyncio
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from loadproof.links.effects import Effect, LinkError, LinkSpec, Touched
from loadproof.links.lifelines import keep_from_forks
from loadproof.links.messages import Answer, Apply, Open, Order, Remove

__all__ = ["LinkError", "LinkHost"]

_LONGEST_LINE = 2**24


class LinkHost:
    """Calls may overlap, and are carried out in the order in which they were made, even if they are cancelled.

    `lost` is set if the process dies before `close`. `reason` then says how, and every call raises LinkError.
    """

    def __init__(self) -> None:
        self.pid: int | None = None
        self.lost = asyncio.Event()
        self.reason = "the links are not running"
        self._process: asyncio.subprocess.Process | None = None
        self._listener: asyncio.Task[None] | None = None
        self._waiting: deque[asyncio.Future[Answer]] = deque()
        self._closing = False

    async def start(self, specs: Sequence[LinkSpec], seed: int) -> dict[str, int]:
        """Open the links on 127.0.0.1, and give the port of each. Call `close` even if this fails."""
        pipe = asyncio.subprocess.PIPE
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "loadproof.links.host"),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            limit=_LONGEST_LINE,
            start_new_session=True,  # Ctrl-C goes to the runner alone, and the load drains through the links.
        )
        assert self._process.stdin
        keep_from_forks(self._process.stdin.get_extra_info("pipe"))
        self.pid = self._process.pid
        self._listener = asyncio.create_task(self._listen(self._process))
        return (await self._ask(Open(list(specs), seed))).ports

    async def apply(self, link: str, name: str, effect: Effect) -> None:
        """Add an effect, or change the one of this name, which keeps its draws and goes on counting."""
        await self._ask(Apply(link, name, effect))

    async def remove(self, link: str, name: str) -> Touched:
        """End an effect, and send on what it holds. One that is not there has touched nothing."""
        touched = (await self._ask(Remove(link, name))).touched
        assert touched
        return touched

    async def close(self) -> None:
        self._closing = True
        if self._process and self._listener:
            if self._process.returncode is None and not self._listener.done():
                with suppress(ProcessLookupError):
                    self._process.kill()
            await asyncio.shield(self._listener)

    async def _ask(self, order: Order) -> Answer:
        if not self._process or not self._listener or self._listener.done():
            raise LinkError(self.reason)
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(msgspec.json.encode(order) + b"\n")
        self._waiting.append(asyncio.get_running_loop().create_future())
        answer = await self._waiting[-1]
        if answer.error:
            raise LinkError(answer.error)
        return answer

    async def _listen(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        while (line := await process.stdout.readline()).endswith(b"\n"):
            self._answer(msgspec.json.decode(line, type=Answer))
        complaint = (await process.stderr.read()).decode(errors="replace").strip().rpartition("\n")[2]
        process.stdin.close()
        code = await process.wait()
        if not self._closing:
            how = f"was killed by signal {-code}" if code < 0 else f"ended with {complaint or code}"
            self.reason = f"the links' process {how}"
            self.lost.set()
        while self._waiting:
            self._answer(Answer(error=self.reason))

    def _answer(self, answer: Answer) -> None:
        waiting = self._waiting.popleft()
        if not waiting.cancelled():
            waiting.set_result(answer)
