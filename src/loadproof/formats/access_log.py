"""Access logs of nginx and Apache, read line by line in flat memory.

A log does not say its format, and most are some variation on the combined one. So each line is searched for what
all have: a quoted request, a status after it, and a time. That is also many times faster than a general parser.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from io import TextIOWrapper
from pathlib import Path

from loadproof.formats.exchanges import Exchange, Pairs, Reply
from loadproof.formats.json_log import parse_json_line
from loadproof.formats.log_fields import parse_time, path_and_query, unescaped
from loadproof.formats.log_files import open_log, reasons, refusal
from loadproof.language.encodings import encoding_of_start

LONGEST_LINE = 2**20

_NOT_A_LOG_LINE = "lines in no known log format"
_MOST_LINES_BEFORE_A_REQUEST = 100_000

_QUOTED = r'[^"\\]*+(?:\\.[^"\\]*+)*+'
_REQUEST = re.compile(
    rf'"([A-Z][A-Z-]{{2,15}}) ({_QUOTED})"[ \t]++(?:status[=:])?"?([1-5][0-9][0-9])\b"?'
    rf'(?:[ \t]++(?:[0-9]++|-)(?![^ \t])(?: "{_QUOTED}" "({_QUOTED})")?)?'
)
_TIME = re.compile(
    r"\d\d?/[A-Za-z]{3}/\d{4}[: ]\d\d:\d\d:\d\d(?:\.\d+)?(?: [+-]\d{4})?"
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?"
    r"|(?<![\w.])[12]\d{9}(?:\.\d{3,6}|\d{3}|\d{6})?(?![\w.])"
)
_MSEC = re.compile(r"(?<![\w.])[12]\d{9}\.\d{3}(?![\w.])")
_REQUEST_TIME = re.compile(r'\b(?:rt|request_time)[=:]"?([0-9]{1,6}\.[0-9]{3})\b')
_VIRTUAL_HOST = re.compile(r"([A-Za-z][\w.-]*+)(?::\d+)? [0-9a-f.:]++ \S++ \S++ \[")
_JUNK = (
    (re.compile(r'"(?:\\x16\\x03|\\u0016\\u0003)'), "TLS handshakes sent to a plain HTTP port"),
    (re.compile(r'"-?"[ \t]+4\d\d |"request": ?"-?"'), "connections that sent no request"),
    (re.compile(r"\[(?:\w+:)?(?:emerg|alert|crit|error|warn|notice|info|debug)\]"), "lines of an error log"),
    (re.compile(r'" 4\d\d \S'), "malformed requests, which the server refused"),
)
_reply = cache(lambda status: Reply(int(status)))


def is_access_log(start: str) -> bool:
    """Whether a file that begins with this text is an access log. Junk and a title may come first."""
    lines = [line for line in start.splitlines()[:200] if line.strip()]
    found = [_parse(line, 0) for line in lines]
    requests = sum(isinstance(each, Exchange) and (each.at is not None or each.reply is not None) for each in found)
    return requests > 0 and found.count(_NOT_A_LOG_LINE) <= 3 + 3 * requests


def read_access_log(path: Path, skipped: Counter[str]) -> Iterator[Exchange]:
    """Requests in the file's order, which is that of their ends. Each `url` is a path and query, not yet scrubbed."""
    has_requests = False
    for number, line in _lines(path, skipped):
        found = _parse(line, number)
        if not isinstance(found, str):
            has_requests = True
            yield found
        elif line.strip(" \t\0\x1a\ufeff"):
            skipped[found] += 1
            if not has_requests and number > _MOST_LINES_BEFORE_A_REQUEST:
                break
    if not has_requests:
        raise refusal(
            path,
            f"no request was found in this log.{reasons(skipped)} A line needs a quoted request and then a status, "
            'as in "GET /orders HTTP/1.1" 200, or must be JSON with the key "request" or "request_uri".',
        )


def _lines(path: Path, skipped: Counter[str]) -> Iterator[tuple[int, str]]:
    with open_log(path, skipped) as file:
        start = file.peek(4096)[:4096]
        is_truncated = start.startswith(bytes(4))  # Rotation by truncating leaves zeros, which are not UTF-16.
        encoding = "utf-8" if is_truncated else encoding_of_start(start) or "utf-8"
        with TextIOWrapper(file, encoding, "surrogateescape" if "utf-8" in encoding else "replace") as text:
            read = partial(text.readline, LONGEST_LINE)
            for number, line in enumerate(iter(read, ""), 1):
                if len(line) < LONGEST_LINE:
                    yield number, line.rstrip("\n")
                    continue
                skipped["lines longer than 1 MiB"] += 1
                while line and not line.endswith("\n"):
                    line = read()


def _parse(line: str, number: int) -> Exchange | str:
    """A line's request, or the reason why it has none."""
    if line.lstrip(" \t\ufeff").startswith("{"):
        found = parse_json_line(line.lstrip("\ufeff"), number)
        if isinstance(found, Exchange):
            return found
        line = found or line
    request = _REQUEST.search(line)
    if request is None:
        return next((reason for sign, reason in _JUNK if sign.search(line)), _NOT_A_LOG_LINE)
    method, target, status, agent = request.groups()
    target = target.rpartition(" HTTP/")[0] or target
    url = path_and_query(unescaped(target) if "\\" in target else target)
    if url is None:
        return "requests for no path, such as OPTIONS * and CONNECT"
    before, after = line[: request.start()], line[request.end() :]
    at, seconds = _timing(before, after)
    headers: Pairs = (("User-Agent", agent),) if agent and agent != "-" else ()
    if host := _VIRTUAL_HOST.match(before):
        headers += (("Host", host[1]),)
    return Exchange(method, url, headers, b"", at, seconds, _reply(status), number)


def _timing(before: str, after: str) -> tuple[float | None, float | None]:
    """When a request began and how long it took, from the text on either side of it."""
    at = parse_time(before[before.rfind("[") + 1 : -2]) if before.endswith("] ") else None
    if at is None and (written := _TIME.search(before) or _TIME.search(after)):
        at = parse_time(written[0])
    if at is None or not after:
        return at, None
    if (finer := _MSEC.search(after)) and abs(float(finer[0]) - at) < 2:
        at = float(finer[0])
    if taken := _REQUEST_TIME.search(after):
        return at - float(taken[1]), float(taken[1])  # nginx notes the time at a request's end.
    return at, None
