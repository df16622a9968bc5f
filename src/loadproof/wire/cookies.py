"""A user's cookies, by RFC 6265. The standard library's jar costs several times a whole request."""

import contextlib
import time
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from loadproof.language.guard import is_loopback
from loadproof.language.urls import Origin

_MOST_COOKIES = 180
_LONGEST_COOKIE = 8192


class Cookie(NamedTuple):
    name: str
    value: str
    domain: str
    path: str
    host_only: bool
    secure: bool
    expires: float


Jar = dict[tuple[str, str, str], Cookie]


def store(jar: Jar, field: bytes, origin: Origin, target: str) -> Cookie | None:
    """Take in one Set-Cookie field, and give the cookie if it was kept."""
    pair, *rest = field.decode("latin-1").split(";")
    name, equals, value = (part.strip() for part in pair.partition("="))
    if not name or not equals or len(field) > _LONGEST_COOKIE:
        return None
    attributes = {key.strip().lower(): text.strip() for key, _, text in (item.partition("=") for item in rest)}
    domain = attributes.get("domain", "").lstrip(".").lower() or origin.host
    if domain != origin.host and not ("." in domain and _is_below(origin.host, domain)):
        return None
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = target.partition("?")[0].rpartition("/")[0] or "/"
    # Browsers count loopback as a secure place, and services in development rely on that.
    secure = "secure" in attributes and not is_loopback(origin.host)
    cookie = Cookie(name, value, domain, path, not attributes.get("domain"), secure, _expiry(attributes))
    if cookie.expires <= time.time():
        jar.pop((domain, path, name), None)
        return None
    jar[domain, path, name] = cookie
    if len(jar) > _MOST_COOKIES:
        del jar[next(iter(jar))]
    return cookie


def header_for(jar: Jar, origin: Origin, target: str) -> bytes:
    path = target.partition("?")[0]
    now = time.time()
    cookies = [
        cookie
        for cookie in jar.values()
        if (cookie.domain == origin.host or (not cookie.host_only and _is_below(origin.host, cookie.domain)))
        and (path == cookie.path or path.startswith(cookie.path.removesuffix("/") + "/"))
        and (origin.scheme == "https" or not cookie.secure)
        and cookie.expires > now
    ]
    cookies.sort(key=lambda cookie: -len(cookie.path))
    return "; ".join(f"{cookie.name}={cookie.value}" for cookie in cookies).encode("latin-1")


def _is_below(host: str, domain: str) -> bool:
    is_address = ":" in host or host.rpartition(".")[2].isdigit()
    return host.endswith("." + domain) and not is_address


def _expiry(attributes: dict[str, str]) -> float:
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        return time.time() + int(attributes["max-age"])
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        moment = parsedate_to_datetime(attributes["expires"])
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return float("inf")
