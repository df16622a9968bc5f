"""`pause`: the processes stand still, while their ports go on accepting connections."""

import signal

from loadproof.faults.injection import Proof
from loadproof.faults.processes.victim import ProcessFault
from loadproof.faults.waiting import comes_true
from loadproof.plan.faults import Fault
from loadproof.rig.family import is_stopped, oldest_first
from loadproof.rig.processes import Identity, is_alive, send
from loadproof.rig.undoing import ResidueError, Resume

_SIGNAL_SECONDS = 2.0


class Pause(ProcessFault):
    async def prepare(self) -> None:
        self._entries: dict[Identity, int] = {}
        self._seen_stopped = 0

    async def apply(self, level: Fault) -> None:
        if self.choose_victim():
            await comes_true(self._stop_all, _SIGNAL_SECONDS)
            self._seen_stopped = sum(map(is_stopped, self._entries))

    async def undo(self) -> Proof:
        for process, entry in reversed(self._entries.items()):
            Resume(process).undo()
            self.rig.site.journal.strike(entry)
        if self.victim is None:
            return self.missed()
        count = f"{self._seen_stopped} of {len(self._entries)}"
        return Proof(self._seen_stopped > 0, f"{count} processes of {self.whom} were seen stopped")

    async def confirm(self) -> None:
        if not await comes_true(lambda: not any(map(is_stopped, self._entries)), _SIGNAL_SECONDS):
            pids = ", ".join(str(process.pid) for process in self._entries if is_stopped(process))
            raise ResidueError(f"{self.whom} is still stopped (pid {pids})")

    def _stop_all(self) -> bool:
        """True once a whole round finds none that runs, since one may have forked just before it stopped."""
        was_still = all(is_stopped(process) for process in self._entries if is_alive(process))
        fresh = oldest_first(self.tree() - self._entries.keys())
        for process in fresh:
            self._entries[process] = self.rig.site.journal.note(Resume(process))
            send(process, signal.SIGSTOP)
        return was_still and not fresh
