"""Where proxies may lead and listen. Names are read and never looked up, as everywhere in the guard."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from loadproof.language.guard import is_localhost, is_loopback, permits
from loadproof.language.text import one_line
from loadproof.language.urls import Origin
from loadproof.links.toxiproxy.fields import ApiError

_EVERYWHERE = ("0.0.0.0", "::")
_ADDRESS = re.compile(r"(?:\[([0-9a-f:.]+)\]|((?:[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*\.?)?)):([0-9]{1,5})")


@dataclass(frozen=True)
class Reach:
    api_host: str
    allowed: Sequence[str]

    def upstream(self, text: str) -> Origin:
        host, port = _split(text, "upstream", lowest_port=1)
        origin = Origin("http", host or "localhost", port)
        if not permits(origin, self.allowed):
            raise _refusal("upstream", host, "so nothing is sent to it. If it is yours to test")
        return origin

    def listen(self, text: str) -> tuple[str, int]:
        """Config files often say "everywhere" with no thought of other machines. Unless asked, that is loopback."""
        host, port = _split(text or ":0", "listen", lowest_port=0)
        host = "127.0.0.1" if is_localhost(host) else host or "0.0.0.0"
        if self.api_host in (host, *_EVERYWHERE) or permits(Origin("http", host, port), self.allowed):
            return host, port
        if host in _EVERYWHERE:
            return "127.0.0.1", port
        raise _refusal("listen", host, "so other machines could use the proxy. If they should")


def leads_to_itself(listen: tuple[str, int], upstream: Origin) -> bool:
    host, port = listen
    target = "127.0.0.1" if is_localhost(upstream.host) else upstream.host
    return port == upstream.port and (host == target or (host in _EVERYWHERE and is_loopback(target)))


def _split(text: str, key: str, lowest_port: int) -> tuple[str, int]:
    match = _ADDRESS.fullmatch(text.strip().lower())
    if not match or not lowest_port <= int(match[3]) < 2**16:
        fix = f'"{one_line(text, 80)}" is not a host and a port. Write it like 127.0.0.1:6379.'
        raise ApiError(400, f"bad request body: {key}: {fix}", key, fix)
    return match[1] or match[2], int(match[3])


def _refusal(key: str, host: str, reason: str) -> ApiError:
    fix = f"{host} is not this machine's loopback, {reason}, start loadproof proxy with --allow {host}."
    return ApiError(400, f"{key} not allowed: {fix}", key, fix)
