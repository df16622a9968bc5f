"""Where a plan's requests go. The checks before a run and the compiler both ask here."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from loadproof.language.problems import no_such
from loadproof.language.templates import Field, Scope, as_text, parse_template, render
from loadproof.language.urls import Origin, Url, is_absolute, parse_url
from loadproof.plan.sections import SharedSections


class Address(NamedTuple):
    origin: Origin
    target: str  # A template.
    credentials: str = ""
    link: str | None = None  # The template that the URL begins with, if only the run can fill it in.


def base_url(plan: SharedSections, scope: Scope, origins: Mapping[str, Origin], folder: Path) -> Url | None:
    if plan.target_text is None:
        return None
    text = render(plan.target_text, scope)
    if text in origins:
        return Url(origins[text], "/")
    if not is_absolute(text):
        if re.search(r"[.:/]", text) or text == "localhost" or not origins:
            raise ValueError(f'"{text}" is not a URL or a service. For a URL, begin it with http://.')
        raise ValueError(no_such("service", text, origins))
    return _anchored(parse_url(text), folder)


def address_of(text: str, base: Url | None, scope: Scope, folder: Path) -> Address:
    """A template at the very start is a URL, and is not escaped. So are those within the host."""
    parts = list(parse_template(text))
    known = ""
    while parts and (not known or _is_within_authority(known)):
        part = parts[0]
        if isinstance(part, Field) and part.root not in scope:
            break
        known += part if isinstance(part, str) else as_text(part.lookup(scope))
        parts.pop(0)
    if is_absolute(known):
        if parts and _is_within_authority(known):
            raise ValueError(
                f"{parts[0]} would choose the host while the load runs. Only env and services can stand there."
            )
        url = _anchored(parse_url(known), folder)
        opens_query = "?" if known.endswith("?") else ""
        return Address(url.origin, _literal(url.target) + opens_query + _text(parts), url.credentials)
    if base is None:
        raise ValueError("this is a path, and the plan has no target. Add one: a service's name or a URL.")
    if not known and parts:
        return Address(base.origin, _text(parts[1:]), base.credentials, link=str(parts[0]))
    if not known.startswith("/"):
        raise ValueError(f'"{text[:80]}" is not a path or a URL. Begin it with / or http://.')
    prefix, _, query = base.target.partition("?")
    target = (_literal(prefix.rstrip("/") + known) + _text(parts)).partition("#")[0]
    if query:
        target += ("&" if "?" in target else "?") + query
    return Address(base.origin, target, base.credentials)


def _is_within_authority(start: str) -> bool:
    return re.fullmatch(r"[A-Za-z]+://[^/?]*|unix:[^:]*", start) is not None


def _anchored(url: Url, folder: Path) -> Url:
    socket = url.origin.socket
    return url._replace(origin=url.origin._replace(socket=str(folder / socket))) if socket else url


def _literal(text: str) -> str:
    return text.replace("{{", "%7B%7B")


def _text(parts: list[str | Field]) -> str:
    return "".join(_literal(part) if isinstance(part, str) else str(part) for part in parts)
