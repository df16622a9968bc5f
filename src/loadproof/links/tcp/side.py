"""One of a connection's two sockets: the caller's or the service's."""

import asyncio
import errno
import os
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from typing import cast

_NO_LINGER = struct.pack("ii", 1, 0)
_LAST_WORDS_BYTES = 2**16
_GRACE_SECONDS = 0.5  # For the last bytes to get out, before a socket that is ending is made to.


class End(Enum):
    """How a stream ends. It travels behind the data, and effects hold it up as they do the data."""

    CLOSE = auto()  # This direction only.
    CUT = auto()  # The whole connection, in good order.
    RESET = auto()


Piece = bytes | End
Take = Callable[[Piece], None]


def discard(piece: Piece) -> None:
    pass


def reset_on_close(raw: socket.socket) -> None:
    with suppress(OSError):
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)


class Side(asyncio.Protocol):
    """What it reads goes to `forward`. `changed` is called when `write`, `congested` or `gone` has changed."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self.forward: Callable[[bytes], None] = discard
        self.forward_end: Take = discard
        self.write: Callable[[bytes], None] = self._keep
        self.congested = False
        self.gone = False
        self._changed = changed
        self._transport: asyncio.Transport | None = None
        self._early: list[Piece] = []  # What came for it before it was connected.
        self._reading = True
        self._heard_close = False
        self._said_close = False
        self._deadline: asyncio.TimerHandle | None = None

    def data_received(self, data: bytes) -> None:
        self.forward(data)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self.write = self._transport.write
        self.congested = False
        early, self._early = self._early, []
        for piece in early:
            if isinstance(piece, End):
                self.end(piece)
            else:
                self.write(piece)
        self._changed()

    def eof_received(self) -> bool:
        assert self._transport
        self._heard_close = True
        # libuv takes an RST that comes together with data for an ordinary close.
        error = self._transport.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        if error == errno.ECONNRESET:
            self.forward_end(End.RESET)
            return False
        self.forward_end(End.CLOSE)
        return not self._said_close

    def connection_lost(self, exc: Exception | None) -> None:
        self.gone = True
        self.write = discard
        self.congested = False
        self._early.clear()
        if self._deadline:
            self._deadline.cancel()
        if exc:
            self._read_last_words()
            self.forward_end(End.RESET)
        self._changed()

    def pause_writing(self) -> None:
        self.congested = True
        self._changed()

    def resume_writing(self) -> None:
        self.congested = False
        self._changed()

    def read(self, wanted: bool) -> None:
        transport = self._transport
        if wanted != self._reading and transport and not self._heard_close and not transport.is_closing():
            self._reading = wanted
            (transport.resume_reading if wanted else transport.pause_reading)()

    def end(self, how: End) -> None:
        """Pass an end on to the peer, behind what has been written."""
        transport = self._transport
        if self.gone or (transport and transport.is_closing()):
            return
        if transport is None:
            self._early.append(how)
            return
        self.write = discard
        if how is End.RESET:
            reset_on_close(transport.get_extra_info("socket"))
            transport.close()
            self._after_grace(transport.abort)
        elif self._heard_close:
            transport.close()
        else:
            if not self._said_close:
                self._said_close = True
                transport.write_eof()
            if how is End.CUT:
                # Closing with data unread would send an RST, which could overtake the last bytes.
                self._after_grace(transport.close)
        self._changed()

    def _read_last_words(self) -> None:
        """A write can fail before what the peer said last, often its reason for leaving, has been read."""
        if self._transport and not self._heard_close:
            with suppress(OSError):
                if data := os.read(self._transport.get_extra_info("socket").fileno(), _LAST_WORDS_BYTES):
                    self.forward(data)

    def _after_grace(self, finish: Callable[[], None]) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = asyncio.get_running_loop().call_later(_GRACE_SECONDS, finish)

    def _keep(self, data: bytes) -> None:
        self._early.append(data)
        if not self.congested:
            self.pause_writing()
