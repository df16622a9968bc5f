"""A worker process. Orders come on standard input and reports go to standard output.

It ends at once when its input closes, so no load outlives the runner.
"""

import asyncio
import gc
import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from math import inf
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, BinaryIO, NoReturn

import msgspec
import uvloop

from loadproof.evidence.events import LoginFailed
from loadproof.traffic.loads import LATE_GRACE_SECONDS, ClosedLoad, Load, OpenLoad, user_numbers
from loadproof.traffic.messages import Assignment, Glimpse, Go, Learned, Mark, Order, Peek, Ready, Report, Stop
from loadproof.traffic.recorder import Recorder, rehearse
from loadproof.traffic.replay import Player, ReplayLoad
from loadproof.traffic.teardown import Ledger, Teardown
from loadproof.traffic.users import Crew, User

if TYPE_CHECKING:
    from loadproof.traffic.python.stage import Stage

SWEEP_SECONDS = 0.02
_SHORTEST_PYTHON_TIMEOUT_SECONDS = 0.05  # Any call can bring its own.
_LONG_PAUSE_SECONDS = 0.25
_LOGINS_AT_ONCE = 4
_SECRETS_EVERY_SECONDS = 0.25
_TICK_DELAY_SECONDS = 0.1  # Past each second, so that most of that second's requests are in its tick.


class Worker:
    def __init__(self, assignment: Assignment, reports: BinaryIO) -> None:
        self._reports = reports
        self._stage: Stage | None = None
        self._assignment = assignment
        self._crew = Crew(assignment.workload, assignment.worker, assignment.workers)
        self._go: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        self._teardown = Teardown(self._crew)
        self._load: Load | None = None
        self._cutoff = inf
        self._marks: list[float] = []

    async def work(self) -> None:
        sharing = asyncio.create_task(self._keep_sharing_secrets())
        if self._assignment.is_teardown:
            self._report(await self._teardown.run())
        else:
            await self._generate()
        sharing.cancel()

    def obey(self, order: Order) -> None:
        if isinstance(order, Go):
            self._go.set_result(order.zero)
        elif isinstance(order, Stop):
            self._teardown.give_up()
            self._cutoff = min(self._cutoff, monotonic() + order.drain_seconds)
            if self._load:
                self._load.stop(monotonic())
        elif isinstance(order, Mark):
            self._marks.append(order.clock)
        elif isinstance(order, Peek) and self._load:
            self._report(Glimpse(self._load.recorder.glimpse(_open_requests(self._load, in_warmup=False))))

    async def _generate(self) -> None:
        workload, worker, workers = (self._assignment.workload, self._assignment.worker, self._assignment.workers)
        if any(journey.program and journey.weight for journey in workload.journeys):
            from loadproof.traffic.python.stage import Stage

            self._stage = Stage(self._crew)
        users = [User(self._crew, number) for number in user_numbers(workload, worker, workers)]
        if workload.login and (problem := await _log_in(users)):
            self._report(LoginFailed(reason=problem))
            return
        player = Player(self._crew) if workload.replay else None
        rehearse(workload)
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)  # Requests make few cycles, and a full collection is a pause.
        self._report(Ready())
        zero = await self._go
        recorder = Recorder(workload, worker, zero, self._marks)
        load: Load
        if player:
            load = ReplayLoad(player, users, recorder, zero)
        else:
            load = (ClosedLoad if workload.closed else OpenLoad)(self._crew, users, recorder, zero)
        self._load = load
        if workload.remembered:
            load.remember = Ledger(workload, worker).remember
        if self._stage:
            self._stage.attend(load)
        load.start(worker, workers)
        if self._cutoff < inf:
            load.stop(monotonic())
        self._cutoff = min(self._cutoff, load.end + workload.drain_seconds)
        await self._sweep(load, zero)
        now = monotonic()
        if self._stage:
            self._stage.wind_up(now, in_full=load.last_call > -inf)
        load.stop(now + LATE_GRACE_SECONDS if now >= zero + workload.stages[-1].end else now)
        for visitor in load.visitors:
            if visitor.client.deadline < inf or visitor.is_between_tries:
                visitor.cut_off(now)
        self._report(recorder.tick((), last=True))

    async def _sweep(self, load: Load, zero: float) -> None:
        """Until the load is over: time out what is overdue, notice pauses, and send ticks."""
        recorder = load.recorder
        timeouts = [step.timeout_seconds for each in self._crew.workload.journeys for step in each.steps]
        shortest = _SHORTEST_PYTHON_TIMEOUT_SECONDS if self._stage else min(timeouts)
        next_deadline = 0.0
        next_tick = monotonic() + 0.5
        next_tick += (zero + _TICK_DELAY_SECONDS - next_tick) % 1
        was_late = False
        while True:
            expected = monotonic() + SWEEP_SECONDS
            await asyncio.sleep(SWEEP_SECONDS)
            now = monotonic()
            recorder.woke(expected, now)
            if self._stage:
                self._stage.look_in()
            if now - expected > _LONG_PAUSE_SECONDS:
                # A request may not even have left yet. The service's time to answer is not used up by us.
                self._cutoff += now - expected
                for visitor in load.visitors:
                    visitor.client.deadline += now - expected
            # After a pause, replies are waiting to be read. They get their turn before anything expires.
            was_late = not was_late and now - expected > SWEEP_SECONDS
            if was_late:
                continue
            if now >= next_deadline:
                for visitor in [visitor for visitor in load.visitors if visitor.client.deadline <= now]:
                    visitor.client.expire()
                next_deadline = min([now + shortest, *(visitor.client.deadline for visitor in load.visitors)])
            if now >= self._cutoff or load.is_over(now):
                return
            if now >= next_tick:
                next_tick += 1 + (now - next_tick) // 1
                self._report(recorder.tick(_open_requests(load, in_warmup=now < zero)))

    async def _keep_sharing_secrets(self) -> None:
        while True:
            await asyncio.sleep(_SECRETS_EVERY_SECONDS)
            self._share_secrets()

    def _share_secrets(self) -> None:
        fresh = self._crew.fresh_secrets
        if fresh:
            self._write(Learned([secret.encode(errors="replace").decode() for secret in fresh]))
            fresh.clear()

    def _report(self, report: Report) -> None:
        self._share_secrets()
        self._write(report)

    def _write(self, report: Report) -> None:
        self._reports.write(msgspec.json.encode(report) + b"\n")
        self._reports.flush()


def _open_requests(load: Load, in_warmup: bool) -> Iterator[tuple[int, float]]:
    """The step of each, and since when the service has had it. Long pauses of this process are left out."""
    for visitor in load.visitors:
        if visitor.client.deadline < inf and (in_warmup or visitor.due >= load.recorder.zero):
            yield visitor.step.index, visitor.client.deadline - visitor.client.call.timeout_seconds


async def _log_in(users: list[User]) -> str | None:
    """Log every user in, a few at a time, and stop at the first that fails."""
    waiting = iter(users)
    problems: list[str] = []

    async def take_turns() -> None:
        for user in waiting:
            if not problems and (problem := await user.log_in()):
                problems.append(problem)

    await asyncio.gather(*(take_turns() for _ in range(_LOGINS_AT_ONCE)))
    return problems[0] if problems else None


def _take_pipe(descriptor: int, mode: str) -> BinaryIO:
    """Move one of the runner's pipes to where no journey's code, and no child of it, comes upon it."""
    pipe: BinaryIO = os.fdopen(os.dup(descriptor), mode)  # type: ignore[assignment]
    with Path(os.devnull).open(mode) as nothing:
        os.dup2(nothing.fileno(), descriptor)
    return pipe


def _die(complaints: BinaryIO, error: BaseException) -> NoReturn:
    """The runner shows the last line."""
    complaints.write(" ".join(f"{type(error).__name__}: {error}".split())[:2000].encode(errors="replace"))
    complaints.flush()
    os._exit(1)


def _crash(complaints: BinaryIO, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """An error in a callback would leave a request unaccounted for. Dying gets the run judged incomplete."""
    error = context.get("exception")
    if isinstance(error, OSError) or error is None:
        return  # The loop also reports socket errors that a connection has already dealt with.
    _die(complaints, error)


def _raise_descriptor_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (hard, 10240):  # macOS refuses its own hard limit.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(wanted, soft) if wanted > 0 else wanted, hard))
            return


async def _main() -> None:
    loop = asyncio.get_running_loop()
    pipe, reports, complaints = _take_pipe(0, "rb"), _take_pipe(1, "wb"), _take_pipe(2, "wb")
    loop.set_exception_handler(partial(_crash, complaints))
    orders = asyncio.StreamReader(limit=2**31)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(orders), pipe)
    decoder: msgspec.json.Decoder[Order] = msgspec.json.Decoder(Order)
    try:
        worker = Worker(msgspec.json.decode(await orders.readline(), type=Assignment), reports)
    except Exception as error:
        _die(complaints, error)

    async def listen() -> None:
        while line := await orders.readline():
            worker.obey(decoder.decode(line))
        os._exit(0)

    listening = asyncio.create_task(listen())
    try:
        await worker.work()
    except Exception as error:
        _die(complaints, error)
    listening.cancel()
    os._exit(0)  # Closing thousands of connections one by one would only delay the report.


if __name__ == "__main__":
    _raise_descriptor_limit()
    uvloop.run(_main())
