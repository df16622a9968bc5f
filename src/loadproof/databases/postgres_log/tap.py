"""A server's standard error, on its way to the service's log. The plans are taken out: they hold users' data."""

import fcntl
import os
import re
import select
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import sleep

import msgspec

from loadproof.databases.postgres_log.ledger import Ledger
from loadproof.databases.postgres_log.plans import decode_plan
from loadproof.rig.commands import Invocation

_PIPE_BYTES = 2**20
_LONGEST_ENTRY = 2**24
_PAUSE_SECONDS = 0.01

# PostgreSQL begins each entry with its prefix, and each further line of it with a tab.
_MARK = rb"<loadproof ([\d.e-]+)\|([^|\n]*)\|([^\n]*?)\|>"
_ENTRY = re.compile(rb"(?:%s)?([^\n]*\n)((?:\t[^\n]*\n)*+)" % _MARK)
_PLAN_HEAD = b" ms  plan:\n"
_PLAN_END = b"\t}\n"


def log_prefix(sample_rate: float) -> str:
    """A session takes up a new prefix and a new rate at the same moment, so each plan tells how many it stands for."""
    return f"<loadproof {sample_rate:g}|%d|%a|>"


class Tap:
    """One of the server's fittings. `onward` is the descriptor for all else that the server writes."""

    def __init__(self, path: Path, onward: int) -> None:
        os.mkfifo(path, 0o600)
        self._path = path
        self._pipe = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self._holder = os.open(path, os.O_WRONLY)  # So that the pipe outlasts a server that a fault kills.
        with suppress(AttributeError, OSError):
            fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._onward = onward
        self._lock = threading.Lock()
        self._is_open = True
        self._unread = b""
        self._follows_plan = False
        self._ledgers: dict[bytes, Ledger] = {}
        self.plans = 0
        self.unreadable = 0
        threading.Thread(target=self._attend, daemon=True).start()

    def __call__(self, invocation: Invocation) -> Invocation:
        return replace(invocation, argv=("/bin/sh", "-c", 'exec "$@" 2>"$0"', str(self._path), *invocation.argv))

    def keep(self, database: str, ledger: Ledger | None) -> None:
        """What the server logs from now on goes to this ledger, or to none."""
        with self._lock:
            self._read()
            self._ledgers.pop(database.encode(), None)
            if ledger:
                self._ledgers[database.encode()] = ledger

    def close(self) -> None:
        """It goes on until the server has ended."""
        os.close(self._holder)

    def _attend(self) -> None:
        waiter = select.poll()
        waiter.register(self._pipe, select.POLLIN)
        while self._is_open:
            waiter.poll()
            with self._lock:
                self._read()
            sleep(_PAUSE_SECONDS)  # Waking for every plan would take CPU from the service.
        with suppress(OSError):
            os.write(self._onward, self._unread * (_PLAN_HEAD not in self._unread))
        os.close(self._onward)
        os.close(self._pipe)

    def _read(self) -> None:
        with suppress(BlockingIOError):
            data = os.read(self._pipe, _PIPE_BYTES) if self._is_open else b""
            self._is_open = bool(data)
            if others := self._sift(self._unread + data):
                with suppress(OSError):
                    os.write(self._onward, others)

    def _sift(self, data: bytes) -> bytes:
        """Take the plans, and give the rest."""
        others, position = [], 0
        while entry := _ENTRY.match(data, position):
            rate, database, application, head, more = entry.groups()
            is_plan = head.endswith(_PLAN_HEAD)
            if is_plan and not more.endswith(b"\n" + _PLAN_END) and data[entry.end() : entry.end() + 1] in b"\t":
                break  # The rest of it is yet to come.
            position = entry.end()
            if is_plan:
                self.plans += 1
                if application != b"loadproof" and (ledger := self._ledgers.get(database)):
                    self._take(ledger, more, float(rate), _is_context(data, position))
            elif not (self._follows_plan and (_is_context(data, entry.start()) or head.startswith(b"\t"))):
                others.append(head + more)
                self._follows_plan = False
            self._follows_plan |= is_plan
        self._unread = data[position:]
        if len(self._unread) > _LONGEST_ENTRY:
            self._unread, self._follows_plan = b"\t", True
            self.unreadable += 1
        return b"".join(others)

    def _take(self, ledger: Ledger, plan: bytes, rate: float, is_nested: bool) -> None:
        try:
            ledger.take(decode_plan(plan.decode(errors="replace")), 1 / rate, is_nested)
        except (msgspec.DecodeError, RecursionError):
            self.unreadable += 1


def _is_context(data: bytes, position: int) -> bool:
    """The plan of a statement within a function is followed by the place that ran it."""
    return data.find(b"CONTEXT:  ", position, max(position, data.find(b"\n", position))) >= 0
