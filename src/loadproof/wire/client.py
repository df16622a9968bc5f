"""One user's HTTP client: one exchange at a time, with its connections, cookies, redirects and retry.

It sets no timer. Whoever owns many clients sweeps their `deadline`s and calls `expire`.
"""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from math import inf
from time import monotonic

from loadproof.language.urls import Origin, follow
from loadproof.wire import cookies
from loadproof.wire.connection import Connection
from loadproof.wire.failures import Failure, failure_from
from loadproof.wire.head import REDIRECTS, Head
from loadproof.wire.network import Network, RefusedError
from loadproof.wire.request import IDEMPOTENT, Call, readdressed, target_of, with_cookies

_MOST_ORIGINS = 8


class Client:
    __slots__ = (
        "_connection",
        "_dialling",
        "_network",
        "_on_failure",
        "_on_reply",
        "_origin",
        "_others",
        "call",
        "deadline",
        "jar",
        "redirects",
        "retries",
        "wire",
    )

    def __init__(
        self, network: Network, on_reply: Callable[[Head, bytes], None], on_failure: Callable[[Failure], None]
    ) -> None:
        self._network = network
        self._on_reply = on_reply
        self._on_failure = on_failure
        self._origin: Origin | None = None
        self._connection: Connection | None = None
        self._others: dict[Origin, Connection] = {}
        self._dialling: asyncio.Task[None] | None = None
        self.jar: cookies.Jar = {}
        self.deadline = inf
        self.redirects: tuple[int, ...] = ()  # The statuses that this exchange has followed.
        self.retries = 0  # The owner reads and resets this.

    def send(self, call: Call, wire: bytes, now: float) -> None:
        """Begin an exchange. Exactly one of the two callbacks follows, and never from within this call."""
        self.deadline = now + call.timeout_seconds
        self.redirects = ()
        self._transmit(call, wire)

    def expire(self) -> None:
        waited_for = "a connection" if self._dialling else "the reply"
        self.abandon()
        cause = f"timed out after {self.call.timeout_seconds:g} s, waiting for {waited_for}"
        self._on_failure(Failure(cause, timed_out=True))

    def abandon(self) -> None:
        """Drop the open exchange, with no callback."""
        self.deadline = inf
        if self._dialling:
            self._dialling.cancel()
            self._dialling = None
        if self._connection:
            self._connection.close()

    def close(self) -> None:
        self.abandon()
        while self._others:
            self._others.popitem()[1].close()

    def received(self, head: Head, body: bytes) -> None:
        if head.needs_care and self._attend(head):
            return
        self.deadline = inf
        self._on_reply(head, body)

    def lost(self, failure: Failure, untouched: bool) -> None:
        if untouched and self.call.method in IDEMPOTENT:
            # The server may close an idle connection just as it is reused (RFC 9112, 9.3.1).
            # The retry takes a new connection, so it cannot happen twice.
            self.retries += 1
            self._transmit(self.call, self.wire)
        else:
            self._fail(failure)

    def _transmit(self, call: Call, wire: bytes) -> None:
        self.call = call
        self.wire = wire
        if call.origin is not self._origin:
            self._turn_to(call.origin)
        if self.jar and (header := cookies.header_for(self.jar, call.origin, target_of(wire))):
            wire = with_cookies(wire, header)
        connection = self._connection
        if connection is not None and connection.is_open:
            connection.call = call
            try:
                connection.write(wire)
                return
            except RuntimeError:  # It was reset a moment ago, and uvloop has yet to say so.
                connection.close()
        self._dialling = asyncio.create_task(self._dial(call, wire))

    def _turn_to(self, origin: Origin) -> None:
        if self._origin and self._connection:
            self._others[self._origin] = self._connection
        self._origin = origin
        self._connection = self._others.pop(origin, None)
        if len(self._others) > _MOST_ORIGINS:
            self._others.pop(next(iter(self._others))).close()

    async def _dial(self, call: Call, wire: bytes) -> None:
        try:
            connection = await self._network.connect(call.origin, self)
        except RefusedError as error:
            failure = Failure("sent to a host that is not allowed", f"To follow, pass --allow {error}")
        except (OSError, ValueError) as error:
            failure = failure_from(error)
        else:
            if connection.is_usable():
                self._dialling = None
                self._connection = connection
                connection.call = call
                connection.write(wire)
                return
            failure = Failure("connection closed with no reply")
        self._dialling = None
        self._fail(failure)

    def _attend(self, head: Head) -> bool:
        """Store cookies and follow a redirect. True if the exchange is not to end with this reply."""
        call, target = self.call, target_of(self.wire)
        for field in head.values(b"set-cookie"):
            if cookie := cookies.store(self.jar, field, call.origin, target):
                self._network.on_cookie(cookie.value)
        location = head.get(b"location") if head.status in REDIRECTS and call.max_redirects else None
        if location is None:
            return False
        if len(self.redirects) >= call.max_redirects:
            self._fail(Failure(f"more than {call.max_redirects} redirects", f"the last one to {location}"))
            return True
        try:
            url = follow(call.origin, target, location)
        except ValueError:
            self._fail(Failure("redirected to something that is not an HTTP URL", location))
            return True
        to_get = call.method != "HEAD" if head.status == 303 else head.status < 303 and call.method == "POST"
        method = "GET" if to_get else call.method
        self.redirects += (head.status,)
        self._transmit(replace(call, origin=url.origin, method=method), readdressed(self.wire, call, url, method))
        return True

    def _fail(self, failure: Failure) -> None:
        self.deadline = inf
        self._on_failure(failure)


class AwaitedClient:
    """A client for code that would rather await a reply: logins, teardown and readiness probes."""

    def __init__(self, network: Network) -> None:
        self._answer: asyncio.Future[tuple[Head, bytes] | Failure]
        self.client = Client(network, lambda head, body: self._settle((head, body)), self._settle)

    async def fetch(self, call: Call, wire: bytes) -> tuple[Head, bytes] | Failure:
        loop = asyncio.get_running_loop()
        self._answer = loop.create_future()
        timer = loop.call_later(call.timeout_seconds, self.client.expire)
        self.client.send(call, wire, monotonic())
        try:
            return await self._answer
        finally:
            timer.cancel()

    def close(self) -> None:
        self.client.close()

    def _settle(self, answer: tuple[Head, bytes] | Failure) -> None:
        if not self._answer.done():
            self._answer.set_result(answer)
