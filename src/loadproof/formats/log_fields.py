"""Times and request targets, as servers write them down."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from loadproof.language.urls import quote_target

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LOCAL_TIME = re.compile(r"(\d\d?)/([A-Za-z]{3})/(\d{4})[: ](\d\d:\d\d:\d\d(?:\.\d+)?) ?([+-]\d{4})?")
_EPOCH = re.compile(r"[0-9]{1,19}(?:\.[0-9]{1,9})?")
_PLAIN_PATH = re.compile(r"/[\w%/:?@!$&'()*+,;=\[\]~.-]*", re.ASCII)
_ABSOLUTE = re.compile(r"(?i)https?://(?:[^/?@]*@)?[^/?]+")
_ESCAPE = re.compile(rb'\\(?:x([0-9A-Fa-f]{2})|(["\\nrtbv]))')
_LETTERS = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"v": b"\v"}


@lru_cache(256)
def parse_time(text: str) -> float | None:
    """Seconds since 1970, from the common log format's time, ISO 8601, or a count of seconds or their fractions."""
    if _EPOCH.fullmatch(text):
        seconds = float(text)
        while seconds > 1e11:
            seconds /= 1000
        return seconds
    try:
        if local := _LOCAL_TIME.fullmatch(text):
            day, month, year, clock, zone = local.groups("")
            text = f"{year}-{_MONTHS.index(month.lower()) + 1:02}-{day:0>2}T{clock}{zone}"
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def as_sent(text: str) -> bytes:
    """The bytes that text was read from."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def unescaped(text: str) -> str:
    """Undo nginx's `\\xHH` and Apache's `\\"`."""
    raw = _ESCAPE.sub(
        lambda escape: bytes.fromhex(escape[1].decode()) if escape[1] else _LETTERS.get(escape[2], escape[2]),
        as_sent(text),
    )
    return raw.decode(errors="surrogateescape")


def path_and_query(target: str) -> str | None:
    """Ready for a request line, and without any host. None for a target that is no path, such as `*`."""
    if _PLAIN_PATH.fullmatch(target):
        return target
    if origin := _ABSOLUTE.match(target):
        target = "/" + target[origin.end() :].removeprefix("/")
    if not target.startswith("/"):
        return None
    return quote_target(as_sent(target).decode(errors="surrogateescape").partition("#")[0])
