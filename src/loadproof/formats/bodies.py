"""A logged request's body, taken apart so that it can be scrubbed."""

import json
import re
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qs

from loadproof.formats.credentials import is_secret_name
from loadproof.formats.exchanges import Exchange
from loadproof.formats.triage import header

LARGEST_BODY = 2**18

_DEEPEST = 40
_FORM = re.compile(r"[\w%.\[\]-]+=\S*")
_LABEL = re.compile(r"([\w-]{3,40})[\"']?\s?[>:=]")


class Body(NamedTuple):
    kind: Literal["none", "json", "form", "body", "opaque"]  # The middle three are keys of a step.
    value: Any = None

    @property
    def shape(self) -> tuple[str, ...]:
        """Bodies of one shape can share a step."""
        return (self.kind, *sorted(self.value)[:50]) if isinstance(self.value, dict) else (self.kind,)


def body_of(exchange: Exchange) -> Body:
    """It is opaque if personal data or a credential could be in it unseen."""
    if not exchange.body:
        return Body("none")
    content_type = header(exchange, "content-type").lower()
    if len(exchange.body) > LARGEST_BODY or "multipart" in content_type:
        return Body("opaque")
    try:
        text = exchange.body.decode("utf-8-sig")
        if text.lstrip().startswith(("{", "[")) and (document := _document(text)) is not None:
            return Body("json", document)
        if ("urlencoded" in content_type or not content_type) and _FORM.fullmatch(text):
            return Body("form", fields_of(text))
    except UnicodeError:
        return Body("opaque")
    is_opaque = "\0" in text or text.startswith("--") or any(map(is_secret_name, _LABEL.findall(text)))
    return Body("opaque") if is_opaque else Body("body", text)


def fields_of(query: str) -> dict[str, str | list[str]]:
    """Raises UnicodeError for escapes that are not UTF-8."""
    fields = parse_qs(query, keep_blank_values=True, errors="strict")
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}


def _document(text: str) -> Any:
    try:
        document = json.loads(text)
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()  # What cannot be written is no use.
    except (ValueError, RecursionError):
        return None
    return document if _fits(document, _DEEPEST) else None


def _fits(value: Any, depth: int) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > 0 and all(_fits(item, depth - 1) for item in inner)
