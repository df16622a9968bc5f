"""One connection: it turns the bytes that arrive into one whole reply for each request."""

import asyncio
import re
from typing import Protocol, cast

import httptools

from loadproof.wire.body import Body, body_for, too_large
from loadproof.wire.failures import BrokenReplyError, Failure, failure_from
from loadproof.wire.head import Head
from loadproof.wire.plain import PlainReplies
from loadproof.wire.request import Call

MAX_HEAD_BYTES = 256 * 1024
_IRREGULAR = re.compile(rb"\n(?:[ \t]|(?<!\r\n))")


class Owner(Protocol):
    def received(self, head: Head, body: bytes) -> None: ...

    def lost(self, failure: Failure, untouched: bool) -> None:
        """`untouched`: a connection that had served before was closed with no byte of a reply."""


class Connection(asyncio.Protocol):
    __slots__ = (
        "_body",
        "_body_bytes",
        "_complete",
        "_head",
        "_head_bytes",
        "_known_heads",
        "_max_body",
        "_owner",
        "_parser",
        "_partial",
        "_plain",
        "_reusable",
        "_served",
        "_transport",
        "call",
        "is_open",
        "write",
    )

    def __init__(self, owner: Owner, plain: PlainReplies, max_body: int) -> None:
        self._owner = owner
        self._plain = plain
        self._known_heads = plain.known
        self._max_body = max_body
        self._parser: httptools.HttpResponseParser | None = None
        self._served = False
        self._partial = b""  # The start of a head.
        self._head_bytes = 0  # Of this reply, with the interim replies before it.
        self._body_bytes = 0  # As they came, with their framing.
        self._head: Head | None = None
        self._body: Body | None = None
        self._complete = False
        self._reusable = False
        self.call: Call | None = None  # Set while a reply is awaited.
        self.is_open = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self.write = self._transport.write
        self.is_open = True

    def is_usable(self) -> bool:
        return self.is_open and not self._transport.is_closing()

    def close(self) -> None:
        self.call = self._parser = self._body = None
        if self.is_open:
            self.is_open = False
            self._transport.abort()

    def data_received(self, data: bytes) -> None:
        call = self.call
        if call is None:
            self.close()  # Nobody asked. What follows on this connection cannot be trusted.
            return
        if not self._head_bytes:
            raw, ended, body = data.partition(b"\r\n\r\n")
            head = self._known_heads.get(raw)
            if head is None and ended and len(body) <= self._max_body:
                head = self._plain.recognise(data, raw, len(body))
            if head is not None and ended and len(body) == head.length:
                self.call = None
                self._served = True
                self._owner.received(head, body)
                return
        try:
            self._parse(data, call)
            if not self._complete:
                return
            reply = self._take_reply()
        except BrokenReplyError as error:
            self._fail(Failure(*error.args))
        else:
            self._owner.received(*reply)

    def eof_received(self) -> None:
        self.connection_lost(None)

    def connection_lost(self, exc: Exception | None) -> None:
        if self.call is None:
            self.close()
        elif exc is None and self._head is not None and _ends_with_connection(self._head):
            self._reusable = False
            try:
                reply = self._take_reply()
            except BrokenReplyError as error:
                self._fail(Failure(*error.args))
            else:
                self._owner.received(*reply)
        elif self._head_bytes:
            size = f"after {self._body.size:,} bytes of the body" if self._body else "within the head"
            self._fail(Failure("connection closed in the middle of a reply", size))
        else:
            failure = failure_from(exc) if exc else Failure("connection closed with no reply")
            self._fail(failure, untouched=self._served)

    def on_body(self, data: bytes) -> None:
        if self._body is not None and not self._complete:
            self._body.add(data)

    def on_message_begin(self) -> None:
        if self._complete:
            self._reusable = False  # More came than was asked for.

    def on_message_complete(self) -> None:
        self._complete = True

    def _parse(self, data: bytes, call: Call) -> None:
        while self._head is None:
            if not data:
                return
            data = self._parse_head(data, call)
        if data and self._complete:
            self._reusable = False
        elif data:
            self._feed(data)
            self._body_bytes += len(data)
            if self._body_bytes > 2 * self._max_body + MAX_HEAD_BYTES:  # Endless trailers or chunk extensions.
                raise too_large(self._max_body)

    def _parse_head(self, data: bytes, call: Call) -> bytes:
        """Take in bytes of a head, and give back those that follow it."""
        self._head_bytes += len(data)
        raw, rest = _split_head(self._partial + data)
        self._head_bytes -= len(rest or b"")
        if self._head_bytes > MAX_HEAD_BYTES:
            raise BrokenReplyError(f"head over the limit of {MAX_HEAD_BYTES // 1024} KiB")
        if rest is None:
            self._partial = raw
            return b""
        self._partial = b""
        parser = self._feed(raw + b"\r\n\r\n")
        status = parser.get_status_code()
        if 100 <= status < 200 and status != 101:
            self._complete = False
            return rest
        self._head = head = Head(raw, raw.lower(), status)
        self._reusable = parser.should_keep_alive() and status != 101
        if call.method == "HEAD" or status in (101, 204, 304):
            if not self._complete:  # The parser waits for a body that the method rules out.
                self._parser = None
                self._complete = True
                self._reusable = self._reusable or _stays_open(head)
        elif head.has(b"content-encoding"):
            self._body = body_for(head.get(b"content-encoding"), self._max_body, call.keep_body)
        else:
            self._body = Body(self._max_body, call.keep_body)
        return rest

    def _feed(self, data: bytes) -> httptools.HttpResponseParser:
        parser = self._parser = self._parser or httptools.HttpResponseParser(self)
        try:
            parser.feed_data(data)
        except httptools.HttpParserUpgrade:
            self._complete = True
        except httptools.HttpParserError as error:
            if isinstance(error.__context__, BrokenReplyError):
                raise error.__context__ from None
            if not self._complete:
                raise BrokenReplyError("malformed reply", str(error)) from None
            self._reusable = False
        return parser

    def _take_reply(self) -> tuple[Head, bytes]:
        head, body = self._head, self._body
        assert head is not None
        content = body.finish() if body else b""
        if not self._reusable:
            self.close()
        self.call = self._head = self._body = None
        self._head_bytes = self._body_bytes = 0
        self._complete = False
        self._served = True
        return head, content

    def _fail(self, failure: Failure, untouched: bool = False) -> None:
        self.close()
        self._owner.lost(failure, untouched)


def _split_head(data: bytes) -> tuple[bytes, bytes | None]:
    """A head and what follows it; or, while it is not complete, the same bytes and nothing."""
    if not data.startswith(b"HTTP/"):
        data = data.lstrip(b"\r\n")
        if not b"HTTP/".startswith(data[:5]):
            raise BrokenReplyError("the reply is not HTTP/1.1", repr(data[:60])[1:])
    raw, ended, rest = data.partition(b"\r\n\r\n")
    if ended and not _IRREGULAR.search(raw):
        return raw, rest
    # RFC 9112 lets a client accept bare line feeds, and makes it unfold continued lines.
    end = re.search(rb"\r?\n\r?\n", data)
    if not end:
        return data, None
    unfolded = re.sub(rb"\r?\n[ \t]+", b" ", data[: end.start()])
    return re.sub(rb"\r?\n", b"\r\n", unfolded), data[end.end() :]


def _ends_with_connection(head: Head) -> bool:
    coding = head.get(b"transfer-encoding")
    return not coding.lower().endswith("chunked") if coding else not head.has(b"content-length")


def _stays_open(head: Head) -> bool:
    return head.raw.startswith(b"HTTP/1.1") and "close" not in (head.get(b"connection") or "").lower()
