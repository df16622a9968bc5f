"""Text that matches a regular expression.

Libraries for this draw at random and ignore lengths; a plan needs one short, tidy text that is the same every time.
What is made here is only a candidate: lookarounds are passed over, and the caller checks the result.
"""

import re
import string
import warnings
from collections.abc import Iterator
from re import _parser  # type: ignore[attr-defined]
from typing import Any

MAX_LENGTH = 2000

_ALPHABET = "a1A" + string.ascii_letters + string.digits + "-_." + string.punctuation + " "
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w", "NOT_DIGIT": r"\D", "NOT_SPACE": r"\S", "NOT_WORD": r"\W"}
_PROPERTIES = {"Lu": "A-Z", "Ll": "a-z", "L": "a-zA-Z", "N": "0-9", "Nd": "0-9"}


def matching_texts(pattern: str, shortest: int) -> Iterator[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = _parser.parse(_for_python(pattern[:MAX_LENGTH]))
        for wanted in dict.fromkeys((max(shortest, 6), shortest)):
            for mixed in (False, True):
                least = len(_Writer(0, mixed).text(tree))
                yield _Writer(wanted - least, mixed).text(tree)
    except (re.error, OverflowError, RecursionError):
        return


def _for_python(pattern: str) -> str:
    """ECMAScript's named groups and Unicode properties, in a form that Python's parser takes."""

    def plain(found: re.Match[str]) -> str:
        letters = _PROPERTIES.get(found[1], "a-z")
        before = pattern[: found.start()]
        return letters if before.rfind("[") > before.rfind("]") else f"[{letters}]"

    return re.sub(r"\(\?<(?=\w)", "(?P<", re.sub(r"\\p\{(\w+)\}", plain, pattern))


class _Writer:
    def __init__(self, spare: int, mixed: bool) -> None:
        self._spare = spare  # Characters to add, beyond the least that the pattern needs.
        self._mixed = mixed  # Vary the kinds of characters, as patterns for passwords demand.
        self._steps = 0
        self._turn = 0
        self._groups: dict[int, str] = {}

    def text(self, tree: Any) -> str:
        self._steps += 1 + len(tree)
        if self._steps > 3 * MAX_LENGTH:
            raise OverflowError
        return "".join(self._part(str(kind), value) for kind, value in tree)

    def _part(self, kind: str, value: Any) -> str:
        match kind:
            case "LITERAL":
                return chr(value)
            case "ANY" | "NOT_LITERAL":
                return self._one_of([("NEGATE", None), ("LITERAL", value or 10)])
            case "IN":
                return self._one_of([(str(member), argument) for member, argument in value])
            case "BRANCH":
                return self.text(value[1][-1 if self._mixed else 0])
            case "SUBPATTERN":
                self._groups[value[0]] = self.text(value[3])
                return self._groups[value[0]]
            case "GROUPREF":
                self._steps += len(self._groups.get(value, ""))
                return self._groups.get(value, "")
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                return self._repeated(*value)
        return ""

    def _repeated(self, least: int, most: int, tree: Any) -> str:
        parts = [self.text(tree) for _ in range(least)]
        while self._spare > 0 and len(parts) < most and (part := self.text(tree)):
            parts.append(part)
            self._spare -= len(part)
        return "".join(parts)

    def _one_of(self, members: list[tuple[str, Any]]) -> str:
        self._turn += self._mixed
        own = "".join(chr(value if kind == "LITERAL" else value[0]) for kind, value in members if kind[0] in "LR")
        for character in "a1A!"[self._turn % 4] + _ALPHABET + own:
            if any(_holds(kind, value, character) for kind, value in members) != (members[0][0] == "NEGATE"):
                return character
        return ""


def _holds(kind: str, value: Any, character: str) -> bool:
    if kind == "CATEGORY":
        return re.match(_CATEGORIES[str(value).removeprefix("CATEGORY_")], character) is not None
    if kind == "RANGE":
        return bool(value[0] <= ord(character) <= value[1])
    return kind == "LITERAL" and value == ord(character)
