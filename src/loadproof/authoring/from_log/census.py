"""A log's requests, counted by kind, with an even sample of each kind. Memory is bounded."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple
from urllib.parse import unquote

from loadproof.formats.bodies import body_of
from loadproof.formats.credentials import SESSION_IN_PATH
from loadproof.formats.exchanges import Exchange
from loadproof.formats.folding import DEEPEST, Templates, learn_templates, template_by_shape
from loadproof.formats.harm import is_harmful
from loadproof.formats.triage import header, why_left_out

Reader = Callable[[Counter[str]], Iterator[Exchange]]

MOST_ROWS = 2000
RARE = "requests of rare kinds"

_MOST_KINDS = 2000
_MOST_SAMPLED_BYTES = 32 * 2**20
_MOST_MINUTES = 100_000
_LONGEST_URL = 8192
_FOR_BROWSERS_ONLY = re.compile(r"utm_\w+|fbclid|gclid|msclkid|_ga|_gl|_|[\d.]*")
# These depend on the moment, so the same request should get a proper answer next time.
_PASSING_TROUBLE = frozenset((408, 429, 444, 499, *range(500, 600)))
_UNCONDITIONAL = {206: 200, 304: 200}  # A plan sends no Range or If-None-Match.


class Kind(NamedTuple):
    """Requests that one step can stand for."""

    method: str
    template: str
    query: tuple[str, ...]  # Escaped names, each with its = if it has a value.
    body: tuple[str, ...]
    is_destructive: bool
    is_refused: bool

    @property
    def twin(self) -> "Kind":
        return self._replace(is_refused=not self.is_refused)


@dataclass
class Group:
    count: int = 0
    troubled: int = 0
    statuses: set[int] = field(default_factory=set)
    sample: list[Exchange] = field(default_factory=list)  # Troubled requests are in it only if there are no others.

    @property
    def never_worked(self) -> bool:
        return self.troubled == self.count


class Census:
    """Reads its log twice: once to learn the templates, and once to count by them."""

    def __init__(self, read: Reader) -> None:
        self.skipped: Counter[str] = Counter()
        self.groups: dict[Kind, Group] = {}
        self.requests = 0
        self.hosts: set[str] = set()
        self.minutes: Counter[int] = Counter()
        self.first, self.last = float("inf"), float("-inf")
        self._rows = MOST_ROWS
        self._sampled_bytes = 0
        self._random = Random(0)
        self._templates = Templates(learn_templates(_routed_paths(_sessionless(read(Counter())))))
        for exchange in _sessionless(read(self.skipped)):
            self.requests += 1
            if reason := self._add(exchange):
                self.skipped[reason] += 1

    def _add(self, exchange: Exchange) -> str | None:
        path, _, query = exchange.url.partition("?")
        if reason := why_left_out(exchange, path) or _why_unusable(exchange.url):
            return reason
        template = self._templates.match(path)
        status = exchange.reply.status if exchange.reply else None
        if status == 101:
            return "WebSocket upgrades"
        if template is None and (status != 404 or path.count("/") > DEEPEST):
            return RARE
        body = body_of(exchange)
        kind = Kind(
            exchange.method,
            template or template_by_shape(path),
            _names_in(query) if query else (),
            body.shape,
            is_harmful(exchange, body.value),
            status is not None and status >= 400 and status not in _PASSING_TROUBLE,
        )
        self._count(self.groups.get(kind) or self._new_group(kind), exchange, status)
        if exchange.at is not None and len(self.minutes) < _MOST_MINUTES:
            self.minutes[int(exchange.at // 60)] += 1
            self.first, self.last = min(self.first, exchange.at), max(self.last, exchange.at)
        if len(self.hosts) < 100 and (host := header(exchange, "host")):
            self.hosts.add(host.partition(":")[0][:255])
        return None

    def _new_group(self, kind: Kind) -> Group:
        if len(self.groups) >= _MOST_KINDS:
            for rare in sorted(self.groups, key=lambda each: self.groups[each].count)[: _MOST_KINDS // 2]:
                self.skipped[RARE] += self.groups.pop(rare).count
        return self.groups.setdefault(kind, Group())

    def _count(self, group: Group, exchange: Exchange, status: int | None) -> None:
        if status in _PASSING_TROUBLE:
            if not group.count:
                self._keep(group, exchange, 0)
            group.count += 1
            group.troubled += 1
            return
        if group.never_worked:
            group.sample.clear()
        group.count += 1
        if status is not None and status >= 200:
            group.statuses.add(_UNCONDITIONAL.get(status, status))
        if len(group.sample) < self._rows:
            self._keep(group, exchange, len(group.sample))
        elif (place := int(self._random.random() * (group.count - group.troubled))) < self._rows:
            self._keep(group, exchange, place)

    def _keep(self, group: Group, exchange: Exchange, place: int) -> None:
        kept = exchange._replace(reply=None)
        group.sample[place : place + 1] = [kept]
        self._sampled_bytes += _size(kept)
        if self._sampled_bytes > _MOST_SAMPLED_BYTES:
            self._shrink()

    def _shrink(self) -> None:
        """The running size is too high, since it forgets nothing. A part of an even sample is an even sample."""
        while True:
            self._sampled_bytes = sum(_size(each) for group in self.groups.values() for each in group.sample)
            if self._sampled_bytes < _MOST_SAMPLED_BYTES * 0.75:
                return
            if self._rows == 1:
                self.skipped[RARE] += self.groups.pop(min(self.groups, key=lambda each: self.groups[each].count)).count
            self._rows = max(self._rows // 2, 1)
            for group in self.groups.values():
                group.sample = self._random.sample(group.sample, min(self._rows, len(group.sample)))


def _sessionless(exchanges: Iterator[Exchange]) -> Iterator[Exchange]:
    """Java's servers add `;jsessionid=` to links, which would make each visitor's paths a route of their own."""
    for exchange in exchanges:
        yield exchange._replace(url=SESSION_IN_PATH.sub("", exchange.url)) if ";" in exchange.url else exchange


def _routed_paths(exchanges: Iterator[Exchange]) -> Iterator[str]:
    """Anyone can ask for any path, so those that were not found say nothing about routes."""
    for exchange in exchanges:
        path = exchange.url.partition("?")[0]
        if not (exchange.reply and exchange.reply.status == 404) and not why_left_out(exchange, path):
            yield path


def _why_unusable(url: str) -> str | None:
    if len(url) > _LONGEST_URL:
        return "URLs longer than 8 KiB"
    try:
        unquote(url, errors="strict")
    except UnicodeError:
        return "URLs with escapes that are not UTF-8"
    return None


def _names_in(query: str) -> tuple[str, ...]:
    parts = (part.partition("=") for part in query.split("&"))
    return tuple(sorted([name + equals for name, equals, _ in parts if not _FOR_BROWSERS_ONLY.fullmatch(name)]))


def _size(exchange: Exchange) -> int:
    headers = sum([len(name) + len(value) + 150 for name, value in exchange.headers])
    return 300 + len(exchange.url) + len(exchange.body) + headers
