"""The checks that look beyond the plan's text: its files, its addresses and the guard. Nothing is sent."""

import os
import ssl
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from loadproof.experiment.addresses import address_of, base_url
from loadproof.experiment.programs import check_programs
from loadproof.experiment.sources import rows_of, used_paths
from loadproof.formats.rows import DataFileError
from loadproof.language.encodings import decode_text
from loadproof.language.guard import parse_allowance, permits, refusal
from loadproof.language.templates import Field, MissingValueError, Scope, parse_template, render
from loadproof.language.urls import Origin
from loadproof.plan.references import built_in_shape, fields_in, mistakes_in
from loadproof.plan.sections import SharedSections
from loadproof.plan.steps import Content
from loadproof.plan.tree import Flaw, Keys
from loadproof.rig.links import upstream_of
from loadproof.wire.network import Settings, tls_context

MAX_FILE_BYTES = 64 * 2**20  # For a body or a template. Data files can be of any size.


def network_settings(plan: SharedSections, scope: Scope, folder: Path) -> Settings:
    tls = plan.http.tls
    ca, cert, key = (str(folder / render(path, scope)) if path else None for path in (tls.ca, tls.cert, tls.key))
    return Settings(plan.allow, plan.http.max_body, ca, cert, key, tls.insecure)


def preflight(plan: SharedSections, folder: Path, guarded: bool) -> Iterator[Flaw]:
    scope = _scope_of(plan)
    yield from _check_addresses(plan, scope, folder, guarded)
    yield from _check_links(plan, scope, folder, guarded)
    yield from _check_data(plan, folder)
    yield from _check_files(plan, folder)
    yield from check_programs(plan, folder)
    yield from _check_replay(plan, folder)
    yield from _check_tls(plan, scope, folder)


def _check_replay(plan: SharedSections, folder: Path) -> Iterator[Flaw]:
    if plan.is_replay:
        from loadproof.experiment.replay.checks import check_replay  # The readers are slow to import.

        yield from check_replay(plan, folder)


def _scope_of(plan: SharedSections) -> Scope:
    scope: dict[str, Any] = _stand_in(built_in_shape(plan, {})) | {"env": os.environ}
    for place in (*scope["services"].values(), *scope["links"].values()):
        place |= {"host": "127.0.0.1", "url": "http://127.0.0.1:1"}
    return scope


def _stand_in(shape: Any) -> Any:
    """A scope in which everything that the rig will decide is 1."""
    return 1 if shape is ... else {name: _stand_in(below) for name, below in shape.items()}


def _is_sound(text: str, scope: Scope) -> bool:
    """A template that is not is reported where templates are checked."""
    try:
        for part in parse_template(text):
            if isinstance(part, Field) and part.root in scope:
                part.lookup(scope)
    except (ValueError, MissingValueError):
        return False
    return True


def _check_addresses(plan: SharedSections, scope: Scope, folder: Path, guarded: bool) -> Iterator[Flaw]:
    allowed = [entry for entry in plan.allow if _is_allowance(entry)]
    origins = {name: Origin("http", "127.0.0.1", 1) for name in (*plan.services, *plan.links)}
    if plan.target in plan.links and plan.links[plan.target].protocol == "udp":
        yield Flaw(("target",), "this link is udp, and the load is HTTP. Name another.")
    try:
        if not _is_sound(plan.target or "", scope):
            return
        base = base_url(plan, scope, origins, folder)
    except MissingValueError:
        return
    except ValueError as error:
        yield Flaw(("target",), str(error), ("services", "links"))
        return
    if base and guarded and not permits(base.origin, allowed):
        yield Flaw(("target",), refusal(base.origin))
    for keys, step in plan.steps():
        if step.methods and _is_sound(step.url, scope):
            place = (*keys, step.methods[0])
            try:
                origin = address_of(step.url, base, scope, folder).origin
            except ValueError as error:
                yield Flaw(place, str(error), ("target", "services"))
                continue
            if guarded and (not base or origin != base.origin) and not permits(origin, allowed):
                yield Flaw(place, refusal(origin))


def link_upstreams(plan: SharedSections, folder: Path) -> dict[str, Origin]:
    """Where each sound link leads, as far as that is known before the rig exists."""
    found = {}
    for name, link in plan.links.items():
        with suppress(ValueError, MissingValueError):
            found[name] = upstream_of(link, _scope_of(plan), _service_origins(plan), folder)
    return found


def _service_origins(plan: SharedSections) -> dict[str, Origin]:
    return {name: Origin(each.scheme, "127.0.0.1", 1, each.socket or "") for name, each in plan.services.items()}


def _check_links(plan: SharedSections, scope: Scope, folder: Path, guarded: bool) -> Iterator[Flaw]:
    for name, link in plan.links.items():
        if _is_sound(link.to, scope):
            try:
                origin = upstream_of(link, scope, _service_origins(plan), folder)
            except MissingValueError:
                continue
            except ValueError as error:
                yield Flaw(("links", name, "to"), str(error), ("services",))
                continue
            if guarded and not permits(origin, filter(_is_allowance, plan.allow)):
                yield Flaw(("links", name, "to"), refusal(origin))


def _is_allowance(entry: str) -> bool:
    try:
        parse_allowance(entry)
    except ValueError:
        return False
    return True


def _check_data(plan: SharedSections, folder: Path) -> Iterator[Flaw]:
    used = used_paths(plan)
    for name, source in plan.data.items():
        if source.file is not None:
            try:
                for _ in rows_of(source, used.get(name, set()), folder):
                    pass
            except DataFileError as error:
                place = f"{source.file}:{error.line}" if error.line else source.file
                yield Flaw(("data", name, "file"), f"{place}: {error}")
        for field in (Field((name, *path)) for path in used.get(name, ())):
            for index, value in enumerate(source.choice or ()):
                try:
                    field.lookup({name: value})
                except MissingValueError:
                    yield Flaw(("data", name, "choice", index), f"{field} finds nothing in this choice. Add it.")
                    break


def _check_files(plan: SharedSections, folder: Path) -> Iterator[Flaw]:
    shape = built_in_shape(plan, os.environ)
    for name, service in plan.services.items():
        for index, file in enumerate(service.files):
            keys: Keys = ("services", name, "files", index)
            if flaw := _unreadable(keys, file, folder):
                yield flaw
                continue
            try:
                lines = decode_text((folder / file).read_bytes()).split("\n")
            except UnicodeError:
                yield Flaw(keys, f"{file} is not text, so it cannot be a template. Copy it in setup instead.")
                continue
            for number, line in enumerate(lines, 1):
                yield from (Flaw(keys, f"{file}:{number}: {each}", ("services",)) for each in mistakes_in(line, shape))
    for keys, step in plan.steps():
        contents: dict[Keys, Content | None] = {
            ("body",): step.body,
            **{("multipart", name): part for name, part in (step.multipart or {}).items()},
        }
        for place, content in contents.items():
            if content and content.file is not None and (flaw := _unreadable((*keys, *place), content.file, folder)):
                yield flaw


def _unreadable(keys: Keys, file: str, folder: Path) -> Flaw | None:
    try:
        with (folder / file).open("rb") as opened:
            size = os.fstat(opened.fileno()).st_size
    except OSError as error:
        return Flaw(keys, f"{file} cannot be read: {error.strerror}. Paths start from the plan's folder.")
    return Flaw(keys, f"{file} is over the limit of 64 MiB. Use a smaller file.") if size > MAX_FILE_BYTES else None


def _check_tls(plan: SharedSections, scope: Scope, folder: Path) -> Iterator[Flaw]:
    tls = plan.http.tls
    if not (tls.ca or tls.cert) or any(fields_in(tls)):
        return  # A set-up command may be about to make these files.
    try:
        tls_context(network_settings(plan, scope, folder))
    except ssl.SSLError as error:
        yield Flaw(
            ("http", "tls"), f"a file cannot be used ({error.reason}). Give PEM files, and a key with no password."
        )
    except OSError as error:
        yield Flaw(("http", "tls"), f"a file cannot be read: {error.strerror}. Paths start from the plan's folder.")
