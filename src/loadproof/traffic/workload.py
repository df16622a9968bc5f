"""A plan compiled for workers: frozen, serialisable, and free of anything that needs the plan's code."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from loadproof.evidence.traffic import OPEN_STEPS, Stage
from loadproof.language.urls import Origin
from loadproof.wire.network import Settings

Pause = tuple[float, float]  # The shortest and the longest, in seconds.
Pairs = tuple[tuple[str, str], ...]


class Header(Struct, frozen=True):
    name: str
    value: str
    is_basic: bool = False  # The value is user:password, to be encoded.


class JsonBody(Struct, frozen=True, tag=True):
    document: Any


class FormBody(Struct, frozen=True, tag=True):
    pairs: Pairs


class RawBody(Struct, frozen=True, tag=True):
    text: str = ""
    content: bytes = b""


class BodyPart(Struct, frozen=True):
    name: str
    body: RawBody
    filename: str | None
    content_type: str | None


class MultipartBody(Struct, frozen=True, tag=True):
    parts: tuple[BodyPart, ...]


class SaveSpec(Struct, frozen=True):
    name: str
    path: str | None
    header: str | None
    cookie: str | None
    regex: str | None
    decode: bool = False


class Expectations(Struct, frozen=True):
    statuses: frozenset[int]
    values: tuple[tuple[str, Any], ...] = ()
    has: tuple[str, ...] = ()
    contains: tuple[str, ...] = ()
    headers: Pairs = ()
    saves: tuple[SaveSpec, ...] = ()
    numbers: Pairs = ()  # A JSONPath and a comparison.

    @property
    def reads_body(self) -> bool:
        saves_from_body = any(save.header is None and save.cookie is None for save in self.saves)
        return bool(self.values or self.numbers or self.has or self.contains) or saves_from_body


class PollSpec(Struct, frozen=True):
    timeout_seconds: float
    every_seconds: float


class StepSpec(Struct, frozen=True, kw_only=True):
    name: str
    method: str
    origin: Origin
    target: str  # A template of path and query.
    link: str | None  # A template of the URL's start, where that is known only at run time.
    query: Pairs
    headers: tuple[Header, ...]
    body: JsonBody | FormBody | RawBody | MultipartBody | None
    timeout_seconds: float
    max_redirects: int
    expect: Expectations
    pauses: tuple[Pause, ...]  # Before it.
    poll: PollSpec | None = None


class ProgramSpec(Struct, frozen=True, kw_only=True):
    """A journey in Python."""

    file: str
    function: str
    folder: str  # The plan's.
    origin: Origin | None
    target: str  # What goes before each path.
    headers: tuple[Header, ...]
    timeout_seconds: float
    max_redirects: int
    metrics: tuple[str, ...]


class JourneySpec(Struct, frozen=True):
    name: str
    weight: float
    steps: tuple[StepSpec, ...]
    draws: tuple[str, ...]  # The data that it takes a fresh value of.
    pauses: tuple[Pause, ...] = ()  # After it.
    program: ProgramSpec | None = None  # In place of steps.

    @property
    def step_count(self) -> int:
        return OPEN_STEPS if self.program else len(self.steps)


class RowFile(Struct, frozen=True):
    """Rows as JSON, end to end, and a file of their offsets. Workers read single rows from it."""

    rows_path: str
    offsets_path: str


class SourceSpec(Struct, frozen=True):
    order: Literal["cycle", "random", "unique", "zipf", "uuid"]
    size: int
    skew: float = 1.0
    lowest: int | None = None
    values: tuple[Any, ...] = ()
    file: RowFile | None = None
    secret_paths: tuple[tuple[str, ...], ...] = ()  # Where its values hold credentials.


class IdentitySpec(Struct, frozen=True):
    values: dict[str, str] = msgspec.field(default_factory=dict)
    headers: tuple[Header, ...] = ()


class ReplayKind(Struct, frozen=True):
    """Replayed requests that are sent and judged alike."""

    step: int
    method: str
    status: int  # It is good, beside those below 400.
    follows: bool  # The file has a status for it, and that is no redirect.


class ReplaySpec(Struct, frozen=True):
    """Each journey of its workload is one step, whose target is the root of the plan's."""

    descriptor: int  # Of the tape, which workers inherit.
    kinds: tuple[ReplayKind, ...]


class Workload(Struct, frozen=True, kw_only=True):
    seed: int
    stages: tuple[Stage, ...]
    closed: bool
    poisson: bool
    drain_seconds: float
    sessions: int  # Under a rate: how many users log in.
    journeys: tuple[JourneySpec, ...]
    login: JourneySpec | None
    teardown: JourneySpec | None
    identities: tuple[IdentitySpec, ...]
    data: dict[str, SourceSpec]
    constants: dict[str, Any]
    remembered: tuple[str, ...]  # Saved values that the teardown needs.
    secrets: tuple[str, ...]
    network: Settings
    scratch: str
    replay: ReplaySpec | None = None

    @property
    def step_count(self) -> int:
        return sum(journey.step_count for journey in self.journeys)
