"""The three dialects of schemas, as JSON Schema 2020-12. A keyword that is malformed is left out."""

import math
import re
from pathlib import Path
from typing import Any

from loadproof.formats.openapi.model import DEFINITIONS, UNREAD, Schema
from loadproof.formats.openapi.references import References, UnreadError

_TYPES = {name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")} | {
    # Documents that are made from code often have its names for them.
    "str": "string",
    "file": "string",
    "int": "integer",
    "long": "integer",
    "float": "number",
    "double": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_ONE = ("items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames")
_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_MAPS = ("properties", "patternProperties", "dependentSchemas")


class Schemas:
    """Converts each schema once. What is referred to waits its turn, so no chain of references is too long."""

    def __init__(self, references: References) -> None:
        self._references = references
        self._converted: dict[int, tuple[Any, Schema]] = {}  # The source is kept, so that its id stays its own.
        self._names: dict[int, str] = {}
        self._definitions: dict[str, Schema] = {}
        self._waiting: list[tuple[str, Any, Path]] = []

    def convert(self, source: Any, file: Path) -> Schema:
        if not isinstance(source, dict):
            return {"not": {}} if source is False else {}
        if id(source) not in self._converted:
            schema = _kinds(source) | _limits(source) | _values(source) | self._subschemas(source, file)
            self._converted[id(source)] = (source, schema)
        return self._converted[id(source)][1]

    def definitions(self) -> dict[str, Schema]:
        while self._waiting:
            name, source, file = self._waiting.pop()
            self._definitions[name] = self.convert(source, file)
        return self._definitions

    def _subschemas(self, source: dict[str, Any], file: Path) -> dict[str, Any]:
        schema: dict[str, Any] = {}
        for keyword, value in source.items():
            if keyword in _ONE and isinstance(value, dict | bool):
                schema[keyword] = self.convert(value, file)
            elif keyword in (*_LISTS, "items") and isinstance(value, list) and value:
                schema["prefixItems" if keyword == "items" else keyword] = [self.convert(one, file) for one in value]
            elif keyword in _MAPS and isinstance(value, dict):
                schema[keyword] = {name: self.convert(one, file) for name, one in value.items()}
        if isinstance(source.get("$ref"), str):
            schema |= self._reference(source["$ref"], file)
        if discriminator := self._discriminator(source.get("discriminator"), file):
            schema["discriminator"] = discriminator
        is_composed = any(keyword in schema for keyword in ("$ref", "allOf", "anyOf", "oneOf"))
        return {"anyOf": [schema, {"type": ["null"]}]} if is_composed and _is_nullable(source) else schema

    def _discriminator(self, source: Any, file: Path) -> dict[str, Any] | None:
        if not isinstance(source, dict) or not isinstance(source.get("propertyName"), str):
            return None
        mapping = source["mapping"] if isinstance(source.get("mapping"), dict) else {}
        targets = {
            value: self._reference(name if re.search(r"[#/]", name) else f"#/components/schemas/{name}", file)
            for value, name in mapping.items()
            if isinstance(name, str)
        }
        return {"propertyName": source["propertyName"], "mapping": {k: v.get("$ref") for k, v in targets.items()}}

    def _reference(self, reference: str, file: Path) -> dict[str, Any]:
        try:
            source, file = self._references.target(reference, file)
        except UnreadError as error:
            return {UNREAD: str(error)}
        if id(source) not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", reference.rpartition("/")[2])[:100] or "schema"
            while name in self._definitions:
                name += f"-{len(self._definitions)}"
            self._names[id(source)] = name
            self._definitions[name] = {}
            self._waiting.append((name, source, file))
        return {"$ref": DEFINITIONS + self._names[id(source)]}


def _is_nullable(source: dict[str, Any]) -> bool:
    return source.get("nullable") is True or source.get("x-nullable") is True


def _kinds(source: dict[str, Any]) -> dict[str, Any]:
    schema = {key: source[key] for key in ("format", "pattern", "contentMediaType") if isinstance(source.get(key), str)}
    schema |= {key: True for key in ("readOnly", "writeOnly", "uniqueItems", "deprecated") if source.get(key) is True}
    written = source["type"] if isinstance(source.get("type"), list) else [source.get("type", "")]
    names = ["null" if name is None else name.lower() for name in written if isinstance(name, str | None)]
    if types := [_TYPES[name] for name in names if name in _TYPES]:
        schema["type"] = list(dict.fromkeys(types + ["null"] * _is_nullable(source)))
    if "file" in names:
        schema["format"] = "binary"
    if isinstance(source.get("required"), list):
        schema["required"] = list(dict.fromkeys(str(name) for name in source["required"]))
    if isinstance(needs := source.get("dependentRequired"), dict):
        schema["dependentRequired"] = {k: list(map(str, v)) for k, v in needs.items() if isinstance(v, list)}
    return schema


def _limits(written: dict[str, Any]) -> dict[str, Any]:
    source = {key: _unquoted(written[key]) for key in (*_BOUNDS, *_COUNTS, "multipleOf") if key in written}
    schema = {key: source[key] for key in _BOUNDS if _is_number(source.get(key))}
    schema |= {key: int(source[key]) for key in _COUNTS if _is_number(source.get(key)) and source[key] >= 0}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if source.get(exclusive) is True and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if _is_number(source.get("multipleOf")) and source["multipleOf"] > 0:
        schema["multipleOf"] = source["multipleOf"]
    return schema


def _values(source: dict[str, Any]) -> dict[str, Any]:
    schema: dict[str, Any] = {key: source[key] for key in ("const", "default") if key in source}
    if isinstance(source.get("enum"), list) and source["enum"]:
        schema["enum"] = source["enum"] + [None] * (_is_nullable(source) and None not in source["enum"])
    examples = [source[key] for key in ("example", "x-example") if key in source]
    if examples := examples + (source["examples"] if isinstance(source.get("examples"), list) else []):
        schema["examples"] = examples
    return schema


def _unquoted(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]{1,30})?", value):
        return float(value) if "." in value else int(value)
    return value


def _is_number(value: object) -> bool:
    return (type(value) is int and value.bit_length() < 1000) or (type(value) is float and math.isfinite(value))
