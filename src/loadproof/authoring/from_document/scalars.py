"""Candidates for a text or a number, best first. The caller keeps the first that its schema accepts."""

import math
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from loadproof.authoring.from_document.patterns import MAX_LENGTH, matching_texts
from loadproof.authoring.from_document.shapes import Flat
from loadproof.authoring.from_document.words import escaped, is_address, is_secret, last_word, words_of
from loadproof.evidence.secrets import Masker
from loadproof.formats.scrubbing import synthetic_field

NOWHERE = "example.invalid"  # A reserved name, which never resolves.

# The plan's data, with a value that stands for each in checks. Each journey draws its own.
DATA: dict[str, dict[str, Any]] = {
    "uuid": {"uuid": True},
    "serial": {"int": [10**11, 10**12 - 1]},
    "number": {"int": [10**8, 2 * 10**9]},
}
NEW = "new-"  # Begins the name of a UUID for one kind of thing, such as new-order.
_UUID, _SERIAL = "3f2b8c1e-7a4d-4e6f-9b0a-5c8d2e1f7a3b", "481516234200"

_FORMATS = {
    "date": "2024-01-15",
    "date-time": "2024-01-15T12:00:00Z",
    "time": "12:00:00Z",
    "duration": "PT1H",
    "email": "user@example.com",
    "idn-email": "user@example.com",
    "uuid": _UUID,
    "uuid4": _UUID,
    "hostname": NOWHERE,
    "idn-hostname": NOWHERE,
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "byte": "c2FtcGxl",
    "base64": "c2FtcGxl",
    "json-pointer": "/sample",
    "decimal": "1.5",
    "int32": "1",
    "int64": "1",
}
_BY_NAME = {"email": "user@example.com", "phone": "+12025550123", "currency": "USD", "country": "US", "locale": "en"}
_ADDRESS = re.compile(r"(?i)//|\\\\|\bwww\.|\blocalhost\b|\b\d{1,3}(?:\.\d{1,3}){3}\b|^[a-z][\w.-]*:\d{2,5}(?:/|$)")
_LONGEST_EXAMPLE = 300


class Made(NamedTuple):
    value: Any  # What is sent, or one instance of it.
    written: Any  # How the plan says so.
    doubts: tuple[str, ...] = ()  # Why the service may refuse it, valid though it is.


def fixed(value: Any) -> Made:
    return Made(value, _as_written(value))


def _as_written(value: Any) -> Any:
    if isinstance(value, dict):
        return {escaped(key): _as_written(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_written(item) for item in value]
    return escaped(value) if isinstance(value, str) else value


def holds_address(text: str) -> bool:
    return _ADDRESS.search(text) is not None and NOWHERE not in text


def scrubbed(name: str, example: Any, flat: Flat) -> Iterator[Any]:
    """An example without personal data; or nothing, if it is a credential or an address."""
    if isinstance(example, bool):
        yield example
    elif isinstance(example, int | float):
        if abs(example) < 10**18 and not is_secret(name) and synthetic_field(name, str(example)) == str(example):
            yield example
    elif isinstance(example, str) and 0 < len(example) <= _LONGEST_EXAMPLE:
        form = flat.get("format", "")
        is_kept_out = is_secret(name) or is_address(name, form) or form in ("password", "ipv6", "binary")
        if not is_kept_out and not holds_address(example) and Masker().mask(example) == example:
            yield synthetic_field(name, example)


def fresh_texts(name: str, flat: Flat) -> Iterator[Made]:
    """Texts that differ for each journey."""
    form = flat.get("format", "")
    if form.startswith("uuid") or last_word(name) in ("uuid", "guid"):
        yield Made(_UUID, "{{uuid}}")
    elif is_secret(name) or form == "password":
        yield Made(f"Aa-{_SERIAL}", "Aa-{{serial}}")
    elif "email" in form or last_word(name) == "email":
        yield Made(f"user{_SERIAL}@example.com", "user{{serial}}@example.com")
    elif form not in _FORMATS and not is_address(name, form):
        yield from (Made(lead + _SERIAL, lead + "{{serial}}") for lead in ("load", "LOAD", "1"))
        yield Made(_UUID, "{{uuid}}")


def fresh_numbers() -> Iterator[Made]:
    yield Made(DATA["number"]["int"][1], "{{number}}")


def texts(name: str, flat: Flat) -> Iterator[str]:
    form, shortest = flat.get("format", ""), flat.get("minLength", 0)
    if form in _FORMATS:
        yield _FORMATS[form]
    elif is_address(name, form):
        yield NOWHERE if last_word(name) in ("host", "hostname") else f"https://{NOWHERE}/"
    yield from (_BY_NAME[word] for word in words_of(name)[-1:] if word in _BY_NAME)
    if shortest <= MAX_LENGTH:
        if "pattern" in flat:
            yield from matching_texts(flat["pattern"], shortest)
        yield from (word.ljust(shortest, "x")[: flat.get("maxLength")] for word in ("sample", "other", "third"))


def numbers(flat: Flat, whole: bool) -> Iterator[int | float]:
    """Near 1 if the bounds allow it, since a number may be a size or a count."""
    lows = [Fraction(str(flat[key])) for key in ("minimum", "exclusiveMinimum") if key in flat]
    highs = [Fraction(str(flat[key])) for key in ("maximum", "exclusiveMaximum") if key in flat]
    start = min([max([Fraction(1), *lows]), *highs])
    step = Fraction(str(flat["multipleOf"])) if 0 < flat.get("multipleOf", 0) < math.inf else Fraction(1)
    step = Fraction(step.numerator) if whole else step
    found = [(math.ceil(start / step) + more) * step for more in (0, 1, -1, 2, -2, 3, 4, 5)]
    found += [(max(lows) + min(highs)) / 2] if lows and highs and not whole else []
    yield from (int(one) if one.denominator == 1 else float(one) for one in found if abs(one) < 10**30)
