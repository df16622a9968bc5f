"""A JSON or YAML file as plain values: maps with text keys, lists, text, numbers, booleans and None.

Other people's documents run to megabytes, so YAML is built from the events of libyaml, which is many times faster than
the parser for plans. No tag constructs anything, and scalars follow YAML 1.2: `no` and `2024-01-01` are text.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from loadproof.language.encodings import decode_text
from loadproof.language.problems import PlanError, Problem

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 100
MAX_VALUES = 2_000_000  # With aliases expanded.

_WORDS = {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False), ("~", None), ("", None))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"[-+]?(?:(0|[1-9][0-9]{0,99})|(?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?)")
_TOO_DEEP = f"the file nests deeper than the limit of {MAX_DEPTH} levels. Flatten it."
_TOO_MANY = f"with its aliases expanded, the file is over the limit of {MAX_VALUES:,} values. Split it."


def read_structured(path: Path) -> Any:
    """Aliases share their value, so the result must not be changed."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise _refusal(str(path), None, f"the file cannot be read: {error.strerror}. Check its name.") from None
    if len(content) > MAX_BYTES:
        raise _refusal(str(path), None, f"the file is over the limit of {MAX_BYTES >> 20} MiB. Split it.")
    try:
        return parse_structured(decode_text(content), str(path))
    except UnicodeError:
        raise _refusal(str(path), None, "the file is not text. Save it as UTF-8.") from None


def parse_structured(text: str, source: str) -> Any:
    text = text.rstrip("\x1a")
    if not text.lstrip().startswith(("{", "[")):
        return _from_yaml(text, source)
    try:
        value = json.loads(text, strict=False)
    except RecursionError:
        raise _refusal(source, None, _TOO_DEEP) from None
    except ValueError as error:
        try:  # YAML in flow style begins the same way. It also bears a trailing comma.
            return _Builder(text, source).document()
        except yaml.YAMLError:
            cause = getattr(error, "msg", "a number is too long")
            message = f"this is not JSON: {cause}. Check that the file is whole, or export it again."
            raise _refusal(source, getattr(error, "lineno", None), message) from None
    _check_size(value, source)
    return value


def _check_size(value: Any, source: str) -> None:
    level, count = [value], 0
    for _ in range(MAX_DEPTH + 1):
        count += sum(map(len, level))
        if count > MAX_VALUES:
            raise _refusal(source, None, f"the file is over the limit of {MAX_VALUES:,} values. Split it.")
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
        if not level:
            return
    raise _refusal(source, None, _TOO_DEEP)


def _from_yaml(text: str, source: str) -> Any:
    try:
        return _Builder(text, source).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        fix = "Indent with spaces, quote text that holds ': ', and remove any ``` fence or // comment."
        message = f"this is not YAML or JSON: {error.problem}. {fix}"
        raise _refusal(source, line, _TOO_DEEP if "nesting depth" in message else message) from None
    except yaml.YAMLError:
        raise _refusal(source, None, "the file holds control characters. Save it as UTF-8 text.") from None


def _refusal(source: str, line: int | None, message: str) -> PlanError:
    return PlanError([Problem(source, line, "", message)])


class _Anchored(NamedTuple):
    value: Any
    size: int
    height: int


class _Builder:
    def __init__(self, text: str, source: str) -> None:
        self._source = source
        self._events: Iterator[Any] = yaml.parse(text, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        self._anchors: dict[str, _Anchored] = {}
        self._values = 0
        self._deepest = 0

    def document(self) -> Any:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            return None
        root = self._node(next(self._events), 0)
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and getattr(event, "value", True):
                raise self._refusal(event, "a second document begins here. Keep one in each file.")
        return root

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            anchored = self._anchors.get(event.anchor or "")
            if anchored is None:
                raise self._refusal(event, f"no finished anchor &{event.anchor} stands before this alias. Add one.")
            self._count(event, anchored.size, depth + anchored.height)
            return anchored.value
        before, deepest_outside = self._values, self._deepest
        self._deepest = depth
        self._count(event, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._map(depth + 1)
        else:
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._node(item, depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, self._values - before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_outside)
        return value

    def _map(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = event.value if isinstance(event, yaml.ScalarEvent) and not event.anchor else self._node(event, depth)
            if isinstance(key, dict | list):
                raise self._refusal(event, "a key must be plain text. Quote a value that begins with {{.")
            value = self._node(next(self._events), depth)
            if key != "<<" or getattr(event, "style", None):
                own[str(key)] = value
                continue
            for parent in value if isinstance(value, list) else [value]:
                if not isinstance(parent, dict):
                    raise self._refusal(event, "<< merges maps only. Give it an alias of a map.")
                own.update({name: item for name, item in parent.items() if name not in own})
        return own

    def _count(self, event: Any, values: int, depth: int) -> None:
        self._values += values
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH or self._values > MAX_VALUES:
            raise self._refusal(event, _TOO_DEEP if depth > MAX_DEPTH else _TOO_MANY)

    def _refusal(self, event: Any, message: str) -> PlanError:
        return _refusal(self._source, event.start_mark.line + 1, message)


def _scalar(event: Any) -> Any:
    text = event.value
    if event.style or event.tag == "tag:yaml.org,2002:str":
        return text
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        return int(text) if number[1] else float(text)
    return text
