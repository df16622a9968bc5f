"""One client's connection to the API.

It reads requests with the links' own splitter. httptools drops the body of one that offers an upgrade, as Java's do.
"""

import asyncio
import json
import secrets
from http.client import responses
from typing import cast
from urllib.parse import unquote

from loadproof.links.http.heads import RequestHead, field, request_head
from loadproof.links.http.splitter import Splitter
from loadproof.links.toxiproxy.api import Api
from loadproof.links.toxiproxy.fields import ApiError
from loadproof.links.toxiproxy.proxies import Proxies

_LARGEST_BODY_BYTES = 2**20
_TOO_LARGE = "request body too large: the limit is 1 MiB"
_LINGER_SECONDS = 2.0  # Closing on a client that is still sending would reset it before it reads why.


class Conversation(asyncio.Protocol):
    _transport: asyncio.Transport
    _request: RequestHead

    def __init__(self, proxies: Proxies) -> None:
        self._proxies = proxies
        self._splitter = Splitter(self)
        self._body = bytearray()
        self._is_over = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._splitter.feed(data)

    def pause_writing(self) -> None:
        self._transport.pause_reading()

    def resume_writing(self) -> None:
        self._transport.resume_reading()

    def head(self, raw: bytes) -> int | None:
        request = request_head(raw)
        if request is None or self._is_over:
            return None
        self._request = request
        # Any web page can make a browser send to loopback.
        if field(raw, b"user-agent").startswith(b"mozilla/") or field(raw, b"origin"):
            self._refuse(403, "user agent not allowed: this API is not for browsers")
        elif request.length > _LARGEST_BODY_BYTES:
            self._refuse(413, _TOO_LARGE)
        elif request.awaits_continue:
            self._transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        return request.length

    def body(self, data: bytes) -> None:
        if not self._is_over:
            self._body += data
            if len(self._body) > _LARGEST_BODY_BYTES:
                self._refuse(413, _TOO_LARGE)

    def framing(self, data: bytes) -> None:
        pass

    def done(self) -> None:
        if self._is_over:
            return
        request = self._request
        path = [unquote(part) for part in request.target.split(b"/")[1:]]
        try:
            status, content = Api(self._proxies, bytes(self._body)).respond(request.method.decode(), path)
        except ApiError as error:
            status, content = error.status, {"error": str(error), "status": error.status}
        self._body.clear()
        self._send(status, None if request.method == b"HEAD" else content, last=request.ends_connection)

    def stray(self, data: bytes) -> None:
        pass

    def lost(self) -> None:
        self._refuse(400, "bad request: it is not HTTP/1, or its head is over 64 KiB")

    def _refuse(self, status: int, message: str) -> None:
        if not self._is_over:
            self._send(status, {"error": message, "status": status}, last=True)

    def _send(self, status: int, content: object, *, last: bool) -> None:
        lines = [f"HTTP/1.1 {status} {responses[status]}", f"X-Toxiproxy-Request-Id: {secrets.token_hex(10)}"]
        body = b"" if content is None else json.dumps(content, separators=(",", ":")).encode()
        if status != 204:
            kind = "application/json" if status < 400 else "text/plain; charset=utf-8"
            lines += [f"Content-Type: {kind}", f"Content-Length: {len(body)}"]
        if last:
            lines.append("Connection: close")
        self._transport.write("\r\n".join([*lines, "", ""]).encode() + body)
        if last:
            self._is_over = True
            self._transport.write_eof()
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._transport.close)
