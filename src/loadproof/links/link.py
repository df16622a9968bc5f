"""What all links share: a port, and named faults that come, change and go."""

from abc import ABC, abstractmethod
from typing import Any

from loadproof.links.effects import Chance, LinkError, LinkSpec, Touched
from loadproof.links.fault import Fault
from loadproof.links.proofs import proof
from loadproof.wire.alarms import Alarms


class Link(ABC):
    port: int

    def __init__(self, spec: LinkSpec, seed: int, alarms: Alarms) -> None:
        self.spec = spec
        self.alarms = alarms
        self.faults: dict[str, Fault[Any]] = {}
        self._seed = seed

    def apply(self, name: str, effect: Chance) -> None:
        if not self._takes(effect):
            kind = type(effect).__name__
            raise LinkError(f'link "{self.spec.name}" carries {self.spec.protocol}, to which {kind} does not apply.')
        fault = self.faults.get(name)
        if fault is None or type(fault.effect) is not type(effect):
            self.remove(name)
            fault = self.faults[name] = Fault(effect, self._seed, self.spec.name, name)
        fault.effect = effect
        self._refit(fault)

    def remove(self, name: str) -> Touched:
        fault = self.faults.pop(name, None)
        if fault is None:
            return Touched(0, "was not in force")
        fault.lifted = True
        self._refit(fault)
        return proof(fault, of_datagrams=self.spec.protocol == "udp")

    @abstractmethod
    def _takes(self, effect: Chance) -> bool: ...

    @abstractmethod
    def _refit(self, fault: Fault[Any]) -> None:
        """Bring the traffic that is under way in line with a fault that is new, changed or lifted."""
