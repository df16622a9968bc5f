"""Where a request goes: an origin to connect to, and a target to ask it for."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int
    socket: str = ""  # The path of a Unix socket, which then stands in for host and port.

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"unix:{self.socket}" if self.socket else f"{self.scheme}://{self.authority}"


class Url(NamedTuple):
    origin: Origin
    target: str  # Path and query, ready for the request line.
    credentials: str = ""  # user:password


def is_absolute(text: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]*://|unix:", text) is not None


def quote_target(text: str) -> str:
    """Escape what cannot stand in a request line, and leave the URL's structure as it is."""
    return quote(text, safe="%/:?@!$&'()*+,;=[]~", errors="surrogateescape")


def parse_url(text: str) -> Url:
    """Read `http://host:port/path`, `https://...`, or `unix:/app.sock` with an optional `:/path`."""
    if text.startswith("unix:"):
        socket, _, target = text.removeprefix("unix:").removeprefix("//").partition(":")
        if not socket:
            raise ValueError("unix: names no socket. Write unix:/run/app.sock.")
        return Url(Origin("http", "localhost", 80, socket), quote_target(target or "/"))
    try:
        parts = urlsplit(text)
        port = parts.port
        host = parts.hostname or ""
        host = host if host.isascii() else host.encode("idna").decode()
    except ValueError as error:
        raise ValueError(f"the URL cannot be read ({error}). Write it like http://127.0.0.1:8000/path.") from None
    if parts.scheme not in _DEFAULT_PORTS or not re.fullmatch(r"[\w.:%-]+", host) or port == 0:
        shown = text.rpartition("@")[2][:80]
        raise ValueError(f'"{shown}" is not an HTTP URL. Write it like http://127.0.0.1:8000/path.')
    credentials = f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else ""
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    origin = Origin(parts.scheme, host, port or _DEFAULT_PORTS[parts.scheme])
    return Url(origin, quote_target(target), credentials)


def follow(origin: Origin, target: str, reference: str) -> Url:
    """Where a link on a page leads. It can never lead to a Unix socket other than the page's own."""
    joined = urljoin(f"{origin.scheme}://{origin.authority}{target}", reference)
    if not joined.lower().startswith(("http://", "https://")):
        raise ValueError("it is not an HTTP URL")
    url = parse_url(joined)
    return url._replace(origin=origin) if url.origin[:3] == origin[:3] else url
