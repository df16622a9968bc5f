"""A step's request as bytes: line, headers and body."""

import base64
import secrets
from collections.abc import Iterable

from loadproof.language.templates import Scope
from loadproof.language.urls import quote_target
from loadproof.traffic.filling import (
    Piece,
    as_bytes,
    as_fill,
    for_header,
    for_markup,
    for_quoted_name,
    for_url,
    joined,
    json_pieces,
    json_strings_pieces,
    pieces_of,
    separated,
)
from loadproof.traffic.workload import FormBody, Header, JsonBody, MultipartBody, Pairs, RawBody, StepSpec

_USUAL_HEADERS = (Header("User-Agent", "loadproof"), Header("Accept", "*/*"), Header("Accept-Encoding", "gzip"))


def compile_request(step: StepSpec, shared_headers: Iterable[Header], constants: Scope) -> Piece:
    headers = _by_name(step.origin.authority, (*shared_headers, *step.headers))
    body = joined(_body(step, headers, constants))
    pieces = [step.method.encode(), b" ", *target_pieces(step, constants), b" HTTP/1.1\r\n"]
    for header in headers.values():
        pieces += _header_pieces(header, constants)
    if step.body is None and step.method not in ("POST", "PUT", "PATCH"):
        pieces.append(b"\r\n")
    elif isinstance(body, bytes):
        pieces.append(framed(body))
    else:
        pieces.append(lambda values: framed(body(values)))
    return joined(pieces)


def target_pieces(step: StepSpec, constants: Scope) -> list[Piece]:
    pieces = pieces_of(step.target, constants, for_url, lambda text: quote_target(text).encode())
    if step.query:
        pieces += [b"&" if "?" in step.target else b"?", *_form(step.query, constants)]
    return pieces


def header_lines(host: str, headers: Iterable[Header], constants: Scope) -> dict[str, Piece]:
    """By their names in lower case."""
    return {key: joined(_header_pieces(header, constants)) for key, header in _by_name(host, headers).items()}


def framed(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def _by_name(host: str, headers: Iterable[Header]) -> dict[str, Header]:
    return {header.name.lower(): header for header in (Header("Host", host), *_USUAL_HEADERS, *headers)}


def _header_pieces(header: Header, constants: Scope) -> list[Piece]:
    name = "Cookie" if header.name.lower() == "cookie" else header.name  # The jar looks for it by this spelling.
    return [f"{name}: ".encode(), _header_value(header, constants), b"\r\n"]


def _header_value(header: Header, constants: Scope) -> Piece:
    if not header.is_basic:
        return joined(pieces_of(header.value, constants, for_header))
    pair = joined(pieces_of(header.value, constants, as_bytes))
    if isinstance(pair, bytes):
        return b"Basic " + base64.b64encode(pair)
    return lambda values: b"Basic " + base64.b64encode(as_fill(pair)(values))


def _body(step: StepSpec, headers: dict[str, Header], constants: Scope) -> list[Piece]:
    """The body's pieces. Its Content-Type is added to `headers`."""
    match step.body:
        case JsonBody(document):
            headers.setdefault("content-type", Header("Content-Type", "application/json"))
            return json_pieces(document, constants)
        case FormBody(pairs):
            headers.setdefault("content-type", Header("Content-Type", "application/x-www-form-urlencoded"))
            return _form(pairs, constants)
        case MultipartBody() as body:
            boundary = secrets.token_hex(16)
            headers["content-type"] = Header("Content-Type", f"multipart/form-data; boundary={boundary}")
            return _multipart(body, boundary.encode(), constants)
        case RawBody() as body:
            return _raw(body, headers.get("content-type", Header("", "")).value, constants)
        case None:
            return []


def _form(pairs: Pairs, constants: Scope) -> list[Piece]:
    return separated(
        b"&",
        ([*pieces_of(name, constants, for_url), b"=", *pieces_of(text, constants, for_url)] for name, text in pairs),
    )


def _raw(body: RawBody, content_type: str, constants: Scope) -> list[Piece]:
    kind = content_type.lower()
    if body.content:
        return [body.content]
    if "json" in kind:
        return json_strings_pieces(body.text, constants)
    escape = for_url if "urlencoded" in kind else for_markup if "xml" in kind or "html" in kind else as_bytes
    return pieces_of(body.text, constants, escape, as_bytes)


def _multipart(body: MultipartBody, boundary: bytes, constants: Scope) -> list[Piece]:
    pieces: list[Piece] = []
    for part in body.parts:
        pieces += [b'--%b\r\nContent-Disposition: form-data; name="' % boundary]
        pieces += [*pieces_of(part.name, constants, for_quoted_name), b'"']
        if part.filename is not None:
            pieces += [b'; filename="', *pieces_of(part.filename, constants, for_quoted_name), b'"']
        if part.content_type:
            pieces += [b"\r\nContent-Type: ", *pieces_of(part.content_type, constants, for_header)]
        pieces += [b"\r\n\r\n", *_raw(part.body, part.content_type or "", constants), b"\r\n"]
    return [*pieces, b"--%b--\r\n" % boundary]
