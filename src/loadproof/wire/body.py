"""Taking in a reply's body within a limit, and undoing its compression as it comes."""

import zlib

from loadproof.language.units import show
from loadproof.wire.failures import BrokenReplyError

SAMPLE_BYTES = 4096  # What is kept of a body that no check reads, for an error's sample.
_PIECE_BYTES = 256 * 1024


class Body:
    __slots__ = ("_keep", "_limit", "_pieces", "size")

    def __init__(self, limit: int, keep: bool) -> None:
        self._limit = limit
        self._keep = keep
        self._pieces: list[bytes] = []
        self.size = 0

    def add(self, data: bytes) -> None:
        if self._keep:
            self._pieces.append(data)
        elif self.size < SAMPLE_BYTES:
            self._pieces.append(data[:SAMPLE_BYTES])
        self.size += len(data)
        if self.size > self._limit:
            raise too_large(self._limit)

    def finish(self) -> bytes:
        return b"".join(self._pieces)


class CompressedBody(Body):
    """gzip or deflate. It is unpacked in bounded pieces, so a bomb meets the limit and not the memory."""

    __slots__ = ("_packed_size", "_unpacker")

    def __init__(self, limit: int, keep: bool) -> None:
        super().__init__(limit, keep)
        self._unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
        self._packed_size = 0

    def add(self, data: bytes) -> None:
        self._packed_size += len(data)
        if self._packed_size > self._limit:
            raise too_large(self._limit)
        try:
            while data:
                if self._unpacker.eof:  # A gzip stream may have several members.
                    self._unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
                super().add(self._unpacker.decompress(data, _PIECE_BYTES))
                data = self._unpacker.unused_data or self._unpacker.unconsumed_tail
        except zlib.error as error:
            raise BrokenReplyError("corrupt compressed body", str(error)) from None

    def finish(self) -> bytes:
        super().add(self._unpacker.flush())
        if self._packed_size and not self._unpacker.eof:
            raise BrokenReplyError("corrupt compressed body", "it ends early")
        return super().finish()


def too_large(limit: int) -> BrokenReplyError:
    return BrokenReplyError(
        f"body over the limit of {show(limit, 'bytes')}", "If that is intended, raise http.max_body."
    )


def body_for(encoding: str | None, limit: int, keep: bool) -> Body:
    coding = (encoding or "identity").lower()
    if coding in ("gzip", "x-gzip", "deflate"):
        return CompressedBody(limit, keep)
    if coding != "identity" and keep:
        raise BrokenReplyError("a body in an encoding that cannot be read", f"Content-Encoding: {coding}")
    return Body(limit, keep)
