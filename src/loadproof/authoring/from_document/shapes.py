"""Looking into schemas: flattening what is composed, and checking values, both with bounded effort.

A few lines of `allOf` can stand for billions of schemas, and a pattern can take years to fail. So every step is
counted, against one value and against the whole import.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError, validators

from loadproof.formats.openapi import Api, Schema

MAX_STEPS_EACH = 20_000
MAX_STEPS = 600_000
_MOST_VARIANTS = 8
_PATTERN_SECONDS = 0.25
_CHOICES = "choices"  # In a flat schema: the lists of oneOf and anyOf that are still open.
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")

Flat = dict[str, Any]


class TooComplexError(Exception):
    """The effort that one operation may take is used up."""


class Sent(dict[str, Any]):
    """An object in a request. One part of a schema can require a property that another makes read-only."""

    def __init__(self, properties: dict[str, Any], read_only: set[str]) -> None:
        super().__init__(properties)
        self.read_only = read_only


class Shapes:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._steps = 0
        self._allowed = MAX_STEPS_EACH
        own = {"$ref": self._check_reference, "pattern": self._check_pattern, "required": self._check_required}
        keywords = dict(Draft202012Validator.VALIDATORS) | own | {"patternProperties": self._check_by_name}
        keywords["additionalProperties"] = self._check_others
        counted = {name: self._counting(check) for name, check in keywords.items()}
        self._validator = validators.extend(Draft202012Validator, counted)({})  # type: ignore[no-untyped-call]

    @property
    def is_spent(self) -> bool:
        return self._steps > MAX_STEPS

    def begin_operation(self) -> None:
        self._allowed = self._steps + MAX_STEPS_EACH

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > self._allowed:
            raise TooComplexError

    def accepts(self, schema: Schema, value: Any) -> bool:
        """Whether the value is valid in a request, where read-only properties are never required."""
        try:
            return bool(self._validator.evolve(schema=schema).is_valid(value))
        except (RecursionError, ArithmeticError):
            return False

    def flat(self, schema: Schema) -> Flat:
        """What holds whichever branch applies: the schema with its `$ref` and `allOf` merged in."""
        merged: Flat = {}
        waiting, seen = [schema], set()
        while waiting:
            part = waiting.pop(0)
            if id(part) not in seen:
                seen.add(id(part))
                self.spend(1 + len(part.get("properties", ())) // 20 + len(part.get("allOf", ())))
                _merge(merged, part)
                waiting += [self._api.referred(part["$ref"])] if "$ref" in part else []
                waiting += part.get("allOf", ())
        return merged

    def variants(self, schema: Schema) -> Iterator[Flat]:
        """The schema with one branch of each `oneOf` and `anyOf` merged in, in the first few ways."""
        return islice(self._variants(self.flat(schema), 0), _MOST_VARIANTS)

    def usual(self, schema: Schema) -> Flat:
        """The first variant. For a value that may also be null, that is the other one."""
        return next(self.variants(schema), {})

    def _variants(self, flat: Flat, depth: int) -> Iterator[Flat]:
        if not flat.get(_CHOICES):
            yield flat
        elif depth < _MOST_VARIANTS:
            branches, *rest = flat[_CHOICES]
            for branch in sorted(branches[:_MOST_VARIANTS], key=lambda one: one.get("type") == ["null"]):
                merged = flat | {_CHOICES: rest}
                _merge(merged, _naming(flat.get("discriminator"), branch))
                own = self.flat(branch)
                own[_CHOICES] = [choice for choice in own.get(_CHOICES, ()) if choice is not branches]
                _merge(merged, own)
                yield from self._variants(merged, depth + 1)

    def _counting(self, check: Any) -> Any:
        def counted(validator: Any, argument: Any, value: Any, schema: Schema) -> Any:
            self.spend(1 + (len(argument) // 20 if isinstance(argument, list | dict) else 0))
            return check(validator, argument, value, schema)

        return counted

    def _matches(self, pattern: str, text: str) -> bool:
        if len(pattern) > 2000 or _repeats(pattern) > 10**6:  # Compiling unrolls them.
            return False
        try:
            return regex.search(pattern, text, timeout=_PATTERN_SECONDS) is not None
        except TimeoutError:
            self.spend(MAX_STEPS_EACH)
        except (regex.error, ValueError, KeyError):
            pass
        return False

    def _check_reference(self, validator: Any, reference: str, value: Any, _: Schema) -> Iterator[ValidationError]:
        yield from validator.descend(value, self._api.referred(reference))

    def _check_pattern(self, validator: Any, pattern: str, value: Any, _: Schema) -> Iterator[ValidationError]:
        if isinstance(value, str) and not self._matches(pattern, value):
            yield ValidationError("no match")

    def _check_required(self, validator: Any, names: Any, value: Any, schema: Schema) -> Iterator[ValidationError]:
        if isinstance(value, dict) and set(names).difference(value, getattr(value, "read_only", ())):
            yield ValidationError("missing")

    def _check_by_name(self, validator: Any, patterns: Any, value: Any, _: Schema) -> Iterator[ValidationError]:
        for name in value if isinstance(value, dict) else ():
            for pattern, schema in patterns.items():
                self.spend()
                if self._matches(pattern, name):
                    yield from validator.descend(value[name], schema)

    def _check_others(self, validator: Any, others: Any, value: Any, schema: Schema) -> Iterator[ValidationError]:
        for name in value if isinstance(value, dict) else ():
            is_matched = any(self._matches(pattern, name) for pattern in schema.get("patternProperties", ()))
            if name not in schema.get("properties", ()) and not is_matched:
                yield from validator.descend(value[name], others)


def type_of(flat: Flat) -> str:
    """Its first type, stated or implied. Empty if the schema does not tell."""
    if stated := flat.get("type"):
        return str(next((name for name in stated if name != "null"), "null"))
    signs = (
        ("object", ("properties", "required", "additionalProperties")),
        ("array", ("items", "prefixItems")),
        ("number", ("minimum", "maximum", "multipleOf")),
        ("string", ("pattern", "format", "minLength", "maxLength")),
    )
    return next((name for name, keywords in signs if any(keyword in flat for keyword in keywords)), "")


def _repeats(pattern: str) -> int:
    """At most how often nested counts make a part of the pattern repeat."""
    most = max(map(int, re.findall(r"\{(\d+)", pattern)), default=1)
    for count in re.findall(r"\)\{(\d+)", pattern):
        most *= max(int(count), 1)
    return most


def _naming(discriminator: Any, branch: Schema) -> Flat:
    """A branch's own value for the property that tells the branches apart."""
    if not discriminator or "$ref" not in branch:
        return {}
    mapped = (value for value, reference in discriminator["mapping"].items() if reference == branch["$ref"])
    name = discriminator["propertyName"]
    return {"properties": {name: {"tag": next(mapped, branch["$ref"].rpartition("/")[2])}}, "required": [name]}


def _merge(merged: Flat, part: Schema) -> None:
    """Nothing in `merged` is changed in place, since variants share it."""
    for keyword, value in part.items():
        if keyword in ("oneOf", "anyOf", _CHOICES):
            merged[_CHOICES] = [*merged.get(_CHOICES, ()), *(value if keyword == _CHOICES else [value])]
        elif keyword not in merged and keyword not in ("$ref", "allOf"):
            merged[keyword] = value
        elif keyword == "properties":
            old = merged[keyword]
            merged[keyword] = old | {k: {"allOf": [old[k], v]} if k in old else v for k, v in value.items()}
        elif keyword == "items":
            merged[keyword] = {"allOf": [merged[keyword], value]}
        elif keyword in ("required", "examples"):
            merged[keyword] = [*merged[keyword], *value]
        elif keyword == "type":
            both = [*merged[keyword], *value]
            shared = [name for name in merged[keyword] if name in value]
            merged[keyword] = shared or (["integer"] if "integer" in both else value)
        elif keyword in _LOWER_BOUNDS + _UPPER_BOUNDS:
            merged[keyword] = (max if keyword in _LOWER_BOUNDS else min)(merged[keyword], value)
        elif keyword == "multipleOf" and merged[keyword] != value:
            merged[keyword] *= value
        elif keyword == "enum" and len(value) < len(merged[keyword]):
            merged[keyword] = value
