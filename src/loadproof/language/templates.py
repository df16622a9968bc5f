"""`{{name.field}}` in text. A template only looks values up; it computes nothing."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Scope = Mapping[str, Any]

BUILT_IN = ("services", "links", "run", "env", "identity", "agent")
NAME = r"[^\W\d][\w-]*"

_FIELD = re.compile(rf"\{{\{{ *(?:({NAME}(?:\.[\w-]+)*)|\"(\{{\{{)\") *\}}\}}")
_OPENING = re.compile(r"\{\{(?!\{)")  # In `{{{id}}}`, the outer braces are text.


class MissingValueError(LookupError):
    """A template names something that its scope does not hold."""


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]

    @property
    def root(self) -> str:
        return self.path[0]

    def __str__(self) -> str:
        return "{{" + ".".join(self.path) + "}}"

    def lookup(self, scope: Scope) -> Any:
        value: Any = scope
        try:
            for name in self.path:
                value = value[int(name)] if isinstance(value, list) else value[name]
        except (LookupError, TypeError, ValueError):
            raise MissingValueError(f"{self} has no value") from None
        return value


Template = tuple[str | Field, ...]


def parse_template(text: str) -> Template:
    parts: list[str | Field] = []
    literal = ""
    position = 0
    while opening := _OPENING.search(text, position):
        match = _FIELD.match(text, opening.start())
        if not match:
            excerpt = text[opening.start() :][:30].splitlines()[0]
            raise ValueError(
                f"{excerpt} is not a template. Write {{{{name}}}} or {{{{name.field}}}}; "
                'for the braces themselves, write {{"{{"}}.'
            )
        literal += text[position : match.start()] + (match[2] or "")
        if match[1]:
            parts += [literal, Field(tuple(match[1].split(".")))]
            literal = ""
        position = match.end()
    parts.append(literal + text[position:])
    return tuple(part for part in parts if part != "")


def fields_of(template: Template) -> Iterator[Field]:
    return (part for part in template if isinstance(part, Field))


def whole_field(template: Template) -> Field | None:
    """The field that is all of a template, whose value keeps its type."""
    return template[0] if len(template) == 1 and isinstance(template[0], Field) else None


def as_text(value: object) -> str:
    """Text as it is; any other value as JSON writes it."""
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def render(text: str, scope: Scope, escape: Callable[[str], str] = str) -> str:
    """Fill a template in. Values are escaped, and are never read as templates themselves."""
    return "".join(
        part if isinstance(part, str) else escape(as_text(part.lookup(scope))) for part in parse_template(text)
    )


def strings_in(value: object) -> Iterator[str]:
    """Every string of a JSON value, keys included."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from strings_in(key)
            yield from strings_in(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings_in(item)
