"""A plan and a running rig, compiled to the workload that workers get."""

import mimetypes
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from loadproof.experiment.addresses import address_of, base_url
from loadproof.experiment.confidential import environment_used, secrets_of
from loadproof.experiment.preflight import network_settings
from loadproof.experiment.replay import Tape
from loadproof.experiment.shape import stages_of
from loadproof.experiment.sources import compile_sources
from loadproof.language.templates import Scope, render
from loadproof.language.urls import Origin, Url
from loadproof.plan.references import fields_in
from loadproof.plan.sections import SharedSections
from loadproof.plan.steps import Auth, Content, Expect, Journey, Part, Step
from loadproof.traffic import workload as spec
from loadproof.wire.head import REDIRECTS

_SESSIONS_FOR_DRAWN_LOGINS = 10


def compile_workload(
    plan: SharedSections, scope: Scope, origins: Mapping[str, Origin], folder: Path, seed: int, tape: Tape | None = None
) -> spec.Workload:
    load = plan.load
    assert load is not None
    constants = {**scope, "env": environment_used(plan, folder)}
    scratch = Path(scope["run"]["scratch"])
    compiler = _Compiler(plan, base_url(plan, constants, origins, folder), constants, folder, load.timeout)
    login = compiler.journey("login", 0, plan.login, ()) if plan.login else None
    kept = login.draws if login else ()
    sent = dict.fromkeys(tape.steps, Journey.model_validate({"steps": [{"get": "/"}]})) if tape else plan.journeys
    journeys = tuple(
        replace(
            compiler.journey(name, journey.weight, journey.steps, kept, load.think), program=compiler.program(journey)
        )
        for name, journey in sent.items()
    )
    identities = tuple(compiler.identities())
    data = dict(compile_sources(plan, folder, scratch))
    accounts = min((data[name].size or _SESSIONS_FOR_DRAWN_LOGINS for name in kept), default=1)
    saved = {name for journey in plan.journeys.values() for step in journey.steps for name in step.save}
    longest_timeout = max(seconds for journey in journeys for seconds in _timeouts(journey))
    return spec.Workload(
        seed=seed,
        stages=tuple(stages_of(load)),
        closed=load.is_closed,
        poisson=load.arrivals == "poisson",
        drain_seconds=2 * longest_timeout if load.drain is None else load.drain,
        sessions=load.sessions or max(len(identities), min(accounts, _SESSIONS_FOR_DRAWN_LOGINS)),
        journeys=journeys,
        login=login,
        teardown=compiler.journey("teardown", 0, plan.teardown, kept) if plan.teardown else None,
        identities=identities,
        data=data,
        constants=constants,
        remembered=tuple(sorted(saved & {field.root for field in fields_in(plan.teardown)})),
        secrets=tuple(secret.encode(errors="replace").decode() for secret in secrets_of(plan, folder)),
        network=network_settings(plan, constants, folder),
        scratch=str(scratch),
        replay=tape.spec if tape else None,
    )


def _timeouts(journey: spec.JourneySpec) -> Iterator[float]:
    if journey.program:
        yield journey.program.timeout_seconds
    for step in journey.steps:
        yield max(step.timeout_seconds, step.poll.timeout_seconds if step.poll else 0)


@dataclass(frozen=True)
class _Compiler:
    plan: SharedSections
    base: Url | None
    constants: Scope
    folder: Path
    timeout_seconds: float

    def identities(self) -> Iterator[spec.IdentitySpec]:
        shared = _headers(self.plan.http.headers, self.plan.http.auth)
        for name, identity in self.plan.identities.items():
            values = {"name": name} | {key: render(text, self.constants) for key, text in identity.vars.items()}
            yield spec.IdentitySpec(values, shared + _headers(identity.headers, identity.auth))
        if not self.plan.identities:
            yield spec.IdentitySpec({}, shared)

    def journey(
        self, name: str, weight: float, steps: tuple[Step, ...], kept: tuple[str, ...], think: spec.Pause | None = None
    ) -> spec.JourneySpec:
        """`kept` is the data that a user's login took, which stays with the user."""
        compiled: list[spec.StepSpec] = []
        pauses: list[spec.Pause] = []
        for step in steps:
            if step.think is not None:
                pauses.append(step.think)
            else:
                compiled.append(self._step(step, tuple(pauses), is_teardown=steps is self.plan.teardown))
                pauses = []
        named = {field.root for field in fields_in(steps, self.plan.http, self.plan.identities)}
        draws = tuple(source for source in self.plan.data if source in named and source not in kept)
        return spec.JourneySpec(name, weight, tuple(compiled), draws, (*pauses, think) if think else tuple(pauses))

    def program(self, journey: Journey) -> spec.ProgramSpec | None:
        if journey.python is None:
            return None
        file, _, function = journey.python.rpartition(":")
        in_url = self.base.credentials.replace("{{", '{{"{{"}}') if self.base else ""
        return spec.ProgramSpec(
            file=str((self.folder / file).resolve()),
            function=function,
            folder=str(self.folder.resolve()),
            origin=self.base.origin if self.base else None,
            target=self.base.target if self.base else "/",
            headers=(spec.Header("Authorization", in_url, True),) * bool(in_url),
            timeout_seconds=self.timeout_seconds,
            max_redirects=self.plan.http.redirects,
            metrics=tuple(self.plan.metrics),
        )

    def _step(self, step: Step, pauses: tuple[spec.Pause, ...], is_teardown: bool) -> spec.StepSpec:
        address = address_of(step.url, self.base, self.constants, self.folder)
        in_url = address.credentials.replace("{{", '{{"{{"}}')
        method = step.methods[0].upper()
        statuses = _statuses(step.expect, is_removal=is_teardown and method == "DELETE")
        expects_redirect = bool(step.expect.status) and not REDIRECTS.isdisjoint(statuses)
        redirects = 0 if expects_redirect else self.plan.http.redirects
        return spec.StepSpec(
            name=step.label,
            method=method,
            origin=address.origin,
            target=address.target,
            link=address.link,
            query=_pairs(step.query),
            headers=(spec.Header("Authorization", in_url, True),) * bool(in_url) + _headers(step.headers, step.auth),
            body=self._body(step),
            timeout_seconds=step.timeout or self.timeout_seconds,
            max_redirects=redirects if step.redirects is None else step.redirects,
            expect=spec.Expectations(
                statuses,
                tuple(step.expect.values.items()),
                step.expect.has,
                step.expect.contains,
                tuple(step.expect.headers.items()),
                tuple(
                    spec.SaveSpec(name, s.path, s.header, s.cookie, s.regex, s.decode) for name, s in step.save.items()
                ),
                _pairs(step.expect.numbers),
            ),
            pauses=pauses,
            poll=spec.PollSpec(step.poll.timeout, step.poll.every) if step.poll else None,
        )

    def _body(self, step: Step) -> spec.JsonBody | spec.FormBody | spec.RawBody | spec.MultipartBody | None:
        if "document" in step.model_fields_set:
            return spec.JsonBody(step.document)
        if step.form is not None:
            return spec.FormBody(_pairs(step.form))
        if step.multipart is not None:
            return spec.MultipartBody(tuple(self._part(name, part) for name, part in step.multipart.items()))
        return self._raw(step.body) if step.body else None

    def _raw(self, content: Content) -> spec.RawBody:
        if content.file is None:
            return spec.RawBody(content.text or "")
        return spec.RawBody(content=(self.folder / content.file).read_bytes())

    def _part(self, name: str, part: Part) -> spec.BodyPart:
        filename = part.filename or (Path(part.file).name if part.file else None)
        guessed = (mimetypes.guess_type(filename)[0] or "application/octet-stream") if filename else None
        return spec.BodyPart(name, self._raw(part), filename, part.content_type or guessed)


def _headers(headers: Mapping[str, str], auth: Auth | None) -> tuple[spec.Header, ...]:
    compiled = [spec.Header(name, value) for name, value in headers.items()]
    if auth and auth.basic:
        compiled.append(spec.Header("Authorization", f"{auth.basic.user}:{auth.basic.password}", is_basic=True))
    elif auth:
        compiled.append(spec.Header("Authorization", f"Bearer {auth.bearer}"))
    return tuple(compiled)


def _pairs(fields: Mapping[str, tuple[str, ...]]) -> spec.Pairs:
    return tuple((name, text) for name, texts in fields.items() for text in texts)


def _statuses(expect: Expect, is_removal: bool) -> frozenset[int]:
    if not expect.status:
        return frozenset((*range(100, 400), *((404, 410) if is_removal else ())))  # Gone is as good as removed.
    spans = ((int(text.replace("x", "0")), int(text.replace("x", "9"))) for text in expect.status)
    return frozenset(status for low, high in spans for status in range(low, high + 1))
