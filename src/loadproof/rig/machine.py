"""What the machine must have before anything starts. The floors are low: under them, a run cannot be made at all."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from loadproof.evidence.events import Emit
from loadproof.evidence.topics.limits import Overcommitted
from loadproof.language.units import show
from loadproof.plan.sections import SharedSections
from loadproof.rig.cgroups import Cgroup, CgroupError, memory_homes
from loadproof.rig.commands import BlockedError
from loadproof.rig.controllers import memory_limit_of
from loadproof.rig.processes import identify
from loadproof.rig.usage import sample

_LEAST_DISK_BYTES = 2**20
_EVIDENCE_BYTES_A_SECOND = 256  # Less than any load writes.
_LEAST_MEMORY_BYTES = 32 * 2**20  # Less than one worker takes.


class Room(NamedTuple):
    """Memory, in bytes."""

    total: int
    free: int


def check_machine(plan: SharedSections, temporary: Path, run_folder: Path, emit: Emit) -> None:
    _check_process_trees()
    evidence_bytes = _EVIDENCE_BYTES_A_SECOND * (plan.load.seconds if plan.load else 0)
    _check_disk(run_folder, "the evidence", _LEAST_DISK_BYTES + evidence_bytes, "name another place with --out")
    _check_disk(temporary, "the scratch folder", _LEAST_DISK_BYTES, "set TMPDIR to another folder")
    _check_memory(plan, memory_room(), emit)


def memory_room() -> Room:
    """The machine's, or less if loadproof itself runs under a limit, as in a container."""
    machine = psutil.virtual_memory()
    rooms = [Room(machine.total, machine.available)]
    for group in memory_homes():
        with suppress(CgroupError, KeyError):
            if limit := memory_limit_of(group):
                rooms.append(Room(limit, max(limit - _unreclaimable_bytes(group), 0)))
    return Room(min(room.total for room in rooms), min(room.free for room in rooms))


def _unreclaimable_bytes(group: Cgroup) -> int:
    counters = group.counters("memory.stat")
    return sum(counters[name] for name in (("anon", "shmem") if group.version == 2 else ("total_rss", "total_shmem")))


def _check_process_trees() -> None:
    """Its own tree is read just as a service's will be."""
    with suppress(OSError):
        if (myself := identify(os.getpid())) and sample("loadproof", myself, False):
            return
    raise BlockedError(
        "processes cannot be read on this machine, so loadproof could neither watch them nor end them. "
        "Mount /proc for the namespace that it runs in."
    )


def _check_disk(folder: Path, purpose: str, needed: float, other_way: str) -> None:
    disk, status = shutil.disk_usage(folder), os.statvfs(folder)
    free = status.f_bfree * status.f_frsize if os.geteuid() == 0 else disk.free
    if disk.total and free < needed:  # Some file systems report no size at all.
        raise BlockedError(
            f"the disk of {folder} has {show(free, 'bytes')} free, and {purpose} needs at least "
            f"{show(needed, 'bytes')}. Free some space, or {other_way}."
        )


def _check_memory(plan: SharedSections, room: Room, emit: Emit) -> None:
    free = show(room.free, "bytes")
    if room.free + psutil.swap_memory().free < _LEAST_MEMORY_BYTES:
        needed = show(_LEAST_MEMORY_BYTES, "bytes")
        raise BlockedError(f"only {free} of memory is free, and sending load needs at least {needed}. Free some.")
    limits = sum(service.limits.memory or 0 for service in plan.services.values())
    if limits > (room.free if plan.grade == "acceptance" else room.total):
        raise BlockedError(
            f"the services' limits.memory come to {show(limits, 'bytes')}, and only {free} of this machine's "
            f"{show(room.total, 'bytes')} is free, so it would run out before they held. "
            "Lower them, or use a machine with more."
        )
    if limits > room.free:
        emit(Overcommitted(limits_bytes=limits, free_bytes=room.free))
