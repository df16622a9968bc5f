"""What a link can do to its traffic, as data. Times are in seconds."""

from typing import Literal

from msgspec import Struct

from loadproof.language.urls import Origin

Direction = Literal["upstream", "downstream", "both"]  # Upstream is from the caller to the service.


class LinkError(Exception):
    """A link cannot be opened or changed. The message says why."""


class LinkSpec(Struct, frozen=True):
    name: str
    protocol: Literal["tcp", "http", "udp"]
    upstream: Origin  # Its scheme is ignored.
    port: int = 0


class Touched(Struct, frozen=True):
    """An effect's proof: how many connections, requests or datagrams it really changed, and a phrase for that."""

    count: int
    text: str


class Chance(Struct, frozen=True, kw_only=True, tag=True):
    """Any effect. It is drawn once for each connection, request or datagram."""

    probability: float = 1.0


class Directed(Chance, frozen=True, kw_only=True):
    direction: Direction = "downstream"


class Latency(Directed, frozen=True, kw_only=True):
    """Each chunk or datagram waits for `delay`, give or take up to `jitter`."""

    delay: float
    jitter: float = 0.0


class Bandwidth(Directed, frozen=True, kw_only=True):
    """For each connection and direction. At 0, nothing passes."""

    bytes_per_second: float


class Blackhole(Directed, frozen=True, kw_only=True):
    """Nothing passes, not even a close. Nothing is lost either, so the stream is whole again afterwards."""

    direction: Direction = "both"


class Reset(Directed, frozen=True, kw_only=True):
    """An RST: at once for open connections, and for new ones when they first send in this direction."""

    direction: Direction = "both"


class Refuse(Chance, frozen=True, kw_only=True):
    """Open connections are cut and the port closes. With a probability under 1, the drawn callers are reset."""


class Truncate(Directed, frozen=True, kw_only=True):
    """This many more bytes pass, and then the connection closes."""

    after_bytes: int


class Slice(Directed, frozen=True, kw_only=True):
    """Data goes in pieces of `size` bytes, give or take up to `variation`, that are `delay` apart."""

    size: int
    delay: float = 0.0
    variation: int = 0


class SlowClose(Directed, frozen=True, kw_only=True):
    delay: float


class Corrupt(Directed, frozen=True, kw_only=True):
    """One byte of each chunk is changed."""


class Matching(Chance, frozen=True, kw_only=True):
    method: str | None = None
    path: str | None = None  # A glob on the path, without its query.


class Status(Matching, frozen=True, kw_only=True):
    """The link answers, and the service never sees the request."""

    status: int
    retry_after: float | None = None
    body: str = ""


class Delay(Matching, frozen=True, kw_only=True):
    """The reply is held back. Holding the request instead would trip the service's idle timeout."""

    delay: float
    jitter: float = 0.0


class CutBody(Matching, frozen=True, kw_only=True):
    """The connection closes part-way through the reply's body; by default, half-way."""

    after_bytes: int | None = None


class AlterBody(Matching, frozen=True, kw_only=True):
    """Each `find` in the reply's body becomes `replace`. With no `find`, the whole body does."""

    find: str | None = None
    replace: str = ""


class Loss(Directed, frozen=True, kw_only=True):
    pass


class Duplicate(Directed, frozen=True, kw_only=True):
    pass


class Dns(Chance, frozen=True, kw_only=True):
    answer: Literal["drop", "servfail", "nxdomain"]
    domain: str | None = None  # A glob on the name that is asked for.


StreamEffect = Latency | Bandwidth | Blackhole | Reset | Refuse | Truncate | Slice | SlowClose | Corrupt
RequestEffect = Status | Delay | CutBody | AlterBody
DatagramEffect = Loss | Latency | Duplicate | Dns
Effect = StreamEffect | RequestEffect | DatagramEffect
