"""A request is its bytes, beside a `Call`: the part that a step fixes once for all its requests."""

from dataclasses import dataclass

from loadproof.evidence.secrets import is_credential
from loadproof.language.urls import Origin, Url

IDEMPOTENT = frozenset({"GET", "HEAD", "OPTIONS", "PUT", "DELETE", "TRACE"})


@dataclass(frozen=True, slots=True)
class Call:
    origin: Origin
    method: str
    timeout_seconds: float
    max_redirects: int = 0
    keep_body: bool = False


def target_of(wire: bytes) -> str:
    start = wire.index(b" ") + 1
    return wire[start : wire.index(b" ", start)].decode("ascii")


def with_cookies(wire: bytes, cookies: bytes) -> bytes:
    """Add cookies to a request. There may be only one Cookie field, so they join one that is there."""
    end = wire.index(b"\r\n\r\n")
    label = wire.find(b"\r\nCookie: ", 0, end)
    if label < 0:
        return b"%b\r\nCookie: %b%b" % (wire[:end], cookies, wire[end:])
    end = wire.index(b"\r\n", label + 2)
    return b"%b; %b%b" % (wire[:end], cookies, wire[end:])


def readdressed(wire: bytes, call: Call, url: Url, method: str) -> bytes:
    """The same request for another URL. Credentials stay with their origin, and a body with its method."""
    head, _, body = wire.partition(b"\r\n\r\n")
    leaves = url.origin != call.origin
    lines = [f"{method} {url.target} HTTP/1.1".encode()]
    if leaves:
        lines.append(f"Host: {url.origin.authority}".encode())
    for line in head.split(b"\r\n")[1:]:
        name = line.partition(b":")[0].decode().lower()
        is_private = leaves and (name == "host" or is_credential(name))
        if not is_private and not (method != call.method and name.startswith("content-")):
            lines.append(line)
    return b"\r\n".join(lines) + b"\r\n\r\n" + (body if method == call.method else b"")
