"""A folder that runs out of space. It is a tmpfs from the start of the run, and the fault changes only its size."""

import asyncio
import errno
import mmap
import os
from contextlib import suppress
from pathlib import Path

import psutil

from loadproof.faults.injection import Proof
from loadproof.faults.resources.caps import Cap
from loadproof.language.templates import render
from loadproof.language.units import show
from loadproof.rig.commands import BlockedError


class DiskCap(Cap):
    default_floor = 256 * 2**20
    spare_noun = "of available memory"
    _size = _fullest = 0
    _was_full = _was_written = False

    def spare(self, cap: float) -> float:
        return psutil.virtual_memory().available - max(cap - self._mounts.space(self._folder).used, 0)

    def arrange(self) -> None:
        self._mounts = self.rig.confinement.mounts
        self._folder = self.rig.scratch / self.fault.scratch_path
        for name, section in self.rig.plan.services.items():
            if section.socket and Path(render(section.socket, self.rig.scope)).is_relative_to(self._folder):
                raise BlockedError(f"only services see into {self.fault.scratch_path}. Move the socket of {name} out.")
        available = psutil.virtual_memory().available
        self._roomy_size = int(max(min(available / 2, available - self.floor), 2**20))
        try:
            self._mounts.add(self._folder, self._roomy_size, self.rig.services.values())
        except OSError as error:
            raise BlockedError(
                f"no private tmpfs can be mounted ({error.strerror}). Allow unprivileged user namespaces, "
                "or run loadproof as root with CAP_SYS_ADMIN."
            ) from None

    async def impose(self, cap: float) -> None:
        if not self._size:
            self._earlier_change = await asyncio.to_thread(_latest_change, self._mounts.reach(self._folder))
        self._shrink_to(cap)

    def look(self) -> None:
        space = self._mounts.space(self._folder)
        self._fullest = max(self._fullest, space.used)
        self._was_full |= not space.free
        if space.free and self._size > self.cap:
            self._shrink_to(self.cap)

    def awaits_a_glimpse(self) -> bool:
        return not self._was_full

    async def lift(self) -> None:
        if not self._size:
            return
        try:
            self.look()
            # A write that fails for lack of space still sets its file's time.
            latest_change = await asyncio.to_thread(_latest_change, self._mounts.reach(self._folder))
            self._was_written = latest_change != self._earlier_change
        finally:
            self._mounts.resize(self._folder, max(self._roomy_size, self._size))

    def proof(self) -> Proof:
        folder, cap, fullest = self.fault.scratch_path, show(self.cap, "bytes"), show(self._fullest, "bytes")
        if not self._was_full:
            return Proof(False, f"{folder} held at most {fullest}, and was never seen to reach its cap of {cap}")
        if not self._was_written:
            return Proof(False, f"{folder} was full, with {fullest} under a cap of {cap}, but nothing wrote to it")
        return Proof(True, f"left {folder} no space for its writes, with {fullest} under a cap of {cap}")

    def _shrink_to(self, cap: float) -> None:
        """Or to what is in use, if that is more. The slack is for a service that writes faster than this can act."""
        slack = 0
        while True:
            size = max(int(cap) // mmap.PAGESIZE, 1) * mmap.PAGESIZE
            size = max(size, self._mounts.space(self._folder).used + slack)
            try:
                self._mounts.resize(self._folder, size)
            except OSError as error:
                if error.errno != errno.EINVAL or slack > self._roomy_size:
                    raise
                slack = 4 * slack or mmap.PAGESIZE
            else:
                self._size = size
                return


def _latest_change(folder: Path) -> int:
    latest = 0
    for parent, _, names in os.walk(folder):
        for name in (".", *names):
            with suppress(OSError):
                latest = max(latest, os.lstat(f"{parent}/{name}").st_mtime_ns)
    return latest
