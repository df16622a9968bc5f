"""The runner's side of the workers: start them together, pass their ticks on, and notice a lost one."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import msgspec

from loadproof.evidence.events import Emit, Tick, WorkerLost
from loadproof.evidence.secrets import Masker
from loadproof.traffic.messages import Assignment, Glimpse, Learned, Order, Peek, Ready, Report
from loadproof.traffic.naming import StepNumbers

_LONGEST_LINE = 2**28
_decoder: msgspec.json.Decoder[Report] = msgspec.json.Decoder(Report)


class Pool:
    """`ready` is set once all can start. `finished` is set once all have ended, or one has failed to start."""

    def __init__(self, emit: Emit, masker: Masker) -> None:
        self._emit = emit
        self._masker = masker
        self._processes: list[asyncio.subprocess.Process] = []
        self._listeners: dict[int, asyncio.Task[None]] = {}
        self._starting: set[int] = set()
        self._unfinished: set[int] = set()
        self._glimpses: dict[int, Tick] = {}
        self._all_glimpsed = asyncio.Event()
        self.ready = asyncio.Event()
        self.finished = asyncio.Event()

    def tell(self, order: Order) -> None:
        for process in self._processes:
            _send(process, order)

    async def glimpse(self, seconds: float) -> list[Tick]:
        """What the workers have seen since their last ticks, from those that say so in time."""
        self._all_glimpsed.clear()
        self.tell(Peek())
        with suppress(TimeoutError):
            await asyncio.wait_for(self._all_glimpsed.wait(), seconds)
        glimpses, self._glimpses = self._glimpses, {}
        return list(glimpses.values())

    def give_up(self, reason: str) -> None:
        for worker in sorted(self._unfinished):
            self._emit(WorkerLost(worker=worker, reason=reason))
        self._unfinished.clear()

    async def start(self, assignments: Sequence[Assignment]) -> None:
        self._starting = {assignment.worker for assignment in assignments}
        self._unfinished = set(self._starting)
        self._numbers = StepNumbers(assignments[0].workload, self._masker)
        for assignment in assignments:
            pipe = asyncio.subprocess.PIPE
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "loadproof.traffic.worker"),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                limit=_LONGEST_LINE,
                pass_fds=[assignment.workload.replay.descriptor] if assignment.workload.replay else [],
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # numpy would start a thread for each core.
                start_new_session=True,  # Ctrl-C goes to the runner alone, which then drains them.
            )
            self._processes.append(process)
            _send(process, assignment)
            listener = asyncio.create_task(self._listen(assignment.worker, process))
            listener.add_done_callback(self._on_listener_done(len(assignments)))
            self._listeners[assignment.worker] = listener

    def _on_listener_done(self, expected: int) -> Callable[[asyncio.Task[None]], None]:
        def on_done(listener: asyncio.Task[None]) -> None:
            broke = not listener.cancelled() and listener.exception() is not None
            done = sum(each.done() for each in self._listeners.values())
            if broke or done == expected or not self.ready.is_set():
                self.finished.set()

        return on_done

    async def _listen(self, worker: int, process: asyncio.subprocess.Process) -> None:
        assert process.stdout and process.stderr
        while (line := await process.stdout.readline()).endswith(b"\n"):
            report = _decoder.decode(line)
            if isinstance(report, Learned):
                for secret in report.secrets:
                    self._masker.learn(secret)
            elif isinstance(report, Glimpse):
                self._numbers.renumber(report.tick)
                self._glimpses[worker] = report.tick
                if self._glimpses.keys() >= self._unfinished:
                    self._all_glimpsed.set()
            elif isinstance(report, Ready):
                self._starting.discard(worker)
                if not self._starting:
                    self.ready.set()
            else:
                if isinstance(report, Tick):
                    self._numbers.renumber(report)
                    self._mask(report)
                if not isinstance(report, Tick) or report.last:
                    self._unfinished.discard(worker)
                self._emit(report)
        complaint = (await process.stderr.read()).decode(errors="replace").strip().rpartition("\n")[2]
        code = await process.wait()
        if worker in self._unfinished:
            self._unfinished.discard(worker)
            how = f"it was killed by signal {-code}" if code < 0 else f"it ended with {complaint or code}"
            self._emit(WorkerLost(worker=worker, reason=self._masker.line(how)))

    def _mask(self, tick: Tick) -> None:
        """A worker knows only its own users' secrets. Here, all are known."""
        for error in tick.errors:
            error.cause, error.sample = self._masker.line(error.cause), self._masker.clean(error.sample)
        for hindrance in tick.hindrances:
            hindrance.cause = self._masker.line(hindrance.cause, 400)
        tick.printed = [self._masker.line(line) for line in tick.printed]
        for redirect in tick.redirects:
            redirect.destination = self._masker.line(redirect.destination, 120)

    async def close(self) -> None:
        self._unfinished.clear()
        for process in self._processes:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()
        outcomes = await asyncio.gather(*self._listeners.values(), return_exceptions=True)
        for process in self._processes:
            assert process.stdin
            process.stdin.close()
            await process.communicate()
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome


@asynccontextmanager
async def started_pool(assignments: Sequence[Assignment], emit: Emit, masker: Masker) -> AsyncIterator[Pool]:
    pool = Pool(emit, masker)
    try:
        await pool.start(assignments)
        yield pool
    finally:
        await pool.close()


def _send(process: asyncio.subprocess.Process, order: Order) -> None:
    assert process.stdin
    if not process.stdin.is_closing():
        process.stdin.write(msgspec.json.encode(order) + b"\n")
