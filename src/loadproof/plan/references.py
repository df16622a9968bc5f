"""The templates of a plan: where they stand, and whether each names something that will exist there."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from loadproof.language.problems import nearest, no_such
from loadproof.language.templates import Field, fields_of, parse_template
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw, Keys

# A scope's shape: a map has the names below it, `...` is a plain value, and None is not known yet.
Shape = Mapping[str, Any]

_NOT_TEMPLATES = ("name", "save", "needs", "ports", "log", "files", "file", "python")
_SOURCES = ("data", "services", "links", "identities", "login", "journeys", "teardown")


def texts_in(value: object, keys: Keys) -> Iterator[tuple[Keys, str]]:
    """Every string of a section that may hold templates."""
    if isinstance(value, str):
        yield keys, value
    elif isinstance(value, BaseModel):
        for name, info in type(value).model_fields.items():
            if name not in _NOT_TEMPLATES:
                yield from texts_in(getattr(value, name), (*keys, info.alias or name))
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield (*keys, key), key
            yield from texts_in(item, (*keys, key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from texts_in(item, (*keys, index) if len(value) > 1 else keys)


def fields_in(*sections: object) -> Iterator[Field]:
    for _, text in texts_in(sections, ()):
        with suppress(ValueError):
            yield from fields_of(parse_template(text))


def built_in_shape(plan: SharedSections, environ: Mapping[str, str]) -> dict[str, Any]:
    return {
        "env": dict.fromkeys(environ, ...),
        "run": dict.fromkeys(plan.run_names, ...),
        "services": {
            name: dict.fromkeys(("host", "port", "url"), ...) | {"ports": dict.fromkeys(service.ports, ...)}
            for name, service in plan.services.items()
        },
        "links": {name: dict.fromkeys(("host", "port", "url"), ...) for name in plan.links},
    }


def check_references(plan: SharedSections, environ: Mapping[str, str]) -> Iterator[Flaw]:
    fixed = built_in_shape(plan, environ)
    yield from _check(plan.services, ("services",), fixed)
    yield from _check(plan.links, ("links",), fixed | {"links": {}})
    yield from _check(plan.databases, ("databases",), fixed)
    for index, fault in enumerate(plan.faults):
        commands = {"run": fault.run, "undo": fault.undo, "proof": fault.proof}
        yield from _check(commands, ("faults", index), fixed)
    yield from _check(plan.target, ("target",), fixed)
    yield from _check(plan.http.tls, ("http", "tls"), fixed)
    for name, identity in plan.identities.items():
        yield from _check(identity.vars, ("identities", name, "vars"), fixed)

    user = fixed | {name: None if source.file or source.choice else ... for name, source in plan.data.items()}
    if plan.identities:
        shared = set.intersection(*({"name", *identity.vars} for identity in plan.identities.values()))
        user["identity"] = dict.fromkeys(sorted(shared), ...)
    logged_in = user | {name: None for step in plan.login for name in step.save}
    yield from _check({"headers": plan.http.headers, "auth": plan.http.auth}, ("http",), logged_in)
    for name, identity in plan.identities.items():
        own = logged_in | {"identity": dict.fromkeys(("name", *identity.vars), ...)}
        yield from _check({"headers": identity.headers, "auth": identity.auth}, ("identities", name), own)

    created = {name: None for journey in plan.journeys.values() for step in journey.steps for name in step.save}
    starts = {"login": user, "journeys": logged_in, "teardown": logged_in | created}
    saved: dict[Keys, dict[str, None]] = {}
    for keys, step in plan.steps():
        earlier = saved.setdefault(keys[:-1], {})
        is_off = keys[0] == "journeys" and not plan.journeys[str(keys[1])].weight
        yield from _check(step, keys, starts[str(keys[0])] | earlier | ({"env": None} if is_off else {}))
        for name in step.save:
            earlier[name] = None
            if name in plan.data:
                yield Flaw((*keys, "save", name), "data has this name too. Rename one of them.")


def mistakes_in(text: str, shape: Shape) -> Iterator[str]:
    try:
        fields = list(fields_of(parse_template(text)))
    except ValueError as error:
        yield str(error)
        return
    for field in fields:
        if mistake := _mistake(field, shape):
            yield f"{field}: {mistake}"


def _check(section: object, keys: Keys, shape: Shape) -> Iterator[Flaw]:
    for place, text in texts_in(section, keys):
        for mistake in mistakes_in(text, shape):
            yield Flaw(place, mistake, () if mistake.startswith("{{env.") else _SOURCES)


def _mistake(field: Field, shape: Any) -> str | None:
    for depth, name in enumerate(field.path):
        if shape is None:
            return None
        if shape is ...:
            return f"{field.path[depth - 1]} is a plain value, with no {name}. Remove .{name}."
        if name not in shape:
            return _unknown(field, depth, list(shape))
        shape = shape[name]
    if isinstance(shape, Mapping):
        return f"name one value within it, as {{{{{'.'.join(field.path)}.NAME}}}}."
    return None


def _unknown(field: Field, depth: int, known: list[str]) -> str:
    name = field.path[depth]
    if field.root == "env":
        guess = nearest(name, known, cutoff=0.85)
        return f"{name} is not set in the environment. " + (f'Did you mean "{guess}"?' if guess else "Export it.")
    if field.root == "identity" and depth:
        return f"not every identity has {name} among its vars. They all have: {', '.join(known)}."
    if depth:
        is_place = depth == 1 and field.root in ("services", "links")
        return no_such(field.root.removesuffix("s") if is_place else "value", name, known)
    advice = " Add identities." if name == "identity" else " Declare it under data, or save it in an earlier step."
    return no_such("value", name, known) + (advice if not nearest(name, known) else "")
