"""HTTP archives, as Chromium, Firefox and Playwright write them."""

import base64
import math
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from loadproof.formats.exchanges import Exchange, Pairs, Reply
from loadproof.formats.recorded import file_beside, list_of, map_of, number_of, read_json, refusal, text_of

MOST_BYTES = 256 * 2**20

_BOUNDARY = "loadproof-part-boundary"


def read_har(path: Path, skipped: Counter[str]) -> Iterator[Exchange]:
    """Every HTTP request that reached the network, in the order in which they began."""
    document = read_json(path, MOST_BYTES, "Record a shorter visit, or export it without content.")
    entries = map_of(map_of(document).get("log")).get("entries")
    if not isinstance(entries, list):
        raise refusal(path, "it has no list at log.entries, so it is not a HAR file. Export it again.")
    exchanges = []
    for entry in map(map_of, entries):
        request = map_of(entry.get("request"))
        method, url = text_of(request.get("method")).strip().upper(), text_of(request.get("url"))
        if not method or not url:
            skipped["entries with no method or URL"] += 1
        elif not url.lower().startswith(("http://", "https://")):
            skipped["entries that are not HTTP, such as WebSockets and data: URLs"] += 1
        elif entry.get("_fromCache"):
            skipped["requests that the browser's cache answered"] += 1
        else:
            headers, body = _request(request, path)
            milliseconds = number_of(entry.get("time"))
            seconds = milliseconds and milliseconds / 1000
            reply = _reply(map_of(entry.get("response")), path)
            exchanges.append(Exchange(method, url.partition("#")[0], headers, body, _start(entry), seconds, reply))
    if all(each.at is not None for each in exchanges):
        exchanges.sort(key=lambda each: each.at or -math.inf)
    return iter(exchanges)


def _start(entry: dict[str, Any]) -> float | None:
    try:
        moment = datetime.fromisoformat(text_of(entry.get("startedDateTime")))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def _pairs(items: object) -> Pairs:
    return tuple((text_of(each.get("name")), text_of(each.get("value"))) for each in map(map_of, list_of(items)))


def _headers(message: dict[str, Any], **otherwise: str) -> Pairs:
    """Firefox joins the values of one name with line breaks. HTTP/2's pseudo-headers repeat the URL."""
    pairs = [
        (name, line.strip())
        for name, value in _pairs(message.get("headers"))
        if name and not name.startswith(":")
        for line in value.split("\n")
    ]
    present = {name.lower().replace("-", "_") for name, _ in pairs}
    pairs += [
        (name.replace("_", "-").title(), line)
        for name, value in otherwise.items()
        if value and name not in present
        for line in value.split("\n")
    ]
    return tuple(pairs)


def _cookies(message: dict[str, Any], separator: str) -> str:
    return separator.join(f"{name}={value}" for name, value in _pairs(message.get("cookies")) if name)


def _request(request: dict[str, Any], path: Path) -> tuple[Pairs, bytes]:
    posted = map_of(request.get("postData"))
    headers = _headers(request, content_type=text_of(posted.get("mimeType")), cookie=_cookies(request, "; "))
    if (body := _content(posted, path)) or not list_of(posted.get("params")):
        return headers, body or b""
    if "multipart/" not in text_of(posted.get("mimeType")).lower():
        return headers, urlencode(_pairs(posted["params"])).encode()
    others = tuple(pair for pair in headers if pair[0].lower() != "content-type")
    parts = "".join(_part(map_of(each)) for each in posted["params"])
    content_type = ("Content-Type", f"multipart/form-data; boundary={_BOUNDARY}")
    return (*others, content_type), f"{parts}--{_BOUNDARY}--\r\n".encode()


def _part(param: dict[str, Any]) -> str:
    name, filename, kind, value = (text_of(param.get(key)) for key in ("name", "fileName", "contentType", "value"))
    head = f'Content-Disposition: form-data; name="{name}"' + (f'; filename="{filename}"' if filename else "")
    head += f"\r\nContent-Type: {kind}" if kind else ""
    return f"--{_BOUNDARY}\r\n{head}\r\n\r\n{value}\r\n"


def _reply(response: dict[str, Any], path: Path) -> Reply | None:
    status = number_of(response.get("status")) or 0
    if not 100 <= status < 600:
        return None  # Blocked and aborted requests have 0 or -1.
    content = map_of(response.get("content"))
    headers = _headers(
        response,
        content_type=text_of(content.get("mimeType")),
        location=text_of(response.get("redirectURL")),
        set_cookie=_cookies(response, "\n"),
    )
    return Reply(int(status), headers, _content(content, path))


def _content(content: dict[str, Any], path: Path) -> bytes | None:
    """Exports that strip a body leave it out or leave it empty, so the two are alike."""
    if attached := text_of(content.get("_file")):
        return file_beside(path, attached).content
    text = text_of(content.get("text"))
    if content.get("encoding") != "base64":
        return text.encode() or None
    try:
        return base64.b64decode(text) or None
    except ValueError:
        return None
