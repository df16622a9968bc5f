"""What the start of a file tells about all of it: its routes, its site, and how exact its times are."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from loadproof.formats.exchanges import Exchange
from loadproof.formats.folding import Templates, learn_templates, template_by_shape
from loadproof.formats.kinds import Kind
from loadproof.formats.log_files import reasons, refusal
from loadproof.formats.replay.ordering import MOST_DELAY_SECONDS, in_order
from loadproof.formats.replay.reading import read_exchanges, replayable_kind
from loadproof.formats.replay.sifting import Sendable, sift

SURVEYED = 30_000  # Requests.
MOST_STEPS = 50

_LONGEST_NAME = 150
_LONGEST_PATH = 300
_NO_TIME = "requests with no time"
_OUT_OF_ORDER = f"requests more than {MOST_DELAY_SECONDS // 60} minutes out of order (sort the file by time)"


@dataclass(frozen=True)
class Survey:
    path: Path
    kind: Kind
    include: frozenset[str]
    site: str  # Of a HAR file, which also has the requests to other people's services.
    has_whole_seconds: bool
    is_whole: bool  # It has seen the file's end.
    templates: Templates
    common: tuple[str, ...]  # The names of steps, most frequent first.

    def requests(self, skipped: Counter[str]) -> Iterator[tuple[float, Sendable | str]]:
        """In order of time. For one that is left out, the reason."""
        for at, found in in_order(self._timed(skipped), has_whole_seconds=self.has_whole_seconds):
            yield at, _OUT_OF_ORDER if found is None else found

    def _timed(self, skipped: Counter[str]) -> Iterator[tuple[float, int, Sendable | str]]:
        elsewhere = f"requests to other sites than {self.site}"
        for exchange in read_exchanges(self.path, self.kind, skipped):
            if exchange.at is None:
                skipped[_NO_TIME] += 1
                continue
            found = sift(exchange, self.include) if self.kind != "har" or exchange.name == self.site else elsewhere
            yield exchange.at, 400 if isinstance(found, str) else found.size, found


def step_name(templates: Templates, method: str, path: str, status: int | None) -> str | None:
    """Anyone can ask for any path, so one that was not found makes no step of its own."""
    if len(path) > _LONGEST_PATH:
        return None
    template = templates.match(path) or (None if status == 404 else template_by_shape(path))
    return template and f"{method} {template}"[:_LONGEST_NAME]


def survey(path: Path, include: frozenset[str]) -> Survey:
    """Raises PlanError if the file cannot be read, or if its start has nothing to send."""
    kind = replayable_kind(path)
    skipped: Counter[str] = Counter()
    exchanges = read_exchanges(path, kind, skipped)
    by_site: dict[str, list[tuple[str, str, int | None]]] = {}
    has_whole_seconds = True
    for exchange in islice(exchanges, SURVEYED):
        found = _NO_TIME if exchange.at is None else sift(exchange, include)
        has_whole_seconds = has_whole_seconds and _is_on_a_second(exchange)
        if isinstance(found, str):
            skipped[found] += 1
        else:
            route = (found.method, found.path[: _LONGEST_PATH + 1], found.status)
            by_site.setdefault(exchange.name if kind == "har" else "", []).append(route)
    is_whole = next(exchanges, None) is None
    if not by_site:
        which = "it has no request" if is_whole else f"among its first {SURVEYED:,} requests there is none"
        advice = ' A log without times can become journeys, with "loadproof init --from".' * (_NO_TIME in skipped)
        raise refusal(path, f"{which} that can be replayed.{reasons(skipped)}{advice}")
    site, routes = max(by_site.items(), key=lambda item: len(item[1]))
    templates = Templates(learn_templates(route for _, route, status in routes if status != 404))
    names = Counter(name for route in routes if (name := step_name(templates, *route)))
    common = tuple(name for name, _ in names.most_common(MOST_STEPS))
    return Survey(path, kind, include, site, has_whole_seconds, is_whole, templates, common)


def _is_on_a_second(exchange: Exchange) -> bool:
    """Its start, or else its end."""
    at = exchange.at or 0.0
    return any(abs(moment - round(moment)) < 1e-5 for moment in (at, at + (exchange.seconds or 0)))
