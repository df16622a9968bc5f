"""One valid value for a schema: small, free of anything private, and as the document's examples suggest.

An example is never copied whole. It guides the value part by part, so that each part is scrubbed and checked.
"""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from loadproof.authoring.from_document import reasons
from loadproof.authoring.from_document.scalars import (
    Made,
    fixed,
    fresh_numbers,
    fresh_texts,
    holds_address,
    numbers,
    scrubbed,
    texts,
)
from loadproof.authoring.from_document.shapes import Flat, Sent, Shapes, type_of
from loadproof.authoring.from_document.words import (
    DESTRUCTIVE,
    escaped,
    is_address,
    is_id,
    is_likely_unique,
    is_secret,
    word_set,
    words_of,
)
from loadproof.formats.openapi import Schema
from loadproof.formats.openapi.model import UNREAD
from loadproof.language.templates import strings_in

MAX_DEPTH = 12
MAX_ITEMS = 100
_MOST_OPTIONAL = 8
_CALLED_BACK = word_set("callback webhook redirect endpoint proxy host hostname target source fetch notify")
_TYPES_OF_EXAMPLES = {dict: "object", list: "array", int: "integer", float: "number", bool: "boolean", str: "string"}

# Gives the template for the id of a thing that exists, if the journey can come by one.
Lookup = Callable[[str], str | None]


class NoValueError(Exception):
    """Nothing that was tried is valid."""


class Sampler:
    def __init__(self, shapes: Shapes, lookup: Lookup = lambda name: None, *, fresh: bool = False) -> None:
        self._shapes = shapes
        self._lookup = lookup
        self._fresh = fresh  # The value makes a new thing, whose name must not be taken.

    def make(self, schema: Schema, name: str = "", hints: tuple[Any, ...] = (), depth: int = 0) -> Made:
        for made in self._valid(schema, name, hints, depth):
            return made
        raise NoValueError

    def _valid(self, schema: Schema, name: str, hints: tuple[Any, ...], depth: int) -> Iterator[Made]:
        for flat in self._shapes.variants(schema) if depth <= MAX_DEPTH else ():
            examples = (*hints, *flat.get("examples", ())[:3], *([flat["default"]] if "default" in flat else ()))
            for made in self._candidates(flat, name, examples, depth):
                self._shapes.spend(1 + len(made.value) // 20 if isinstance(made.value, str) else 1)
                if self._shapes.accepts(schema, made.value):
                    yield made

    def _candidates(self, flat: Flat, name: str, examples: tuple[Any, ...], depth: int) -> Iterator[Made]:
        kind = type_of(flat) or next((_TYPES_OF_EXAMPLES.get(type(one), "") for one in examples), "")
        if UNREAD in flat:
            yield Made({}, {}, (reasons.UNREAD,))
        elif "const" in flat or "enum" in flat:
            yield from _listed(flat, examples)
        elif "tag" in flat:
            yield fixed(flat["tag"])
        elif kind == "object":
            yield from self._objects(flat, examples, depth)
        elif kind == "array":
            yield from self._arrays(flat, name, examples, depth)
        elif kind != "null":
            yield from (self._placed(made, name, flat, depth) for made in self._scalars(flat, kind, name, examples))
        if "null" in flat.get("type", ()):
            yield fixed(None)

    def _scalars(self, flat: Flat, kind: str, name: str, examples: tuple[Any, ...]) -> Iterator[Made]:
        is_text = kind in ("string", "")
        wants_fresh = self._fresh and (is_likely_unique(name) or flat.get("format", "").endswith("email"))
        if is_text and (wants_fresh or is_secret(name) or flat.get("format") == "password"):
            yield from fresh_texts(name, flat)
        elif kind == "integer" and wants_fresh:
            yield from fresh_numbers()
        given = [clean for example in examples for clean in scrubbed(name, example, flat)]
        if is_text:
            others: Iterator[Any] = chain((str(one) for one in given if type(one) is int), texts(name, flat))
        else:
            others = iter((False, True)) if kind == "boolean" else numbers(flat, whole=kind == "integer")
        doubts = (reasons.REPEATED,) * (wants_fresh and kind != "boolean")
        yield from (fixed(value)._replace(doubts=doubts) for value in chain(given, others))

    def _placed(self, made: Made, name: str, flat: Flat, depth: int) -> Made:
        """What the value's name adds: it may stand for another thing, a credential or an address."""
        if isinstance(made.value, bool):
            return made
        if is_id(name):
            if template := self._lookup(name):
                return Made(made.value, template)
            is_own = self._fresh and len(words_of(name)) == 1 and depth <= 2
            return made if is_own else made._replace(doubts=(reasons.UNKNOWN_ID,))
        if is_secret(name) or flat.get("format") == "password":
            return made._replace(doubts=(reasons.CREDENTIAL,))
        is_used = is_address(name, flat.get("format", "")) and (
            depth == 0 or len(words_of(name)) == 1 or not _CALLED_BACK.isdisjoint(words_of(name))
        )
        if isinstance(made.value, str) and (is_used or holds_address(made.value)):
            return made._replace(doubts=(reasons.ADDRESS,))
        return made

    def _arrays(self, flat: Flat, name: str, examples: tuple[Any, ...], depth: int) -> Iterator[Made]:
        hints = tuple(item for one in examples if isinstance(one, list) for item in one[:2])[:4]
        first = flat.get("prefixItems", ())
        count = min(max(flat.get("minItems", 0), len(first), 1), flat.get("maxItems", MAX_ITEMS), MAX_ITEMS)
        schema = {"allOf": [flat.get("items", {}), flat.get("contains", {})]}
        try:
            items = [self.make(one, name, (), depth + 1) for one in first[:count]]
            wanted = count - len(items)
            if flat.get("uniqueItems") and wanted > 1:
                distinct = {repr(made.value): made for made in islice(self._valid(schema, name, hints, depth + 1), 200)}
                items += list(distinct.values())[:wanted]
            elif wanted:
                self._shapes.spend(wanted)
                items += [self.make(schema, name, hints, depth + 1)] * wanted
        except NoValueError:
            items = []
        if depth < MAX_DEPTH // 2 or flat.get("minItems"):  # Deeper down, a tree has its leaves.
            doubts = tuple(doubt for item in items for doubt in item.doubts)
            yield Made([item.value for item in items], [item.written for item in items], doubts)
        yield Made([], [])

    def _objects(self, flat: Flat, examples: tuple[Any, ...], depth: int) -> Iterator[Made]:
        example = next((one for one in examples if isinstance(one, dict) and one), {})
        properties, others = flat.get("properties", {}), flat.get("additionalProperties", {})

        def part(name: str) -> Made:
            hints = (example[name],) if name in example else ()
            return self.make(properties.get(name, others), name, hints, depth + 1)

        read_only = {name for name in flat.get("required", ()) if self._is_read_only(properties.get(name, {}))}
        required = [name for name in flat.get("required", ()) if name not in read_only]
        required += [other for name in required for other in flat.get("dependentRequired", {}).get(name, ())]
        try:
            needed = {name: part(name) for name in dict.fromkeys(required)}
        except NoValueError:
            return
        shown = [*example, *(name for name in islice(properties, 50) if self._has_example(properties[name]))]
        extras = dict(islice(self._optional(shown if depth < 3 else [], needed, properties, part), _MOST_OPTIONAL))
        lacking = max(flat.get("minProperties", 0), depth < 2) - len(needed) - len(extras)
        plain_first = sorted(islice(properties, 50), key=lambda name: not self._is_text(properties[name]))
        spare = self._optional([*plain_first, *["note"] * (not properties)], needed | extras, properties, part)
        extras |= islice(spare, min(max(lacking, 0), MAX_ITEMS))
        yield _object(needed | extras, read_only)
        yield _object(needed, read_only)
        if "then" in flat or "else" in flat or "dependentSchemas" in flat:
            yield _object(needed | dict(self._optional(plain_first, needed, properties, part)), read_only)

    def _optional(
        self, names: list[str], taken: dict[str, Made], properties: dict[str, Schema], part: Callable[[str], Made]
    ) -> Iterator[tuple[str, Made]]:
        """Those of these properties that cannot get a request refused."""
        for name in dict.fromkeys(names):
            flat = self._shapes.flat(properties.get(name, {}))
            is_risky = is_id(name) or is_address(name, flat.get("format", "")) or DESTRUCTIVE & set(words_of(name))
            if name in taken or is_risky or flat.get("readOnly") or flat.get("deprecated"):
                continue
            try:
                made = part(name)
            except NoValueError:
                continue
            if not made.doubts:
                yield name, made

    def _is_read_only(self, schema: Schema) -> bool:
        return bool(self._shapes.flat(schema).get("readOnly"))

    def _has_example(self, schema: Schema) -> bool:
        return "examples" in self._shapes.flat(schema)

    def _is_text(self, schema: Schema) -> bool:
        return type_of(self._shapes.usual(schema)) == "string"


def _object(parts: dict[str, Made], read_only: set[str]) -> Made:
    doubts = tuple(dict.fromkeys(doubt for made in parts.values() for doubt in made.doubts))
    written = {escaped(name): made.written for name, made in parts.items()}
    return Made(Sent({name: made.value for name, made in parts.items()}, read_only), written, doubts)


def _listed(flat: Flat, examples: tuple[Any, ...]) -> list[Made]:
    """The values that a schema lists: harmless ones first, and of those its examples."""
    listed = [flat["const"]] if "const" in flat else flat["enum"][:MAX_ITEMS]
    found = []
    for value in (*(one for one in (flat.get("tag"), *examples) if one in listed), *listed):
        if _is_small(value):
            words = list(strings_in(value))
            is_harmful = any(not DESTRUCTIVE.isdisjoint(words_of(word)) for word in words)
            doubts = (reasons.ADDRESS,) * any(map(holds_address, words)) + (reasons.DESTRUCTIVE,) * is_harmful
            found.append(fixed(value)._replace(doubts=doubts))
    return sorted(found, key=lambda made: (len(made.doubts), made.value is None))


def _is_small(value: Any, depth: int = 0) -> bool:
    if isinstance(value, dict | list):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return depth < 3 and len(items) <= 20 and all(_is_small(item, depth + 1) for item in items)
    return abs(value) < 10**30 if isinstance(value, int | float) else len(value or "") <= 1000
