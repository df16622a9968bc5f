"""An open load whose arrivals come from a tape.

Each kind of request is a journey of one step, which draws the request that is due as others draw data. So visitors
time, judge and repeat it as they do any step.
"""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from loadproof.language.templates import Scope
from loadproof.traffic.filling import Piece, as_fill, joined
from loadproof.traffic.loads import OpenLoad
from loadproof.traffic.recorder import Recorder
from loadproof.traffic.requests import framed, header_lines
from loadproof.traffic.schedule import Picks, Times
from loadproof.traffic.steps import Journey, Step
from loadproof.traffic.tape import Taped, blocks_of
from loadproof.traffic.users import Crew, User
from loadproof.traffic.workload import Header, ReplayKind, StepSpec
from loadproof.wire.head import REDIRECTS

_REQUEST = "the replayed request"  # No template can name it.


class Player:
    """Made before the load's clock starts. It gives each identity's script a journey for each kind."""

    def __init__(self, crew: Crew) -> None:
        assert crew.workload.replay is not None
        self.crew = crew
        self._replay = replay = crew.workload.replay
        self._requests: Iterator[Taped] = iter(())
        for script, identity in zip(crew.scripts, crew.workload.identities, strict=True):
            script.journeys = [self._journey(kind, identity.headers, script.constants) for kind in replay.kinds]

    def arrivals(self, worker: int, workers: int) -> Iterator[tuple[Times, Picks]]:
        """Each worker keeps every n-th request. A block is asked for once all of the last one have begun."""
        number = 0
        for block in blocks_of(self._replay.descriptor):
            mine = block[(worker - number) % workers :: workers]
            number += len(block)
            self._requests = iter(mine)
            yield np.array([each.due for each in mine]), np.array([each.kind for each in mine])

    def _journey(self, kind: ReplayKind, headers: tuple[Header, ...], constants: Scope) -> Journey:
        crew = self.crew
        spec = crew.workload.journeys[kind.step]
        [root] = spec.steps
        statuses, follows = root.expect.statuses | {kind.status}, kind.follows
        if follows and kind.status < 400 and crew.login_page is None:
            # The recorded cookies are gone, so it may well lead to a login page, which nothing here would recognise.
            statuses, follows = statuses - REDIRECTS, False
        expect = replace(root.expect, statuses=statuses)
        own = replace(root, method=kind.method, expect=expect, max_redirects=root.max_redirects * follows)
        step = Step(own, kind.step, list(headers), constants, crew.learn)
        step.wire, step.fill = b"", _Composer(own, (*headers, *root.headers), constants).compose
        journey = Journey(spec, [step], -1, crew.draws)
        journey.draws.insert(0, (_REQUEST, lambda: next(self._requests)))
        journey.has_values = True
        return journey


class ReplayLoad(OpenLoad):
    def __init__(self, player: Player, users: list[User], recorder: Recorder, zero: float) -> None:
        super().__init__(player.crew, users, recorder, zero)
        self._player = player

    def _arrivals(self, worker: int, workers: int) -> Iterator[tuple[Times, Picks]]:
        return self._player.arrivals(worker, workers)


class _Composer:
    """The plan's headers win over the recorded ones, and those over the usual ones."""

    def __init__(self, root: StepSpec, headers: tuple[Header, ...], constants: Scope) -> None:
        prefix, _, self._query = root.target.partition("?")
        self._start = f"{root.method} {prefix.removesuffix('/')}"
        self._lines = header_lines(root.origin.authority, headers, constants)
        self._planned = {header.name.lower() for header in headers}
        self._head = as_fill(joined(self._lines.values()))
        self._is_framed = root.method in ("POST", "PUT", "PATCH")

    def compose(self, values: Scope) -> bytes:
        request: Taped = values[_REQUEST]
        query = f"{request.query}&{self._query}" if request.query and self._query else request.query or self._query
        line = f"{self._start}{request.path}{'?' if query else ''}{query} HTTP/1.1\r\n".encode()
        head = self._head_with(request, values) if request.headers else self._head(values)
        return line + head + (framed(request.body) if request.body or self._is_framed else b"\r\n")

    def _head_with(self, request: Taped, values: Scope) -> bytes:
        lines: dict[str, Piece] = dict(self._lines)
        for name, value in request.headers:
            if (key := name.lower()) not in self._planned:
                lines[key] = f"{name}: {value}\r\n".encode()
        return b"".join([line if isinstance(line, bytes) else line(values) for line in lines.values()])
