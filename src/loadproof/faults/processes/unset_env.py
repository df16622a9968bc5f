"""`unset_env`: the service is restarted without one variable, and at the end with it."""

from loadproof.faults.injection import Proof
from loadproof.faults.processes.victim import ProcessFault
from loadproof.plan.faults import Fault


class UnsetEnv(ProcessFault):
    async def apply(self, level: Fault) -> None:
        if self.choose_victim():
            self.service.blamed_fault = self.name  # It may well refuse to start.
            await self.service.start_again(without=level.variable)

    async def undo(self) -> Proof:
        if self.victim is None:
            return self.missed()
        command = self.service.command
        outcome = command.how if command.ended.is_set() else "ran"
        await self.bring_back()
        return Proof(True, f"{self.whom} was started without {self.fault.variable}, and {outcome}")
