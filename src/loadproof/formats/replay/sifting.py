"""From a recorded request to one that may be sent, or to the reason why it may not."""

import json
import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus, urlencode

from loadproof.formats.bodies import Body, body_of
from loadproof.formats.credentials import SESSION_IN_PATH
from loadproof.formats.exchanges import Exchange, Pairs
from loadproof.formats.harm import is_harmful
from loadproof.formats.privacy import (
    BEFORE_A_PHONE,
    BEFORE_A_SECRET,
    KEPT_HEADER,
    holds_secret,
    is_secret,
    scrubbed_value,
    shows_secret,
)
from loadproof.formats.scrubbing import synthetic, synthetic_field
from loadproof.formats.triage import WRITES, why_left_out

_LONGEST_URL = 8192
_LONGEST_CACHED = 256
_PRINTABLE = re.compile(r"[ -~]{1,4096}")
_OPTIONAL = {"static assets": "assets", "health checks and monitoring": "monitoring"}
_OVERRIDES = frozenset(("x-http-method-override", "x-http-method", "x-method-override"))
_OF_A_SESSION = re.compile(r"(?i)auth|token|secret|key|sign|sess|cookie|[cx]srf|pass|jwt|credential|principal")
# A proxy or a framework may route by these, to another host or another path.
_OF_A_ROUTE = re.compile(r"(?i)-(?:host|ur[il]|remote|upstream|backend|proxy)(?:-|$)")
_BEFORE_A_KEY = re.compile(rf"{BEFORE_A_SECRET.pattern}|api[_-]?key")
_INNER_PARAMETER = re.compile(r"[?&;#]([^?&;#=]+)=([^?&;#]+)")
_PATH_PARAMETERS = re.compile(r";[^/]*")


class Sendable(NamedTuple):
    method: str
    path: str
    query: str
    headers: Pairs
    body: bytes
    status: int | None  # The recorded one.
    lost_credential: bool  # From its query.

    @property
    def size(self) -> int:
        """Roughly, in memory."""
        headers = sum([len(name) + len(value) + 150 for name, value in self.headers]) if self.headers else 0
        return 400 + len(self.path) + len(self.query) + len(self.body) + headers


def sift(exchange: Exchange, include: Collection[str]) -> Sendable | str:
    path, _, query = exchange.url.partition("?")
    if ";" in path:
        path = SESSION_IN_PATH.sub("", path)
    recorded = body_of(exchange) if exchange.body else None
    if reason := _why_not(exchange, path, include) or _why_unsafe(exchange, recorded, include):
        return reason
    if _has_token(path):
        return "requests with a credential in their path"
    body = _body(recorded) if recorded else b""
    if isinstance(body, str):
        return body
    parts = [(_cached_parameter if len(part) < _LONGEST_CACHED else _parameter)(part) for part in query.split("&")]
    query = "&".join([part for part in parts if part is not None])
    status = exchange.reply.status if exchange.reply else None
    return Sendable(exchange.method, _path(path), query, _headers(exchange.headers), body, status, None in parts)


def _why_not(exchange: Exchange, path: str, include: Collection[str]) -> str | None:
    if len(exchange.url) > _LONGEST_URL:
        return "URLs longer than 8 KiB"
    if reason := why_left_out(exchange, path):
        if (switch := _OPTIONAL.get(reason)) is None:
            return reason
        if switch not in include:
            return _off(reason, switch)
        # With its ending and its agent out of sight, the other reasons get their turn.
        if reason := why_left_out(exchange._replace(headers=()), f"{path}/_"):
            return reason
    if ";" in path and (reason := why_left_out(exchange._replace(headers=()), f"{_PATH_PARAMETERS.sub('', path)}/_")):
        return reason  # Some servers read "..;" as "..".
    return "WebSocket upgrades" if exchange.reply and exchange.reply.status == 101 else None


def _why_unsafe(exchange: Exchange, body: Body | None, include: Collection[str]) -> str | None:
    """Many frameworks let a header stand in for the method."""
    overrides = [value.upper() for name, value in exchange.headers if name.lower() in _OVERRIDES]
    method = overrides[0] if overrides else exchange.method
    if method == "DELETE" or is_harmful(exchange, body.value if body else None):
        return None if "destructive" in include else _off("requests that look destructive", "destructive")
    is_write = method in WRITES or exchange.method in WRITES
    return _off("writes", "writes") if is_write and "writes" not in include else None


def _off(what: str, switch: str) -> str:
    return f'{what} (to send them, add "{switch}" to load.include)'


def _has_token(path: str) -> bool:
    if (word := _BEFORE_A_KEY.search(path)) and any(
        is_secret("key", unquote(segment)) for segment in path[word.end() :].split("/")[1:]
    ):
        return True
    return shows_secret(unquote(path))


def _path(path: str) -> str:
    return _scrubbed_path(path)


def _scrubbed_path(path: str) -> str:
    if not BEFORE_A_PHONE.search(path):
        return synthetic(path)
    segments = path.split("/")
    labels = (label.removesuffix("s") for label in ("", *segments))
    return "/".join(map(synthetic_field, labels, segments))


def _parameter(written: str) -> str | None:
    """None for a credential."""
    name, equals, value = written.partition("=")
    plain_name, plain = unquote_plus(name), unquote_plus(value)
    if is_secret(plain_name, plain) or shows_secret(plain) or shows_secret(plain_name) or _nests_secret(plain):
        return None
    return synthetic(name) + equals + synthetic_field(plain_name, value)


def _nests_secret(value: str) -> bool:
    """A value such as `next` can be a URL, with a path and a query of its own."""
    url = unquote(value)
    if url.startswith(("/", "http")) and _has_token(url.partition("?")[0]):
        return True
    return any(is_secret(name, inner) for name, inner in _INNER_PARAMETER.findall(url))


_cached_parameter = lru_cache(4096)(_parameter)


def _headers(headers: Pairs) -> Pairs:
    return tuple(
        [
            (name, synthetic_field(name, value))
            for name, value in headers
            if name.isascii() and KEPT_HEADER.fullmatch(name.lower()) and _PRINTABLE.fullmatch(value)
            if not (_OF_A_SESSION.search(name) or _OF_A_ROUTE.search(name))
            if not (is_secret(name, value) or shows_secret(value))
        ]
    )


def _body(recorded: Body) -> bytes | str:
    kind, value = recorded
    if kind == "opaque":
        return "requests whose bodies cannot be scrubbed: binary, multipart, over 256 KiB, or text that names a secret"
    if holds_secret("", value):
        return "requests with a credential in their body, such as logins"
    clean = scrubbed_value("", value)
    if kind == "json":  # Written anew even if it seems clean, since a repeated key hides its earlier values.
        return json.dumps(clean, ensure_ascii=False, separators=(",", ":")).encode()
    return (urlencode(clean, doseq=True) if kind == "form" else str(clean)).encode()
