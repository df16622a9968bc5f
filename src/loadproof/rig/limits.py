"""What confines a rig's services: their `limits`, and the cgroups and small disks that faults act on.

Nothing is made until it is asked for, which must be before the service starts.
"""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from loadproof.plan.sections import Limits
from loadproof.rig.cgroups import CgroupError, Cgroups
from loadproof.rig.commands import BlockedError, Invocation
from loadproof.rig.controllers import Controller, Cpu, Memory, Processes
from loadproof.rig.journal import Journal
from loadproof.rig.mounts import Mounts
from loadproof.rig.service import Service

SomeController = TypeVar("SomeController", bound=Controller)


class Confinement:
    def __init__(self, journal: Journal, label: str) -> None:
        self._cgroups = Cgroups(journal, label)
        self._controllers: dict[str, list[Controller]] = {}
        self.mounts = Mounts(journal)

    def enforce(self, service: Service, limits: Limits) -> None:
        kinds: dict[str, type[Controller]] = {"memory": Memory, "cpus": Cpu, "processes": Processes}
        for key, kind in kinds.items():
            if (amount := getattr(limits, key)) is None:
                continue
            try:
                controller = self.controller(service, kind)
                controller.limit(amount)
            except CgroupError as error:
                raise BlockedError(f"limits.{key} of {service.name} cannot be enforced: {error}") from None
            controller.own_limit = amount

    def controller(self, service: Service, kind: type[SomeController]) -> SomeController:
        """The service starts under it from now on. Raises CgroupError."""
        if controller := self.find(service.name, kind):
            return controller
        controller = kind(self._cgroups.make(service.name, kind.name))
        self._controllers.setdefault(service.name, []).append(controller)
        service.fittings.append(lambda invocation: _under(controller, invocation))
        return controller

    def find(self, service: str, kind: type[SomeController]) -> SomeController | None:
        return next((each for each in self._controllers.get(service, ()) if isinstance(each, kind)), None)

    def reach(self, path: Path) -> Path:
        """The way from loadproof's own process to what the services see at this path."""
        return self.mounts.reach(path)


def _under(controller: Controller, invocation: Invocation) -> Invocation:
    invocation = replace(invocation, cgroups=invocation.cgroups | {str(controller.group.path)})
    return replace(invocation, count_oom_kills=controller.kills) if isinstance(controller, Memory) else invocation
