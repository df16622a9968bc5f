"""Who is who in a service's process tree."""

from contextlib import suppress

import psutil

from loadproof.rig.processes import Identity, identify, is_alive

_SHELLS = ("sh", "dash", "bash", "zsh", "ash")
_BOOKKEEPERS = ("multiprocessing.resource_tracker", "multiprocessing.semaphore_tracker")


def main_process(keeper: Identity | None) -> Identity | None:
    """The oldest process under the keeper, looking through the shells that only wait for it."""
    main = next(iter(children(keeper)), None)
    while main and _name(main) in _SHELLS and (below := children(main)):
        main = below[0]
    return main


def workers(keeper: Identity | None) -> list[Identity]:
    """The main process's children, the oldest first."""
    return [child for child in children(main_process(keeper)) if not _is_bookkeeper(child)]


def children(parent: Identity | None) -> list[Identity]:
    with suppress(psutil.Error):
        if parent and is_alive(parent):
            found = (identify(child.pid) for child in psutil.Process(parent.pid).children())
            return oldest_first({child for child in found if child})
    return []


def oldest_first(processes: set[Identity]) -> list[Identity]:
    """So a supervisor comes before its workers."""
    return sorted(processes, key=lambda each: (each.started, each.pid))


def is_stopped(process: Identity) -> bool:
    with suppress(psutil.Error):
        return is_alive(process) and psutil.Process(process.pid).status() == psutil.STATUS_STOPPED
    return False


def _name(process: Identity) -> str:
    with suppress(psutil.Error):
        return psutil.Process(process.pid).exe().rpartition("/")[2]
    return ""


def _is_bookkeeper(process: Identity) -> bool:
    with suppress(psutil.Error):
        command = " ".join(psutil.Process(process.pid).cmdline())
        return any(name in command for name in _BOOKKEEPERS)
    return False
