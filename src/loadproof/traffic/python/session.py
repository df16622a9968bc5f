"""What a Python journey is given. This is public, and the hot path too.

A step that has ended well is counted only when the next begins, so that a check can still make it `wrong`.
A step is due when the journey asks for it, less the time by which loadproof was late in letting the journey go on.
So the generator's lag counts in latency, as everywhere, and the journey's own code does not.
"""

import asyncio
import inspect
import json
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager
from functools import partial
from random import Random
from time import monotonic
from typing import TYPE_CHECKING, Any, ClassVar, ParamSpec, TypedDict, TypeVar, Unpack

import msgspec

from loadproof.evidence.secrets import is_credential
from loadproof.language.problems import no_such
from loadproof.language.urls import Origin
from loadproof.traffic.python.composing import Status, extras_of, is_plain_path, pattern_of
from loadproof.traffic.python.lanes import JourneyOver, Lane, StepFailedError, is_being_timed
from loadproof.traffic.python.program import NamedStep
from loadproof.traffic.replies import Trouble
from loadproof.traffic.visitor import ENDED
from loadproof.wire.head import Head

if TYPE_CHECKING:
    from loadproof.traffic.python.visitor import PythonVisitor

T = TypeVar("T")
P = ParamSpec("P")

_decode_json = msgspec.json.Decoder().decode


class RarerOptions(TypedDict, total=False):
    """Times are in seconds."""

    query: Mapping[str, object]
    headers: Mapping[str, object]
    json: object
    form: Mapping[str, object]
    body: str | bytes
    timeout: float
    redirects: int


class Options(RarerOptions, total=False):
    """What a request can be given."""

    name: str | None
    status: Status


_OPTIONS = Options.__optional_keys__
_OF_THE_STEP = frozenset({"name", "status", "timeout", "redirects", "query"})
_WITH_A_BODY = frozenset({"POST", "PUT", "PATCH"})


class WrongError(AssertionError):
    """A check that did not hold. Its text is the cause."""


# These two are made for each request or journey, and a Struct is made without running any Python.
class Reply(msgspec.Struct, eq=False, gc=False):
    """An answer whose status was an expected one."""

    _head: Head
    body: bytes

    def __repr__(self) -> str:
        return f"<Reply {self.status}, {len(self.body)} bytes>"

    @property
    def status(self) -> int:
        return self._head.status

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    def header(self, name: str) -> str | None:
        return self._head.get(name.lower().encode())

    def json(self) -> Any:
        """A body that is not JSON makes the request `wrong`."""
        try:
            return _decode_json(self.body)
        except (ValueError, RecursionError, msgspec.DecodeError):
            try:  # This one also takes a byte-order mark, UTF-16 and NaN.
                return json.loads(self.body)
            except (ValueError, RecursionError):
                cause = "the body is not JSON" if self.body else "the body is empty, where JSON is expected"
                raise WrongError(cause) from None


class Session(msgspec.Struct, eq=False):
    """One user on one journey. A step that is not good raises `Session.StepFailed`, which ends the journey."""

    _visitor: "PythonVisitor"
    data: dict[str, Any]
    """All that a template could name. A source of data is drawn from once in a journey."""

    StepFailed: ClassVar[type[StepFailedError]] = StepFailedError

    def __repr__(self) -> str:
        return "<Session>"  # Its data can hold credentials.

    @property
    def random(self) -> Random:
        """It follows the run's seed."""
        return self._visitor.crew.random

    @property
    def cookies(self) -> dict[str, str]:
        return {cookie.name: cookie.value for cookie in self._visitor.client.jar.values()}

    async def get(
        self, url: str, *, name: str | None = None, status: Status = None, **options: Unpack[RarerOptions]
    ) -> Reply:
        visitor = self._visitor
        ending = visitor.composer.ending
        if options or not ending or not (status is None or type(status) is int) or not is_plain_path(url):
            return await self._request("GET", url, {**options, "name": name, "status": status})
        # The commonest request takes a shorter way, which leaves out what it does not need.
        step = visitor.program.plain_gets.get(key := (name or pattern_of(url), status))
        if step is None:
            origin = visitor.composer.address(url, None)[0]
            step = self._step_for("GET", origin, url, {"name": name, "status": status})
            visitor.program.plain_gets[key] = step
        lane = visitor.take_lane(self)
        try:
            await lane.ask(step, b"GET %b%b" % (url.encode(), ending), None, self.data, visitor.late)
        finally:
            visitor.late = 0.0
        visitor.unsettled.append(lane)
        return Reply(lane.head, lane.body)

    def post(self, url: str, **options: Unpack[Options]) -> Coroutine[Any, Any, Reply]:
        return self._request("POST", url, options)

    def put(self, url: str, **options: Unpack[Options]) -> Coroutine[Any, Any, Reply]:
        return self._request("PUT", url, options)

    def patch(self, url: str, **options: Unpack[Options]) -> Coroutine[Any, Any, Reply]:
        return self._request("PATCH", url, options)

    def delete(self, url: str, **options: Unpack[Options]) -> Coroutine[Any, Any, Reply]:
        return self._request("DELETE", url, options)

    def request(self, method: str, url: str, **options: Unpack[Options]) -> Coroutine[Any, Any, Reply]:
        return self._request(method.upper(), url, options)

    def check(self, holds: object, cause: str) -> None:
        """Unless it holds, the latest step is `wrong`, and the journey ends. An `assert` does the same."""
        if not holds:
            if self._visitor.is_excused(self._visitor.is_in_main_task):
                raise JourneyOver(ENDED)
            error = WrongError(cause)
            raise self._visitor.blame(error) or error

    async def think(self, seconds: float, longest: float | None = None) -> None:
        """Pause, or pause for a random time between two. It counts in no figure."""
        if not 0 <= seconds <= (seconds if longest is None else longest) < math.inf:
            raise ValueError("think takes seconds from 0 up: one time, or the shortest and the longest")
        await self._visitor.think(self, seconds if longest is None else self.random.uniform(seconds, longest))

    @asynccontextmanager
    async def step(self, name: str, *, timeout: float | None = None) -> AsyncIterator[None]:
        """Time a block as a step. An exception in it makes the step `failed`, and a check `wrong`."""
        visitor = self._visitor
        step = visitor.program.timed_step(name, timeout)
        lane = visitor.take_lane(self)
        lane.time(step, visitor.late)
        visitor.timing += 1
        visitor.has_timed = True
        was_being_timed = is_being_timed.get()
        is_being_timed.set(True)
        turned = asyncio.Event()
        asyncio.get_running_loop().call_soon(turned.set)
        try:
            yield
            visitor.note_timed(step.series, name, 0.0 if turned.is_set() else monotonic() - lane.sent)
        except BaseException as error:
            failure = self._end_timing(lane, error)
            if failure is None:
                raise
            raise failure from error
        else:
            if failure := self._end_timing(lane, None):
                raise failure
        finally:
            is_being_timed.set(was_being_timed)

    async def call(self, name: str, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Time a blocking function as a step. It runs in a thread, so the load goes on meanwhile."""
        if inspect.iscoroutinefunction(function):
            raise TypeError("call is for blocking functions. Await this one within `async with session.step(name)`")
        async with self.step(name):
            threads = self._visitor.stage.threads
            return await asyncio.get_running_loop().run_in_executor(threads, partial(function, *args, **kwargs))

    async def poll(
        self, name: str, probe: Callable[[], Awaitable[T]], *, every: float = 0.25, timeout: float | None = None
    ) -> T:
        """Await `probe()` until it gives something true, and give that. The whole wait is one step."""
        if not 0 < every < math.inf:
            raise ValueError(f"{every!r} is not an interval. Give a number of seconds above 0")
        async with self.step(name, timeout=timeout):
            while not (found := await probe()):
                await asyncio.sleep(every)
                self._visitor.late = 0.0
            return found

    def record(self, metric: str, value: float) -> None:
        """Add a value to one of the plan's `metrics`, in the unit that is declared there."""
        declared = self._visitor.program.spec.metrics
        if metric not in declared:
            raise ValueError(f"{no_such('metric', metric, declared)} Declare each under metrics in the plan")
        if not isinstance(value, int | float) or not 0 <= value < 1e18:
            raise ValueError(f"{metric} got {value!r}. A metric's value is a number from 0 up")
        self._visitor.recorder.read(metric, float(value))

    def secret(self, text: str) -> str:
        """Have this text masked in all that the run writes, and give it back."""
        self._visitor.learn(text)
        return text

    async def _request(self, method: str, url: str, options: Options) -> Reply:
        visitor = self._visitor
        composer = visitor.composer
        origin, target = composer.address(url, options.get("query"))
        extras = None
        if method in _WITH_A_BODY or not _OF_THE_STEP.issuperset(options):
            for unknown in options.keys() - _OPTIONS:
                raise TypeError(no_such("option", unknown, sorted(_OPTIONS)))
            extras = extras_of(method, options)
            for header, value in (options.get("headers") or {}).items():
                if is_credential(header):
                    visitor.learn(str(value).rpartition(" ")[2])
        step = self._step_for(method, origin, url, options)
        wire = composer.wire(method, origin, target, extras, self.data)
        lane = visitor.take_lane(self)
        try:
            await lane.ask(step, wire, (composer, method, origin, target, extras), self.data, visitor.late)
        finally:
            visitor.late = 0.0
        visitor.unsettled.append(lane)
        return Reply(lane.head, lane.body)

    def _step_for(self, method: str, origin: Origin, url: str, options: Options) -> NamedStep:
        program = self._visitor.program
        name, status = options.get("name"), options.get("status")
        label = pattern_of(url) if name is None else name
        if status is not None and not isinstance(status, int):
            status = tuple(status)
        settings = (status, options.get("timeout"), options.get("redirects"))
        step = program.known.get(key := (method, origin, label, name, settings))
        if step is None:
            step = program.known[key] = program.request_step(method, origin, label, name is not None, settings)
        return step

    def _end_timing(self, lane: Lane, error: BaseException | None) -> StepFailedError | None:
        """Count a timed step, and give what is to be raised in place of `error`."""
        visitor = self._visitor
        visitor.timing -= 1
        visitor.late = 0.0
        if lane.has_expired:
            visitor.free(lane)
            if task := asyncio.current_task():
                task.uncancel()
            return StepFailedError("timed_out", "timed out")
        lane.stop_timing()
        visitor.settle()
        while isinstance(error, BaseExceptionGroup):  # From a TaskGroup, whose first error cancelled the rest.
            error = error.exceptions[0]
        if error is None:
            visitor.unsettled.append(lane)
        elif isinstance(error, StepFailedError):
            lane.spoil(Trouble("wrong" if error.ending == "wrong" else "failed", f"a step in it got {error.cause}"))
        elif isinstance(error, AssertionError):
            return lane.spoil(visitor.wrong(error, b""))
        elif isinstance(error, Exception):
            cause = f"{type(error).__name__} at {visitor.program.place_of(error)}"
            return lane.spoil(Trouble("timed_out" if isinstance(error, TimeoutError) else "failed", cause, str(error)))
        else:
            is_ours = isinstance(error, JourneyOver) and error.how == ENDED
            lane.spoil(Trouble("unfinished", "still open when the run ended" if is_ours else "it was broken off"))
        return None
