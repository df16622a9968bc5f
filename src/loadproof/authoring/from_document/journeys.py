"""Sorting operations into a few journeys, and setting aside those that should not run as they are."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from loadproof.authoring.from_document import reasons
from loadproof.authoring.from_document.cautions import READS
from loadproof.authoring.from_document.chains import Chain, Knowledge
from loadproof.authoring.from_document.requests import Request
from loadproof.authoring.from_document.resources import shape_of, things_in
from loadproof.authoring.from_document.searches import Searches, is_export
from loadproof.authoring.from_document.shapes import TooComplexError
from loadproof.authoring.from_document.values import NoValueError
from loadproof.authoring.from_document.words import slug
from loadproof.formats.openapi import Operation

MAX_JOURNEYS = 30  # Of those that run, and again of those that are off.
MAX_STEPS = 12  # A journey with this many takes no further operation.
MAX_OPERATIONS = 2000
# For those that run, and again for those that are off. With indentation, both are well within a plan's limits.
MAX_VALUES = 4000
MAX_CHARACTERS = 60_000

FULL = "an operation past the size of a readable plan (import a part of the document to cover it)"
_INVALID = "an operation for which no valid request could be made"
_COMPLEX = "an operation whose schemas are too large or too intricate"
_RISKY = (reasons.DESTRUCTIVE, reasons.OVERWRITES, reasons.OUTWARD)
_MOST_TURNED_AWAY = 30  # After so many sound operations found no room, the rest are not tried.
_ORDER = ("POST", "GET", "HEAD", "PUT", "PATCH", "DELETE")


@dataclass
class Journey:
    name: str
    chain: Chain
    reason: str = ""  # Why it is off.
    values: int = 0
    characters: int = 0

    @property
    def writes(self) -> bool:
        return any(each.operation.method not in READS for each in self.chain.requests)


class Sorter:
    def __init__(self, api: Knowledge) -> None:
        self.journeys: list[Journey] = []
        self.skipped: Counter[str] = Counter()
        self._api = api
        self._turned_away = 0
        self._searches = Searches(api.shapes, api.replies)
        self._open: dict[tuple[str, str, str], Journey] = {}

    def sort(self, operations: Sequence[Operation]) -> None:
        """Where not all will fit, each topic gets a journey before any gets a second."""
        by_topic: dict[str, dict[str, list[Operation]]] = defaultdict(lambda: defaultdict(list))
        for operation in operations:
            by_topic[_topic(operation)][self._home(operation)].append(operation)
        homes = [(turn, home) for topic in by_topic.values() for turn, home in enumerate(topic.values())]
        ordered = [each for _, home in sorted(homes, key=lambda pair: pair[0]) for each in sorted(home, key=_turn)]
        left_out = {}
        for count, operation in enumerate(ordered):
            self._api.shapes.begin_operation()
            try:
                if count >= MAX_OPERATIONS or self._is_full or not self._place(operation):
                    left_out[id(operation)] = FULL
            except NoValueError:
                left_out[id(operation)] = _INVALID
            except (TooComplexError, RecursionError):
                left_out[id(operation)] = _COMPLEX
        placed = {id(one.operation) for each in self.journeys if not each.reason for one in each.chain.requests}
        self.skipped.update(reason for operation, reason in left_out.items() if operation not in placed)

    @property
    def _is_full(self) -> bool:
        return self._turned_away >= _MOST_TURNED_AWAY or self._api.shapes.is_spent

    def _home(self, operation: Operation) -> str:
        """The shape of the thing that it is about, if any."""
        member = self._api.resources.member_of(operation.path)
        things = [member] if member else things_in(operation.path)
        return things[-1].shape if things else ""

    def _place(self, operation: Operation) -> bool:
        alone = Chain(self._api)
        request = alone.add(operation)
        if request.doubts:
            return self._place_off(alone, request)
        key = self._key(operation, alone)
        chain = self._chain(key)
        request = chain.add(operation)
        if request.doubts:
            return self._place_off(alone, request)
        harder = list(self._searches.beside(request))
        after = next(index for index, each in enumerate(chain.requests) if each is request) + 1
        chain.requests[after:after] = [each for each in harder if not each.doubts]
        if not self._keep(key, chain):
            self._turned_away += 1
            return False
        for doubtful in (each for each in harder if each.doubts):
            alone.requests = [each for each in alone.requests if each.operation is not operation] + [doubtful]
            self._keep((f"page-{_topic(operation)}", operation.path, doubtful.doubts[0]), alone)
        return True

    def _key(self, operation: Operation, alone: Chain) -> tuple[str, str, str]:
        """What is done to one kind of thing goes together. Requests that stand alone go by their topic."""
        member = self._api.resources.member_of(operation.path)
        things = [member] if member else things_in(operation.path)
        writes = any(each.operation.method not in READS for each in alone.requests)
        if things and (len(alone.requests) > 1 or (member and writes) or alone.holds(things[-1])):
            return f"{'write' if writes else 'read'}-{slug(things[-1].noun)}", things[-1].shape, ""
        kind = "export" if is_export(operation) else "write" if writes else "read"
        return f"{kind}-{_topic(operation)}", "", ""

    def _place_off(self, alone: Chain, request: Request) -> bool:
        """What can do harm is switched on one operation at a time."""
        operation = request.operation
        reason = next(reason for reason in reasons.REMEDIES if reason in request.doubts)
        if reason in _RISKY:
            things = things_in(operation.path)
            is_item = things and things[-1].shape == shape_of(operation.path)
            named = [
                each for each in shape_of(operation.path.removeprefix(operation.base_path)).split("/") if slug(each)
            ]
            noun = things[-1].noun if is_item else named[-1] if named else "root"
            name = f"{operation.method.lower()}-{slug(noun)}"
            return self._keep((name, f"{operation.method} {operation.path}", reason), alone)
        key = (f"try-{_topic(operation)}", "", reason)
        chain = self._chain(key)
        chain.add(operation)
        return self._keep(key, chain)

    def _chain(self, key: tuple[str, str, str]) -> Chain:
        if key in self._open and len(self._open[key].chain.requests) >= MAX_STEPS:
            del self._open[key]
        return self._open[key].chain.copy() if key in self._open else Chain(self._api)

    def _keep(self, key: tuple[str, str, str], chain: Chain) -> bool:
        name, _, reason = key
        journey = self._open.get(key) or Journey(name, chain, reason)
        others = [each for each in self.journeys if bool(each.reason) == bool(reason) and each is not journey]
        steps = [each.step for each in chain.requests]
        values = _count(steps, MAX_VALUES)
        characters = len(json.dumps(steps)) if values <= MAX_VALUES else 0
        if (
            len(others) >= MAX_JOURNEYS
            or values + sum(each.values for each in others) > MAX_VALUES
            or characters + sum(each.characters for each in others) > MAX_CHARACTERS
        ):
            return False
        if key not in self._open:
            self.journeys.append(journey)
            self._open[key] = journey
        journey.chain, journey.values, journey.characters = chain, values, characters
        return True


def _count(value: Any, most: int) -> int:
    """Its values and keys, though not far past `most`."""
    count, waiting = 0, [value]
    while waiting and count <= most:
        node = waiting.pop()
        count += 1
        waiting += [*node, *node.values()] if isinstance(node, dict) else node if isinstance(node, list) else ()
    return count


def _topic(operation: Operation) -> str:
    segments = shape_of(operation.path.removeprefix(operation.base_path)).split("/")
    names = [slug(name) for name in (*operation.tags[:1], *segments)]
    return next((name for name in names if name not in ("", "api") and not name.removeprefix("v-").isdigit()), "root")


def _turn(operation: Operation) -> tuple[bool, int, int]:
    return operation.method == "DELETE", _ORDER.index(operation.method), len(operation.path)
