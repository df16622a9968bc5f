"""A step's `expect` and `save`, compiled to one function of the reply."""

import json
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec

from loadproof.evidence.secrets import is_credential
from loadproof.language.comparisons import compile_comparison
from loadproof.language.jsonpath import compile_path
from loadproof.language.templates import Scope, as_text, parse_template, whole_field
from loadproof.traffic.filling import as_bytes, as_fill, getter, joined, json_pieces, pieces_of
from loadproof.traffic.workload import Expectations, SaveSpec
from loadproof.wire.cookies import Jar
from loadproof.wire.head import Head

Values = dict[str, Any]
Learn = Callable[[str], None]  # Is told of each secret that turns up.


class Wrong(NamedTuple):
    cause: str  # The same for every reply that is wrong in this way.
    detail: str = ""


Check = Callable[[Head, bytes, Any, Values, Jar], Wrong | None]
Inspect = Callable[[Head, bytes, Values, Jar], Wrong | None]

_EXACT_TYPES = frozenset({int, str})  # For these, Python's equality is JSON's.
_decode_json = msgspec.json.Decoder().decode


def compile_checks(expect: Expectations, constants: Scope, learn: Learn) -> Inspect | None:
    """Nothing, when the status is all there is to check."""
    checks = [
        *(_header_holds(name, text, constants) for name, text in expect.headers),
        *(_body_holds(text, constants) for text in expect.contains),
        *(_has(path) for path in expect.has),
        *(_equals(path, expected, constants) for path, expected in expect.values),
        *(_compares(path, comparison) for path, comparison in expect.numbers),
        *(_save(save, learn) for save in expect.saves),
    ]
    reads_json = bool(expect.has or expect.values or expect.numbers or any(save.path for save in expect.saves))

    def inspect(head: Head, body: bytes, values: Values, jar: Jar) -> Wrong | None:
        document = None
        if reads_json:
            try:
                document = _decode_json(body)
            except (ValueError, RecursionError, msgspec.DecodeError):
                try:  # This one also takes a byte-order mark, UTF-16 and NaN.
                    document = json.loads(body)
                except (ValueError, RecursionError):
                    return Wrong("the body is not JSON" if body else "the body is empty, where JSON is expected")
        for check in checks:
            if wrong := check(head, body, document, values, jar):
                return wrong
        return None

    return inspect if checks else None


def same_json(found: Any, expected: Any, from_text: bool) -> bool:
    """Equality in which true is not 1. A value that came from text, such as a CSV cell, has no type."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return found.keys() == expected.keys() and all(same_json(found[k], expected[k], from_text) for k in found)
    if isinstance(expected, list) and isinstance(found, list):
        pairs = zip(found, expected, strict=False)
        return len(found) == len(expected) and all(same_json(one, other, from_text) for one, other in pairs)
    if from_text and isinstance(expected, str) and isinstance(found, int | float):
        try:
            expected = json.loads(expected)
        except (ValueError, RecursionError):
            return False
    return bool(found == expected) and isinstance(found, bool) == isinstance(expected, bool)


def _equals(path: str, expected: Any, constants: Scope) -> Check:
    find = compile_path(path)
    wanted: Callable[[Scope], Any]
    field = whole_field(parse_template(expected)) if isinstance(expected, str) else None
    written = joined(json_pieces(expected, constants))
    if field:
        wanted = getter(field, constants)
    elif isinstance(written, bytes):
        constant = _decode_json(written)
        wanted = lambda values: constant  # noqa: E731
    else:
        wanted = lambda values: _decode_json(as_fill(written)(values))  # noqa: E731
    from_text = field is not None or not isinstance(written, bytes)

    def check(head: Head, body: bytes, document: Any, values: Values, jar: Jar) -> Wrong | None:
        found = find(document)
        value = wanted(values)
        if found == [value] and type(found[0]) is type(value) in _EXACT_TYPES:
            return None
        if not found:
            return Wrong(f"{path} is missing")
        if same_json(found, value, from_text) and len(found) > 1:
            return None
        for each in found:
            if not same_json(each, value, from_text):
                return Wrong(f"{path} has another value", f"expected {_shown(value)}, got {_shown(each)}")
        return None

    return check


def _compares(path: str, comparison: str) -> Check:
    find, holds = compile_path(path), compile_comparison(comparison)

    def check(head: Head, body: bytes, document: Any, values: Values, jar: Jar) -> Wrong | None:
        found = find(document)
        for each in found:
            if not (type(each) is int or (type(each) is float and math.isfinite(each))):
                return Wrong(f"{path} is not a number", f"expected {comparison}, got {_shown(each)}")
            if not holds(each):
                return Wrong(f"{path} is not {comparison}", f"got {each}")
        return None if found else Wrong(f"{path} is missing")

    return check


def _has(path: str) -> Check:
    find = compile_path(path)
    missing = Wrong(f"{path} is missing")
    return lambda head, body, document, values, jar: None if find(document) else missing


def _body_holds(text: str, constants: Scope) -> Check:
    fill = as_fill(joined(pieces_of(text, constants, as_bytes)))
    lacking = Wrong(f'the body lacks "{text}"')
    return lambda head, body, document, values, jar: None if fill(values) in body else lacking


def _header_holds(name: str, text: str, constants: Scope) -> Check:
    fill = as_fill(joined(pieces_of(text, constants, as_bytes)))
    key = name.lower().encode()

    def check(head: Head, body: bytes, document: Any, values: Values, jar: Jar) -> Wrong | None:
        found = head.get(key)
        if found is None:
            return Wrong(f"the header {name} is missing")
        return None if fill(values) in as_bytes(found) else Wrong(f'{name} lacks "{text}"', f"{name}: {found}")

    return check


def _save(save: SaveSpec, learn: Learn) -> Check:
    is_secret = any(is_credential(name or "") for name in (save.name, save.path, save.header))
    find = compile_path(save.path) if save.path else None
    pattern = re.compile(save.regex) if save.regex is not None else None
    header = save.header.lower().encode() if save.header else None
    source = save.path or save.regex or save.header or f"the cookie {save.cookie}"
    missing = Wrong(f"{save.name} cannot be saved: nothing matches {source}")

    def check(head: Head, body: bytes, document: Any, values: Values, jar: Jar) -> Wrong | None:
        found: list[Any]
        if find:
            found = find(document)
        elif save.cookie is not None:
            found = [cookie.value for cookie in jar.values() if cookie.name == save.cookie]
        else:
            text = head.get(header) if header else body.decode(errors="surrogateescape")
            if pattern and text is not None:
                match = pattern.search(text)
                text = match[min(pattern.groups, 1)] if match else None
            found = [] if text is None else [text]
        if not found:
            return missing
        values[save.name] = value = unquote(as_text(found[0])) if save.decode else found[0]
        if is_secret:
            learn(as_text(value))
        return None

    return check


def _shown(value: Any) -> str:
    return f'"{value}"' if isinstance(value, str) else as_text(value)
