"""Where the value of a path parameter can come from: which operation creates or lists the thing that it names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from loadproof.authoring.from_document.replies import Replies, good_responses, json_path
from loadproof.authoring.from_document.words import is_id, joined, singular, word_set, words_of
from loadproof.formats.openapi import Operation
from loadproof.formats.openapi.references import pointer_keys

_MOST_ENDINGS = 5
_OWN_ID = re.compile(r"(?i)\$response\.(?:header\.location|body#(?:/data|/result)?/(?:id|uuid))")
_RELATIVES = word_set("parent previous original root source owner creator manager")
_PARAMETER = re.compile(r"\{([^{}/]+)\}")


class Thing(NamedTuple):
    shape: str  # The path up to its parameter, without names: /shops/{}/orders/{}
    parameter: str

    @property
    def collection(self) -> str:
        return self.shape.rpartition("/")[0]

    @property
    def noun(self) -> str:
        named = [segment for segment in self.shape.split("/") if words_of(segment)]
        return singular("_".join(words_of(named[-1]))) if named else "item"

    @property
    def field_names(self) -> list[str]:
        """What a reply may call the parameter."""
        words = words_of(self.parameter)
        names = [self.parameter]
        if words[:-1] and self.noun.endswith(words[-2]):
            names.append(words[-1])
        return [*names, "id", f"{self.noun}_id", "uuid"] if is_id(self.parameter) else names


class Source(NamedTuple):
    operation: Operation
    # saved: its reply has the value; sent: its body does; chosen: its path does.
    # found: its reply has the value, but of a thing that was there before.
    way: str
    save: Any = None


def shape_of(path: str) -> str:
    return _PARAMETER.sub("{}", path).rstrip("/")


def things_in(path: str) -> list[Thing]:
    return [Thing(shape_of(path[: found.end()]), found[1]) for found in _PARAMETER.finditer(path)]


class Resources:
    def __init__(self, operations: Sequence[Operation], replies: Replies) -> None:
        self._replies = replies
        self._at = {(each.method, shape_of(each.path)): each for each in operations}
        self._members = {thing.collection: thing for each in operations for thing in things_in(each.path)}
        self._by_noun: dict[str, Thing] = {}
        for thing in sorted(self._members.values(), key=lambda thing: len(thing.shape)):
            self._by_noun.setdefault(joined(thing.noun), thing)
        self._endings: dict[str, list[str]] = defaultdict(list)  # What follows a thing in the paths that read it.
        for method, shape in self._at:
            head, parameter, ending = shape.rpartition("{}")
            if method == "GET" and parameter:
                self._endings[head + parameter].append(ending)
        self._linked: dict[tuple[str, str], list[Source]] = defaultdict(list)
        self._index_links(operations)

    def member_of(self, path: str) -> Thing | None:
        """The things that the collection at this path holds."""
        return self._members.get(shape_of(path))

    def named(self, field: str) -> Thing | None:
        """The thing that a field such as `author_id` refers to."""
        words = words_of(field)[:-1]
        return self._by_noun.get("".join(words)) or self._by_noun.get("".join(words[-1:]))

    def linked(self, operation: Operation, parameter: str) -> list[Source]:
        return self._linked.get((shape_of(operation.path), parameter), [])

    def sources(self, thing: Thing) -> Iterator[Source]:
        """The surest first."""
        linked = self._linked.get((thing.shape, ""), ())
        yield from (source for source in linked if source.way == "saved")
        post, put = self._at.get(("POST", thing.collection)), self._at.get(("PUT", thing.shape))
        if post and (path := self._replies.field(post, thing.field_names, joined(thing.noun))):
            yield Source(post, "saved", path)
        if post and any("location" in response.headers for response in good_responses(post)):
            yield Source(post, "saved", self._from_location(post, thing))
        if put and put.documents("201"):
            yield Source(put, "chosen")
        if post and post.body:
            yield Source(post, "sent")
        yield from (source for source in linked if source.way == "found")
        listing = self._at.get(("GET", thing.collection))
        if listing and (path := self._replies.field_of_first(listing, thing.field_names, joined(thing.noun))):
            yield Source(listing, "found", path)

    def _index_links(self, operations: Sequence[Operation]) -> None:
        by_id = {each.id: each for each in operations if each.id}
        for origin in sorted(operations, key=lambda each: each.method != "POST"):
            for link in (link for response in good_responses(origin) for link in response.links):
                method, path = link.operation or ("", "")
                target = by_id.get(link.operation_id) or self._at.get((method, shape_of(path)))
                if target is None or origin.method not in ("POST", "GET"):
                    continue
                for written, expression in link.parameters.items():
                    self._index_link(
                        origin, target, re.sub(r"^(?:path|query|header|cookie)\.", "", written), expression
                    )

    def _index_link(self, origin: Operation, target: Operation, parameter: str, expression: str) -> None:
        thing = next((each for each in things_in(target.path) if each.parameter == parameter), None)
        is_location = expression.lower() == "$response.header.location"
        save = self._from_location(origin, thing) if is_location else _save_for(expression)
        key = (thing.shape, "") if thing else (shape_of(target.path), parameter)
        if save and len(self._linked[key]) < 3 and not (thing and shape_of(origin.path).startswith(thing.shape)):
            is_new = origin.method == "POST" and (thing is None or _creates(origin, thing, expression))
            self._linked[key].append(Source(origin, "saved" if is_new else "found", save))

    def _from_location(self, origin: Operation, thing: Thing | None) -> dict[str, object]:
        """Only the id is taken, so a reply can never send the journey to another host."""
        endings = self._endings.get(thing.shape, []) if thing else []
        if "" in endings and not origin.documents("202"):  # It leads to the thing itself, and not to its status.
            endings = [ending for ending in endings if ending.startswith(".")]
        after = "|".join([re.escape(each) for each in endings if re.fullmatch(r"[\w./-]{1,100}", each)][:_MOST_ENDINGS])
        regex = (f"([^/?#]+?)(?:{after})?" if after else "([^/?#]+)") + "/?(?:[?#]|$)"
        return {"header": "Location", "regex": regex, "decode": True}


def _creates(post: Operation, thing: Thing, expression: str) -> bool:
    """A link may also lead from what was created to what it belongs to, as from an order to its customer."""
    if shape_of(post.path) == thing.collection:
        return not _RELATIVES & set(words_of(expression))
    return post.documents("201") and _OWN_ID.fullmatch(expression) is not None


def _save_for(expression: str) -> Any:
    if found := re.fullmatch(r"\$response\.header\.([A-Za-z0-9-]{1,100})", expression):
        return {"header": found[1]}
    if found := re.fullmatch(r"\$response\.body#(/[ -z]{1,200})", expression):
        return json_path([int(key) if re.fullmatch("[0-9]{1,6}", key) else key for key in pointer_keys(found[1])])
    return None
