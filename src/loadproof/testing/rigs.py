"""Starting a rig, or a link by itself, for as long as a `with` block lasts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

import pytest

from loadproof.language.problems import PlanError, Problem, no_such
from loadproof.plan.tree import Place
from loadproof.rig.commands import BlockedError
from loadproof.runner.building import built_document
from loadproof.runner.reading import Changes, Source, listed, read_source
from loadproof.runner.rigging import check_rig
from loadproof.testing.failing import callers_place, fail, failing_on_mistakes, with_output
from loadproof.testing.faults import exit_if_stopped
from loadproof.testing.hosting import Host
from loadproof.testing.links import Link
from loadproof.testing.services import Service

T = TypeVar("T")

Upstream = Service | str | int | tuple[str, int]  # Text is host:port, a URL or unix:/path. A number is a port.
Protocol = Literal["tcp", "http", "udp"]


class _Named(dict[str, T]):
    """An unknown name is answered with the nearest one."""

    def __init__(self, noun: str, items: Mapping[str, T]) -> None:
        super().__init__(items)
        self._noun = noun

    def __missing__(self, name: str) -> T:
        place = callers_place()
        fail(f"{place.source}:{place.line}: {no_such(self._noun, str(name), self)}")


class Rig:
    """A plan's services and links, all of them ready."""

    def __init__(self, host: Host) -> None:
        rig = host.rig
        self.services: Mapping[str, Service] = _Named("service", {name: Service(host, name) for name in rig.services})
        self.links: Mapping[str, Link] = _Named("link", {name: Link(host, name) for name in rig.plan.links})
        self.scratch: Path = rig.scratch

    def __repr__(self) -> str:
        return f"<rig of {', '.join([*self.services, *self.links])}>"


@contextmanager
def open_rig(
    plan: Source, *, overrides: Sequence[str] = (), allow: Sequence[str] = (), approve: bool = False, seed: int = 0
) -> Iterator[Rig]:
    """Start the services and links of a plan file, a dict or a Plan. No load is sent, and none of its faults begins."""
    changes = Changes(listed(overrides), allow=listed(allow), approve=approve)
    with rig_written_at(callers_place(), Path.cwd(), plan, changes, seed) as rig:
        yield rig


@contextmanager
def rig_written_at(place: Place, folder: Path, plan: Source, changes: Changes, seed: int) -> Iterator[Rig]:
    """`place` and `folder` are those of a plan that is a dict."""
    with failing_on_mistakes():
        if isinstance(plan, Mapping):
            checked = check_rig(built_document(plan, place, folder), (), changes)
        else:
            checked = check_rig(*read_source(plan), changes)
    with _hosted(Host(checked, seed, changes.approve)) as rig:
        yield rig


@contextmanager
def open_link(to: Upstream, *, protocol: Protocol = "tcp", seed: int = 0) -> Iterator[Link]:
    """A link to a rig's service, or to any address on loopback."""
    with link_written_at(callers_place(), to, protocol=protocol, seed=seed) as link:
        yield link


@contextmanager
def link_written_at(place: Place, to: Upstream, *, protocol: Protocol, seed: int) -> Iterator[Link]:
    name = f"to-{to.name}" if isinstance(to, Service) else "link"
    document = built_document({"links": {name: {"to": _address(to), "protocol": protocol}}}, place, Path.cwd())
    with failing_on_mistakes():
        try:
            checked = check_rig(document, (), Changes())
        except PlanError as error:
            raise PlanError(map(_with_no_plan, error.problems)) from None
    with _hosted(Host(checked, seed, False)) as rig:
        yield rig.links[name]


def _address(to: Upstream) -> object:
    if isinstance(to, Service):
        return to.url
    if isinstance(to, int):
        return f"localhost:{to}"
    if isinstance(to, tuple) and len(to) >= 2:  # A socket's own address has four parts under IPv6.
        return f"[{to[0]}]:{to[1]}" if ":" in str(to[0]) else f"{to[0]}:{to[1]}"
    return to


def _with_no_plan(problem: Problem) -> Problem:
    """A link by itself has no plan to allow a host, or to name the environment that its faults would reach."""
    message, refusal, _ = problem.message.partition("If it is yours to load")
    advice = "If it is yours, put the link in a rig's plan, with allow and environment." if refusal else ""
    return replace(problem, key=problem.key.rpartition(".")[2], message=message + advice)


@contextmanager
def _hosted(host: Host) -> Iterator[Rig]:
    try:
        try:
            host.start()
        except (BlockedError, OSError) as error:
            tail = error.log_tail if isinstance(error, BlockedError) else ""
            fail(with_output(f"ENVIRONMENT-BLOCKED: {host.mask(str(error))}", tail))
        exit_if_stopped(host)
        yield Rig(host)
    except Exception as error:
        host.close()
        if host.troubles:  # As for a fault: this error may be one that the test expects.
            raise pytest.fail.Exception("\n".join(host.troubles.values())) from error
        raise
    finally:
        host.close()
    exit_if_stopped(host)
    if host.troubles:
        fail("\n".join(host.troubles.values()))
