"""What the faults inside a Python service have in common: each is an order to the guests, and a reading of reports."""

from collections.abc import Mapping, Sequence

from loadproof.faults.injection import Injection, Proof
from loadproof.faults.inside.hook import hook_into
from loadproof.faults.inside.sightings import Sightings
from loadproof.faults.inside.switchboard import unannounced
from loadproof.language.text import one_line
from loadproof.language.units import show_seconds
from loadproof.plan.faults import Fault
from loadproof.rig.undoing import ResidueError

_APPLY_SECONDS = 0.25
_UNDO_SECONDS = 1.0
_CONFIRM_SECONDS = 5.0
_MOST_CHARACTERS = 600


class InsideInjection(Injection):
    """Nothing goes into the journal: a guest lifts its faults when the runner's socket closes."""

    kind: str  # The guest's module for it.

    @property
    def names(self) -> Sequence[str]:
        """What the guests must find."""
        return ()

    def order(self, level: Fault) -> Mapping[str, object]:
        raise NotImplementedError

    def proof(self, seen: Sightings) -> Proof:
        raise NotImplementedError

    async def prepare(self) -> None:
        self._switchboard = await hook_into(self.service, self.rig, self.kind)

    async def apply(self, level: Fault) -> None:
        self._switchboard.order(self.name, {"kind": self.kind, **self.order(level)})
        await self._switchboard.await_obedience(self.name, _APPLY_SECONDS)

    async def undo(self) -> Proof:
        self._switchboard.order(self.name, None)
        await self._switchboard.await_obedience(self.name, _UNDO_SECONDS)
        touched, text = self._proof()
        return Proof(touched, one_line(text, _MOST_CHARACTERS))

    async def confirm(self) -> None:
        seconds = _CONFIRM_SECONDS + self._pause_left()
        if late := await self._switchboard.await_obedience(self.name, seconds, even_paused=True):
            pids = ", ".join(str(process.pid) for process in late)
            who = f"{self.service.name} (pid {pids})"
            raise ResidueError(f"{who} did not confirm within {show_seconds(seconds)} that the fault is lifted")
        for report in Sightings(self._switchboard.reports(self.name)).reports:
            for name, why in report.residues.items():
                raise ResidueError(one_line(f"what was taken from {name} could not be given back ({why})"))

    def _proof(self) -> Proof:
        seen, service = Sightings(self._switchboard.reports(self.name)), self.service.name
        if not self._switchboard.was_greeted:
            return Proof(False, unannounced(service))
        if not seen.reports:
            return Proof(
                False, f"no Python process of {service} answered during the fault: it was paused, or had ended"
            )
        if problems := [problem for name in self.names if (problem := seen.problem(name))]:
            return Proof(False, "; ".join(problems))
        return self.proof(seen)

    def _pause_left(self) -> float:
        """A process that the plan has paused cannot answer until that is over."""
        end = self.fault.end
        pauses = [each for each in self.rig.plan.faults if (each.type, each.service) == ("pause", self.fault.service)]
        return max((pause.end - end for pause in pauses if pause.at <= end + _UNDO_SECONDS < pause.end), default=0.0)
