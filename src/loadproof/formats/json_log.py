"""One line of an access log that is written as JSON. Its keys are whatever its author chose."""

import json
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from loadproof.formats.exchanges import Exchange, Reply
from loadproof.formats.log_fields import as_sent, parse_time, path_and_query

# For each, the best key comes first.
_METHOD = ("request_method", "method", "http_method", "verb")
_TARGET = ("request_uri", "uri", "url", "path", "request_path", "request")
_QUERY = ("args", "query_string", "query")
_STATUS = ("status", "status_code", "response_status", "response_code", "response")
_TIME = ("msec", "time_iso8601", "@timestamp", "timestamp", "time", "ts", "time_local")
_HEADERS = {
    "http_user_agent": "User-Agent",
    "user_agent": "User-Agent",
    "host": "Host",
    "http_host": "Host",
    "content_type": "Content-Type",
    "http_content_type": "Content-Type",
    "http_accept": "Accept",
    "http_authorization": "Authorization",
    "http_cookie": "Cookie",
    "http_x_api_key": "X-API-Key",
}
_REQUEST_LINE = re.compile(r"([A-Z][A-Z-]{2,15}) (.+?)(?: HTTP/[\d.]+)?")
_METHOD_NAME = re.compile(r"[A-Z][A-Z-]{2,15}")
_STATUS_CODE = re.compile(r"[1-5][0-9][0-9]")
_SECONDS = re.compile(r"[0-9]{1,6}\.[0-9]+")


def parse_json_line(line: str, number: int) -> Exchange | str | None:
    """The request; or the line of text that Docker has wrapped; or None."""
    fields = _decoded(line)
    if not isinstance(fields, dict):
        return None
    if isinstance(wrapped := fields.get("log"), str):
        is_json = wrapped.startswith("{")
        return parse_json_line(wrapped, number) if is_json else wrapped.rstrip("\n")
    if isinstance(fields.get("request"), dict):
        fields |= fields.pop("request")
    if request := _REQUEST_LINE.fullmatch(_first(fields, ("request", "request_line"))):
        method, target = request.groups()
    else:
        method, target = _first(fields, _METHOD), _first(fields, _TARGET)
        if "?" not in target and (query := _first(fields, _QUERY)):
            target += "?" + query.removeprefix("?")
    url = path_and_query(target)
    if url is None or not _METHOD_NAME.fullmatch(method):
        return None
    status, taken = _first(fields, _STATUS), _first(fields, ("request_time",))
    seconds = float(taken) if _SECONDS.fullmatch(taken) else None
    at = parse_time(_first(fields, _TIME).strip("[]"))
    headers = {name: _first(fields, (key,)) for key, name in _HEADERS.items() if key in fields}
    return Exchange(
        method,
        url,
        tuple(header for header in headers.items() if header[1]),
        as_sent(_first(fields, ("request_body",))),
        at - seconds if at and seconds else at,  # nginx notes the time at a request's end.
        seconds,
        Reply(int(status)) if _STATUS_CODE.fullmatch(status) else None,
        number,
    )


def _decoded(line: str) -> Any:
    try:
        return msgspec.json.decode(line)
    except (ValueError, RecursionError, msgspec.DecodeError):
        pass
    # nginx passes on bytes that are not UTF-8, and without escape=json it writes \xHH.
    repaired = re.sub(r"\\x([0-9A-Fa-f]{2})|\\.", _json_escape, line)
    try:
        return json.loads(repaired, strict=False)
    except (ValueError, RecursionError):
        return None


def _json_escape(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[0]
    return f"\\u{'00' if int(escape[1], 16) < 128 else 'dc'}{escape[1]}"


def _first(fields: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    for key in keys:
        if (value := fields.get(key)) and value != "-" and isinstance(value, str | int | float):
            return str(value)
    return ""
