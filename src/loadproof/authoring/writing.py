"""A Draft as commented YAML that a person would be content to edit.

ruamel.yaml can attach comments too, but misplaces them around flow collections, and quotes by YAML's types where a plan
has its own. Whatever text a value, a key or a comment holds, the plan reads back to the same values.
"""

import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from loadproof.authoring.draft import Draft
from loadproof.language.text import one_line
from loadproof.plan.tree import Keys, Plain

WIDTH = 110
_LONGEST_SIMPLE_KEY = 1000  # YAML looks no further than 1,024 characters for a key's colon.
_PLAIN = re.compile(r"(?:[\w/$(^+]|[-.][\w/-])[^#:]*(?::[^#: ][^#:]*)*")
# Those of YAML 1.1 are quoted too, for the sake of editors and other readers.
_NOT_TEXT = re.compile(r"(?i)null|yes|no|on|off|y|n|\.inf|\.nan|[-+]?[\d_.:]+|---.*|\.\.\..*|\d{4}-\d\d-\d\d.*")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"}
_ALWAYS_IN_LINES = ("require", "provisional", "healthy", "abort_if", "steps", "script")


def draft_text(draft: Draft) -> str:
    """The comment with no keys opens the file."""
    writer = _Writer(draft.comments)
    lines = list(_comment_lines(draft.comments.get((), ""), ""))
    was_long = False
    for key, value in draft.sections.items():
        section = list(writer.entry(key, value, (key,), ""))
        lines += [""] * (was_long or (len(section) > 1 and key != "name")) + section
        was_long = len(section) > 1
    return "\n".join(lines).lstrip("\n") + "\n"


class _Writer:
    def __init__(self, comments: Mapping[Keys, str]) -> None:
        self._comments = comments
        self._around_comments = {keys[:depth] for keys in comments for depth in range(len(keys))}

    def entry(self, key: object, value: Any, keys: Keys, indent: str) -> Iterator[str]:
        name = _text(str(key), in_flow=False)
        if len(name) > _LONGEST_SIMPLE_KEY:
            yield f"{indent}? {name}"
            name = ""
        lead = f"{indent}{name}:"
        if (short := self._on_one_line(value, keys, len(lead))) is not None:
            yield from self._commented([f"{lead} {short}"], keys, indent)
        else:
            yield from self._commented([lead], keys, indent)
            yield from self._block(value, keys, indent + "  ")

    def _block(self, value: Any, keys: Keys, indent: str) -> Iterator[str]:
        if isinstance(value, Mapping):
            for key, item in value.items():
                yield from self.entry(key, item, (*keys, key), indent)
            return
        for index, item in enumerate(value):
            place = (*keys, index)
            if (short := self._on_one_line(item, place, len(indent) + 1)) is not None:
                yield from self._commented([f"{indent}- {short}"], place, indent)
                continue
            lines = list(self._block(item, place, indent + "  "))
            first = next(number for number, line in enumerate(lines) if not line.lstrip().startswith("#"))
            lines[: first + 1] = [*(line[2:] for line in lines[:first]), f"{indent}- {lines[first][len(indent) + 2 :]}"]
            yield from self._commented(lines, place, indent)

    def _on_one_line(self, value: Any, keys: Keys, used: int) -> str | None:
        if not _is_collection(value) or not value:
            return _flow(value, in_flow=False)
        if keys in self._around_comments or _reads_better_in_lines(value, keys):
            return None
        text = _flow(value, in_flow=True)
        return text if used + len(text) < WIDTH - 10 else None

    def _commented(self, lines: list[str], keys: Keys, indent: str) -> Iterator[str]:
        comment = self._comments.get(keys, "").strip()
        beside = f"{lines[0]}   # {one_line(comment)}"
        if comment and len(lines) == 1 and "\n" not in comment and len(beside) <= WIDTH:
            yield beside
        else:
            yield from _comment_lines(comment, indent)
            yield from lines


def _reads_better_in_lines(value: Any, keys: Keys) -> bool:
    is_step = keys[-2:-1] in (("steps",), ("login",), ("teardown",))
    if keys[-1] in _ALWAYS_IN_LINES or is_step:
        return True
    items = value.values() if isinstance(value, Mapping) else value
    below = [each for each in items if _is_collection(each) and each]
    if len(keys) == 1 or (len(keys) == 2 and keys[0] in ("services", "journeys")):
        return bool(below) or keys[0] == "services"
    return any(isinstance(each, Mapping) for each in below)


def _comment_lines(comment: str, indent: str) -> Iterator[str]:
    for line in comment.splitlines():
        margin = " " * min(len(line) - len(line.lstrip(" ")), 8)
        words = "".join(each if each.isprintable() else " " for each in one_line(line, 2000))
        width = max(WIDTH - len(indent) - 2, 40)
        for part in textwrap.wrap(words, width, break_long_words=False, break_on_hyphens=False) or [""]:
            yield f"{indent}# {margin}{part}".rstrip()


def _is_collection(value: object) -> bool:
    return isinstance(value, Mapping | list | tuple)


def _flow(value: Any, in_flow: bool) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_text(str(key), True)}: {_flow(item, True)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(_flow(item, True) for item in value) + "]"
    if value is None:
        return "null"
    if isinstance(value, bool | int | float):
        return repr(value).lower()
    return _text(str(value), in_flow)


def _text(text: str, in_flow: bool) -> str:
    if not text.isprintable():
        return '"' + "".join(map(_escaped, text)) + '"'
    is_text = isinstance(Plain(text).typed(), str) and not _NOT_TEXT.fullmatch(text)
    if is_text and _PLAIN.fullmatch(text) and text[-1] != " " and not (in_flow and re.search(r"[][{},?:]", text)):
        return text
    return "'" + text.replace("'", "''") + "'" if '"' in text or "\\" in text else f'"{text}"'


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    code = ord(character)
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"
