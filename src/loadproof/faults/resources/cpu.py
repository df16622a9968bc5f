"""A quota of CPU time. The proof is the kernel's count of the periods in which the service used it up."""

import os

from loadproof.faults.injection import Proof
from loadproof.faults.resources.caps import CgroupCap
from loadproof.language.units import show, show_seconds
from loadproof.rig.controllers import Cpu, Throttling


class CpuCap(CgroupCap[Cpu]):
    kind = Cpu
    unit = "count"
    default_floor = 0.25
    spare_noun = "cores outside the cap"

    def spare(self, cap: float) -> float:
        return round(len(os.sched_getaffinity(0)) - cap, 6)

    def arrange(self) -> None:
        super().arrange()
        # A trial, since a kernel may lack quotas, or refuse one above that of loadproof's own cgroup.
        self.controller.try_out(max(level.amount("cap") or 0.0 for level in self.fault.levels))

    def begin(self) -> None:
        self._before = self._now = self.controller.throttling()

    def look(self) -> None:
        self._now = self.controller.throttling()

    def proof(self) -> Proof:
        during = Throttling._make(now - before for now, before in zip(self._now, self._before, strict=True))
        cap = f"{show(self.cap, 'count')} {'core' if self.cap == 1 else 'cores'}"
        if not during.throttled:
            return Proof(False, f"{self.service.name} never used its cap of {cap}")
        return Proof(
            True,
            f"held {self.service.name} to {cap} in {during.throttled:,} of {during.periods:,} periods, "
            f"which kept it waiting for {show_seconds(during.seconds)}",
        )
