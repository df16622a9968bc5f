"""The sections that every mode shares. Rules that span several keys are in `checks.py`."""

from collections.abc import Iterator
from itertools import count
from typing import Annotated, Any, Literal

from pydantic import Field

from loadproof.plan.databases import Database
from loadproof.plan.faults import BlastRadius, Fault, Link
from loadproof.plan.fields import (
    AlsoWrittenAs,
    Bytes,
    Command,
    Headers,
    Json,
    Label,
    Many,
    Name,
    OsText,
    Port,
    Regex,
    Section,
    SomeSeconds,
    Text,
    VariableName,
    short_for,
)
from loadproof.plan.leaks import Leaks
from loadproof.plan.load import Load
from loadproof.plan.metrics import CustomMetric, MetricName
from loadproof.plan.slo import Slo
from loadproof.plan.steps import Auth, Journey, Redirects, Step
from loadproof.plan.tree import Keys

Bound = Annotated[int, Field(ge=-(2**62), le=2**62)]


class Ready(Section):
    """When a service is ready. Text alone is a path. By default: when its port accepts connections."""

    path: Text | None = Field(None, description="Answers a GET with a status below 400.")
    log: Regex | None = Field(None, description="Appears in its output.")
    command: Command | None = Field(None, description="Exits with 0.")
    timeout: SomeSeconds = 30.0


class Limits(Section):
    """What a service's whole process tree may use. A limit that cannot be enforced blocks the run."""

    memory: Bytes | None = None
    cpus: float | None = Field(None, ge=0.01, le=4096, description="Cores, such as 0.5.")
    processes: int | None = Field(None, ge=1, le=2**22, description="Processes and threads.")


class Service(Section):
    """A program that the run starts and stops."""

    run: Command = Field(description="Text runs in sh, and a list runs directly. $PORT is a free port.")
    setup: Command | None = Field(None, description="Runs to its end first.")
    setup_timeout: SomeSeconds = 600.0
    env: dict[VariableName, OsText] = {}
    needs: Many[Text] = Field((), description="Services that must be ready first.")
    ready: Annotated[Ready, short_for("path"), AlsoWrittenAs({"type": "string"})] = Field(default_factory=Ready)
    files: Many[OsText] = Field((), description="Templates that are rendered into {{run.scratch}}.")
    port: Port | None = Field(None, description="For a program that cannot be told its port.")
    ports: Many[Name] = Field((), description="Names of more free ports: {{services.app.ports.NAME}}.")
    socket: OsText | None = Field(None, description="The Unix socket that it listens on, instead of a port.")
    scheme: Literal["http", "https"] = "http"
    limits: Limits = Field(default_factory=Limits)


class Watch(Section):
    """A process that you started. It is only read. A number alone is its pid."""

    pid: int | None = Field(None, ge=1, le=2**31 - 1)
    pidfile: OsText | None = None
    port: Port | None = Field(None, description="A TCP port that it listens on.")


class Source(Section):
    """Where a template's values come from: one of int, choice, uuid and file."""

    span: tuple[Bound, Bound] | None = Field(None, alias="int", description="[lowest, highest]")
    choice: tuple[Json, ...] | None = None
    uuid: bool = False
    file: OsText | None = Field(None, description="CSV, or JSON Lines (.jsonl, .ndjson).")
    order: Literal["cycle", "random", "unique", "zipf"] | None = None
    skew: float | None = Field(None, gt=0, le=10, description="The exponent of a zipf order; 1 by default.")


class Identity(Section):
    headers: Headers = {}
    auth: Auth | None = None
    vars: dict[Name, Text] = Field({}, description="Seen by its users as {{identity.NAME}}.")


class Tls(Section):
    ca: OsText | None = Field(None, description="A PEM file that replaces the system's authorities.")
    cert: OsText | None = None
    key: OsText | None = None
    insecure: bool = Field(False, description="Accept any certificate.")


class Http(Section):
    """What holds for every request."""

    headers: Headers = {}
    auth: Auth | None = None
    tls: Tls = Field(default_factory=Tls)
    redirects: Redirects = 10
    max_body: Bytes = 10 * 2**20


class SharedSections(Section):
    name: Label = "plan"
    services: dict[Name, Service] = {}
    watch: dict[Name, Annotated[Watch, short_for("pid"), AlsoWrittenAs({"type": "integer"})]] = {}
    links: dict[Name, Annotated[Link, short_for("to"), AlsoWrittenAs({"type": "string"})]] = {}
    databases: dict[Name, Database] = {}
    target: Text | None = Field(None, description="A service, a link, a URL, or unix:/path.")
    allow: Many[Text] = Field((), description="Hosts besides loopback that traffic may go to.")
    environment: Label | None = Field(None, description="A run on production needs --approve.")
    http: Http = Field(default_factory=Http)
    data: dict[Name, Source] = {}
    identities: dict[Label, Identity] = {}
    login: tuple[Step, ...] = Field((), description="Once for each user, outside the figures.")
    journeys: dict[Label, Journey] = {}
    teardown: tuple[Step, ...] = Field((), description="At the end, even after an interrupt.")
    metrics: dict[MetricName, Annotated[CustomMetric, short_for("unit"), AlsoWrittenAs({"type": "string"})]] = {}
    load: Load | None = None
    faults: tuple[Fault, ...] = ()
    leaks: Leaks | None = None
    blast_radius: BlastRadius = Field(default_factory=BlastRadius)
    healthy: Many[Text] = Field((), description="The steady state. With no faults, it counts as required.")
    require: Many[Text] = Field((), description="Criteria, such as p99(step=order) < 200ms.")
    provisional: Many[Text] = Field((), description="Criteria whose limits are still guesses. They count as required.")
    abort_if: Many[Text] = Field((), description="Conditions that stop the run, such as errors > 50% for 5s.")
    slo: Slo | None = None
    grade: Literal["quick", "acceptance"] = Field("quick", description="acceptance adds gates on the plan as a whole.")
    repeats: int = Field(1, ge=1, le=20, description="Runs, each on a fresh rig. They must agree.")
    accept: dict[str, Text] = Field({}, description="A finding's id or kind, to the reason for living with it.")
    waive: dict[str, Text] = Field({}, description="A gate's name, to the reason for going without it.")
    tests: dict[Label, dict[str, Any] | None] = Field({}, description="Name to overrides. Each is one run.")

    def steps(self) -> Iterator[tuple[Keys, Step]]:
        """Every step of the login, the journeys and the teardown."""
        for index, step in enumerate(self.login):
            yield ("login", index), step
        for name, journey in self.journeys.items():
            for index, step in enumerate(journey.steps):
                yield ("journeys", name, "steps", index), step
        for index, step in enumerate(self.teardown):
            yield ("teardown", index), step

    @property
    def has_python(self) -> bool:
        """Whether a journey in Python runs. What that sends, and which data it takes, the plan does not say."""
        return any(journey.python and journey.weight for journey in self.journeys.values())

    @property
    def is_replay(self) -> bool:
        """Whether its requests come from a file, in place of any journeys."""
        return self.load is not None and self.load.replay is not None

    @property
    def required(self) -> tuple[str, ...]:
        return (*self.require, *self.provisional)

    @property
    def run_names(self) -> tuple[str, ...]:
        """What templates can find under `run`."""
        return ("scratch", "folder", "id", "seed", "python")

    @property
    def fault_names(self) -> list[str]:
        """A fault with no name goes by its type, and by a number too if others do the same."""
        unnamed = [fault.type for fault in self.faults if not fault.name]
        numbers = {kind: count(1) for kind in unnamed if unnamed.count(kind) > 1}
        return [
            fault.name or (f"{fault.type}-{next(numbers[fault.type])}" if fault.type in numbers else fault.type)
            for fault in self.faults
        ]

    @property
    def active_faults(self) -> dict[str, Fault]:
        """By name. One whose probability is 0 is the same as none."""
        return {name: fault for name, fault in zip(self.fault_names, self.faults, strict=True) if fault.switched_on}

    @property
    def target_text(self) -> str | None:
        """The target. With only one service, it goes without saying."""
        return self.target or (next(iter(self.services)) if len(self.services) == 1 else None)
