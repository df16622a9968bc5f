"""`command`: the user's own fault, with the user's own undo and, at best, proof."""

import asyncio
import os
from contextlib import suppress

from loadproof.evidence.folder import slug
from loadproof.faults.injection import Injection, Proof
from loadproof.language.units import show_seconds
from loadproof.plan.faults import Fault
from loadproof.rig.commands import Command, Invocation, invocation_of
from loadproof.rig.logs import Log
from loadproof.rig.undoing import ResidueError, Run

CONFIRM_SECONDS = 10.0
_PROBE_SECONDS = 0.1


class UsersCommand(Injection):
    async def prepare(self) -> None:
        site = self.rig.site
        self._command = Command(site.journal)
        self._log = Log(site.logs / f"fault.{slug(self.name)}.log", site.masker)
        self._undo: tuple[Run, int] | None = None
        self._is_proven = False

    async def apply(self, level: Fault) -> None:
        undo = self._invocation(level.undo)
        variables = {name: text for name, text in undo.env.items() if os.environ.get(name) != text}
        entry = Run(self.name, undo.argv, variables, str(undo.cwd))
        self._undo = entry, self.rig.site.journal.note(entry)
        await self._command.start(self._invocation(level.run), self._log.open_pipe())

    async def hold(self) -> None:
        while self.fault.proof and not self._is_proven:
            self._is_proven = await self._proof_holds()
            await asyncio.sleep(_PROBE_SECONDS)
        await super().hold()

    async def undo(self) -> Proof:
        """A daemon that `run` left lives until the undo has had its chance to end it in good order."""
        command = self._command
        has_exited = command.exited.is_set()
        try:
            if not has_exited:
                await command.stop()
            if self._undo:
                try:
                    await asyncio.to_thread(self._undo[0].undo)
                except OSError as error:
                    raise ResidueError(f"its undo could not be started ({error.strerror})") from None
                finally:
                    self.rig.site.journal.strike(self._undo[1])
        finally:
            await command.stop()
            await asyncio.to_thread(self._log.settle)
            self._log.close()
        if has_exited and command.code != 0:
            last = self._log.tail().rpartition("\n")[2]
            return Proof(False, f"its command {command.how}" + f": {last}" * bool(last))
        if self.fault.proof:
            return Proof(self._is_proven, "its proof held" if self._is_proven else "its proof never exited with 0")
        return Proof(True, "its command exited with 0" if has_exited else "its command ran until the end")

    async def confirm(self) -> None:
        if not self._is_proven:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(CONFIRM_SECONDS):
                while await self._proof_holds():
                    await asyncio.sleep(_PROBE_SECONDS)
                return
        raise ResidueError(f"its proof still held {show_seconds(CONFIRM_SECONDS)} after the undo")

    def _invocation(self, command: str | tuple[str, ...] | None) -> Invocation:
        assert command is not None
        return invocation_of(command, self.rig.scope, dict(os.environ), self.rig.site.folder)

    async def _proof_holds(self) -> bool:
        probe = Command(self.rig.site.journal)
        try:
            await probe.start(self._invocation(self.fault.proof), os.open(os.devnull, os.O_WRONLY))
            await probe.exited.wait()
        finally:
            await probe.stop()
        return probe.code == 0
