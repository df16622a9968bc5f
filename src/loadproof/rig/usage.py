"""Sampling the CPU, memory, descriptors, threads and children of a process tree. It only reads."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from loadproof.evidence.events import Usage
from loadproof.plan.sections import Watch
from loadproof.rig.commands import BlockedError
from loadproof.rig.processes import Identity, identify, is_alive


class Root(NamedTuple):
    identity: Identity
    is_keeper: bool


def sample(name: str, root: Identity, is_keeper: bool) -> Usage | None:
    """A keeper is no part of the service, but it holds the CPU time of the children that it has reaped."""
    try:
        top = psutil.Process(root.pid)
        times = top.cpu_times()
        members = top.children(recursive=True)
    except psutil.Error:
        return None
    usage = Usage(service=name, cpu_seconds=0.0, rss_bytes=0, descriptors=0, threads=0, children=-1)
    if is_keeper:
        usage.cpu_seconds = times.children_user + times.children_system
    for process in members if is_keeper else [top, *members]:
        with suppress(psutil.Error), process.oneshot():
            usage.cpu_seconds += sum(process.cpu_times()[:4])
            if process.status() == psutil.STATUS_ZOMBIE:
                continue
            usage.rss_bytes += process.memory_info().rss
            usage.threads += process.num_threads()
            usage.children += 1
            try:
                usage.descriptors = None if usage.descriptors is None else usage.descriptors + process.num_fds()
            except psutil.AccessDenied:
                usage.descriptors = None
    usage.cpu_seconds = round(usage.cpu_seconds, 3)
    return usage if usage.children >= 0 and is_alive(root) else None


def udp_ports(processes: Iterable[Identity]) -> set[int]:
    ports: set[int] = set()
    for identity in processes:
        with suppress(psutil.Error):
            ports.update(each.laddr.port for each in psutil.Process(identity.pid).net_connections("udp"))
    return ports


def find_watched(name: str, watch: Watch, folder: Path) -> Identity:
    if watch.pidfile is not None:
        try:
            pid = int((folder / watch.pidfile).read_text(encoding="utf-8-sig").split()[0])
        except (OSError, ValueError, IndexError):
            raise BlockedError(f"{name} cannot be watched: {watch.pidfile} holds no pid. Start it first.") from None
    elif watch.port is not None:
        pid = _listener_on(name, watch.port)
    else:
        pid = watch.pid or 0
    identity = identify(pid)
    if identity is None:
        raise BlockedError(f"{name} cannot be watched: no process has the pid {pid}. Start it first.")
    return identity


def _listener_on(name: str, port: int) -> int:
    """Of the processes that share a listening socket, the one that the others descend from."""
    parents = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            sockets = process.net_connections("tcp")
            if any(each.status == psutil.CONN_LISTEN and each.laddr.port == port for each in sockets):
                parents[process.pid] = process.ppid()
    if not parents:
        raise BlockedError(
            f"{name} cannot be watched: no process that you may inspect listens on port {port}. "
            "Start it first, or give its pid."
        )
    return min(pid for pid, parent in parents.items() if parent not in parents)
