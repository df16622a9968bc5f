"""A listening port that can refuse callers for a while, without being lost to another program."""

import asyncio
import socket
import sys
from collections.abc import Callable

from loadproof.links.addresses import bound, cannot_listen

_BACKLOG = 4096
_MOST_AT_ONCE = 64
_REST_SECONDS = 0.05  # When descriptors have run out. Callers wait in the backlog meanwhile.


class Listener:
    def __init__(self, host: str, port: int, welcome: Callable[[socket.socket], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._host = host
        self._welcome = welcome
        self._listening = False
        try:
            if not port and sys.platform == "linux":
                # Linux takes back a port of its own choosing when the socket stops listening, so ask for it by number.
                with bound(host, 0, socket.SOCK_STREAM) as probe:
                    self._socket = bound(host, probe.getsockname()[1], socket.SOCK_STREAM)
            else:
                self._socket = bound(host, port, socket.SOCK_STREAM)
        except OSError as error:
            raise cannot_listen(host, port, error) from None
        self.port: int = self._socket.getsockname()[1]
        self.listen()

    def listen(self) -> None:
        if not self._listening:
            try:
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
                self._socket.listen(_BACKLOG)
            except OSError as error:
                raise cannot_listen(self._host, self.port, error) from None
            self._listening = True
            self._watch()

    def refuse(self) -> None:
        if not self._listening:
            return
        self._stop_watching()
        if sys.platform == "linux":
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, False)
            self._socket.shutdown(socket.SHUT_RD)
        else:
            self._socket.close()
            self._socket = bound(self._host, self.port, socket.SOCK_STREAM)

    def close(self) -> None:
        self._stop_watching()
        self._socket.close()

    def _watch(self) -> None:
        if self._listening:
            self._loop.add_reader(self._socket.fileno(), self._accept)

    def _stop_watching(self) -> None:
        self._listening = False
        self._loop.remove_reader(self._socket.fileno())

    def _accept(self) -> None:
        for _ in range(_MOST_AT_ONCE):
            if not self._listening:
                return
            try:
                caller = self._socket.accept()[0]
            except (BlockingIOError, ConnectionError):
                return
            except OSError:
                self._loop.remove_reader(self._socket.fileno())
                self._loop.call_later(_REST_SECONDS, self._watch)
                return
            self._welcome(caller)
