"""A link, as a test sees it: its address, and a method for each fault, with the keys that it has in a plan."""

from typing import Literal, TypedDict, Unpack

from loadproof.links.effects import Direction
from loadproof.testing.failing import callers_place, fail
from loadproof.testing.faults import Fault, Time
from loadproof.testing.hosting import Host


class Chance(TypedDict, total=False):
    probability: str | float  # "30%" or 0.3.
    may_miss: bool  # The test may pass even if the fault touches nothing.


class Directed(Chance, total=False):
    direction: Direction


class Matching(Chance, total=False):
    method: str
    path: str


class Link:
    """Callers use its `host` and `port`, or its `url`, in place of the service's own."""

    def __init__(self, host: Host, name: str) -> None:
        self._host = host
        origin = host.rig.origins[name]
        self.name: str = name
        self.host: str = origin.host
        self.port: int = origin.port
        self.url: str = str(origin)

    def __repr__(self) -> str:
        return f"<link {self.name} at {self.host}:{self.port}>"

    def latency(self, delay: Time, *, jitter: Time | None = None, **more: Unpack[Directed]) -> Fault:
        """Each chunk or datagram waits for `delay`, give or take up to `jitter`."""
        return self._fault("latency", delay=delay, jitter=jitter, **more)

    def bandwidth(self, rate: str, **more: Unpack[Directed]) -> Fault:
        """Each connection is paced to `rate`, such as "64KiB/s"."""
        return self._fault("bandwidth", rate=rate, **more)

    def blackhole(self, **more: Unpack[Directed]) -> Fault:
        """Nothing passes, not even a close. What was held is sent on after the block."""
        return self._fault("blackhole", **more)

    def reset(self, **more: Unpack[Directed]) -> Fault:
        """An RST: at once for open connections, and for new ones when they first send."""
        return self._fault("reset", **more)

    def refuse(self, **more: Unpack[Chance]) -> Fault:
        """Open connections are reset, or else the first caller is. From then on the port is closed."""
        return self._fault("refuse", **more)

    def truncate(self, after: str, **more: Unpack[Directed]) -> Fault:
        """So many more bytes pass, such as "100B", and the connection closes."""
        return self._fault("truncate", after=after, **more)

    def slice(self, size: str, *, delay: Time | None = None, **more: Unpack[Directed]) -> Fault:
        """Data goes in pieces of `size`, that are `delay` apart."""
        return self._fault("slice", size=size, delay=delay, **more)

    def slow_close(self, delay: Time, **more: Unpack[Directed]) -> Fault:
        """Data passes, and the close waits."""
        return self._fault("slow_close", delay=delay, **more)

    def corrupt(self, **more: Unpack[Directed]) -> Fault:
        """One byte of each chunk is changed."""
        return self._fault("corrupt", **more)

    def status(
        self, status: int, *, retry_after: Time | None = None, body: str | None = None, **more: Unpack[Matching]
    ) -> Fault:
        """On an http link: the link answers, and the service never sees the request."""
        return self._fault("status", status=status, retry_after=retry_after, body=body, **more)

    def delay(self, delay: Time, *, jitter: Time | None = None, **more: Unpack[Matching]) -> Fault:
        """On an http link: the reply is held back."""
        return self._fault("delay", delay=delay, jitter=jitter, **more)

    def cut_body(self, after: str | None = None, **more: Unpack[Matching]) -> Fault:
        """On an http link: the connection closes part-way through the reply's body; by default, half-way."""
        return self._fault("cut_body", after=after, **more)

    def alter_body(self, body: str, *, find: str | None = None, **more: Unpack[Matching]) -> Fault:
        """On an http link: the reply's body, or each `find` in it, becomes `body`."""
        return self._fault("alter_body", body=body, find=find, **more)

    def loss(self, **more: Unpack[Directed]) -> Fault:
        """On a udp link: datagrams are dropped."""
        return self._fault("loss", **more)

    def duplicate(self, **more: Unpack[Directed]) -> Fault:
        """On a udp link: datagrams come twice."""
        return self._fault("duplicate", **more)

    def dns(
        self, answer: Literal["drop", "servfail", "nxdomain"], *, domain: str | None = None, **more: Unpack[Chance]
    ) -> Fault:
        """On a udp link: look-ups get `answer` in place of the resolver's."""
        return self._fault("dns", answer=answer, domain=domain, **more)

    def _fault(self, kind: str, /, *, may_miss: bool = False, **keys: object) -> Fault:
        for key in sorted(keys.keys() & {"type", "name", "at", "duration", "ramp", "link"}):
            place = callers_place()
            fail(f"{place.source}:{place.line}: {kind}.{key}: only a plan's fault has this key. Remove it.")
        return Fault(self._host, kind, {"link": self.name, **keys}, may_miss=may_miss)
