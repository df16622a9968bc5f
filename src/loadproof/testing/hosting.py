"""A rig on a thread and a loop of its own, so that it serves a test that blocks, or that runs any loop of its own."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, TypeVar

from loadproof.evidence import events
from loadproof.evidence.folder import RunFolder
from loadproof.experiment.collectors.tables import TablesCollector
from loadproof.experiment.conducting import Stand
from loadproof.experiment.context import Context, first_of
from loadproof.experiment.preflight import network_settings
from loadproof.faults.catalog import INJECTIONS
from loadproof.faults.injection import Injection, Proof
from loadproof.links.control import LinkError
from loadproof.plan.fault_checks import beyond_radius, contend
from loadproof.plan.faults import Fault
from loadproof.rig.commands import BlockedError
from loadproof.rig.rig import Rig, fresh_rig
from loadproof.rig.undoing import ResidueError
from loadproof.runner.reading import Checked
from loadproof.runner.running import masker_for
from loadproof.runner.signals import Signals
from loadproof.testing.failing import with_output
from loadproof.wire.network import Network

T = TypeVar("T")


class Ended(NamedTuple):
    proof: Proof
    trouble: str = ""  # Why it could not be applied, or what its undo left.


@dataclass(frozen=True)
class Held:
    """A fault's course. Each future gets its result whatever happens, and cannot be cancelled."""

    applied: Future[bool]
    ended: Future[Ended]
    release: Callable[[], None]


class _Unloaded(Stand):
    """Where a collector finds its rig, when no load will run on that."""

    def __init__(self, context: Context, rig: Rig) -> None:
        self.context, self.rig = context, rig

    def emit(self, event: events.Event) -> None:
        self.context.emit(event)


class Host:
    """Its public methods are for the test's threads. Each fault is one task, which undoes it however it ends."""

    rig: Rig

    def __init__(self, checked: Checked, seed: int, is_approved: bool) -> None:
        self.checked = checked
        self.is_approved = is_approved
        self.troubles: dict[object, str] = {}  # What must fail the test when the rig is closed, by its cause.
        self._seed = seed
        self._masker = masker_for(checked)
        self._signals = Signals()
        self._closing = asyncio.Event()
        self._loop = _loop_on_the_real_clock()
        self._started: Future[None] = Future()
        self._finished: Future[None] = Future()
        self._turn = threading.Lock()
        self._is_open = False
        self._on: dict[str, Fault] = {}
        self._faults: list[tuple[asyncio.Event, Future[None]]] = []

    @property
    def was_stopped(self) -> bool:
        """By `loadproof stop`."""
        return self._signals.stop.is_set()

    def start(self) -> None:
        """Raises BlockedError. Call `close` even then."""
        threading.Thread(target=self._run, name="loadproof-rig", daemon=True).start()
        self._started.result()

    def close(self) -> None:
        self._tell(self._closing.set)
        self._finished.result()

    def hold(self, fault: Fault) -> Held | None:
        """None if the rig is closed."""
        released = asyncio.Event()
        held = Held(_promise(), _promise(), lambda: self._tell(released.set))
        with self._turn:
            if not self._is_open:
                return None
            task = asyncio.run_coroutine_threadsafe(self._inject(fault, held, released), self._loop)
            self._faults = [*(each for each in self._faults if not each[1].done()), (released, task)]
        return held

    def _tell(self, action: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # The loop has ended, and everything with it.
            self._loop.call_soon_threadsafe(action)

    def _run(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._live())
        except BaseException as error:
            (self._finished if self._started.done() else self._started).set_exception(error)
        for future in (self._started, self._finished):
            if not future.done():
                future.set_result(None)

    async def _live(self) -> None:
        plan, folder = self.checked.plan, self.checked.folder
        values = {"id": "pytest", "seed": self._seed}
        async with fresh_rig(
            plan, folder=folder, run_folder=None, run_values=values, masker=self._masker, emit=self._take
        ) as self.rig:
            stop_request = RunFolder(self.rig.site.logs.parent).stop_request
            endings = (self._closing.wait(), self._signals.stop.wait(), self._signals.watch(stop_request))
            try:
                await first_of(self._serve(), self.rig.keep_watch(), *endings)
            finally:
                with self._turn:
                    self._is_open = False
                for released, task in reversed(self._faults):
                    released.set()
                    await asyncio.wrap_future(task)
            self.rig.observe()

    async def _serve(self) -> None:
        rig, folder, signals = self.rig, self.checked.folder, self._signals
        rig.set_sampling(False)
        context = Context(
            run_id="pytest",
            seed=self._seed,
            workers=None,
            plan_folder=folder,
            run_folder=rig.site.logs.parent,
            masker=self._masker,
            emit=self._take,
            stop=signals.stop,
            hurry=signals.hurry,
        )
        await TablesCollector(_Unloaded(context, rig)).prepare()
        await rig.start(Network(network_settings(rig.plan, rig.scope, folder)))
        self._is_open = True
        self._started.set_result(None)
        await asyncio.Future()

    def _take(self, event: events.Event) -> None:
        if isinstance(event, events.ServiceExited) and not event.fault:
            message = f"{event.service} {event.how}, and no fault had ended it."
            self.troubles[event.service] = with_output(message, event.log_tail)
        elif isinstance(event, events.LinksLost):
            self.troubles[self.rig.links] = f"the links are gone: {self.rig.links.reason}."

    def mask(self, text: str) -> str:
        return self._masker.line(text, 1000)

    async def _inject(self, fault: Fault, held: Held, released: asyncio.Event) -> None:
        try:
            if obstacle := self._obstacle(fault):
                held.ended.set_result(Ended(Proof(False, "it was not applied"), obstacle))
                return
            # Draws follow the name, so it must not depend on which tests have run before.
            name = next(name for number in count(1) if (name := f"{fault.type}-{number}") not in self._on)
            self._on[name] = fault
            try:
                injection = INJECTIONS[fault.type](name, fault, self.rig, self._seed)
                held.ended.set_result(await self._course(injection, held, released))
            finally:
                del self._on[name]
        except Exception as error:
            held.ended.set_exception(error)
        finally:
            if not held.applied.done():
                held.applied.set_result(False)

    def _obstacle(self, fault: Fault) -> str:
        if rival := next((each for each in self._on.values() if contend(fault, each)), None):
            return f"cannot begin: {rival.type} has the processes of {fault.service}. Let that block end first."
        if excess := beyond_radius([*self._on.values(), fault], self.rig.plan):
            return f"cannot begin: the faults would hit {excess}. End one, weaken it, or widen the radius."
        return ""

    async def _course(self, injection: Injection, held: Held, released: asyncio.Event) -> Ended:
        trouble = ""
        await injection.prepare()
        try:
            await injection.apply(injection.fault)
            held.applied.set_result(True)
            await first_of(injection.hold(), released.wait())
        except (BlockedError, LinkError) as error:
            trouble = self.mask(f"cannot be enforced: {error}")
        finally:
            ended = await self._lift(injection)
        return ended._replace(trouble=trouble or ended.trouble)

    async def _lift(self, injection: Injection) -> Ended:
        proof = Proof(False, "its undo failed, so its effect is not known")
        try:
            proof = await injection.undo()
            await first_of(injection.confirm(), self._closing.wait(), self._signals.stop.wait())
        except (ResidueError, OSError) as error:
            tail = ""
            if injection.fault.service:
                injection.service.observe()
                self.troubles.pop(injection.service.name, None)  # That it is down is told here, and only once.
                tail = injection.service.log.tail()
            return Ended(proof, with_output(self.mask(f"was not undone: {error}"), tail))
        return Ended(proof)


def _loop_on_the_real_clock() -> asyncio.AbstractEventLoop:
    """A test that freezes `time.monotonic`, as freezegun does, would stop the rig's timers for good."""
    loop = asyncio.new_event_loop()
    if isinstance(loop, asyncio.BaseEventLoop):  # uvloop has a clock of its own.
        vars(loop)["time"] = lambda: time.clock_gettime(time.CLOCK_MONOTONIC)
    return loop


def _promise() -> Future[T]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    return future
