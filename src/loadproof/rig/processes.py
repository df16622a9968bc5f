"""Finding and ending processes by recorded identity. A pid alone may since have gone to a stranger."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

GRACE_SECONDS = 3.0  # Between SIGTERM and SIGKILL.
_KILLING_SECONDS = 5.0
_POLL_SECONDS = 0.01


class Identity(NamedTuple):
    pid: int
    started: float


def identify(pid: int) -> Identity | None:
    """The identity of a process that still runs."""
    try:
        if sys.platform == "linux":  # psutil's start time moves when the wall clock is set.
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            is_zombie = fields[0] in (b"Z", b"X") and fields[17] == b"1"
            return None if is_zombie else Identity(pid, int(fields[19]))
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else Identity(pid, process.create_time())
    except (OSError, IndexError, psutil.Error):
        return None


def is_alive(identity: Identity) -> bool:
    return identify(identity.pid) == identity


def send(identity: Identity, number: int) -> None:
    """Signal a process if it is still the one that was recorded."""
    with suppress(ProcessLookupError, PermissionError):
        try:
            handle = os.pidfd_open(identity.pid)
        except (AttributeError, OSError):
            if is_alive(identity):
                os.kill(identity.pid, number)
            return
        try:
            if is_alive(identity):  # Checked once the handle is held, so it cannot change hands.
                signal.pidfd_send_signal(handle, number)
        finally:
            os.close(handle)


def descendants(root: Identity) -> set[Identity]:
    try:
        children = psutil.Process(root.pid).children(recursive=True) if is_alive(root) else []
    except psutil.Error:
        return set()
    return {identity for child in children if (identity := identify(child.pid))}


def session_of(leader: Identity) -> set[Identity]:
    """The members of the session that a process began, whether or not it still runs."""
    if identify(leader.pid) not in (None, leader):
        return set()  # A pid is reused only once its session is empty.
    members = set()
    for pid in psutil.pids():
        with suppress(OSError):
            if os.getsid(pid) == leader.pid and (member := identify(pid)) and member.started >= leader.started:
                members.add(member)
    return members


def end_all(find: Callable[[], set[Identity]], grace_seconds: float = GRACE_SECONDS) -> None:
    """Ask, wait, then kill until `find` gives nothing, since a process can fork while it is being ended."""
    asked = find()
    for identity in asked:
        send(identity, signal.SIGTERM)
        send(identity, signal.SIGCONT)
    deadline = time.monotonic() + grace_seconds
    while time.monotonic() < deadline and any(map(is_alive, asked)):
        time.sleep(_POLL_SECONDS)
    deadline = time.monotonic() + _KILLING_SECONDS
    while (left := find() | set(filter(is_alive, asked))) and time.monotonic() < deadline:
        for identity in left:
            send(identity, signal.SIGKILL)
        time.sleep(_POLL_SECONDS)
