"""A request's bytes, from the arguments of a call. The plan's headers are compiled once."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from loadproof.evidence.secrets import is_credential
from loadproof.language.templates import Scope
from loadproof.language.urls import Origin, is_absolute, parse_url, quote_target
from loadproof.traffic.filling import as_bytes, as_fill, for_header, for_url, joined
from loadproof.traffic.requests import framed, header_lines
from loadproof.traffic.workload import Header, ProgramSpec

Status = int | Collection[int] | None

_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
is_plain_path = re.compile(r"/[A-Za-z0-9%/:?@!$&'()*+,;=\[\]~._-]*").fullmatch
_VARYING = re.compile(r"(?<=/)(?!v[0-9]+(?:/|$))[^/]*[0-9@%][^/]*")
FORM_TYPE = b"application/x-www-form-urlencoded"
_BELOW_400 = frozenset(range(100, 400))
_encode_json = msgspec.json.Encoder().encode


class Extras(NamedTuple):
    """What a request has besides its method and URL."""

    headers: Mapping[str, object]
    content_type: bytes
    body: bytes | None


class Composer:
    """For one identity on one journey."""

    def __init__(self, spec: ProgramSpec, headers: tuple[Header, ...], constants: Scope) -> None:
        self._origin = spec.origin
        self._prefix, _, self._query = spec.target.partition("?")
        self._prefix = self._prefix.rstrip("/")
        lines = header_lines(spec.origin.authority if spec.origin else "", (*headers, *spec.headers), constants)
        self._lines = {name: as_fill(line) for name, line in lines.items()}
        self._head = head = joined(lines.values())
        self.ending = b""  # All of a request after its path, where that never varies.
        if isinstance(head, bytes) and spec.origin and not self._prefix and not self._query:
            self.ending = b" HTTP/1.1\r\n%b\r\n" % head

    def address(self, url: str, query: Mapping[str, object] | None) -> tuple[Origin, str]:
        origin, more = self._origin, self._query
        if origin and is_plain_path(url):
            target = self._prefix + url
        elif is_absolute(url):
            origin, target, credentials = parse_url(url)
            more = ""
            if credentials:
                raise ValueError("this URL holds a password. Send it in an Authorization header instead")
        elif origin is None:
            raise ValueError("this is a path, and the plan has no target. Add one, or give a whole URL")
        elif url.startswith("/"):
            target = self._prefix + quote_target(url.partition("#")[0])
        else:
            raise ValueError(f'"{url[:80]}" is not a path or a URL. Begin it with / or http://')
        if query or more:
            more = "&".join(filter(None, (more, _form(query or {}).decode())))
            target += ("&" if "?" in target else "?") + more
        return origin, target

    def wire(self, method: str, origin: Origin, target: str, extras: Extras | None, values: Scope) -> bytes:
        start = f"{method} {target} HTTP/1.1\r\n".encode()
        if extras is None and origin is self._origin:
            head = self._head
            return start + (head if isinstance(head, bytes) else head(values)) + b"\r\n"
        leaves = self._origin is not None and origin != self._origin  # The plan's credentials stay with its target.
        lines = {name: fill(values) for name, fill in self._lines.items() if not (leaves and is_credential(name))}
        if origin != self._origin:
            lines["host"] = f"Host: {origin.authority}\r\n".encode()
        headers, content_type, body = extras or Extras({}, b"", None)
        if content_type:
            lines.setdefault("content-type", b"Content-Type: %b\r\n" % content_type)
        for name, value in headers.items():
            lines[name.lower()] = _label(name) + for_header(value) + b"\r\n"
        return start + b"".join(lines.values()) + (b"\r\n" if body is None else framed(body))


def extras_of(method: str, options: Mapping[str, Any]) -> Extras | None:
    kinds = [kind for kind in ("json", "form", "body") if options.get(kind) is not None]
    headers = options.get("headers") or {}
    match kinds:
        case []:
            body = b"" if method in ("POST", "PUT", "PATCH") else None
            return Extras(headers, b"", body) if headers or body is not None else None
        case ["json"]:
            return Extras(headers, b"application/json", _encode_json(options["json"]))
        case ["form"]:
            return Extras(headers, FORM_TYPE, _form(options["form"]))
        case ["body"]:
            body = options["body"]
            return Extras(headers, b"", body.encode() if isinstance(body, str) else bytes(memoryview(body)))
    raise TypeError(f"{' and '.join(kinds)} exclude each other. Keep one")


def statuses_of(status: Status) -> frozenset[int]:
    if status is None:
        return _BELOW_400
    statuses = frozenset((status,) if isinstance(status, int) else status)
    if not statuses or not all(isinstance(each, int) and 100 <= each < 600 for each in statuses):
        raise ValueError(f"{status!r} is not a status. Write 200, (200, 404) or range(200, 300)")
    return statuses


def check_method(method: str) -> None:
    if not _TOKEN.fullmatch(method):
        raise ValueError(f"{method!r} is not an HTTP method")


def pattern_of(url: str) -> str:
    """What names a request that has no name: its path, with the parts that look like values made alike."""
    path = url.partition("?")[0]
    if path.startswith("/"):
        return _VARYING.sub("{id}", path)
    origin, target, _ = parse_url(path)
    return f"{origin.scheme}://{origin.host}{pattern_of(target)}"


@lru_cache(256)
def _label(name: str) -> bytes:
    if not _TOKEN.fullmatch(name):
        raise ValueError(f"{name!r} is not a header name. Use letters, digits and -")
    if name.lower() in ("content-length", "transfer-encoding"):
        raise ValueError(f"loadproof frames the body itself. Remove the header {name}")
    return as_bytes("Cookie" if name.lower() == "cookie" else name) + b": "


def _form(fields: Mapping[str, object]) -> bytes:
    return b"&".join(
        for_url(name) + b"=" + for_url(value)
        for name, given in fields.items()
        for value in (given if isinstance(given, list | tuple) else (given,))
    )
