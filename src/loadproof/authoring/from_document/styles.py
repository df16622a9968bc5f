"""A parameter's value as text, in the style that the document asks for. Values are templates already."""

import json
import re
from typing import Any
from urllib.parse import quote

from loadproof.formats.openapi import Parameter

_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_TEMPLATE = re.compile(r'(\{\{(?:[\w.-]+|"\{\{")\}\})')


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    # The braces that a template keeps as text must not be escaped a second time.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace('{{\\"{{\\"}}', '{{"{{"}}')


def query_pairs(parameter: Parameter, name: str, value: Any) -> dict[str, Any]:
    if parameter.style == "json":
        return {name: json.dumps(value) if isinstance(value, str) else text_of(value)}
    if isinstance(value, dict) and parameter.style == "deepObject":
        return {f"{name}[{key}]": text_of(item) for key, item in value.items()}
    if isinstance(value, dict) and parameter.explode:
        return {key: text_of(item) for key, item in value.items()}
    if isinstance(value, list) and parameter.explode:
        return {name: [text_of(item) for item in value]}
    if isinstance(value, list | dict):
        return {name: _SEPARATORS.get(parameter.style, ",").join(_items(value, False))}
    return {name: value if type(value) is int else text_of(value)}


def header_text(parameter: Parameter, value: Any) -> str:
    text = text_of(value) if parameter.style == "json" else ",".join(_items(value, parameter.explode))
    return re.sub(r"[\x00-\x1f\x7f]", " ", text)


def path_text(parameter: Parameter, value: Any) -> str:
    items = [_quoted(item) for item in _items(value, parameter.explode)]
    if parameter.style == "label":
        return "." + ("." if parameter.explode else ",").join(items)
    if parameter.style != "matrix":
        return quote(_SEPARATORS.get(parameter.style, ","), safe=",").join(items)
    lead = ";" if parameter.explode and isinstance(value, dict) else f";{_quoted(parameter.name)}="
    return lead + (lead if parameter.explode else ",").join(items)


def _items(value: Any, explode: bool) -> list[str]:
    if isinstance(value, dict):
        pairs = [(key, text_of(item)) for key, item in value.items()]
        return ["=".join(pair) for pair in pairs] if explode else [part for pair in pairs for part in pair]
    return [text_of(item) for item in (value if isinstance(value, list) else [value])]


def _quoted(text: str) -> str:
    parts = enumerate(_TEMPLATE.split(text))
    return "".join(part if index % 2 else quote(part, safe="=@:", errors="replace") for index, part in parts)
