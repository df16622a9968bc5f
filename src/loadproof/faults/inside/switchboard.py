"""The runner's end of the channel to every guest in one service. `guest/resident.py` describes the messages."""

import asyncio
import os
import socket
import struct
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from time import monotonic

import msgspec
import psutil
from msgspec import Raw, Struct

from loadproof.guest.channel import short_address
from loadproof.rig.processes import Identity, identify, is_alive
from loadproof.rig.service import Service

_MAX_LINE_BYTES = 2**24
_POLL_SECONDS = 0.005
_CLOSING_SECONDS = 0.5


class _News(Struct):
    pid: int
    forked: bool
    serial: int
    busy: list[str]
    reports: dict[str, Raw]


@dataclass(eq=False)
class _Guest:
    process: Identity | None
    number: int  # Processes that were started, not forked, are numbered in turn.
    writer: asyncio.StreamWriter
    news: _News


def unannounced(service: str) -> str:
    return (
        f"loadproof's hook never announced itself in {service}. Run it with Python 3.9 or later, "
        "without -I, -E or -S, and set any PYTHONPATH under env, not in the command"
    )


class Switchboard:
    def __init__(self, path: Path, service: Service) -> None:
        self.path = path
        self.was_greeted = False
        self._service = service
        self._orders: dict[str, Mapping[str, object]] = {}
        self._serial = 0
        self._changed_at: dict[str, int] = {}
        self._numbers = count()
        self._connections = count()
        self._guests: set[_Guest] = set()
        self._reports: defaultdict[str, dict[int, Raw]] = defaultdict(dict)

    async def open(self) -> None:
        listener = socket.socket(socket.AF_UNIX)
        try:
            with short_address(str(self.path)) as address:
                listener.bind(address)
            self.path.chmod(0o666)
            listener.listen(socket.SOMAXCONN)
        except OSError:
            listener.close()
            raise
        listener.setblocking(False)
        self._serving = asyncio.create_task(self._serve(listener))
        await asyncio.sleep(0)  # From its first step on, the task answers for closing the listener.

    def order(self, name: str, order: Mapping[str, object] | None) -> None:
        """Tell every guest, present or to come. None takes the order back."""
        if order is None:
            self._orders.pop(name, None)
        else:
            self._orders[name] = order
        self._serial = self._changed_at[name] = self._serial + 1
        for guest in self._guests:
            self._send(guest)

    async def await_obedience(self, name: str, seconds: float, *, even_paused: bool = False) -> list[Identity]:
        """Wait for the guests to follow the last word on this name. Gives the live processes that have not."""
        deadline = monotonic() + seconds
        while True:
            late = [guest.process for guest in self._guests if guest.process and not self._has_obeyed(guest, name)]
            late = [process for process in late if is_alive(process)]
            if monotonic() >= deadline or not late or (not even_paused and all(map(_is_paused, late))):
                return sorted(late)
            await asyncio.sleep(_POLL_SECONDS)

    def reports(self, name: str) -> list[Raw]:
        """The latest from each guest that followed this order, whether or not it still runs."""
        return list(self._reports[name].values())

    def take_reports(self, name: str) -> list[Raw]:
        """As `reports`, and forget them."""
        return list(self._reports.pop(name, {}).values())

    def _has_obeyed(self, guest: _Guest, name: str) -> bool:
        news = guest.news
        return news.serial >= self._changed_at.get(name, 0) and (name in self._orders or name not in news.busy)

    def _send(self, guest: _Guest) -> None:
        if not guest.writer.is_closing():
            message = {"serial": self._serial, "number": guest.number, "orders": self._orders}
            guest.writer.write(msgspec.json.encode(message) + b"\n")

    async def _serve(self, listener: socket.socket) -> None:
        """Until the scratch folder is gone, which is the end of the rig."""
        talks: set[asyncio.Task[None]] = set()

        def accept() -> None:
            with suppress(OSError):
                talk = asyncio.create_task(self._talk(listener.accept()[0]))
                talks.add(talk)
                talk.add_done_callback(talks.discard)

        loop = asyncio.get_running_loop()
        loop.add_reader(listener, accept)
        try:
            while self.path.exists():
                await asyncio.sleep(_CLOSING_SECONDS)
        finally:
            loop.remove_reader(listener)
            listener.close()
            for talk in talks:
                talk.cancel()

    async def _talk(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=connection, limit=_MAX_LINE_BYTES)
        key, guest = next(self._connections), None
        try:
            pid, user = _peer(connection)
            if user != os.geteuid() and not self._is_of_service(pid):
                return
            async for line in reader:
                news = msgspec.json.decode(line, type=_News)
                if guest is None:
                    guest = _Guest(identify(pid or news.pid), -1 if news.forked else next(self._numbers), writer, news)
                    self.was_greeted = True
                    self._guests.add(guest)
                    self._send(guest)
                guest.news = news
                for name, report in news.reports.items():
                    self._reports[name][key] = report
        except (OSError, ValueError, msgspec.DecodeError):
            pass  # A guest that loses its channel lifts its faults.
        finally:
            self._guests -= {guest}
            writer.close()

    def _is_of_service(self, pid: int) -> bool:
        """Under root, any user can reach the socket, since the service may have become one of them."""
        keeper = self._service.command.keeper
        try:
            return keeper is not None and any(parent.pid == keeper.pid for parent in psutil.Process(pid).parents())
        except psutil.Error:
            return False


def _peer(connection: socket.socket) -> tuple[int, int]:
    """Its process and its user. Where the system does not tell, no process, and our own user."""
    if not hasattr(socket, "SO_PEERCRED"):
        return 0, os.geteuid()
    pid, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return pid, user


def _is_paused(process: Identity) -> bool:
    try:
        return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED
    except psutil.Error:
        return True
