"""One operation as one step: its path, the parameters that it requires, and a body."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from loadproof.authoring.from_document import reasons
from loadproof.authoring.from_document.credentials import HEADER_NAME, Proof
from loadproof.authoring.from_document.replies import good_responses
from loadproof.authoring.from_document.scalars import Made
from loadproof.authoring.from_document.shapes import Shapes, type_of
from loadproof.authoring.from_document.styles import header_text, path_text, query_pairs, text_of
from loadproof.authoring.from_document.values import Lookup, Sampler
from loadproof.authoring.from_document.words import escaped, is_id, joined, word_set
from loadproof.formats.openapi import Media, Operation, Parameter
from loadproof.language.urls import quote_target

_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+", re.ASCII)
_NOT_OURS = word_set("accept content-type content-length transfer-encoding connection host authorization cookie")
_PER_REQUEST = word_set("idempotencykey xidempotencykey xrequestid requestid xcorrelationid correlationid")


@dataclass
class Request:
    operation: Operation
    step: dict[str, Any]  # As a plan has it.
    doubts: list[str] = field(default_factory=list)
    sent: Mapping[str, Any] = field(default_factory=dict)  # The fields of its body.
    comment: str = ""


def request_for(operation: Operation, shapes: Shapes, proof: Proof, ids: Mapping[str, str], lookup: Lookup) -> Request:
    """`ids` holds a template for each parameter that the journey has a value for."""
    request = Request(operation, {})
    sampler = Sampler(shapes, lookup)
    path: dict[str, str] = {}
    query = {escaped(name): text for (place, name), text in proof.fields.items() if place == "query"}
    headers = {name: text for (place, name), text in proof.fields.items() if place == "header"}
    cookies = {name: text for (place, name), text in proof.fields.items() if place == "cookie"}
    for parameter in operation.parameters:
        name, place = parameter.name, parameter.place
        is_unfit = place in ("header", "cookie") and (name.lower() in _NOT_OURS or not HEADER_NAME.fullmatch(name))
        if not parameter.required or (place, name) in proof.fields or is_unfit:
            continue
        made = Made(None, ids[name]) if name in ids else _value(parameter, operation, shapes, sampler)
        request.doubts += made.doubts
        if place == "path":
            path[name] = path_text(parameter, made.written)
        elif place == "query":
            query |= query_pairs(parameter, escaped(name), made.written)
        else:
            (headers if place == "header" else cookies)[name] = header_text(parameter, made.written)
    if cookies:
        headers["Cookie"] = "; ".join(f"{name}={text}" for name, text in cookies.items())
    headers |= _accept(operation)
    body = _body(request, shapes, lookup, headers)
    parts = {"query": query, "headers": headers, "auth": proof.auth}
    request.step = (
        {operation.method.lower(): _path(operation.path, path)} | {k: v for k, v in parts.items() if v} | body
    )
    return request


def _path(template: str, values: Mapping[str, str]) -> str:
    parts = enumerate(re.split(r"\{([^{}/]+)\}", template))
    return "".join(
        values[part] if index % 2 else quote_target(part.encode(errors="replace").decode()) for index, part in parts
    )


def _value(parameter: Parameter, operation: Operation, shapes: Shapes, sampler: Sampler) -> Made:
    if parameter.place == "header" and joined(parameter.name) in _PER_REQUEST:
        return Made(None, "{{uuid}}")
    made = sampler.make(parameter.schema, parameter.name)
    flat = shapes.usual(parameter.schema)
    if "enum" in flat or "const" in flat or (is_id(parameter.name) and not made.doubts):
        return made
    is_shown = "default" in flat or ("examples" in flat and not operation.documents("404"))
    if parameter.place == "path":
        # Free text in a path names something. A number may be a mere size, unless it can be "not found".
        is_free = type_of(flat) in ("integer", "number", "boolean") or flat.get("format") in ("date", "date-time")
        is_predictable = is_shown or (
            is_free and not operation.documents("404") and not _follows_plural(operation, parameter)
        )
    else:
        is_predictable = (is_shown or bool(type_of(flat))) and not parameter.name.lower().startswith("if-")
    return made if is_predictable else made._replace(doubts=(*made.doubts, reasons.UNKNOWN_ID))


def _follows_plural(operation: Operation, parameter: Parameter) -> bool:
    """As in /issues/{number}. The parameter of /bytes/{count} or /bytes/{n} is no such name."""
    is_size = joined(parameter.name) in ("n", "count", "size", "length", "limit", "page")
    return f"s/{{{parameter.name}}}" in operation.path and not is_size


def _accept(operation: Operation) -> dict[str, str]:
    """Where there is a choice, the reply must be the one that the checks are written for."""
    offered = {media.type: media for response in good_responses(operation) for media in response.media}
    named = sorted((each for each in offered.values() if _MEDIA_TYPE.fullmatch(each.type)), key=lambda m: not m.is_json)
    return {"Accept": named[0].type} if len(offered) > 1 and named else {}


def _body(request: Request, shapes: Shapes, lookup: Lookup, headers: dict[str, str]) -> dict[str, Any]:
    operation = request.operation
    if operation.body is None or (operation.method in ("GET", "HEAD", "DELETE") and not operation.body.required):
        return {}
    media = min(operation.body.media, key=_preference)
    is_json = media.is_json or media.type == "*/*"
    if media.type not in ("application/json", _FORM, _MULTIPART) and _MEDIA_TYPE.fullmatch(media.type):
        headers["Content-Type"] = media.type
    flat = shapes.usual(media.schema)
    if not is_json and media.type not in (_FORM, _MULTIPART):
        request.doubts += [reasons.OPAQUE_BODY] * (media.type not in ("text/plain", "application/octet-stream"))
        return {"body": "sample"}
    schema = media.schema if type_of(flat) or "examples" in flat else {"allOf": [media.schema, {"type": ["object"]}]}
    made = Sampler(shapes, lookup, fresh=True).make(schema)
    request.doubts += [doubt for doubt in made.doubts if doubt != reasons.REPEATED or operation.documents("409")]
    request.doubts += [reasons.OPAQUE_BODY] * (media.type == "application/json-patch+json")
    request.sent = made.written if isinstance(made.written, dict) else {}
    if is_json:
        return {"json": made.written}
    if media.type == _FORM:
        return {"form": {k: [*map(text_of, v)] if isinstance(v, list) else text_of(v) for k, v in request.sent.items()}}
    files = [escaped(name) for name, inner in flat.get("properties", {}).items() if _is_file(inner, shapes)]
    parts: dict[str, Any] = {k: text_of(v[0] if isinstance(v, list) and v else v) for k, v in request.sent.items()}
    for name in [name for name in files if name in parts] or files[:1]:
        parts[name] = {"text": "sample", "filename": "sample.txt", "content_type": "text/plain"}
    return {"multipart": parts}


def _is_file(schema: Any, shapes: Shapes) -> bool:
    flat = shapes.usual(schema)
    flat = shapes.usual(flat["items"]) if "items" in flat else flat
    return flat.get("format") == "binary" or "contentMediaType" in flat


def _preference(media: Media) -> int:
    is_plain_json = media.is_json and "json-patch" not in media.type
    ranks = (media.type == "application/json", is_plain_json, media.type == _FORM, media.type == _MULTIPART, True)
    return ranks.index(True)
