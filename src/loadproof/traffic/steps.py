"""Journeys and steps, compiled for one identity and ready to send."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from random import Random

from loadproof.language.templates import Scope, fields_of, parse_template, render
from loadproof.language.urls import follow
from loadproof.traffic.checks import Learn, compile_checks
from loadproof.traffic.data import Draw
from loadproof.traffic.filling import as_fill, joined
from loadproof.traffic.requests import compile_request, target_pieces
from loadproof.traffic.workload import Header, IdentitySpec, JourneySpec, Pause, StepSpec, Workload
from loadproof.wire.request import Call, readdressed


class Step:
    __slots__ = (
        "call",
        "fill",
        "index",
        "inspect",
        "link",
        "name",
        "next",
        "pauses",
        "poll",
        "saves",
        "statuses",
        "wire",
    )

    def __init__(self, spec: StepSpec, index: int, headers: list[Header], constants: Scope, learn: Learn) -> None:
        self.index = index
        self.name = spec.name
        self.pauses = spec.pauses
        self.poll = spec.poll
        self.statuses = spec.expect.statuses
        self.saves = tuple(save.name for save in spec.expect.saves)
        self.inspect = compile_checks(spec.expect, constants, learn)
        self.call = Call(spec.origin, spec.method, spec.timeout_seconds, spec.max_redirects, spec.expect.reads_body)
        request = compile_request(spec, headers, constants)
        self.fill = as_fill(request)
        self.link = _link(spec, spec.link, constants) if spec.link else None
        self.wire = request if isinstance(request, bytes) and not self.link else b""  # When it never varies.
        self.next: Step | None = None

    def request(self, values: Scope) -> tuple[Call, bytes]:
        call, wire = self.call, self.fill(values)
        if self.link:
            url = follow(call.origin, "/", self.link(values))
            wire = readdressed(wire, call, url, call.method)
            call = call if url.origin == call.origin else replace(call, origin=url.origin)
        return call, wire


class Journey:
    __slots__ = ("draws", "first", "has_values", "pauses", "series", "steps")

    def __init__(self, spec: JourneySpec, steps: list[Step], series: int, draws: Mapping[str, Draw]) -> None:
        self.steps = steps
        if steps:  # A journey in Python has none.
            self.first = steps[0]
        for step, following in pairwise(steps):
            step.next = following
        self.series = series if len(steps) != 1 else -1  # A journey of one step is timed by that step.
        self.draws = [(name, draws[name]) for name in spec.draws]
        self.has_values = bool(self.draws) or any(step.saves for step in steps)
        self.pauses = spec.pauses


class Script:
    """All that the users of one identity do."""

    def __init__(self, workload: Workload, identity: IdentitySpec, draws: Mapping[str, Draw], learn: Learn) -> None:
        self._learn = learn
        self.constants = {**workload.constants, "identity": identity.values}
        self._headers = identity.headers
        step_count = workload.step_count
        self.journeys: list[Journey] = []
        first_index = 0
        for number, spec in enumerate(workload.journeys):
            self.journeys.append(Journey(spec, self._steps(spec, first_index), step_count + number, draws))
            first_index += spec.step_count
        login, teardown = workload.login, workload.teardown
        self.login = Journey(login, list(self._login_steps(login)), -1, draws) if login else None
        self.teardown = Journey(teardown, self._steps(teardown, 0), -1, draws) if teardown else None

    def _steps(self, journey: JourneySpec, first_index: int) -> list[Step]:
        specs = enumerate(journey.steps, first_index)
        return [Step(spec, index, list(self._headers), self.constants, self._learn) for index, spec in specs]

    def _login_steps(self, login: JourneySpec) -> Iterator[Step]:
        """A shared header that needs a value from the login is left out until that has been saved."""
        for index, spec in enumerate(login.steps):
            unsaved = {save.name for later in login.steps[index:] for save in later.expect.saves}
            headers = [
                header
                for header in self._headers
                if not any(field.root in unsaved for field in fields_of(parse_template(header.value)))
            ]
            yield Step(spec, index, headers, self.constants, self._learn)


def pause_seconds(pauses: tuple[Pause, ...], random: Random) -> float:
    return sum([random.uniform(*pause) for pause in pauses])


def _link(spec: StepSpec, start: str, constants: Scope) -> Callable[[Scope], str]:
    rest = as_fill(joined(target_pieces(spec, constants)))

    def link(values: Scope) -> str:
        base, tail = render(start, {**constants, **values}), rest(values).decode()
        return base + ("&" + tail[1:] if "?" in base and tail.startswith("?") else tail)

    return link
