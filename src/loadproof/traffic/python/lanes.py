"""A lane carries one step of a Python journey at a time. Steps that overlap each take their own.

It is a visitor, so logins, redirects, timeouts and the end of the run treat it as they treat any request.
"""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from math import inf
from time import monotonic
from typing import cast

from loadproof.evidence.traffic import Hindrance
from loadproof.language.urls import Origin
from loadproof.traffic.checks import Values
from loadproof.traffic.folding import KINDS, pack_sample
from loadproof.traffic.python.answers import Answer
from loadproof.traffic.python.composing import Composer, Extras
from loadproof.traffic.python.outbox import Outbox
from loadproof.traffic.python.program import NamedStep
from loadproof.traffic.python.renewing import extras_with_successors, target_with_successors
from loadproof.traffic.python.values import Data
from loadproof.traffic.replies import Trouble, sample_of
from loadproof.traffic.steps import Step
from loadproof.traffic.users import User
from loadproof.traffic.visitor import HINDERED, Host, Visitor
from loadproof.wire.head import Head

Request = tuple[Composer, str, Origin, str, Extras | None]

# Whether this task is within a timed step. A task that overlaps such a step is not.
is_being_timed = ContextVar("is_being_timed", default=False)


class StepFailedError(Exception):
    """A step did not end well, and has been counted. Unless the journey catches this, it ends the journey."""

    def __init__(self, ending: str, cause: str) -> None:
        super().__init__(cause)
        self.ending = ending
        self.cause = cause


class JourneyOver(asyncio.CancelledError):
    """The load has ended, or loadproof cannot go on with this journey."""

    def __init__(self, how: int) -> None:
        self.how = how


class Lane(Visitor):
    __slots__ = ("_answer", "_free", "_named", "_outbox", "_request", "_task", "body", "ended", "has_expired", "head")

    def __init__(self, host: Host, user: User, free: Callable[["Lane"], None], outbox: Outbox) -> None:
        super().__init__(host, user)
        self._free = free
        self._outbox = outbox
        self._task: asyncio.Task[object] | None = None  # While it times a call, and not a request.
        self.step = Step.__new__(Step)
        self.step.poll = None
        self._named: NamedStep | None = None  # What `step` was last filled from.
        self._answer = Answer()
        self.head: Head
        self.body = b""
        self.ended = 0.0
        self.has_expired = False

    def ask(self, step: NamedStep, wire: bytes, request: Request | None, values: Values, late: float) -> Answer:
        """`late` is how far loadproof is behind. The answer comes with a reply that has a good status, or raises.

        `request` is for making the bytes anew after a login. Without it, they stay the same.
        """
        own = self.step
        if step is not self._named:
            self._named = step
            own.index, own.call, own.statuses = step
        self._request = request or wire
        self._values = values
        self._task = None
        answer = self._answer
        if answer.is_spent:
            self._answer = answer = Answer()
        answer._asyncio_future_blocking = True
        self._logins = self.user.logins
        self.due = monotonic() - late
        outbox = self._outbox
        if not outbox.waiting:
            outbox.flush_soon()
        outbox.waiting.append((self, wire))
        return answer

    def time(self, step: NamedStep, late: float) -> None:
        """Nothing is sent. The client only holds the deadline, at which the task is cancelled."""
        self.step.index, self.client.call, _ = step
        self._named = None
        self._task, self.has_expired, self.body = asyncio.current_task(), False, b""
        self.sent = monotonic()
        self.due = self.sent - late
        self.client.deadline = self.sent + step.call.timeout_seconds

    def stop_timing(self) -> None:
        self.ended, self.client.deadline = monotonic(), inf

    def settle(self) -> None:
        """The step was good."""
        self._record(pack_sample(self.step.index * KINDS, self.due, self.sent, self.ended))
        self._free(self)

    def spoil(self, trouble: Trouble) -> StepFailedError:
        self._record_trouble(trouble, self.ended)
        self._free(self)
        return StepFailedError(trouble.ending, trouble.cause)

    def _repeat(self) -> None:
        """The journey's code is not run again, so a token that it put into the request is exchanged here."""
        successors = cast("Data", self._values).renew(self.user.values)
        if isinstance(self._request, bytes):
            verb, path, rest = self._request.split(b" ", 2)
            self._request = b" ".join((verb, target_with_successors(path.decode(), successors).encode(), rest))
        else:
            composer, method, origin, target, extras = self._request
            extras = extras and extras_with_successors(extras, successors)
            self._request = (composer, method, origin, target_with_successors(target, successors), extras)
        super()._repeat()

    def _send(self, step: Step, due: float, now: float) -> None:
        """Again, after a new login."""
        self.due, self.sent = due, now
        if isinstance(self._request, bytes):
            self.client.send(step.call, self._request, now)
            return
        composer, method, origin, target, extras = self._request
        self.client.send(step.call, composer.wire(method, origin, target, extras, self._values), now)

    def _replied(self, head: Head, body: bytes) -> None:
        now, client = monotonic(), self.client
        is_unusual = client.redirects or client.retries or self._renewed or head.status not in self.step.statuses
        if is_unusual and self._attend(head, body, now):
            return
        self.ended, self.head, self.body = now, head, body
        answer = self._answer
        if answer.is_spent:  # The journey has stopped waiting.
            self.settle()
        else:
            answer.context.run(answer.wake, answer)

    def _break_off(self, trouble: Trouble, now: float) -> None:
        self.ended = now
        if self._task:
            self.has_expired = True
            self._record_trouble(trouble._replace(cause=trouble.cause.partition(",")[0]), now)
            self._task.cancel()
            return
        self._answer.fail(self.spoil(trouble))

    def _record_trouble(self, trouble: Trouble, now: float) -> None:
        sample = partial(sample_of, trouble, self.client, self._host.crew.masker, self.user.secrets)
        cause = self._host.crew.masker.line(trouble.cause)
        self._host.recorder.error(self.step.index, trouble.ending, (self.due, self.sent, now), cause, sample)
        self._close_exchange()

    def _hinder(self, kind: Hindrance, cause: str, due: float, how: int = HINDERED) -> None:
        self._host.recorder.hinder(kind, cause, due)
        self._renewed = False
        self._free(self)
        self._answer.fail(JourneyOver(how))
