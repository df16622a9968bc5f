"""Finding where HTTP/1 messages and their bodies begin and end, without changing a byte.

A parser such as httptools does not say which bytes it has consumed, and refuses what a link must still carry.
"""

import re
from collections.abc import Callable
from typing import Protocol

from loadproof.links.http.heads import CHUNKED, UNTIL_CLOSE

_LONGEST_HEAD = 2**16
_BLANK_LINE = re.compile(rb"\n\r?\n")
_LINE_ENDS = re.compile(rb"[\r\n]+")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*[;\r\n]")


class Reader(Protocol):
    """Every byte goes to exactly one of these methods, in order."""

    def head(self, raw: bytes) -> int | None:
        """Give the body's length. None leaves the head untaken, and means that this is not HTTP any more."""

    def body(self, data: bytes) -> None: ...

    def framing(self, data: bytes) -> None:
        """Chunk sizes and trailers."""

    def done(self) -> None: ...

    def stray(self, data: bytes) -> None:
        """What belongs to no message."""

    def lost(self) -> None:
        """All that follows is stray."""


class Splitter:
    def __init__(self, reader: Reader) -> None:
        self.partial = bytearray()  # The start of a head.
        self.is_between = True  # Messages, with nothing of the next one seen.
        self.is_lost = False
        self.runs_until_close = False
        self._reader = reader
        self._step: Callable[[bytes, int], int] = self._head
        self._after_body: Callable[[], None] = self._finish
        self._on_line: Callable[[bytes], None] = self._size_line
        self._left = 0
        self._line = bytearray()

    def feed(self, data: bytes) -> None:
        at = 0
        while at < len(data):
            at = self._step(data, at)

    def give_up(self) -> None:
        if not self.is_lost:
            self.is_lost = True
            self.is_between = False
            self._step = self._stray
            self._reader.lost()
            partial, self.partial = self.partial, bytearray()
            if partial:
                self._reader.stray(bytes(partial))

    def _head(self, data: bytes, at: int) -> int:
        partial = self.partial
        if not partial and (blank := _LINE_ENDS.match(data, at)):
            self._reader.stray(blank[0])
            return blank.end()
        self.is_between = False
        before = len(partial)
        partial += data[at : at + 4096]
        found = _BLANK_LINE.search(partial, max(0, before - 2))
        if found:
            del partial[found.end() :]
        at += len(partial) - before
        if found and (length := self._reader.head(bytes(partial))) is not None:
            partial.clear()
            self._begin_body(length)
        elif found or len(partial) > _LONGEST_HEAD:
            self.give_up()
        return at

    def _begin_body(self, length: int) -> None:
        if length == CHUNKED:
            self._expect_line(self._size_line)
        elif length == UNTIL_CLOSE:
            self.runs_until_close = True
            self._expect_body(2**63, self._finish)
        elif length:
            self._expect_body(length, self._finish)
        else:
            self._finish()

    def _finish(self) -> None:
        self.is_between = True
        self._step = self._head
        self._reader.done()

    def _expect_body(self, length: int, then: Callable[[], None]) -> None:
        self._left = length
        self._after_body = then
        self._step = self._body

    def _body(self, data: bytes, at: int) -> int:
        part = data[at : at + min(self._left, len(data))]
        self._left -= len(part)
        self._reader.body(part)
        if not self._left and not self.is_lost:
            self._after_body()
        return at + len(part)

    def _expect_line(self, then: Callable[[bytes], None]) -> None:
        self._on_line = then
        self._step = self._framing

    def _framing(self, data: bytes, at: int) -> int:
        end = data.find(b"\n", at) + 1 or len(data)
        self._line += data[at:end]
        self._reader.framing(data[at:end])
        if len(self._line) > _LONGEST_HEAD:
            self.give_up()
        elif self._line.endswith(b"\n") and not self.is_lost:
            line = bytes(self._line)
            self._line.clear()
            self._on_line(line)
        return end

    def _size_line(self, line: bytes) -> None:
        size = _CHUNK_SIZE.match(line)
        if size is None:
            self.give_up()
        elif length := int(size[1], 16):
            self._expect_body(length, lambda: self._expect_line(self._chunk_end))
        else:
            self._expect_line(self._trailer_line)

    def _chunk_end(self, line: bytes) -> None:
        if line.strip():
            self.give_up()
        else:
            self._expect_line(self._size_line)

    def _trailer_line(self, line: bytes) -> None:
        if not line.strip():
            self._finish()

    def _stray(self, data: bytes, at: int) -> int:
        self._reader.stray(data[at:])
        return len(data)
