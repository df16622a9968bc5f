"""What a good reply to an operation is like, and where in it things are."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from loadproof.authoring.from_document.shapes import Flat, Shapes, type_of
from loadproof.authoring.from_document.words import joined, word_set
from loadproof.formats.openapi import Operation, Response, Schema

_MOST_CHECKED = 4
_ENVELOPES = word_set("data result results items item records content value values entries rows meta pagination page")


def good_responses(operation: Operation) -> list[Response]:
    """Redirects count, so that they are not followed. A 304 does not: no request is conditional."""
    return [each for each in operation.responses if each.status[0] in "23" and each.status not in ("304", "300")]


def json_path(keys: Sequence[str | int]) -> str:
    def segment(key: str | int) -> str:
        if isinstance(key, str) and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", key):
            return f".{key}"
        return f"[{json.dumps(key)}]"

    return "$" + "".join(map(segment, keys))


class Replies:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes

    def expectation(self, operation: Operation) -> dict[str, Any]:
        good = good_responses(operation)[:8]
        statuses = sorted((int(each.status) if each.status.isdigit() else each.status for each in good), key=str)
        expect: dict[str, Any] = {"status": statuses[0] if len(statuses) == 1 else statuses} if statuses else {}
        schemas = self._json_schemas(operation)
        if schemas and operation.method != "HEAD":
            promised = [list(self._promised(schema, ())) for schema in schemas]
            paths = [path for path in promised[0] if all(path in others for others in promised)]
            if paths or all(type_of(self._shapes.usual(schema)) in ("object", "array") for schema in schemas):
                expect["has"] = paths[:_MOST_CHECKED] or "$"  # The root alone: the body is JSON.
        return expect

    def field(self, operation: Operation, names: Sequence[str], noun: str = "") -> str | None:
        """The path of the first of these fields that the reply has, at its top or in an envelope."""
        for schema in self._json_schemas(operation)[:1]:
            for keys, flat in self._layers(schema, noun):
                if found := self._named(flat, names):
                    return json_path((*keys, found))
        return None

    def field_of_first(self, operation: Operation, names: Sequence[str], noun: str) -> str | None:
        """The same, for the first item of a list."""
        for keys, items in self._lists(operation, noun):
            if found := self._named(self._shapes.usual(items), names):
                return json_path((*keys, 0, found))
        return None

    def is_list(self, operation: Operation) -> bool:
        return any(self._lists(operation, ""))

    def _lists(self, operation: Operation, noun: str) -> Iterator[tuple[tuple[str, ...], Schema]]:
        for schema in self._json_schemas(operation)[:1]:
            for keys, flat in self._layers(schema, noun):
                if type_of(flat) == "array":
                    yield keys, flat.get("items", {})

    def _layers(self, schema: Schema, noun: str, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Flat]]:
        flat = self._shapes.usual(schema)
        yield keys, flat
        properties = flat.get("properties", {}) if len(keys) < 2 else {}
        for name, inner in properties.items():
            is_own = noun and joined(name).startswith(noun[:-1]) and len(joined(name)) <= len(noun) + 2
            if len(name) < 100 and (joined(name) in _ENVELOPES or is_own or len(properties) == 1):
                yield from self._layers(inner, noun, (*keys, name))

    def _named(self, flat: Flat, names: Sequence[str]) -> str | None:
        own = {joined(name): name for name in flat.get("properties", ()) if len(name) < 100 and name.isprintable()}
        for name in (own[joined(wanted)] for wanted in names if joined(wanted) in own):
            inner = self._shapes.usual(flat["properties"][name])
            if type_of(inner) in ("string", "integer", "number", "") and not inner.get("writeOnly"):
                return str(name)
        return None

    def _json_schemas(self, operation: Operation) -> list[Schema]:
        """The schema of each good reply, if every one of them is JSON."""
        schemas = []
        for response in good_responses(operation)[:8]:
            found = [media.schema for media in response.media if media.is_json or media.type == "*/*"]
            if not found or not found[0] or response.status in ("204", "205") or response.status[0] == "3":
                return []
            schemas.append(found[0])
        return schemas

    def _promised(self, schema: Schema, keys: tuple[str, ...]) -> Iterator[str]:
        flat = self._shapes.flat(schema)
        if flat.get("type", ["object"]) != ["object"]:
            return
        for name in list(dict.fromkeys(flat.get("required", ())))[:20]:
            inner = flat.get("properties", {}).get(name, {})
            if len(name) < 100 and name.isprintable() and "{{" not in name:
                if self._shapes.flat(inner).get("writeOnly"):
                    continue
                deeper = list(self._promised(inner, (name,))) if not keys and name in _ENVELOPES else []
                yield from deeper or [json_path((*keys, name))]
