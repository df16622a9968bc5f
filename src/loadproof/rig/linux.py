"""The system calls for namespaces and mounts, which Python 3.11 lacks, and the table of mounts."""

import ctypes
import os
import re
from pathlib import Path
from typing import NamedTuple

NEW_MOUNTS = 0x20000
NEW_USERS = 0x10000000


class Mount(NamedTuple):
    root: Path  # The folder of the file system that is seen at `point`.
    point: Path
    kind: str
    source: str
    options: list[str]


def mount_table() -> list[Mount]:
    """Oldest first, so a later one may hide an earlier one."""
    mounts = []
    for line in os.fsdecode(Path("/proc/self/mountinfo").read_bytes()).splitlines():
        place, system = (list(map(_unescaped, half.split(" "))) for half in line.split(" - ", 1))
        mounts.append(Mount(Path(place[3]), Path(place[4]), system[0], system[1], system[2].split(",")))
    return mounts


def unshare(flags: int) -> None:
    _call("unshare", flags)


def enter_namespace(descriptor: int) -> None:
    _call("setns", descriptor, 0)


def mount(kind: str, point: str, flags: int, options: str = "") -> None:
    _call("mount", kind.encode(), os.fsencode(point), kind.encode(), ctypes.c_ulong(flags), options.encode())


def _call(name: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)
