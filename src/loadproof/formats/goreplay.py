"""GoReplay's capture files, read in flat memory.

A record is a line `type id nanoseconds [latency]` and then raw HTTP, and ends with a line of three monkeys.
Type 1 is a request, 2 the reply with the same id, and 3 a reply to a replay. Records of different ids interleave.
"""

import re
import zlib
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from loadproof.formats.exchanges import Exchange, Pairs, Reply
from loadproof.formats.log_fields import path_and_query
from loadproof.formats.log_files import open_log, reasons, refusal

LARGEST_RECORD = 8 * 2**20

_MOST_WAITING = 5000
_MOST_WAITING_BYTES = 16 * 2**20
_SEPARATOR = "\n\U0001f435\U0001f648\U0001f649".encode()
_META = re.compile(rb"(?:\xef\xbb\xbf)?\s*+([123]) ([\w-]{1,64}) (-?\d{1,20})(?: -?\d{1,20})?[ \r]*\n")
_REQUEST_LINE = re.compile(r"([A-Z][A-Z-]{2,15}) (.+) HTTP/1\.[01]")
_STATUS_LINE = re.compile(r"HTTP/1\.[01] ([1-5][0-9][0-9])\b")
_HEAD_END = re.compile(rb"\n\r{0,2}\n")
_CHUNK = re.compile(rb"(?:\r?\n)?([0-9A-Fa-f]{1,8})(?:;[^\n]*|\r)?\n")
_START = re.compile(r"(?m)^\ufeff?[123] [\w-]{1,64} -?\d+(?: -?\d+)?[ \r]*\n(?:[A-Z-]+ .+ )?HTTP/1\.[01]")
_UNDONE_HEADERS = ("content-length", "transfer-encoding", "content-encoding")


class _UnusableError(Exception):
    """A record is left out. The message is the reason."""


@dataclass(slots=True)
class _Waiting:
    key: bytes
    exchange: Exchange
    size: int


def is_goreplay(start: str) -> bool:
    return _START.search(start) is not None


def read_goreplay(path: Path, skipped: Counter[str]) -> Iterator[Exchange]:
    """Requests in the file's order, not yet scrubbed. Each `url` is a path and query.

    A body is whole and unpacked, and the headers that framed it are gone. Of a reply, only the head is kept.
    """
    pairing = _Pairing()
    has_requests = False
    for line, record in _records(path, skipped):
        try:
            pairing.add(record, line)
        except _UnusableError as error:
            skipped[str(error)] += 1
        has_requests = has_requests or bool(pairing.queue)
        yield from pairing.ready()
    yield from (waiting.exchange for waiting in pairing.queue)
    if not has_requests:
        advice = "Record one with: gor --input-raw :8000 --output-file requests.gor"
        raise refusal(path, f"no request was found in this GoReplay file.{reasons(skipped)} {advice}")


class _Pairing:
    """Holds requests back until their replies come, or until too many wait."""

    def __init__(self) -> None:
        self.queue: deque[_Waiting] = deque()
        self._unanswered: dict[bytes, _Waiting] = {}
        self._early: dict[bytes, tuple[int, float]] = {}  # Status and time of replies that came before their requests.
        self._size = 0

    def add(self, record: bytes, line: int) -> None:
        meta = _META.match(record)
        if meta is None:
            raise _UnusableError("records that do not begin with GoReplay's type, id and time")
        kind, key, at = meta[1], meta[2], int(meta[3]) / 1e9
        if kind == b"1":
            self._add_request(key, _request(record[meta.end() :], at, line + record.count(b"\n", 0, meta.start(1))))
        elif kind == b"2":
            self._add_reply(key, record[meta.end() :], at)

    def ready(self) -> Iterator[Exchange]:
        queue = self.queue
        while queue and (queue[0].exchange.reply or len(queue) > _MOST_WAITING or self._size > _MOST_WAITING_BYTES):
            waiting = queue.popleft()
            self._size -= waiting.size
            if self._unanswered.get(waiting.key) is waiting:
                del self._unanswered[waiting.key]
            yield waiting.exchange

    def _add_request(self, key: bytes, exchange: Exchange) -> None:
        waiting = _Waiting(key, exchange, len(exchange.url) + len(exchange.body) + _size_of(exchange.headers))
        self.queue.append(waiting)
        self._size += waiting.size
        if early := self._early.pop(key, None):
            self._answer(waiting, Reply(early[0]), early[1])
        else:
            self._unanswered[key] = waiting

    def _add_reply(self, key: bytes, message: bytes, at: float) -> None:
        first, headers, _ = _split(message)
        status = _STATUS_LINE.match(first)
        if status is None or status[1] == "100":
            return
        if waiting := self._unanswered.pop(key, None):
            self._answer(waiting, Reply(int(status[1]), headers), at)
            return
        self._early[key] = int(status[1]), at
        if len(self._early) > _MOST_WAITING:
            del self._early[next(iter(self._early))]

    def _answer(self, waiting: _Waiting, reply: Reply, at: float) -> None:
        seconds = round(at - (waiting.exchange.at or 0), 6)  # A float since 1970 is no finer.
        waiting.exchange = waiting.exchange._replace(reply=reply, seconds=seconds if seconds >= 0 else None)
        size = _size_of(reply.headers)
        waiting.size += size
        self._size += size


def _size_of(headers: Pairs) -> int:
    return sum([len(name) + len(value) + 150 for name, value in headers])  # Python's own share is most of it.


def _records(path: Path, skipped: Counter[str]) -> Iterator[tuple[int, bytes]]:
    """Each with its line. Of one that is too large only the start is kept, which is enough for a reply."""
    line, rest = 1, b""
    with open_log(path, skipped) as file:
        for block in iter(partial(file.read1, 2**20), b""):
            *whole, rest = (rest + block).split(_SEPARATOR)
            for record in whole:
                yield line, record
                line += record.count(b"\n") + 1
            if len(rest) > LARGEST_RECORD + 2**20:
                rest = rest[: LARGEST_RECORD + 1000] + rest[-len(_SEPARATOR) :]
    if rest.strip():
        yield line, rest


def _split(message: bytes) -> tuple[str, Pairs, bytes]:
    end = _HEAD_END.search(message)
    head, body = (message[: end.start()], message[end.end() :]) if end else (message, b"")
    first, *lines = head[:65536].decode(errors="surrogateescape").split("\n")
    parts = [line.partition(":") for line in lines]
    return first.rstrip(), tuple([(name, value.strip()) for name, colon, value in parts if colon]), body


def _request(message: bytes, at: float, line: int) -> Exchange:
    if len(message) > LARGEST_RECORD:
        raise _UnusableError("requests larger than 8 MiB")
    first, headers, body = _split(message)
    request = _REQUEST_LINE.fullmatch(first)
    if request is None:
        raise _UnusableError("records that are not HTTP/1 requests")
    url = path_and_query(request[2])
    if url is None:
        raise _UnusableError("requests for no path, such as OPTIONS * and CONNECT")
    framing = {name.lower(): value.lower() for name, value in headers if name.lower() in _UNDONE_HEADERS}
    if framing:
        headers = tuple(header for header in headers if header[0].lower() not in framing)
    return Exchange(request[1], url, headers, _body(body, framing), at, line=line)


def _body(sent: bytes, framing: dict[str, str]) -> bytes:
    length = framing.get("content-length", "0")
    if "chunked" in framing.get("transfer-encoding", ""):
        body = _unchunked(sent)
    elif re.fullmatch(r"[0-9]{1,12}", length) and int(length) <= len(sent):
        body = sent[: int(length)]
    else:
        raise _UnusableError("requests whose bodies were captured only in part")
    if not body or framing.get("content-encoding", "identity") == "identity":
        return body
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        body = unpacker.decompress(body, LARGEST_RECORD)
    except zlib.error:
        body = b""
    if not unpacker.eof:
        raise _UnusableError("requests whose bodies cannot be unpacked")
    return body


def _unchunked(sent: bytes) -> bytes:
    body, position = bytearray(), 0
    while chunk := _CHUNK.match(sent, position):
        position = chunk.end() + int(chunk[1], 16)
        if position == chunk.end():
            return bytes(body)
        body += sent[chunk.end() : position]
    raise _UnusableError("requests whose bodies were captured only in part")
