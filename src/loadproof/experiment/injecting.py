"""Faults on the load's clock: check the steady state, then apply, hold, undo and confirm each one.

Nothing here is cancelled half-way. When the run ends early, the faults that are on undo themselves, the newest first.
"""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic

from loadproof.evidence import events
from loadproof.experiment.context import Context, first_of
from loadproof.faults.catalog import INJECTIONS
from loadproof.faults.injection import Injection, Proof
from loadproof.judge.baseline import BaselineWatch
from loadproof.links.control import LinkError
from loadproof.plan.fault_checks import beyond_radius, contend
from loadproof.rig.commands import BlockedError
from loadproof.rig.rig import Rig
from loadproof.rig.undoing import ResidueError
from loadproof.traffic.messages import Mark
from loadproof.traffic.pool import Pool

EARLY_CONFIRM_SECONDS = 10.0  # After Ctrl-C or an abort, how long a restarted service gets to become ready.
_CHECK_LEAD_SECONDS = 0.05
_GLIMPSE_SECONDS = 2.0
_TOGETHER_SECONDS = 0.1


class Injector:
    def __init__(self, rig: Rig, context: Context, emit: events.Emit, halt: asyncio.Event) -> None:
        """Setting `halt` stops the load."""
        self._rig = rig
        self._context = context
        self._emit = emit
        self._halt = halt
        self._injections = [
            INJECTIONS[fault.type](name, fault, rig, context.seed) for name, fault in rig.plan.active_faults.items()
        ]
        self._due = sorted(self._injections, key=lambda each: each.fault.at)
        self._on: list[Injection] = []  # In the order in which they were applied.
        self._unconfirmed: list[Injection] = []
        self._observed_at = 0.0
        self._changed = asyncio.Event()
        self._load_over = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    async def prepare(self) -> None:
        for injection in self._injections:
            try:
                await injection.prepare()
            except BlockedError as error:
                raise BlockedError(f"the fault {injection.name} cannot be enforced: {error}", error.log_tail) from None

    def start(self, pool: Pool, zero: float, baseline: BaselineWatch) -> None:
        self._pool, self._zero = pool, zero
        if self._injections:
            self._task = asyncio.create_task(self._run(baseline))

    async def finish(self) -> None:
        """The load is over. Undo what is still on, and wait until that is confirmed."""
        self._load_over.set()
        if self._task:
            await asyncio.shield(self._task)

    @property
    def _is_cut_short(self) -> bool:
        return self._halt.is_set() or self._context.stop.is_set()

    @property
    def _is_ending(self) -> bool:
        return self._is_cut_short or self._load_over.is_set()

    async def _until(self, clock: float, *waits: Awaitable[object]) -> None:
        endings = (self._halt.wait(), self._context.stop.wait(), self._load_over.wait())
        await first_of(*waits, *endings, timeout=max(self._zero + clock - monotonic(), 0))

    async def _when(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def _run(self, baseline: BaselineWatch) -> None:
        await self._until(self._due[0].fault.at - _CHECK_LEAD_SECONDS)
        if self._is_ending:
            return
        checked = baseline.check(await self._pool.glimpse(_GLIMPSE_SECONDS))
        self._emit(checked)
        if not checked.holds:
            self._halt.set()
            return
        for outcome in await asyncio.gather(*map(self._inject, self._due), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome

    def _may_begin(self, injection: Injection) -> bool:
        """Those that are due together begin in the plan's order.

        The plan fits its blast radius on paper. If an earlier fault has overrun, this one waits.
        """
        fault = injection.fault
        is_next = all(each.fault.at != fault.at for each in self._due[: self._due.index(injection)])
        is_free = not any(contend(fault, each.fault) for each in self._unconfirmed)
        fits = not beyond_radius([*(each.fault for each in self._on), fault], self._rig.plan)
        return self._is_ending or (is_next and is_free and fits)

    async def _inject(self, injection: Injection) -> None:
        await self._until(injection.fault.at)
        await self._when(lambda: self._may_begin(injection))
        self._due.remove(injection)
        self._changed.set()
        if self._is_ending:
            return
        self._on.append(injection)
        self._unconfirmed.append(injection)
        try:
            await self._hold(injection)
        except (BlockedError, LinkError) as error:
            reason = f"the fault {injection.name} cannot be enforced: {error}"
            self._emit(events.Blocked(reason=self._context.masker.line(reason, 1000)))
            self._halt.set()
        except BaseException:
            self._halt.set()
            raise
        finally:
            await self._lift(injection)

    async def _hold(self, injection: Injection) -> None:
        levels = injection.fault.levels
        self._observe()
        began = monotonic() - self._zero
        for number, level in enumerate(levels):
            if number and self._is_ending:
                return
            self._emit(events.FaultApplied(fault=injection.name, level=number, clock=self._mark()))
            await injection.apply(level)
            await self._until(began + (level.duration or 0) * (number + 1) / len(levels), injection.hold())

    async def _lift(self, injection: Injection) -> None:
        masker = self._context.masker
        try:
            await self._when(lambda: not self._is_ending or self._on[-1] is injection)
            proof, residue = Proof(False, "its undo failed, so its effect is not known"), ""
            try:
                proof = await injection.undo()
            except (ResidueError, OSError) as error:
                residue = str(error)
            finally:
                self._on.remove(injection)
                self._changed.set()
            text = masker.line(proof.text, 600)
            self._emit(events.FaultEnded(fault=injection.name, clock=self._mark(), touched=proof.touched, proof=text))
            self._observe()
            residue = residue or await self._confirm(injection)
            tail = injection.service.log.tail() if residue and injection.fault.service else ""
            self._emit(events.FaultUndone(fault=injection.name, residue=masker.line(residue, 600), log_tail=tail))
        except BaseException:
            self._halt.set()
            raise
        finally:
            self._unconfirmed.remove(injection)
            self._changed.set()

    async def _confirm(self, injection: Injection) -> str:
        """What is left, if anything."""

        async def patience_ends() -> None:
            await first_of(self._halt.wait(), self._context.stop.wait())
            await first_of(self._context.hurry.wait(), timeout=EARLY_CONFIRM_SECONDS)

        confirming = asyncio.ensure_future(injection.confirm())
        try:
            await first_of(confirming, patience_ends())
        except ResidueError as error:
            return str(error)
        return "the run ended before its undo was confirmed" if confirming.cancelled() else ""

    def _observe(self) -> None:
        """So that no sample of usage straddles two phases. It takes time, so faults that come together share one."""
        if monotonic() - self._observed_at > _TOGETHER_SECONDS:
            self._rig.observe()
            self._observed_at = monotonic()

    def _mark(self) -> float:
        clock = round(monotonic() - self._zero, 4)
        self._pool.tell(Mark(clock))
        return clock
