"""The processes in a cgroup. The guardian needs this too, so it knows nothing of a run."""

from contextlib import suppress
from pathlib import Path

from loadproof.rig.processes import Identity, identify

_MOST_PASSES = 100


def pids_in(cgroup: Path) -> set[int]:
    try:
        return set(map(int, (cgroup / "cgroup.procs").read_text().split()))
    except OSError:
        return set()


def members_of(cgroup: Path) -> set[Identity]:
    """The list is read again afterwards, so that a pid which has gone to a stranger meanwhile is left out."""
    identities = {identity for pid in pids_in(cgroup) if (identity := identify(pid))}
    still_there = pids_in(cgroup)
    return {identity for identity in identities if identity.pid in still_there}


def move_members(source: Path, destination: Path) -> None:
    """In several passes, since one may fork before it is moved."""
    for _ in range(_MOST_PASSES):
        if not (pids := pids_in(source)):
            return
        for pid in pids:
            with suppress(ProcessLookupError):
                (destination / "cgroup.procs").write_text(str(pid))
