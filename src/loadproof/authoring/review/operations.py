"""Which operations of an API document a plan's steps call."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from loadproof.authoring.review.outcome import Operations
from loadproof.authoring.review.subject import Subject
from loadproof.authoring.review.traffic import path_of
from loadproof.formats.openapi import read_api
from loadproof.language.encodings import decode_text

_MOST_BYTES = 32 * 2**20
_VERSION = re.compile(r"""(?m)(?:^["']?|")(?:openapi|swagger)["']?\s*:\s*["']?[23]\.""")
_TEMPLATE = re.compile(r"\{\{.*?\}\}")
_PARAMETER = re.compile(r"\{[^{}]*\}")


def documents_beside(plan: Path) -> list[Path]:
    found = []
    for path in sorted(plan.parent.glob("*")):
        with suppress(OSError, ValueError):
            is_candidate = path.suffix.lower() in (".json", ".yaml", ".yml") and path.is_file() and path != plan
            if is_candidate and path.stat().st_size <= _MOST_BYTES and _VERSION.search(decode_text(path.read_bytes())):
                found.append(path)
    return found


def operations_of(document: Path, subjects: Sequence[Subject]) -> Operations:
    """An operation is covered if any test calls it."""
    known = list(dict.fromkeys((each.method, each.path) for each in read_api(document).operations))
    # As a router does, a request goes to /orders/new rather than to /orders/{id}.
    routes = sorted(known, key=lambda route: (-route[1].count("/"), -len(_PARAMETER.sub("", route[1]))))
    called = set()
    for method, path, has_unknown_base in {call for subject in subjects for call in _calls(subject)}:
        fitting = (route for route in routes if route[0] == method and _fits(path, route[1], has_unknown_base))
        exact = (route for route in routes if route[0] == method and _fits(path, route[1], False))
        called.add(next(exact, None) or min(fitting, key=lambda route: route[1].count("/"), default=None))
    covered = [" ".join(route) for route in known if route in called]
    return Operations(str(document), covered, [" ".join(route) for route in known if route not in called])


def _calls(subject: Subject) -> Iterator[tuple[str, str, bool]]:
    plan = subject.plan
    target = plan.target_text or ""
    base = path_of(target).rstrip("/") if "/" in target else ""
    for step in (*plan.login, *(each.step for each in subject.requests), *plan.teardown):
        if step.methods and (path := path_of(step.url)):
            is_relative = step.url.startswith("/")
            has_unknown_base = (target if is_relative else step.url).startswith("{{env.")
            yield step.methods[0].upper(), _TEMPLATE.sub("\0", base * is_relative + path), has_unknown_base
    if plan.smoke and plan.smoke.revision_from:
        yield "GET", base + path_of(plan.smoke.revision_from.get), target.startswith("{{env.")


def _fits(path: str, route: str, has_unknown_base: bool) -> bool:
    own, wanted = path.rstrip("/").split("/")[1:], route.rstrip("/").split("/")[1:]
    if has_unknown_base and own:
        wanted = wanted[-len(own) :]
    return len(own) == len(wanted) and all(map(_fits_segment, own, wanted))


def _fits_segment(segment: str, pattern: str) -> bool:
    first, *others = _PARAMETER.split(pattern)
    if not others:
        return segment == pattern
    return len(segment) > len(first) + len(others[-1]) and segment.startswith(first) and segment.endswith(others[-1])
