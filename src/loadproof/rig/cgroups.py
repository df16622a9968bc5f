"""Making cgroups, of either version, as children of the one that loadproof was started in.

Version 2 lets a cgroup hand controllers to its children only while it holds no process itself. So loadproof first
moves its own processes into a child, and moves them back at the end. It never moves anyone else's.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from loadproof.rig.journal import Journal
from loadproof.rig.linux import mount_table
from loadproof.rig.membership import move_members, pids_in
from loadproof.rig.undoing import Rejoin, RemoveCgroup

_IN_A_SCOPE = "Give loadproof a cgroup of its own: systemd-run --user --scope -p Delegate=yes loadproof ..."
_AS_ROOT = "Run loadproof as root, where /sys/fs/cgroup is mounted and writable."


class CgroupError(Exception):
    """The text gives the reason, as the end of a sentence, and then the fix."""


class Cgroup(NamedTuple):
    path: Path
    version: int

    def read(self, file: str) -> str:
        try:
            return (self.path / file).read_text().strip()
        except OSError as error:
            raise CgroupError(f"{self.path / file} cannot be read ({error.strerror}).") from error

    def write(self, file: str, text: str) -> None:
        if not self.has(file):
            raise CgroupError(f"this kernel's cgroups have no {file}. Use a kernel that was built with it.")
        try:
            (self.path / file).write_text(text)
        except OSError as error:
            advice = "Check the limits of the cgroup that loadproof itself runs in."
            raise CgroupError(f'the kernel refused "{text}" for {file} ({error.strerror}). {advice}') from error

    def has(self, file: str) -> bool:
        return (self.path / file).exists()

    def counters(self, file: str) -> dict[str, int]:
        return {name: int(number) for name, number in map(str.split, self.read(file).splitlines())}


class Cgroups:
    """Those of one rig. The journal removes them."""

    def __init__(self, journal: Journal, label: str) -> None:
        self._journal = journal
        self._label = label
        self._vacated: Cgroup | None = None

    def make(self, name: str, controller: str) -> Cgroup:
        """Controllers that share a hierarchy get the same cgroup. They go by their names in version 2."""
        home = _home(controller)
        if home.version == 2:
            home = self._vacated or home
        group = Cgroup(home.path / f"{self._label}-{name}", home.version)
        try:
            if home.version == 2:
                self._hand_down(home, controller)
            if not group.path.exists():
                self._journal.note(RemoveCgroup(str(group.path)))
                group.path.mkdir()
        except OSError as error:
            advice = _IN_A_SCOPE if home.version == 2 else _AS_ROOT
            raise CgroupError(f"no cgroup can be made in {home.path} ({error.strerror}). {advice}") from None
        return group

    def _hand_down(self, home: Cgroup, controller: str) -> None:
        if controller in home.read("cgroup.subtree_control").split():
            return
        if controller not in home.read("cgroup.controllers").split():
            raise CgroupError(
                f"the cgroup {home.path} has no {controller} controller. {_IN_A_SCOPE} If that lacks it too, "
                f"{controller} must be added to Delegate= of user@.service; or do it as root, without --user."
            )
        if not self._vacated:
            self._vacate(home)
        (home.path / "cgroup.subtree_control").write_text(f"+{controller}")

    def _vacate(self, home: Cgroup) -> None:
        if not home.has("cgroup.type") or home.read("cgroup.subtree_control"):
            raise CgroupError(f"the cgroup {home.path} is not loadproof's to change. {_IN_A_SCOPE}")
        if strangers := _strangers_in(home.path):
            shared = f"loadproof shares the cgroup {home.path} with other processes ({', '.join(strangers[:3])})"
            raise CgroupError(f"{shared}. {_IN_A_SCOPE}")
        refuge = home.path / self._label
        self._journal.note(Rejoin(str(refuge)))
        refuge.mkdir()
        move_members(home.path, refuge)
        self._vacated = home


def memory_homes() -> list[Cgroup]:
    """The cgroups that account for loadproof's own memory, the nearest first. There may be none."""
    try:
        home = _home("memory")
    except CgroupError:
        return []
    groups = (Cgroup(path, home.version) for path in (home.path, *home.path.parents))
    return [group for group in groups if group.has("memory.stat")]


def _home(controller: str) -> Cgroup:
    """The cgroup that this process is in, in the hierarchy that has the controller."""
    if sys.platform != "linux":
        raise CgroupError("it needs the cgroups of Linux. Run loadproof there, or in a virtual machine.")
    old_name = "blkio" if controller == "io" else controller
    with suppress(OSError, KeyError):
        lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
        paths = {name: Path(path) for _, names, path in lines for name in names.split(",")}
        version, own = (1, paths[old_name]) if old_name in paths else (2, paths[""])
        for mount in mount_table():
            fits = mount.kind == "cgroup2" if version == 2 else mount.kind == "cgroup" and old_name in mount.options
            if fits and own.is_relative_to(mount.root):
                path = mount.point / own.relative_to(mount.root)
                if os.getpid() in pids_in(path):  # Or another mount hides it.
                    return Cgroup(path, version)
    raise CgroupError(f"no cgroup tree with the {controller} controller is mounted here. {_AS_ROOT}")


def _strangers_in(path: Path) -> list[str]:
    myself = psutil.Process()
    members = {pid for folder, _, _ in os.walk(path) for pid in pids_in(Path(folder))}
    names = ["one of another container"] if 0 in members else []
    for pid in sorted(members - {0, myself.pid, *(child.pid for child in myself.children(recursive=True))}):
        with suppress(psutil.NoSuchProcess):
            names.append(psutil.Process(pid).name())
    return names
