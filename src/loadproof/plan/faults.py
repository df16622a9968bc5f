"""The plan's sections for links and faults. Which keys go with which type is in `fault_types.py`."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, WithJsonSchema

from loadproof.language.problems import no_such
from loadproof.plan.fault_types import FAULT_TYPES, parse_amount
from loadproof.plan.fields import (
    ByteRate,
    Bytes,
    BytesOrZero,
    Command,
    Label,
    Many,
    OsText,
    Port,
    Seconds,
    Section,
    Share,
    Skew,
    SomeSeconds,
    Text,
    VariableName,
    matching,
)

MAX_FAULTS = 200
MAX_RAMP_STEPS = 50


def _known_type(name: str) -> str:
    if name not in FAULT_TYPES:
        raise ValueError(no_such("fault type", name, FAULT_TYPES, most_listed=len(FAULT_TYPES)))
    return name


TypeName = Annotated[str, AfterValidator(_known_type), WithJsonSchema({"enum": list(FAULT_TYPES)})]
PythonName = Annotated[
    str, matching(r"\w+(?:\.\w+)*:\w+(?:\.\w+)*", "a Python name", "Write module:name, such as shop.db:Store.find.")
]
ErrorName = Annotated[
    str, matching(r"(?:\w+(?:\.\w+)*:)?\w+(?:\.\w+)*", "an exception", "Write TimeoutError, or module:Name.")
]
Method = Annotated[str, matching(r"[A-Za-z-]{1,30}", "a method", "Write one, such as POST.")]
PathPattern = Annotated[str, matching(r"[/*][^?\s]*", "a path", "Begin with /, and leave the query out: /orders/*.")]
Count = Annotated[int, Field(ge=1, le=10_000)]


class Link(Section):
    """A proxy between a caller and a service, where network faults happen. Text alone is `to`."""

    to: Text = Field(description="A service, host:port, or unix:/path.")
    protocol: Literal["tcp", "http", "udp"] = "tcp"
    port: Port | None = Field(None, description="For a caller that cannot be told {{links.NAME.port}}.")


class Ramp(Section):
    """One of the fault's keys, to its value in each step. The steps share the duration equally."""

    delay: tuple[SomeSeconds, ...] | None = None
    jitter: tuple[Seconds, ...] | None = None
    probability: tuple[Share, ...] | None = None
    rate: tuple[ByteRate, ...] | None = None
    size: tuple[Bytes, ...] | None = None
    cap: tuple[Text, ...] | None = None
    count: tuple[Count, ...] | None = None
    skew: tuple[Skew, ...] | None = None

    @property
    def keys(self) -> list[str]:
        return [key for key, values in self if values is not None]


class Fault(Section):
    """Something that goes wrong for a while, on the load's clock."""

    type: TypeName
    name: Label | None = Field(None, description="For criteria and reports. By default, its type.")
    at: SomeSeconds = Field(description="Counts from the end of the warm-up.")
    duration: Seconds | None = None
    ramp: Ramp | None = None
    link: Text | None = None
    service: Text | None = None
    probability: Share = Field(1.0, description="For each connection, request, datagram or call.")

    direction: Literal["upstream", "downstream", "both"] | None = Field(None, description="upstream is to the service.")
    delay: SomeSeconds | None = None
    jitter: Seconds = Field(0.0, description="The delay varies evenly, by up to this much either way.")
    rate: ByteRate | None = Field(None, description="For each connection.")
    after: BytesOrZero | None = Field(None, description="How much passes before the cut.")
    size: Bytes | None = Field(None, description="Of each slice.")
    method: Method | None = None
    path: PathPattern | None = Field(None, description="* matches anything.")
    status: int | None = Field(None, ge=200, le=599)
    retry_after: Seconds | None = None
    body: Text | None = Field(None, description="What the caller gets, in place of the body or of `find`.")
    find: Text | None = Field(None, min_length=1)
    answer: Literal["drop", "servfail", "nxdomain"] | None = None
    domain: Text | None = Field(None, description="* matches anything.")

    worker: int | None = Field(None, ge=1, le=10_000, description="A child of its main process; 1 is the oldest.")
    variable: VariableName | None = None
    cap: Text | None = Field(None, description="What the service may use while the fault lasts.")
    floor: Text | None = Field(None, description="What must stay free on this machine.")
    folder: OsText | None = Field(None, description="Within the scratch folder.")
    file: OsText | None = Field(None, description="Within the scratch folder.")

    function: PythonName | None = None
    error: ErrorName = "RuntimeError"
    message: Text | None = None
    lock: Many[PythonName] = ()
    pool: PythonName | None = None
    count: Count | None = Field(None, description="Connections to hold; all by default.")
    skew: Skew | None = None

    run: Command | None = None
    undo: Command | None = None
    proof: Command | None = Field(None, description="Exits with 0 only while the fault is in effect.")

    @property
    def end(self) -> float:
        return round(self.at + (self.duration or 0.0), 6)

    @property
    def levels(self) -> list["Fault"]:
        """The fault as it is in each step of its ramp; or just itself."""
        if not self.ramp or not self.ramp.keys:
            return [self]
        key = self.ramp.keys[0]
        return [self.model_copy(update={key: value}) for value in getattr(self.ramp, key)] or [self]

    @property
    def switched_on(self) -> bool:
        return any(level.probability for level in self.levels)

    def amount(self, key: Literal["cap", "floor"]) -> float | None:
        text = getattr(self, key)
        return None if text is None else parse_amount(self.type, key, text)

    @property
    def scratch_path(self) -> str:
        """Its file or folder, from the scratch folder."""
        return (self.file or self.folder or "").removeprefix("{{run.scratch}}/")


class BlastRadius(Section):
    """How much may be broken at once. A plan that asks for more is refused."""

    faults: int = Field(4, ge=1, le=MAX_FAULTS)
    services: int | None = Field(None, ge=1, description="Those that a fault hits, or that its link leads to.")
    connections: Share = Field(1.0, description="Of any one link.")
