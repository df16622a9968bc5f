"""The rules of a plan that span several keys."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePath

from loadproof.language.guard import parse_allowance
from loadproof.language.problems import no_such
from loadproof.language.templates import BUILT_IN
from loadproof.language.units import show_seconds
from loadproof.plan.fields import MAX_RATE, MAX_USERS, Section
from loadproof.plan.load import Load
from loadproof.plan.reasons import check_given
from loadproof.plan.sections import SharedSections, Source
from loadproof.plan.steps import METHODS, Auth, Step
from loadproof.plan.tree import Flaw, Keys

_LEAST_CALM_SECONDS = 3


def check_sections(plan: SharedSections, needs_shape: bool) -> Iterator[Flaw]:
    """`needs_shape` is false for a mode that chooses how much load there is, and for how long."""
    yield from _check_services(plan)
    yield from _check_journeys(plan)
    for name, source in plan.data.items():
        yield from _check_source(("data", name), source)
    for keys, step in plan.steps():
        yield from _check_step(keys, step)
    yield from _check_shared(("http",), plan.http.headers, plan.http.auth)
    for name, identity in plan.identities.items():
        yield from _check_shared(("identities", name), identity.headers, identity.auth)
    if plan.load and needs_shape:
        yield from _check_load(plan.load, has_login=bool(plan.login))
    elif plan.load and plan.load.replay is not None:
        message = "this mode chooses its own load, and needs journeys. Remove this, or put each under tests."
        yield Flaw(("load", "replay"), message)
    if plan.http.tls.key and not plan.http.tls.cert:
        yield Flaw(("http", "tls"), "a key needs its certificate. Add cert.")
    for index, entry in enumerate(plan.allow):
        try:
            parse_allowance(entry)
        except ValueError as error:
            yield Flaw(("allow", index), str(error))
    yield from check_given(("accept",), plan.accept)
    yield from check_given(("waive",), plan.waive)


def _one_of(keys: Keys, section: Section, names: tuple[str, ...], optional: bool = False) -> Iterator[Flaw]:
    fields = type(section).model_fields
    choices = [fields[name].alias or name for name in names]
    given = [
        choice
        for name, choice in zip(names, choices, strict=True)
        if getattr(section, name) is not None and getattr(section, name) is not False
    ]
    if len(given) > 1:
        yield Flaw(keys, f"{' and '.join(given)} exclude each other. Keep one.")
    elif not given and not optional:
        yield Flaw(keys, f"add one of these keys: {', '.join(choices)}.")


def _check_services(plan: SharedSections) -> Iterator[Flaw]:
    rendered: dict[str, str] = {}
    for name, service in plan.services.items():
        keys = ("services", name)
        yield from _one_of((*keys, "ready"), service.ready, ("path", "log", "command"), optional=True)
        yield from _one_of(keys, service, ("port", "socket"), optional=True)
        if service.ready.path is not None and not service.ready.path.startswith("/"):
            yield Flaw((*keys, "ready"), "a path begins with /. For other signs, use {log: ...} or {command: ...}.")
        for index, needed in enumerate(service.needs):
            if needed not in plan.services:
                yield Flaw((*keys, "needs", index), no_such("service", needed, plan.services), ("services",))
        for index, file in enumerate(service.files):
            if rendered.setdefault(PurePath(file).name, file) != file:
                other = rendered[PurePath(file).name]
                yield Flaw((*keys, "files", index), f"this would overwrite {other} in the scratch folder. Rename one.")
    try:
        TopologicalSorter({name: service.needs for name, service in plan.services.items()}).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        yield Flaw(("services", circle[0], "needs"), f"{' needs '.join(circle)}, so none can start. Remove one.")
    for name, watch in plan.watch.items():
        yield from _one_of(("watch", name), watch, ("pid", "pidfile", "port"))
        if name in plan.services:
            yield Flaw(("watch", name), "a service has this name, and is watched anyway. Rename or remove this.")


def _check_journeys(plan: SharedSections) -> Iterator[Flaw]:
    for name, journey in plan.journeys.items():
        if journey.python and journey.steps:
            yield Flaw(("journeys", name), "steps and python exclude each other. Keep one.")
        elif not journey.python and not any(step.methods or step.think is None for step in journey.steps):
            yield Flaw(("journeys", name), 'it sends no request. Add steps, such as "- get: /".')
    for name, steps in (("login", plan.login), ("teardown", plan.teardown)):
        if steps and all(step.think is not None for step in steps):
            yield Flaw((name,), "it only pauses. Add a request, or remove it.")
    if plan.journeys and not any(journey.weight for journey in plan.journeys.values()):
        yield Flaw(("journeys",), "every weight is 0, so nothing would be sent. Raise one.")


def _check_source(keys: Keys, source: Source) -> Iterator[Flaw]:
    yield from _one_of(keys, source, ("span", "choice", "uuid", "file"))
    if keys[-1] in BUILT_IN:
        yield Flaw(keys, "this name is built in. Choose another.")
    if source.span and source.span[0] > source.span[1]:
        yield Flaw((*keys, "int"), "the lowest is above the highest. Swap them.")
    if source.choice == ():
        yield Flaw((*keys, "choice"), "there is nothing to choose from. Add values.")
    if source.uuid and source.order:
        yield Flaw((*keys, "order"), "UUIDs are always random. Remove order.")
    if source.skew and source.order not in (None, "zipf"):
        yield Flaw((*keys, "skew"), "skew belongs to order: zipf. Remove it, or change the order.")


def _check_shared(keys: Keys, headers: dict[str, str], auth: Auth | None) -> Iterator[Flaw]:
    if auth:
        yield from _one_of((*keys, "auth"), auth, ("basic", "bearer"))
    for name in headers:
        if name.lower() in ("content-length", "transfer-encoding"):
            yield Flaw((*keys, "headers", name), "loadproof frames the body itself. Remove this header.")
        if name.lower() == "authorization" and auth:
            yield Flaw((*keys, "headers", name), "auth sets this header too. Keep one of them.")


def _check_step(keys: Keys, step: Step) -> Iterator[Flaw]:
    if step.think is not None:
        if step.model_fields_set != {"think"}:
            yield Flaw(keys, 'a pause is a step of its own. Write "- think: ..." before or after this one.')
        return
    yield from _one_of(keys, step, (*METHODS, "think"))
    if step.poll and keys[0] != "journeys":
        yield Flaw((*keys, "poll"), f"only a journey's steps can poll, and not the {keys[0]}'s. Remove this.")
    if step.poll and step.poll.every >= step.poll.timeout:
        yield Flaw((*keys, "poll"), "there would be no second try. Make every shorter than timeout.")
    yield from _one_of(keys, step, ("document", "form", "multipart", "body"), optional=True)
    yield from _check_shared(keys, step.headers, step.auth)
    if step.body:
        yield from _one_of((*keys, "body"), step.body, ("text", "file"))
    for name, part in (step.multipart or {}).items():
        yield from _one_of((*keys, "multipart", name), part, ("text", "file"))
    for name, save in step.save.items():
        sources = ("path", "header", "cookie") if save.header else ("path", "header", "cookie", "regex")
        yield from _one_of((*keys, "save", name), save, sources)
        if name in BUILT_IN:
            yield Flaw((*keys, "save", name), "this name is built in. Choose another.")
    if "" in step.expect.contains:
        yield Flaw((*keys, "expect", "contains"), "every body holds empty text. Name some, or remove this.")


def _check_load(load: Load, has_login: bool) -> Iterator[Flaw]:
    keys = ("load",)
    yield from _one_of(keys, load, ("rate", "users", "stages", "replay"))
    if load.replay is not None:
        yield from _check_replay(load, has_login)
        return
    for name in (name for name in ("speed", "include") if getattr(load, name)):
        yield Flaw((*keys, name), "this belongs to a replay, and the load has none. Remove it.", keys)
    yield from _one_of(keys, load, ("stages", "spike", "stress", "soak"), optional=True)
    if load.stages is None:
        yield from _check_surge(load)
        if load.duration and load.soak:
            yield Flaw((*keys, "duration"), "soak says how long the load lasts. Remove this.")
        if load.duration is None and load.soak is None:
            yield Flaw((*keys, "duration"), 'it is missing. Say how long, such as "duration: 30s".')
    else:
        if load.duration is not None:
            yield Flaw((*keys, "duration"), "stages have their own durations. Remove this.")
        for index, stage in enumerate(load.stages):
            yield from _one_of((*keys, "stages", index), stage, ("rate", "users"))
            if stage.recovers and not (stage.overload and any(not each.overload for each in load.stages[index:])):
                message = "this belongs to a stage with overload: true, that normal load follows. Add those."
                yield Flaw((*keys, "stages", index, "recovers"), message)
        if load.is_closed and any(stage.rate is not None and stage.users is None for stage in load.stages):
            yield Flaw((*keys, "stages"), "some stages have a rate and some have users. Use one kind.")
        if not any(stage.rate or stage.users for stage in load.stages):
            yield Flaw((*keys, "stages"), "no stage has any load. Give one a rate or users.")
    if load.is_closed:
        for name in ("arrivals", "sessions"):
            if getattr(load, name):
                yield Flaw((*keys, name), "this belongs to a rate, and the load has users. Remove it.")
    elif load.think and (load.rate or load.stages):
        yield Flaw((*keys, "think"), "a rate has no pause between journeys. Use users, or a think step.")
    elif load.sessions and not has_login:
        yield Flaw((*keys, "sessions"), "there is no login to make sessions. Add one, or remove this.")


def _check_replay(load: Load, has_login: bool) -> Iterator[Flaw]:
    for name in (name for name in ("arrivals", "think", "spike", "stress", "soak") if getattr(load, name)):
        yield Flaw(("load", name), "a replay takes its timing from its file. Remove this, and use speed or duration.")
    if load.sessions and not has_login:
        yield Flaw(("load", "sessions"), "there is no login to make sessions. Add one, or remove this.")


def _check_surge(load: Load) -> Iterator[Flaw]:
    surge, normal = load.spike or load.stress, load.users or load.rate
    if not (surge and normal and load.duration):
        return
    keys, most = ("load", load.shape), MAX_USERS if load.is_closed else MAX_RATE
    if surge.is_closed not in (None, load.is_closed):
        kind = "users, so write a number of them" if load.is_closed else "a rate, so write one, such as 900/s"
        yield Flaw(keys, f"the load has {kind}; or a multiple, such as 5x.")
    elif not normal < surge.peak(normal) <= most:
        yield Flaw(keys, f"{surge.to} must be above the normal load, and at most {most:,.0f}. Change it.")
    if (left := load.all_stages[-1].duration) < _LEAST_CALM_SECONDS:
        message = (
            f"it would end at {show_seconds(load.duration - left)}, and the load at {show_seconds(load.duration)}. "
            f"Raise load.duration, to leave time for the recovery and {_LEAST_CALM_SECONDS} s more."
        )
        yield Flaw(keys, message)
