"""What a look at a project can find."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Start:
    """How to start the service, from the project's folder. Commands are templates for `sh`."""

    run: str
    source: str  # The file that it is taken from.
    setup: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    port: int | None = None  # If the program has a fixed one.
    is_bound: bool = True  # Whether the command itself keeps it on loopback.
    caveat: str = ""


@dataclass(frozen=True)
class Page:
    """A path that answers a bare GET."""

    path: str
    expect: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class App:
    framework: str
    source: str
    start: Start | None
    pages: tuple[Page, ...] = ()
    answers_any_path: bool = False
    host_header: str | None = None  # If it refuses requests for 127.0.0.1.


@dataclass
class Notes:
    found: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    routes_skipped: Counter[str] = field(default_factory=Counter)  # Of no account if a file gives the journeys.
    advice: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Project:
    folder: Path
    notes: Notes
    app: App | None = None
    start: Start | None = None
    published: str | None = None  # The URL of a container, if there is no start.
