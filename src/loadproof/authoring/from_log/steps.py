"""One step that stands for a sample of like requests."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, unquote_plus

from loadproof.authoring.from_log.census import Kind
from loadproof.authoring.from_log.columns import Columns, literal
from loadproof.formats.bodies import body_of, fields_of
from loadproof.formats.credentials import is_csrf, is_secret_name
from loadproof.formats.exchanges import Exchange
from loadproof.formats.folding import values_of
from loadproof.formats.privacy import BEFORE_A_PHONE, BEFORE_A_SECRET, KEPT_HEADER, is_secret, scrubbed

_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
_PRINTABLE = re.compile(r"[ -~]*")
_USUAL_TYPES = {"json": "application/json", "form": "application/x-www-form-urlencoded"}


def step_for(kind: Kind, sample: Sequence[Exchange], columns: Columns) -> dict[str, Any]:
    parts = [exchange.url.partition("?") for exchange in sample]
    path = _path(kind.template, [part[0] for part in parts], columns)
    flags = [scrubbed(name) for name in kind.query if not name.endswith("=")]
    step: dict[str, Any] = {kind.method.lower(): f"{path}?{'&'.join(flags)}" if flags else path}
    if names := [unquote_plus(name[:-1]) for name in kind.query if name.endswith("=")]:
        queries = [fields_of(part[2]) for part in parts]
        step["query"] = _fields([{name: query[name] for name in names} for query in queries], columns)
    body_kind = kind.body[0]
    step |= _headers(sample, _USUAL_TYPES.get(body_kind), columns)
    bodies = [body_of(exchange).value for exchange in sample]
    if body_kind == "form":
        step["form"] = _fields(bodies, columns)
    elif body_kind == "json":
        step["json"] = columns.template("body", bodies)
    elif body_kind == "body":
        step["body"] = _text(bodies, step.get("headers", {}).get("Content-Type", ""), columns)
    return step


def _path(template: str, paths: Sequence[str], columns: Columns) -> str:
    found = [values_of(template, path) for path in paths]
    segments: list[str] = []
    for part in template.split("/"):
        if not part.startswith("{"):
            is_key = is_secret("", part)
            segments.append(columns.secret("path_token", "a token in a path") if is_key else scrubbed(part))
            continue
        name, _, ending = part[1:].partition("}")
        values = [unquote(each[name]) for each in found]
        if BEFORE_A_SECRET.search("/".join(segments)) and any(is_secret("key", value) for value in values):
            segments.append(columns.secret("path_token", "a token in a path") + ending)
            continue
        label = segments[-1].removesuffix("s") if BEFORE_A_PHONE.search(segments[-1]) else name
        segments.append(columns.template(label, values, always_data=True) + ending)
    return "/".join(segments)


def _fields(sample: Sequence[dict[str, Any]], columns: Columns) -> dict[str, Any]:
    """A query or a form. A name that is repeated stands as often as it does in the first request."""
    fields = {}
    for name, first in sample[0].items():
        lists = [each if isinstance(each, list) else [each] for each in (row.get(name, "") for row in sample)]
        count = len(first) if isinstance(first, list) else 1
        label = "csrf_token" if is_csrf(name) else name  # Else `_token` would share the bearer's variable.
        values = [columns.template(label, [each[index % len(each)] for each in lists]) for index in range(count)]
        fields[literal(scrubbed(name))] = values if count > 1 else values[0]
    return fields


def _text(bodies: Sequence[str], content_type: str, columns: Columns) -> Any:
    """In a body of these types a value would be escaped, so one body stands for all."""
    if re.search(r"json|xml|html|urlencoded|\{\{", content_type.lower()):
        return literal(scrubbed(bodies[0]))
    return columns.plain("body", bodies)


def _headers(sample: Sequence[Exchange], usual_type: str | None, columns: Columns) -> dict[str, Any]:
    """Those that most of the requests had, and that can change a reply. No address of a user or host is kept."""
    sent = [{name.lower(): value for name, value in each.headers if _PRINTABLE.fullmatch(value)} for each in sample]
    spelling = {name.lower(): name for each in sample for name, _ in each.headers} | {"content-type": "Content-Type"}
    keys: dict[str, Any] = {}
    headers = {}
    for name, count in Counter(name for each in sent for name in each).items():
        if count * 2 < len(sample) or not _HEADER_NAME.fullmatch(name) or name.startswith("proxy-"):
            continue
        usual = Counter(each[name] for each in sent if name in each).most_common(1)[0][0]
        if name == "authorization" and (auth := _auth(usual, columns)):
            keys["auth"] = auth
        elif is_secret_name(name):
            headers[spelling[name]] = columns.secret(name, f"the whole {spelling[name]} header")
        elif name == "idempotency-key":
            headers[spelling[name]] = "{{idempotency_key}}"
        elif name in ("accept", "content-type"):
            if usual not in ("*/*", usual_type) and "multipart" not in usual:
                headers[spelling[name]] = literal(scrubbed(usual))
        elif KEPT_HEADER.fullmatch(name):
            headers[spelling[name]] = columns.template(name, [each.get(name, usual) for each in sent])
    return keys | ({"headers": headers} if headers else {})


def _auth(value: str, columns: Columns) -> dict[str, Any] | None:
    scheme = value.partition(" ")[0].lower()
    if scheme == "bearer":
        return {"bearer": columns.secret("token", "a bearer token")}
    if scheme == "basic":
        user = columns.secret("user", "a user's name, for basic authentication")
        return {"basic": {"user": user, "password": columns.secret("api_password", "that user's password")}}
    return None
