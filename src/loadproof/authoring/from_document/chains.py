"""A journey while it grows: each operation is preceded by the steps that create or find what it needs."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import NamedTuple

from loadproof.authoring.from_document import reasons
from loadproof.authoring.from_document.cautions import READS, cautions
from loadproof.authoring.from_document.credentials import Credentials, Proof
from loadproof.authoring.from_document.replies import Replies
from loadproof.authoring.from_document.requests import Request, request_for
from loadproof.authoring.from_document.resources import Resources, Source, Thing, shape_of, things_in
from loadproof.authoring.from_document.scalars import NEW
from loadproof.authoring.from_document.shapes import Shapes
from loadproof.authoring.from_document.values import NoValueError, Sampler
from loadproof.authoring.from_document.words import is_id, joined, slug, words_of
from loadproof.formats.openapi import Operation

MAX_NESTING = 6
NEEDS_AN_ITEM = "The list must not be empty."


@dataclass(frozen=True)
class Knowledge:
    """What is known of the API as a whole."""

    shapes: Shapes
    replies: Replies
    resources: Resources
    credentials: Credentials


class _Held(NamedTuple):
    template: str
    is_own: bool  # The journey created it, and so may change it.


class Chain:
    def __init__(self, api: Knowledge) -> None:
        self.requests: list[Request] = []
        self._api = api
        self._held: dict[str, _Held] = {}  # By the thing's shape.
        self._seeking: list[str] = []

    def copy(self) -> "Chain":
        other = Chain(self._api)
        other.requests = [replace(each, step=deepcopy(each.step)) for each in self.requests]
        other._held = dict(self._held)
        return other

    def holds(self, thing: Thing) -> bool:
        return thing.shape in self._held

    def add(self, operation: Operation) -> Request:
        """Its request, which is there already if another one needed it."""
        member = self._api.resources.member_of(operation.path)
        if member and operation.method == "POST":
            self._hold(member, creating=True)
        for thing in things_in(operation.path):
            self._hold(thing)
        for request in self.requests:
            if request.operation is operation:
                return request
        self.requests.append(self._request(operation, {}))
        return self.requests[-1]

    def _request(self, operation: Operation, chosen: dict[str, str]) -> Request:
        things = things_in(operation.path)
        held = {thing: self._hold(thing) for thing in things if thing.parameter not in chosen}
        ids = {thing.parameter: one.template for thing, one in held.items() if one} | self._linked(operation) | chosen

        def lookup(name: str) -> str | None:
            if len(words_of(name)) > 1:
                thing = self._api.resources.named(name)
                found = thing and self._hold(thing)
                return found.template if found else None
            is_item = bool(things) and shape_of(operation.path) == things[-1].shape
            return ids.get(things[-1].parameter) if is_item else None

        proof = self._api.credentials.proof(operation)
        request = request_for(operation, self._api.shapes, proof or Proof(None, {}), ids, lookup)
        request.doubts += [*cautions(operation), *[reasons.UNKNOWN_AUTH] * (proof is None)]
        last = held.get(things[-1]) if things else None
        if not chosen and self._changes_what_exists(operation) and not (last and last.is_own):
            request.doubts.append(reasons.OVERWRITES)
        if expect := self._api.replies.expectation(operation):
            request.step["expect"] = expect
        if last and operation.method in ("GET", "PUT", "PATCH") and shape_of(operation.path) == things[-1].shape:
            self._expect_the_same(request, things[-1], last.template)
        return request

    def _changes_what_exists(self, operation: Operation) -> bool:
        if operation.method != "POST":
            return operation.method not in READS
        creates = operation.documents("201") or self._api.resources.member_of(operation.path)
        return "{" in operation.path and not creates

    def _expect_the_same(self, request: Request, thing: Thing, template: str) -> None:
        if path := self._api.replies.field(request.operation, thing.field_names, joined(thing.noun)):
            expect = request.step.setdefault("expect", {})
            others = [each for each in expect.pop("has", ()) if each not in (path, "$")]
            expect |= ({"has": others} if others else {}) | {"json": {path: template}}

    def _linked(self, operation: Operation) -> dict[str, str]:
        """Values that links give to required parameters outside the path."""
        found = {}
        for each in operation.parameters:
            sources = self._api.resources.linked(operation, each.name) if each.required else []
            thing = Thing(f"{operation.path}?/{slug(each.name)}", each.name)
            if sources and (held := self._hold(thing, sources=sources)):
                found[each.name] = held.template
        return found

    def _hold(self, thing: Thing, creating: bool = False, sources: list[Source] | None = None) -> _Held | None:
        if thing.shape in self._held or thing.shape in self._seeking or len(self._seeking) >= MAX_NESTING:
            return self._held.get(thing.shape)
        self._seeking.append(thing.shape)
        try:
            for source in sources or self._api.resources.sources(thing):
                self._api.shapes.spend(20)
                count, before = len(self.requests), dict(self._held)
                if not (creating and source.way == "found") and (held := self._take(thing, source)):
                    self._held[thing.shape] = held
                    return held
                del self.requests[count:]
                self._held = before
            return None
        finally:
            self._seeking.pop()

    def _take(self, thing: Thing, source: Source) -> _Held | None:
        operation = source.operation
        try:
            chosen = self._new_name(operation) if source.way == "chosen" else {}
            earlier = next((each for each in self.requests if each.operation is operation), None)
            request = earlier or self._request(operation, chosen)
        except NoValueError:
            return None
        names = {joined(name) for name in thing.field_names}
        sent = [value for name, value in request.sent.items() if joined(name) in names and "{{" in str(value)]
        if request.doubts or (source.way == "sent" and not (sent and isinstance(sent[0], str))):
            return None
        self.requests += [request] * (earlier is None)
        if source.way in ("chosen", "sent"):
            return _Held([*chosen.values(), *sent][0], is_own=True)
        name = self._variable(thing)
        request.step.setdefault("save", {})[name] = deepcopy(source.save)
        if source.way == "found" and "[0]" in str(source.save):
            request.comment = NEEDS_AN_ITEM
        return _Held("{{" + name + "}}", is_own=source.way == "saved")

    def _new_name(self, put: Operation) -> dict[str, str]:
        name = things_in(put.path)[-1].parameter
        schema = next(each.schema for each in put.parameters if (each.place, each.name) == ("path", name))
        made = Sampler(self._api.shapes, fresh=True).make(schema, "uuid" if is_id(name) else "name")
        if made.doubts or not isinstance(made.written, str) or made.written == made.value:
            raise NoValueError
        return {name: made.written.replace("{{uuid}}", "{{" + NEW + slug(things_in(put.path)[-1].noun) + "}}")}

    def _variable(self, thing: Thing) -> str:
        name = slug(f"{thing.noun.removesuffix('_id')} {(words_of(thing.parameter) or ('id',))[-1]}", "_")
        name = name if name[0].isalpha() and "_" in name else f"the_{name}"
        taken = {saved for each in self.requests for saved in each.step.get("save", ())}
        return f"{name}_{len(taken) + 1}" if name in taken else name
