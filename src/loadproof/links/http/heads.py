"""Reading as much of a head as a link needs: what it asks or answers, and where its body ends (RFC 9112, 6.3)."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

CHUNKED = -1
UNTIL_CLOSE = -2

_REQUEST_LINE = re.compile(rb"([\w!#$%&'*+.^`|~-]+) (?:https?://[^/? ]*)?([^? \r\n]*)[^ \r\n]* HTTP/1\.([01])\r?\n")
_REQUEST_START = re.compile(rb"[A-Z-]{1,20}(?: [^ \r\n]*(?: [HTP/1.0]{0,8}(?:\r?\n|\r?\Z)|\Z)|\Z)")
_STATUS_LINE = re.compile(rb"HTTP/1\.[01] ([1-9][0-9]{2})[ \r\n]")
_LENGTH = re.compile(rb"\ncontent-length:(?:[ \t]*([0-9]{1,18})[ \t]*(?=\r?\n))?")  # Empty if it is no number.
_BODY_FIELDS = re.compile(rb"(?im)^(?:content-length|transfer-encoding|content-encoding|trailer):.*\n")


class RequestHead(NamedTuple):
    raw: bytes
    method: bytes
    target: bytes  # Without its query.
    is_old: bool  # HTTP/1.0
    length: int

    @property
    def path(self) -> str:
        return unquote(self.target or b"/")

    @property
    def ends_connection(self) -> bool:
        return self.is_old or b"close" in field(self.raw, b"connection")

    @property
    def awaits_continue(self) -> bool:
        return self.length != 0 and field(self.raw, b"expect") == b"100-continue"


class ReplyHead(NamedTuple):
    raw: bytes
    status: int
    length: int

    def for_plain_body(self, length: int) -> "ReplyHead":
        fields = _BODY_FIELDS.sub(b"", self.raw).rstrip(b"\r\n")
        return ReplyHead(b"%b\r\nContent-Length: %d\r\n\r\n" % (fields, length), self.status, length)


def field(raw: bytes, name: bytes) -> bytes:
    """A field's values, joined and in lower case. So is `name`."""
    return b", ".join(value.strip() for value in re.findall(rb"\n%b:([^\r\n]*)" % name, raw.lower()))


def may_start_request(start: bytes | bytearray) -> bool:
    return _REQUEST_START.match(start) is not None


@lru_cache(maxsize=64)
def request_head(raw: bytes) -> RequestHead | None:
    line = _REQUEST_LINE.match(raw)
    if line is None or (length := _length(raw, 0)) is None or length == UNTIL_CLOSE:
        return None
    return RequestHead(raw, line[1], line[2], line[3] == b"0", length)


@lru_cache(maxsize=64)
def reply_head(raw: bytes) -> ReplyHead | None:
    line = _STATUS_LINE.match(raw)
    if line is None:
        return None
    status = int(line[1])
    length = 0 if status < 200 or status in (204, 304) else _length(raw, UNTIL_CLOSE)
    return None if length is None else ReplyHead(raw, status, length)


def _length(raw: bytes, unstated: int) -> int | None:
    """None if the head is unsound."""
    lowered = raw.lower()
    if lowered.find(b"\ntransfer-encoding:") >= 0:
        return CHUNKED if field(raw, b"transfer-encoding").rpartition(b",")[2].strip() == b"chunked" else UNTIL_CLOSE
    stated = _LENGTH.findall(lowered)
    if not stated:
        return unstated
    return int(stated[0]) if stated[0] and stated.count(stated[0]) == len(stated) else None
