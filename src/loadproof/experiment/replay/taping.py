"""From a surveyed file to a tape's blocks, and to the account of what is on it."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from loadproof.evidence.events import PlannedReplay
from loadproof.formats.replay.sifting import Sendable
from loadproof.formats.replay.survey import MOST_STEPS, Survey, step_name, survey
from loadproof.formats.triage import WRITES
from loadproof.plan.load import Load
from loadproof.traffic.tape import BLOCK_BYTES, BLOCK_REQUESTS, Taped
from loadproof.traffic.workload import ReplayKind
from loadproof.wire.head import REDIRECTS

OTHER_REQUESTS = "other requests"

_BETWEEN_PAUSES = 2048  # Requests that are left out.
_CREDENTIAL_LOST = "had a credential taken out of the query"
_NO_BODY = "went as writes with no body, since a log has none"
_REFUSED_THEN = "got a 4xx in the file, so the same status counts as good"
_NO_STATUS = "had no status in the file, so any redirect counts as good"
# A service that repeats an outage must not pass the replay of that outage.
_TROUBLE = frozenset((408, 429, 444, 499, *range(500, 600)))


def survey_of(load: Load, folder: Path) -> Survey:
    """Raises PlanError. A plan's tests and repeats share one survey, unless the file changes."""
    assert load.replay is not None
    path, include = folder / load.replay, frozenset(load.include)
    try:
        status = path.stat()
    except OSError:
        return survey(path, include)
    return _remembered_survey(path.absolute(), include, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(4)
def _remembered_survey(path: Path, include: frozenset[str], version: tuple[int, ...]) -> Survey:
    return survey(path, include)


class Taping:
    """Its figures are complete once `blocks` has ended."""

    def __init__(self, surveyed: Survey, load: Load) -> None:
        self._survey = surveyed
        self._load = load
        self._speed = load.speed or 1.0
        self._nameable = set(surveyed.common)
        self._kinds: dict[tuple[str, str, int, bool], int] = {}
        self._left_out: Counter[str] = Counter()
        self._cautions: Counter[str] = Counter()
        self._by_second: Counter[int] = Counter()  # Only the latest is kept.
        self._is_cut = False
        self.measured: Counter[str] = Counter()  # Requests after the warm-up, by step.
        self.seconds = 0.0  # After the warm-up.
        self.peak = 0  # Requests in one second.

    @property
    def steps(self) -> list[str]:
        """The busiest first. Some may be in the warm-up alone."""
        names = dict.fromkeys(name for name, *_ in self._kinds)
        return sorted(names, key=lambda name: (name == OTHER_REQUESTS, -self.measured[name]))

    @property
    def kinds(self) -> tuple[ReplayKind, ...]:
        steps = self.steps
        return tuple(ReplayKind(steps.index(kind[0]), *kind[1:]) for kind in self._kinds)

    @property
    def refusals(self) -> int:
        """Requests after the warm-up for which a 4xx is good."""
        return self._cautions[_REFUSED_THEN]

    def account(self) -> PlannedReplay:
        ends_early = self._load.duration is not None and self.seconds < self._load.duration
        return PlannedReplay(
            file=self._survey.path.name,
            speed=self._speed,
            due=self.measured.total(),
            peak=self.peak,
            left_out=dict(self._left_out.most_common()),
            cautions=dict(self._cautions),
            is_cut=self._is_cut,
            asked_seconds=self._load.duration if ends_early else None,
        )

    def blocks(self) -> Iterator[list[Taped]]:
        """Some are empty, so that the caller is never kept waiting. Raises PlanError if the file is damaged."""
        block: list[Taped] = []
        size = 0
        for due, request in self._due():
            if isinstance(request, str):
                self._left_out[request] += 1
                size += BLOCK_BYTES // _BETWEEN_PAUSES
            else:
                block.append(self._taped(due, request))
                size += request.size
            if len(block) >= BLOCK_REQUESTS or size >= BLOCK_BYTES:
                yield block
                block, size = [], 0
        yield block

    def _due(self) -> Iterator[tuple[float, Sendable | str]]:
        """The replay's clock starts with the first request that is sent, or with its second."""
        load, is_coarse = self._load, self._survey.has_whole_seconds
        longest = load.duration or math.inf
        start = last = None
        for at, request in self._survey.requests(self._left_out):
            is_sent = not isinstance(request, str)
            if start is None and is_sent:
                start = math.floor(at) if is_coarse else at
            due = -math.inf if start is None else round((at - start) / self._speed - load.warmup, 6)
            if due >= longest:
                self._is_cut, self.seconds = True, longest
                return
            last = at if is_sent else last
            yield due, request
        if start is not None and last is not None:
            end = ((math.floor(last) + 1 if is_coarse else last) - start) / self._speed - load.warmup
            tenths = math.ceil(round(end * 10, 5)) if is_coarse else math.floor(round(end * 10, 5)) + 1
            self.seconds = min(tenths / 10, longest)

    def _taped(self, due: float, request: Sendable) -> Taped:
        method, status = request.method, None if request.status in _TROUBLE else request.status
        name = self._step(request)
        # Where a recorded redirect led is in the file, as a request of its own.
        follows = status is not None and status not in REDIRECTS
        key = (name, method, status if status and status >= 400 else 200, follows)
        if due >= 0:
            self._count(due, name, request)
        kind = self._kinds.setdefault(key, len(self._kinds))
        return Taped(due, kind, request.path, request.query, request.headers, request.body)

    def _step(self, request: Sendable) -> str:
        name = step_name(self._survey.templates, request.method, request.path, request.status)
        if name is None or (name not in self._nameable and len(self._nameable) >= MOST_STEPS):
            return OTHER_REQUESTS
        self._nameable.add(name)
        return name

    def _count(self, due: float, name: str, request: Sendable) -> None:
        self.measured[name] += 1
        if (second := int(due)) not in self._by_second:
            self._by_second.clear()
        self._by_second[second] += 1
        self.peak = max(self.peak, self._by_second[second])
        if request.lost_credential:
            self._cautions[_CREDENTIAL_LOST] += 1
        if request.method in WRITES and self._survey.kind == "access-log":
            self._cautions[_NO_BODY] += 1
        if request.status is None:
            self._cautions[_NO_STATUS] += 1
        elif request.status >= 400 and request.status not in _TROUBLE:
            self._cautions[_REFUSED_THEN] += 1
