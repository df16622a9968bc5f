"""Paths folded into templates: `/orders/17` and `/orders/23` are both `/orders/{id}`.

Some segments are values by their shape. Slugs and user names look like routes, and show themselves only by how
many stand in one place. So templates are learned from all paths first, in a tree that folds as it grows.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

MOST_NODES = 20_000
DEEPEST = 24

_VALUE = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d(?:T.*)?)"
    r"|(?P<email>(?!.{255})(?>.+?(?:@|%40)).+\.[A-Za-z]{2,})"
    r"|(?P<id>.{80,}|-?\d[\d,]*|[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"
    r"|(?=.*\d)(?:[0-9A-Fa-f]{7,}|(?:[a-z]{1,8}_)?(?=(?:\D*+\d++){3})[0-9A-Za-z]{12,})"
    r"|.*\d(?:[+.()%-]{0,2}+\d){6}.*)"
)
_ENDING = re.compile(r"(?<=.)\.(?:json|xml|csv|html?|txt|pdf|rss|atom|zip|xlsx|md|ya?ml)\Z")
_VERSION = re.compile(r"v\d+(?:\.\d+)?(?:(?:alpha|beta)\d*)?")
_SLUG = re.compile(r"[\d%_+-]")
_PREFIX = re.compile(rf"|apis?|admin|rest|internal|-|[a-z]{{2}}|{_VERSION.pattern}")  # Many routes stand under these.
_ROUTE_WORD = re.compile(
    r"|search|new|add|create|edit|delete|me|all|list|count|export|import|batch|bulk|latest|popular|login|logout"
    rf"|api|admin|static|feed|{_VERSION.pattern}"
)
# How many different slugs, and how many segments of any kind, can stand in one place and still be routes.
_MOST_ROUTES = (7, 20)
_MOST_ROUTES_UNDER_A_PREFIX = (40, 120)


def learn_templates(paths: Iterable[str]) -> Counter[str]:
    """How many of these paths, which have no query, each template stands for. Memory is bounded.

    Paths that would need more than MOST_NODES places in all, or are deeper than DEEPEST, get no template.
    """
    tree = _Tree()
    for path in paths:
        tree.add(path)
    return Counter(dict(_templates(tree.root, ())))


def template_by_shape(path: str) -> str:
    """For a path on its own. There is no bound on how many different ones this gives."""
    parts = []
    for segment in path.split("/")[1:]:
        stem, ending = _split(segment)
        value = _VALUE.fullmatch(stem)
        parts.append(f"{{{value.lastgroup}}}{ending}" if value else segment)
    return _joined(parts)


def values_of(template: str, path: str) -> dict[str, str]:
    """What stands in a path for each variable of its template, still escaped."""
    values = {}
    for part, segment in zip(template.split("/"), path.split("/"), strict=True):
        if part.startswith("{"):
            name, _, ending = part[1:].partition("}")
            values[name] = segment.removesuffix(ending)
    return values


class Templates:
    """Finds a path's template with a look-up or two for each segment. It is built from plain text."""

    def __init__(self, templates: Iterable[str]) -> None:
        self._root = _Place()
        for template in templates:
            place = self._root
            for part in template.split("/")[1:]:
                if part.startswith("{"):
                    place = place.variables.setdefault(part.partition("}")[2], _Place())
                else:
                    place = place.literals.setdefault(part, _Place())
            place.template = template

    def match(self, path: str) -> str | None:
        place = self._root
        for segment in path.split("/")[1:]:
            following = place.literals.get(segment)
            if following is None:
                ending = _split(segment)[1] if "." in segment else ""
                following = place.variables.get(ending) or place.variables.get("")
                if following is None or not segment:
                    return None
            place = following
        return place.template


class _Place:
    __slots__ = ("literals", "template", "variables")

    def __init__(self) -> None:
        self.literals: dict[str, _Place] = {}
        self.variables: dict[str, _Place] = {}  # By the file ending after the variable.
        self.template: str | None = None


class _Node:
    __slots__ = ("ends", "folds_all", "folds_slugs", "literals", "name", "passes", "variables")

    def __init__(self, name: str) -> None:
        self.name = name  # Its segment, or its variable in braces.
        self.literals: dict[str, _Node] = {}
        self.variables: dict[str, _Node] = {}
        self.passes = self.ends = 0
        self.folds_slugs = self.folds_all = False

    def folds(self, stem: str) -> bool:
        is_folded = self.folds_all or (self.folds_slugs and _SLUG.search(stem))
        return bool(is_folded) and not _ROUTE_WORD.fullmatch(stem)


class _Tree:
    def __init__(self) -> None:
        self.root = _Node("")
        self._size = 0

    def add(self, path: str) -> None:
        segments = path.split("/")[1:]
        if len(segments) > DEEPEST:
            return
        node = self.root
        for segment in segments:
            node.passes += 1
            following = node.literals.get(segment) or self._child(node, segment)
            if following is None:
                return
            node = following
        node.passes += 1
        node.ends += 1

    def _child(self, node: _Node, segment: str) -> _Node | None:
        stem, ending = _split(segment)
        value = _VALUE.fullmatch(stem)
        is_variable = value or node.folds(stem)
        if is_variable and ending in node.variables:
            return node.variables[ending]
        if self._size >= MOST_NODES:
            return None
        self._size += 1
        if is_variable:
            return node.variables.setdefault(ending, _Node(f"{{{value.lastgroup if value else 'name'}}}"))
        node.literals[segment] = _Node(segment)
        self._fold_if_crowded(node)
        return node.literals.get(segment) or node.variables[ending]

    def _fold_if_crowded(self, node: _Node) -> None:
        most_slugs, most = _MOST_ROUTES_UNDER_A_PREFIX if _PREFIX.fullmatch(node.name) else _MOST_ROUTES
        node.folds_slugs |= sum(1 for segment in node.literals if _SLUG.search(segment)) > most_slugs
        self._fold(node)
        node.folds_all |= len(node.literals) > most
        self._fold(node)

    def _fold(self, node: _Node) -> None:
        if not (node.folds_slugs or node.folds_all):
            return
        for segment, child in list(node.literals.items()):
            stem, ending = _split(segment)
            # Where user names stand beside a site's own sections, the sections are the busy ones with paths below.
            is_section = child.passes * 50 > node.passes and child.passes > child.ends and not _SLUG.search(stem)
            if node.folds(stem) and not (is_section and _PREFIX.fullmatch(node.name)):
                del node.literals[segment]
                child.name = "{name}"
                self._merge(node.variables, ending, child)

    def _merge(self, siblings: dict[str, _Node], key: str, node: _Node) -> None:
        kept = siblings.setdefault(key, node)
        if kept is node:
            return
        self._size -= 1
        kept.passes += node.passes
        kept.ends += node.ends
        kept.folds_slugs |= node.folds_slugs
        kept.folds_all |= node.folds_all
        for ending, child in node.variables.items():
            self._merge(kept.variables, ending, child)
        for segment, child in node.literals.items():
            self._merge(kept.literals, segment, child)
        self._fold_if_crowded(kept)


def _split(segment: str) -> tuple[str, str]:
    ending = _ENDING.search(segment) if "." in segment else None
    return (segment[: ending.start()], ending[0]) if ending else (segment, "")


def _templates(node: _Node, parts: tuple[str, ...]) -> Iterator[tuple[str, int]]:
    if node.ends:
        yield _joined(parts), node.ends
    for segment, child in node.literals.items():
        yield from _templates(child, (*parts, segment))
    for ending, child in node.variables.items():
        yield from _templates(child, (*parts, child.name + ending))


def _joined(parts: Iterable[str]) -> str:
    """Variables of one name are numbered from the second on."""
    seen: Counter[str] = Counter()
    template = ""
    for part in parts:
        name, brace, ending = part.partition("}")
        seen[name] += bool(brace)
        template += f"/{name}{seen[name]}}}{ending}" if brace and seen[name] > 1 else f"/{part}"
    return template
