"""What gathers evidence beside the traffic. One collector serves one rig, and does nothing unless the plan asks."""

import asyncio
from typing import TYPE_CHECKING

from loadproof.plan.sections import SharedSections

if TYPE_CHECKING:
    from loadproof.experiment.conducting import Stand


class Collector:
    """The methods are called in this order; those that concern a load, once for each. Any can raise BlockedError."""

    def __init__(self, stand: "Stand") -> None:
        self.stand = stand

    async def prepare(self) -> None:
        """Before any service is set up."""

    async def ready(self) -> None:
        """Every service is ready."""

    async def watch(self, plan: SharedSections, zero: float) -> None:
        """From the start of the warm-up, which ends at `zero` on the monotonic clock. It must go on until cancelled."""
        await asyncio.Future()

    async def end_load(self) -> None:
        """The drain is over, even if the load was cut short. It must be prompt."""

    async def after_load(self, plan: SharedSections) -> None:
        """Before the teardown, if the load ran in full. It may take its time, but must heed `context.stop`."""

    async def close(self) -> None:
        """Before the services are stopped, whatever has happened."""
