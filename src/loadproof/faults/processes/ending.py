"""`kill`, `terminate` and `restart`. A service is started again at the end; a worker is left to its supervisor."""

import signal
from time import monotonic

from loadproof.faults.injection import Proof
from loadproof.faults.processes.victim import ProcessFault
from loadproof.faults.waiting import comes_true
from loadproof.language.units import show_seconds
from loadproof.plan.faults import Fault
from loadproof.rig import family
from loadproof.rig.processes import Identity, is_alive, send
from loadproof.rig.undoing import ResidueError

GRACE_SECONDS = 10.0  # For a graceful shutdown, as Docker gives.
REPLACEMENT_SECONDS = 10.0
_KILLING_SECONDS = 5.0


class Ending(ProcessFault):
    _signalled_at = 0.0
    _how = ""  # It is known once the victim has ended.
    _workers = 0

    async def apply(self, level: Fault) -> None:
        if not (victim := self.choose_victim()):
            return
        if level.worker:
            self._workers = len(family.workers(self.service.command.keeper))
        else:
            self.service.blamed_fault = self.name
        self._signalled_at = monotonic()
        if level.type == "kill":
            await self._kill()
            self._how = "was killed"
        else:
            send(victim, signal.SIGTERM)  # To the main process alone, which is to end the others in good order.

    async def hold(self) -> None:
        if self.victim:
            await self._await_exit(self.victim)
        await super().hold()

    async def undo(self) -> Proof:
        if self.victim is None:
            return self.missed()
        await self._await_exit(self.victim)
        is_gone = not is_alive(self.victim)
        if not self.fault.worker:
            await self.bring_back()
        return Proof(is_gone, f"{self.whom} (pid {self.victim.pid}) {self._how if is_gone else 'could not be ended'}")

    async def confirm(self) -> None:
        await super().confirm()
        if self.fault.type == "restart" and not await comes_true(self._has_all_workers, REPLACEMENT_SECONDS, 0.1):
            raise ResidueError(f"{self.whom} was not replaced within {show_seconds(REPLACEMENT_SECONDS)}")

    def _has_all_workers(self) -> bool:
        return len(family.workers(self.service.command.keeper)) >= self._workers

    async def _await_exit(self, victim: Identity) -> None:
        if self._how:
            return
        if await comes_true(lambda: not is_alive(victim), self._signalled_at + GRACE_SECONDS - monotonic()):
            self._how = f"ended {show_seconds(round(monotonic() - self._signalled_at, 2))} after SIGTERM"
        else:
            await self._kill()
            self._how = f"outlasted SIGTERM by {show_seconds(GRACE_SECONDS)}, and was killed"

    async def _kill(self) -> None:
        hit: set[Identity] = set()

        def is_gone() -> bool:
            hit.update(self.tree())
            left = family.oldest_first(set(filter(is_alive, hit)))
            for number in (signal.SIGSTOP, signal.SIGKILL):  # So that none of them gets to see another die.
                for process in left:
                    send(process, number)
            return not left

        await comes_true(is_gone, _KILLING_SECONDS)
