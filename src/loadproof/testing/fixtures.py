"""What the plugin's fixtures do: read markers, settings and flags, and open a rig or a link by them."""

import inspect
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import pytest

from loadproof.language.problems import no_such
from loadproof.plan.tree import Place
from loadproof.runner.reading import Changes, Source, listed
from loadproof.testing.failing import callers_place, fail, shortened
from loadproof.testing.links import Link
from loadproof.testing.rigs import Protocol, Rig, Upstream, link_written_at, rig_written_at
from loadproof.testing.services import Service


@contextmanager
def rig_for(request: pytest.FixtureRequest) -> Iterator[Rig]:
    option = request.config.option
    plan, overrides = _marked(request, "loadproof_rig", _rig_marker)
    with rig_written_at(
        _place_of(request),
        request.path.parent,
        _located(plan, request),
        Changes([*overrides, *option.loadproof_set], allow=option.loadproof_allow, approve=option.loadproof_approve),
        option.loadproof_seed or 0,
    ) as rig:
        try:
            yield rig
        finally:
            for name, service in rig.services.items():  # pytest shows these if the test has failed.
                request.node.add_report_section("teardown", f"output of {name}", service.last_output)


@contextmanager
def link_for(request: pytest.FixtureRequest) -> Iterator[Link]:
    to, protocol = _marked(request, "loadproof_link", _link_marker)
    place = _place_of(request)
    if to is None or (isinstance(to, str) and re.fullmatch(r"[^\W\d][\w-]*", to)):
        to = _part_of(request.getfixturevalue("rig"), to, place)
    if not isinstance(to, Link):
        seed = request.config.option.loadproof_seed or 0
        with link_written_at(place, to, protocol=protocol or "tcp", seed=seed) as link:
            yield link
    elif protocol:
        fail(f"{place.source}:{place.line}: {to.name} is a link of the rig. Set its protocol in the plan.")
    else:
        yield to


class LinkTo:
    """The `link_to` fixture. Its links last until the test ends."""

    def __init__(self, stack: ExitStack, seed: int) -> None:
        self._stack = stack
        self._seed = seed

    def __call__(self, to: Upstream, *, protocol: Protocol = "tcp") -> Link:
        return self._stack.enter_context(link_written_at(callers_place(), to, protocol=protocol, seed=self._seed))


def _rig_marker(plan: Source | None = None, *, overrides: Sequence[str] = ()) -> tuple[Source | None, Sequence[str]]:
    return plan, listed(overrides)


def _link_marker(to: Upstream | None = None, *, protocol: Protocol | None = None) -> tuple[object, Protocol | None]:
    return to, protocol


def _marked(request: pytest.FixtureRequest, name: str, read: Callable[..., tuple[Any, Any]]) -> tuple[Any, Any]:
    marker = request.node.get_closest_marker(name)
    try:
        return read(*marker.args, **marker.kwargs) if marker else read()
    except TypeError:
        place, known = _place_of(request), ", ".join(inspect.signature(read).parameters)
        fail(f"{place.source}:{place.line}: the marker {name} takes only these: {known}. Name the second.")


def _place_of(request: pytest.FixtureRequest) -> Place:
    path, line, _ = request.node.reportinfo()
    return Place(str(shortened(path)), (line or 0) + 1)


def _located(plan: Source | None, request: pytest.FixtureRequest) -> Source:
    """A marker's path starts from the test's folder, and the setting's from pytest's root."""
    if isinstance(plan, str | os.PathLike):
        return shortened(request.path.parent / plan)
    if plan is not None:
        return plan
    path = shortened(request.config.rootpath / request.config.getini("loadproof_rig"))
    if not path.exists():
        place = _place_of(request)
        fail(
            f"{place.source}:{place.line}: the test needs a rig, and there is no {path}. Name a plan with "
            '@pytest.mark.loadproof_rig("plan.yaml"), or an address with @pytest.mark.loadproof_link("127.0.0.1:6379").'
        )
    return path


def _part_of(rig: object, name: str | None, place: Place) -> Link | Service:
    """With no name: the only link, or with no links the only service."""
    where = f"{place.source}:{place.line}"
    if not isinstance(rig, Rig):
        fail(f"{where}: link needs loadproof's rig, and this suite has its own fixture of that name. Use link_to.")
    parts: dict[str, Link | Service] = {**rig.links, **rig.services}
    if name is None and len(choices := rig.links or rig.services) != 1:
        advice = f'Choose one: @pytest.mark.loadproof_link("{next(iter(choices))}").'
        fail(f"{where}: link could be any of {', '.join(parts)}. {advice}")
    if name is not None and name not in parts:
        fail(f"{where}: {no_such('link or service', name, parts).replace('Link or services:', 'The rig has:')}")
    return parts[name or next(iter(parts))]
