"""What process faults share: whom they hit, and bringing a service back."""

from time import monotonic

from loadproof.faults.injection import Injection, Proof
from loadproof.language.text import counted
from loadproof.rig import family
from loadproof.rig.commands import BlockedError
from loadproof.rig.processes import Identity, descendants, is_alive
from loadproof.rig.undoing import ResidueError


class ProcessFault(Injection):
    victim: Identity | None = None  # The main process, or the chosen worker.
    _restarted_at: float | None = None
    _absence = ""

    @property
    def whom(self) -> str:
        return f"worker {self.fault.worker} of {self.service.name}" if self.fault.worker else self.service.name

    def choose_victim(self) -> Identity | None:
        keeper, number = self.service.command.keeper, self.fault.worker
        self.victim = family.main_process(keeper)
        self._absence = f"{self.service.name} was not running"
        if self.victim and number:
            workers = family.workers(keeper)
            self.victim = workers[number - 1] if number <= len(workers) else None
            self._absence = f"there was no {self.whom}, whose main process had {counted(len(workers), 'worker')}"
        return self.victim

    def tree(self) -> set[Identity]:
        """All of the service, or the worker with its own children."""
        if self.fault.worker and self.victim:
            return set(filter(is_alive, descendants(self.victim) | {self.victim}))
        return self.service.command.processes()

    def missed(self) -> Proof:
        return Proof(False, self._absence)

    async def bring_back(self) -> None:
        await self.service.end()
        self.service.blamed_fault = ""
        self._restarted_at = monotonic()
        await self.service.start_again()

    async def confirm(self) -> None:
        if self._restarted_at is not None:
            try:
                await self.service.await_ready(self._restarted_at)
            except BlockedError as error:
                raise ResidueError(f"{self.service.name} is down. Started again, {error}") from None
