"""The guest's connection to the runner: lines of JSON on a Unix socket.

It uses `_socket`, and binds `poll` at import, because gevent and eventlet replace the usual names later.
"""

from __future__ import annotations

import _socket
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from select import POLLIN, poll
from typing import Any

MAX_ADDRESS_BYTES = 103
_SEND_SECONDS = 2.0


@contextmanager
def short_address(path: str) -> Iterator[str]:
    """A socket's path may be too long to bind or connect to. On Linux, an open folder gives a short way there."""
    if len(os.fsencode(path)) <= MAX_ADDRESS_BYTES or not hasattr(os, "O_PATH"):
        yield path
        return
    folder, name = os.path.split(path)
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/{name}"
    finally:
        os.close(descriptor)


class Channel:
    """Every method but `close` raises OSError once the runner is out of reach."""

    def __init__(self, path: str) -> None:
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        self._unread = b""
        try:
            self._socket.settimeout(_SEND_SECONDS)
            with short_address(path) as address:
                self._socket.connect(address)
        except OSError:
            self._socket.close()
            raise
        self._inode = os.fstat(self._socket.fileno()).st_ino
        self.was_refused = False  # The runner hung up without a word.
        self._has_heard = False

    def send(self, message: dict[str, Any]) -> None:
        self._check()
        self._socket.sendall(json.dumps(message).encode() + b"\n", getattr(_socket, "MSG_NOSIGNAL", 0))

    def receive(self, seconds: float) -> dict[str, Any] | None:
        """The newest message, if one comes in time. Each says all that is wanted, so older ones do not matter."""
        self._check()
        waiter = poll()
        waiter.register(self._socket, POLLIN)
        while waiter.poll(seconds * 1000):
            self._check()
            self.was_refused = not self._has_heard
            if not (data := self._socket.recv(1 << 20)):
                raise ConnectionResetError
            self.was_refused, self._has_heard = False, True
            *lines, self._unread = (self._unread + data).split(b"\n")
            if lines:
                return dict(json.loads(lines[-1]))
        return None

    def close(self) -> None:
        try:
            self._check()
        except OSError:
            return
        self._socket.close()

    def _check(self) -> None:
        """A daemon closes every descriptor, and the number may since have gone to a file of its own."""
        try:
            if os.fstat(self._socket.fileno()).st_ino != self._inode:
                raise ConnectionAbortedError
        except OSError:
            self._socket.detach()
            raise
