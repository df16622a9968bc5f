"""A limit on the bytes a second that a service moves to and from the disk under the scratch folder.

The kernel counts no throttling here, so the proof is a stretch of time in which the service moved the cap's worth.
"""

import os
import shutil
from collections import deque
from contextlib import suppress
from pathlib import Path
from time import monotonic

from loadproof.faults.injection import Proof
from loadproof.faults.resources.caps import CgroupCap
from loadproof.language.units import show, show_seconds
from loadproof.rig.cgroups import CgroupError
from loadproof.rig.commands import BlockedError
from loadproof.rig.controllers import Io, Memory
from loadproof.rig.linux import mount_table

_STRETCH_SECONDS = 1.0
_NEAR_ENOUGH = 0.9  # The kernel hands out its allowance in slices, so a held service runs a little under the cap.


class IoCap(CgroupCap[Io]):
    kind = Io
    default_floor = 128 * 2**20
    spare_noun = "of free disk"
    _seconds_at_cap = 0.0

    def spare(self, cap: float) -> float:
        return shutil.disk_usage(self.rig.scratch).free

    def arrange(self) -> None:
        if (device := _disk_under(self.rig.scratch)) is None:
            raise BlockedError(f"{self.rig.scratch.parent} is not on a block device. Set TMPDIR to a folder that is.")
        super().arrange()
        self.controller.device = device
        self.controller.try_out(self.fault.levels[0].amount("cap") or 0.0)
        if self.controller.group.version == 2:
            with suppress(CgroupError):  # Only with this does the kernel know whose pages it writes back.
                self.rig.confinement.controller(self.service, Memory)

    def begin(self) -> None:
        self._before = self._now = self.controller.moved()

    async def impose(self, cap: float) -> None:
        await super().impose(cap)
        self._stretch = deque([(monotonic(), self.controller.moved())])
        self._counted_until = self._stretch[0][0]

    def look(self) -> None:
        if not self.cap:
            return
        now, self._now = monotonic(), self.controller.moved()
        self._stretch.append((now, self._now))
        length = min(_STRETCH_SECONDS, 0.8 * (self.fault.duration or 0.0) / len(self.fault.levels))
        while now - self._stretch[1][0] >= length:
            self._stretch.popleft()
        then, earlier = self._stretch[0]
        most = max(after - before for after, before in zip(self._now, earlier, strict=True))
        if now - then >= length and most >= _NEAR_ENOUGH * self.cap * (now - then):
            self._seconds_at_cap += now - max(then, self._counted_until)
            self._counted_until = now

    def proof(self) -> Proof:
        read, written = (show(now - before, "bytes") for now, before in zip(self._now, self._before, strict=True))
        name, cap, moved = self.service.name, f"{show(self.cap, 'bytes')}/s", f"read {read} and wrote {written}"
        if self._seconds_at_cap:
            return Proof(True, f"held {name} to {cap} for {show_seconds(self._seconds_at_cap)}; it {moved}")
        return Proof(False, f"{name} {moved} past the page cache, and never reached its cap of {cap}")


def _disk_under(folder: Path) -> str | None:
    """Its number, as major:minor. Limits go on whole disks, not on partitions."""
    number = folder.stat().st_dev
    if not os.major(number):  # btrfs makes its numbers up, but names its device.
        mounts = [mount for mount in mount_table() if folder.resolve().is_relative_to(mount.point)]
        with suppress(OSError, ValueError):
            source = Path(max(reversed(mounts), key=lambda mount: len(mount.point.parts)).source)
            number = source.stat().st_rdev if source.is_absolute() and source.is_block_device() else number
    with suppress(OSError):
        device = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve(strict=True)
        return ((device.parent if (device / "partition").exists() else device) / "dev").read_text().strip()
    return None
