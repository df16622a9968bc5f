"""A plan before it is typed: maps, lists and text that remember where they were written."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from loadproof.language.problems import Problem

Keys = tuple[str | int, ...]


class Place(NamedTuple):
    source: str
    line: int | None = None


class Plain(str):
    """An unquoted scalar. Its field decides its type, so `0123456` and `1.10` survive where text is meant."""

    __slots__ = ()

    def typed(self) -> str | int | float | bool:
        """Its value by YAML 1.2. Digits with a leading zero stay text, as they are no number in JSON."""
        if self in ("true", "True", "TRUE", "false", "False", "FALSE"):
            return self.lower() == "true"
        if re.fullmatch(r"[-+]?(?:0|[1-9][0-9]{0,300})|0x[0-9a-fA-F]{1,64}|0o[0-7]{1,64}", self):
            return int(self, 0)
        is_float = re.fullmatch(r"[-+]?(?:\.[0-9]+|(?:0|[1-9][0-9]*)(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?", self)
        return float(self) if is_float and math.isfinite(float(self)) else str(self)


class Map(dict[str, Any]):
    def __init__(self) -> None:
        self.places: dict[str, Place] = {}

    def put(self, key: str, value: object, place: Place) -> None:
        self[key] = value
        self.places[key] = place


class Items(list[Any]):
    def __init__(self) -> None:
        self.places: list[Place] = []

    def put(self, value: object, place: Place) -> None:
        self.append(value)
        self.places.append(place)


def planted(value: Any, place: Place) -> Any:
    """A deep copy as a tree. What has no place yet gets this one."""
    if isinstance(value, Mapping):
        copy = Map()
        for key, item in value.items():
            own = value.places.get(key, place) if isinstance(value, Map) else place
            copy.put(str(key), planted(item, own), own)
        return copy
    if isinstance(value, list | tuple):
        items = Items()
        for index, item in enumerate(value):
            own = value.places[index] if isinstance(value, Items) else place
            items.put(planted(item, own), own)
        return items
    return value


class Flaw(NamedTuple):
    """A problem that knows its keys and not yet its line."""

    keys: Keys
    message: str
    relies_on: tuple[str, ...] = ()  # Sections whose own mistakes could be the true cause.


@dataclass(frozen=True)
class Document:
    root: Map
    source: str
    folder: Path

    def locate(self, flaw: Flaw) -> Problem:
        place = Place(self.source)
        node: Any = self.root
        for key in flaw.keys:
            in_map = isinstance(node, Map) and key in node
            if not in_map and not (isinstance(node, Items) and isinstance(key, int) and key < len(node)):
                break
            place, node = node.places[key], node[key]
        keys = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in flaw.keys)
        return Problem(place.source, place.line, keys.removeprefix("."), flaw.message)
