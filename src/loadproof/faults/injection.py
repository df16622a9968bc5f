"""What every fault has. One injection serves one entry of `faults`, on one rig."""

import asyncio
from typing import NamedTuple

from loadproof.plan.faults import Fault
from loadproof.rig.rig import Rig
from loadproof.rig.service import Service


class Proof(NamedTuple):
    """What a fault was seen to do, as a phrase: "delayed 41 KiB on 3 connections". Or why it touched nothing."""

    touched: bool
    text: str


class Injection:
    """The methods are called in this order. Whatever outlives the runner goes into the journal before it is done.

    `prepare`, `apply` and `hold` raise BlockedError where this machine cannot enforce the fault. `undo` and `confirm`
    raise ResidueError if something is left.
    """

    def __init__(self, name: str, fault: Fault, rig: Rig, seed: int) -> None:
        self.name = name
        self.fault = fault
        self.rig = rig
        self.seed = seed

    @property
    def service(self) -> Service:
        return self.rig.services[self.fault.service or ""]

    async def prepare(self) -> None:
        """Before any service is set up."""

    async def apply(self, level: Fault) -> None:
        """Once, or once for each step of a ramp. It is not cancelled, so it must be prompt."""
        raise NotImplementedError

    async def hold(self) -> None:
        """Keep watch while a level lasts. It is cancelled when that ends."""
        await asyncio.Future()

    async def undo(self) -> Proof:
        """Also after an `apply` that raised. The fault ends, and recovery begins, when this returns."""
        raise NotImplementedError

    async def confirm(self) -> None:
        """Wait until what the undo set going is back, such as a service that was started again."""
