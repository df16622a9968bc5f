"""The pytest plugin. Every pytest run imports this module, so it only declares. The work is in `testing`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from loadproof.testing import Link, LinkTo, Rig

_SUFFIXES = (".yaml", ".yml", ".json")
_MOST_PLAN_BYTES = 2**20
_MARKERS = (
    "loadproof: a plan that runs as a test.",
    "loadproof_rig(plan, overrides=()): the plan of the rig fixture: a path from the test's folder, or a dict.",
    "loadproof_link(to, protocol='tcp'): what the link fixture is: a link or service of the rig, or an address.",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("loadproof_plans", "Patterns of the plan files that run as tests. None by default.", type="args")
    parser.addini("loadproof_rig", "The plan of the rig fixture, from the root folder.", default="loadproof.yaml")
    add = parser.getgroup("loadproof").addoption
    add("--loadproof-set", action="append", default=[], metavar="KEY=VALUE", help="Override a key of each plan.")
    add("--loadproof-require", action="append", default=[], metavar="CRITERION", help="One more for each plan.")
    add("--loadproof-allow", action="append", default=[], metavar="HOST", help="A host besides loopback.")
    add("--loadproof-approve", action="store_true", help="Consent to a run on production.")
    add("--loadproof-seed", type=int, metavar="N", help="Replay the random choices of an earlier run.")
    add("--loadproof-workers", type=int, metavar="N", help="The number of load processes.")
    add("--loadproof-out", metavar="DIR", help="Where runs are stored; .loadproof/runs by default.")


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Only a plan that was asked for: by the setting, or by its name on the command line."""
    if file_path.suffix not in _SUFFIXES:
        return None
    if not (_is_listed(file_path, parent.config) or (parent.session.isinitpath(file_path) and _is_plan(file_path))):
        return None
    from loadproof.testing.plans import PlanFile

    return PlanFile.from_parent(parent, path=file_path)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    lines = []
    for report in (*terminalreporter.stats.get("passed", ()), *terminalreporter.stats.get("failed", ())):
        facts = {each[0]: each[1] for each in getattr(report, "user_properties", ()) if isinstance(each[0], str)}
        if "loadproof_verdict" in facts:
            lines.append(f"{facts['loadproof_verdict']}  {report.nodeid}   report: {facts['loadproof_report']}")
    if lines:
        terminalreporter.section("loadproof")
        terminalreporter.line("\n".join(lines))


@pytest.fixture
def rig(request: pytest.FixtureRequest) -> Iterator[Rig]:
    """A plan's services and links, started for this test. The marker or the setting loadproof_rig names the plan."""
    from loadproof.testing.fixtures import rig_for

    with rig_for(request) as started:
        yield started


@pytest.fixture
def link(request: pytest.FixtureRequest) -> Iterator[Link]:
    """A link that takes faults: `with link.latency("200ms"):`. The rig's only one, or that of loadproof_link."""
    from loadproof.testing.fixtures import link_for

    with link_for(request) as opened:
        yield opened


@pytest.fixture
def link_to(request: pytest.FixtureRequest) -> Iterator[LinkTo]:
    """Opens a link to an address that is known only when the test runs: `link = link_to(server.port)`."""
    from loadproof.testing.fixtures import LinkTo

    with ExitStack() as stack:
        yield LinkTo(stack, request.config.option.loadproof_seed or 0)


def _is_listed(path: Path, config: pytest.Config) -> bool:
    """A pattern with a slash is matched from the root folder, and any other against the file's name."""
    within = path.relative_to(config.rootpath) if path.is_relative_to(config.rootpath) else path
    if ".loadproof" in within.parts or path.with_name("run.json").exists():  # A stored run holds a copy of its plan.
        return False
    return any(
        fnmatchcase(within.as_posix() if "/" in pattern else path.name, pattern.removeprefix("./"))
        for pattern in config.getini("loadproof_plans")
    )


def _is_plan(path: Path) -> bool:
    """Other plugins collect YAML too, and theirs is left to them."""
    if "loadproof" in path.name:
        return True
    with path.open("rb") as file:
        content = file.read(_MOST_PLAN_BYTES).replace(b"\0", b"")  # UTF-16, too.
    return re.search(rb"""\bjourneys["']? *:""", content) is not None
