"""Templates compiled to byte fragments, with each value escaped for the place where it lands.

What is known before the run is folded in once. A request with nothing else left is plain bytes.
"""

import html
import re
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any
from urllib.parse import quote

import msgspec

from loadproof.language.templates import Field, Scope, as_text, parse_template, whole_field

Fill = Callable[[Scope], bytes]
Piece = bytes | Fill
Escape = Callable[[Any], bytes]

_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_encode_json = msgspec.json.Encoder().encode


def as_bytes(value: Any) -> bytes:
    return as_text(value).encode(errors="surrogateescape")


def for_url(value: Any) -> bytes:
    if type(value) is int:
        return b"%d" % value
    raw = as_bytes(value)
    return raw if raw.isalnum() else quote(raw, safe="").encode()


def for_header(value: Any) -> bytes:
    return _CONTROL.sub(lambda match: b"%%%02X" % match[0][0], as_bytes(value))


def for_quoted_name(value: Any) -> bytes:
    return for_header(value).replace(b'"', b"%22")


def for_json_string(value: Any) -> bytes:
    return _encode_json(as_text(value))[1:-1]


def for_markup(value: Any) -> bytes:
    return as_bytes(html.escape(as_text(value)))


def pieces_of(text: str, constants: Scope, escape: Escape, literal: Escape | None = None) -> list[Piece]:
    """`literal` is for the template's own text, where that is treated differently from values."""
    return [
        (literal or escape)(part) if isinstance(part, str) else _piece(part, constants, escape)
        for part in parse_template(text)
    ]


def json_pieces(value: Any, constants: Scope) -> list[Piece]:
    """A JSON value as text. A template that is a whole string keeps its value's type."""
    if isinstance(value, str):
        if field := whole_field(parse_template(value)):
            return [_piece(field, constants, _encode_json)]
        return [b'"', *pieces_of(value, constants, for_json_string), b'"']
    if isinstance(value, dict):
        members: Iterable[list[Piece]] = (
            [b'"', *pieces_of(key, constants, for_json_string), b'":', *json_pieces(item, constants)]
            for key, item in value.items()
        )
        return [b"{", *separated(b",", members), b"}"]
    if isinstance(value, list):
        return [b"[", *separated(b",", (json_pieces(item, constants) for item in value)), b"]"]
    return [_encode_json(value)]


def json_strings_pieces(text: str, constants: Scope) -> list[Piece]:
    """JSON that was written as text. A value is part of a string within quotes, and a whole value outside."""
    pieces: list[Piece] = []
    in_string = False
    for part in parse_template(text):
        if isinstance(part, str):
            in_string ^= re.sub(r"\\.", "", part).count('"') % 2 == 1
            pieces.append(as_bytes(part))
        else:
            pieces.append(_piece(part, constants, for_json_string if in_string else _for_json_value))
    return pieces


def separated(separator: bytes, groups: Iterable[list[Piece]]) -> list[Piece]:
    return [piece for group in groups for piece in (separator, *group)][1:]


def joined(pieces: Iterable[Piece]) -> Piece:
    """Plain bytes where nothing varies, and else one function that gives them."""
    pieces = list(pieces)
    fills = [piece for piece in pieces if not isinstance(piece, bytes)]
    if not fills:
        return b"".join(piece for piece in pieces if isinstance(piece, bytes))
    pattern = b"".join(piece.replace(b"%", b"%%") if isinstance(piece, bytes) else b"%b" for piece in pieces)
    if len(fills) == 1:
        only = fills[0]
        return only if len(pieces) == 1 else lambda values: pattern % only(values)
    return lambda values: pattern % tuple([fill(values) for fill in fills])


def as_fill(piece: Piece) -> Fill:
    return (lambda values: piece) if isinstance(piece, bytes) else piece


def getter(field: Field, constants: Scope) -> Callable[[Scope], Any]:
    if field.root in constants:
        value = field.lookup(constants)
        return lambda values: value
    return itemgetter(field.root) if len(field.path) == 1 else field.lookup


def _piece(field: Field, constants: Scope, escape: Escape) -> Piece:
    if field.root in constants:
        return escape(field.lookup(constants))
    get = getter(field, constants)
    return lambda values: escape(get(values))


def _for_json_value(value: Any) -> bytes:
    """Text that spells a number, as a CSV cell does, stands as that number."""
    is_number = isinstance(value, str) and re.fullmatch(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?", value)
    return as_bytes(value) if is_number else _encode_json(value)
