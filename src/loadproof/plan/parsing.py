"""YAML 1.2 (and so JSON) to a tree.

The tree is built from the parser's events, so a limit is met before the rest of the file is read,
and no tag can construct anything.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from loadproof.language.encodings import decode_text
from loadproof.language.problems import PlanError, Problem
from loadproof.plan.tree import Document, Items, Map, Place, Plain, planted

MAX_BYTES = 2**20
MAX_DEPTH = 40
MAX_ALIASES = 500
MAX_VALUES = 50_000  # With aliases expanded, as is the next.
MAX_CHARACTERS = 4 * 2**20

_UNQUOTED_TEMPLATE = re.compile(r"\s*((?:- +)*(?:[^\s#\"'{\[][^{]*?: +)?)(\{\{.*?)(?: +#.*)?")


def read_document(path: Path) -> tuple[Document, list[Problem]]:
    """The tree of a plan file, and the mistakes that did not stop it from being read."""

    def refusal(message: str) -> PlanError:
        return PlanError([Problem(str(path), None, "", message)])

    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise refusal(
            f'the plan cannot be read: {error.strerror}. Name a plan file, or try "loadproof demo".'
        ) from None
    if len(content) > MAX_BYTES:
        raise refusal("the plan is over the limit of 1 MiB. Move large bodies and data into files of their own.")
    try:
        root, problems = parse_value(decode_text(content), str(path))
    except UnicodeError:
        raise refusal("the plan is not text. Save it as UTF-8.") from None
    if not isinstance(root, Map):
        raise refusal("a plan is a map of keys. Begin with target, journeys and load.")
    root.pop("$schema", None)
    return Document(root, str(path), path.absolute().parent), problems


def parse_value(text: str, source: str) -> tuple[Any, list[Problem]]:
    text = re.sub(r"\r\n?", "\n", text).rstrip("\x1a")
    if text.lstrip().startswith("{"):
        text = re.sub(r"(?m)^\t+", lambda tabs: " " * len(tabs[0]), text)
    builder = _Builder(text, source)
    try:
        return builder.document(), builder.problems
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise builder.syntax_error(line, " ".join(filter(None, (error.context, error.problem)))) from None
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise builder.syntax_error(line, str(error).partition("\n")[0]) from None


class _Builder:
    def __init__(self, text: str, source: str) -> None:
        self._lines = text.split("\n")
        self._source = source
        self._events: Iterator[Any] = YAML(typ="safe", pure=True).parse(text)
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._aliases = 0
        self._values = 0
        self._characters = 0
        self.problems: list[Problem] = []

    def document(self) -> Any:
        next(self._events)
        if isinstance(next(self._events), events.StreamEndEvent):
            return None
        root = self._node(next(self._events), depth=0)
        for event in self._events:
            if isinstance(event, events.NodeEvent) and getattr(event, "value", True):
                raise self._refusal(event, "a second document begins here. Put variants under tests: instead.")
        return root

    def syntax_error(self, line: int, cause: str) -> PlanError:
        text = self._lines[min(line, len(self._lines)) - 1]
        if _UNQUOTED_TEMPLATE.fullmatch(text):
            matches = enumerate(map(_UNQUOTED_TEMPLATE.fullmatch, self._lines[line - 1 :]), line)
            found = [(number, _quoted_form(match[1], match[2])) for number, match in matches if match]
        elif "{{" in text:
            found = [(line, f'{cause}. Within {{ }} or [ ], a value with a template needs quotes: "/a/{{{{id}}}}".')]
        elif "\t" in text:
            found = [(line, "YAML allows no tab here. Indent with spaces.")]
        else:
            found = [(line, f"this is not YAML: {cause}. Check the indentation, and quote text that holds ': '.")]
        return PlanError([*self.problems, *(Problem(self._source, at, "", message) for at, message in found)])

    def _node(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise self._refusal(event, f"the plan nests deeper than {MAX_DEPTH} levels. Use a body file.")
        if isinstance(event, events.AliasEvent):
            return self._alias(event, depth)
        values, characters = self._values, self._characters
        self._count(event, 1, len(getattr(event, "value", "")))
        if (event.tag and not str(event.tag).startswith("tag:yaml.org,2002:")) or "python" in str(event.tag):
            self._note(event, f"the tag {event.tag} means nothing in a plan. Remove it.")
        if isinstance(event, events.ScalarEvent):
            node: Any = _scalar(event)
        elif isinstance(event, events.SequenceStartEvent):
            node = Items()
            while not isinstance(item := next(self._events), events.SequenceEndEvent):
                node.put(self._node(item, depth + 1), self._place(item))
        else:
            node = self._map(depth)
        if event.anchor:
            self._anchors[event.anchor] = (node, self._values - values, self._characters - characters)
        return node

    def _map(self, depth: int) -> Map:
        node = Map()
        inherited: list[Any] = []
        while not isinstance(event := next(self._events), events.MappingEndEvent):
            if not isinstance(event, events.ScalarEvent):
                raise self.syntax_error(self._place(event).line or 1, "a key must be plain text")
            key = str(self._node(event, depth + 1) or event.value)
            value = self._node(next(self._events), depth + 1)
            if key == "<<" and not event.style:
                inherited += value if isinstance(value, list) else [value]
                if not all(isinstance(parent, Map) for parent in inherited):
                    raise self._refusal(event, "<< merges maps only. Give it an alias of a map.")
            elif key in node:
                self._note(event, f'"{key}" is already set on line {node.places[key].line}. Keep one of them.')
            else:
                node.put(key, value, self._place(event))
        for parent in inherited:
            for key in parent:
                if key not in node:
                    node.put(key, parent[key], parent.places[key])
        return node

    def _alias(self, event: Any, depth: int) -> Any:
        self._aliases += 1
        if self._aliases > MAX_ALIASES:
            raise self._refusal(event, f"the plan has more than {MAX_ALIASES} aliases. Use fewer.")
        if event.anchor not in self._anchors:
            raise self._refusal(event, f"no finished anchor &{event.anchor} stands before this alias. Add one.")
        node, values, characters = self._anchors[event.anchor]
        self._count(event, values, characters)
        if depth + _depth_of(node) > MAX_DEPTH:
            raise self._refusal(event, f"the plan nests deeper than {MAX_DEPTH} levels. Use a body file.")
        return planted(node, self._place(event))

    def _count(self, event: Any, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise self._refusal(
                event,
                f"with its aliases expanded, the plan is over the limit of {MAX_VALUES:,} values or 4 MiB. "
                "Move large bodies and data into files of their own.",
            )

    def _place(self, event: Any) -> Place:
        return Place(self._source, None if self._source.startswith("--") else event.start_mark.line + 1)

    def _note(self, event: Any, message: str) -> None:
        self.problems.append(Problem(*self._place(event), "", message))

    def _refusal(self, event: Any, message: str) -> PlanError:
        self._note(event, message)
        return PlanError(self.problems)


def _scalar(event: Any) -> str | None:
    # JSON writes a character beyond the basic plane as two escapes.
    text: str = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if event.style or str(event.tag).endswith(":str"):
        return text
    return None if text in ("", "~", "null", "Null", "NULL") else Plain(text)


def _depth_of(node: object) -> int:
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return max((1 + _depth_of(child) for child in children), default=0)


def _quoted_form(lead: str, value: str) -> str:
    quoted = f"'{value.strip()}'" if '"' in value else f'"{value.strip()}"'
    return f"YAML reads a leading {{{{ as a map. Quote the value: {lead}{quoted}"
