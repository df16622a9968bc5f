"""A visitor carries one journey at a time through its steps. This is the hot path.

It is a state machine on callbacks: a request costs no task, future or timer. A step is due when the
one before it ended, plus the pause between them, and its latency runs from then.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from math import inf
from time import monotonic
from typing import Protocol

from loadproof.evidence.traffic import Hindrance
from loadproof.traffic.checks import Values
from loadproof.traffic.data import OutOfDataError
from loadproof.traffic.folding import KINDS, pack_sample
from loadproof.traffic.recorder import Recorder
from loadproof.traffic.replies import Trouble, sample_of, trouble_from, trouble_with
from loadproof.traffic.steps import Journey, Step, pause_seconds
from loadproof.traffic.users import Crew, User
from loadproof.wire.alarms import Alarms
from loadproof.wire.client import Client
from loadproof.wire.failures import Failure
from loadproof.wire.head import Head
from loadproof.wire.request import target_of

# How a journey was left: done or broken off by the service; or held up on this side, for now or for good.
ENDED, HINDERED, EXHAUSTED = range(3)


class Host(Protocol):
    """The load that visitors belong to."""

    crew: Crew
    recorder: Recorder
    alarms: Alarms
    last_call: float  # No step starts that is due after this.
    remember: Callable[[User, Step, Values], None] | None

    def release(self, visitor: "Visitor", now: float, how: int) -> None: ...


class Visitor:
    __slots__ = (
        "_host",
        "_lag",
        "_logins",
        "_polls",
        "_record",
        "_renewed",
        "_values",
        "_waited",
        "client",
        "due",
        "journey",
        "sent",
        "step",
        "until",
        "user",
    )

    def __init__(self, host: Host, user: User) -> None:
        self._host = host
        self._record = host.recorder.add
        self._renewed = self._polls = False
        self._logins = 0
        self.client = Client(host.crew.network, self._replied, self._failed)
        self.client.jar = user.jar
        self.user = user
        self.until = 0.0  # For a looping user: the end of the shift.

    def begin(self, journey: Journey, due: float, now: float) -> None:
        self.journey = journey
        self._values = values = self.user.values
        self._logins = self.user.logins
        self._waited = self._lag = 0.0
        if journey.has_values:
            self._values = values = values.copy()
            try:
                for name, draw in journey.draws:
                    values[name] = draw()
            except OutOfDataError as error:
                self._hinder("data", str(error), max(due, self._host.recorder.zero), EXHAUSTED)
                return
        recorder = self._host.recorder
        if due >= recorder.zero:
            recorder.journeys += 1
        if journey.first.pauses:
            self._pause(journey.first, due)
        else:
            self._send(journey.first, due, now)

    @property
    def is_between_tries(self) -> bool:
        """Whether its step is open though no request is: it awaits a login, or the next poll."""
        return self._renewed or self._polls

    def cut_off(self, now: float) -> None:
        """Record the open request as unfinished."""
        self.client.abandon()
        self._record_trouble(Trouble("unfinished", "still open when the run ended"), now)

    def _send(self, step: Step, due: float, now: float) -> None:
        self.step = step
        self.due = due
        self.sent = now
        if step.wire:
            self.client.send(step.call, step.wire, now)
            return
        try:
            call, wire = step.request(self._values) if step.link else (step.call, step.fill(self._values))
        except Exception as error:
            cause = self._host.crew.masker.line(f'step "{step.name}" raised {type(error).__name__}: {error}')
            self._hinder("raised", cause, due)
        else:
            self.client.send(call, wire, now)

    def _replied(self, head: Head, body: bytes) -> None:
        now = monotonic()
        step, client = self.step, self.client
        is_unusual = client.redirects or client.retries or self._renewed or head.status not in step.statuses
        if is_unusual and self._attend(head, body, now):
            return
        if step.inspect and (trouble := trouble_with(step, head, body, self._values, client)):
            self._fall_short(trouble, now)
            return
        due, host = self.due, self._host
        self._record(pack_sample(step.index * KINDS, due, self.sent, now))
        if step.saves and host.remember:
            host.remember(self.user, step, self._values)
        if self.journey.series < 0:
            host.release(self, now, ENDED)
            return
        self._waited += now - due
        self._lag += self.sent - due
        if step.next is None:
            began = now - self._waited
            self._record(pack_sample(self.journey.series * KINDS, began, began + self._lag, now))
            host.release(self, now, ENDED)
        elif step.next.pauses:
            self._pause(step.next, now)
        elif now < host.last_call:
            self._send(step.next, now, now)
        else:
            host.release(self, now, ENDED)

    def _attend(self, head: Head, body: bytes, now: float) -> bool:
        """Deal with a bad status, an expired login, redirects and retries. True if that settles the reply."""
        client, crew = self.client, self._host.crew
        is_expected = head.status in self.step.statuses
        path = target_of(client.wire).partition("?")[0] if client.redirects else ""
        at_login_page = path == crew.login_page and path != "/"
        has_expired = crew.login_page is not None and (at_login_page or (head.status == 401 and not is_expected))
        if has_expired and not self._renewed:
            self._log_in_again(head)
            return True
        if client.redirects and self.due >= self._host.recorder.zero:
            elsewhere = "" if client.call.origin == self.step.call.origin else str(client.call.origin)
            self._host.recorder.redirect(self.step.index, client.redirects[0], (elsewhere + path)[:1000])
        if not is_expected and head.status >= 500:
            self._break_off(Trouble("bad_status", f"status {head.status}", "", body), now)
        elif not is_expected:
            self._fall_short(Trouble("bad_status", f"status {head.status}", "", body), now)
        elif at_login_page:
            self._break_off(Trouble("wrong", "sent to the login page, just after logging in", "", body), now)
        else:
            self._close_exchange()
            return False
        return True

    def _log_in_again(self, head: Head) -> None:
        self._renewed = True
        if self._logins != self.user.logins:  # Another journey of this user has seen to it.
            self._repeat()
            return
        renewal, is_new = self.user.renew()
        self._host.recorder.relogins += is_new and self.due >= self._host.recorder.zero
        ending = Trouble("bad_status" if head.status == 401 else "wrong", "the login expired and failed")
        renewal.add_done_callback(partial(self._renewal_ended, ending))

    def _renewal_ended(self, trouble: Trouble, renewal: asyncio.Task[str | None]) -> None:
        if renewal.cancelled():
            return
        if problem := renewal.result():
            self._break_off(trouble._replace(detail=problem), monotonic())
        else:
            self._repeat()

    def _repeat(self) -> None:
        """Send the step again as the newly logged-in user. The figures take this one, and not the first."""
        self._logins = self.user.logins
        self._values.update(self.user.values)
        if self.step.poll:
            self._try_again()
            return
        now = monotonic()
        self._send(self.step, now if self.due >= self._host.recorder.zero else self.due, now)

    def _fall_short(self, trouble: Trouble, now: float) -> None:
        """The reply is not the expected one. For a step that polls, that means "not yet"."""
        poll = self.step.poll
        if poll is None:
            self._break_off(trouble, now)
        elif now < (deadline := self.sent + poll.timeout_seconds):
            self._close_exchange()
            self._polls = True
            self._host.alarms.call_at(min(now + poll.every_seconds, deadline), self._try_again)
        else:
            cause = f"still not true after polling for {poll.timeout_seconds:g} s: {trouble.cause}"
            self._break_off(trouble._replace(ending="timed_out", cause=cause), now)

    def _try_again(self) -> None:
        """The step keeps the times of its first try."""
        self._polls, sent = False, self.sent
        self._send(self.step, self.due, monotonic())
        if self.client.deadline < inf:
            self.sent = sent

    def _pause(self, step: Step, since: float) -> None:
        due = since + pause_seconds(step.pauses, self._host.crew.random)
        if due < self._host.last_call:
            self._host.alarms.call_at(due, partial(self._wake, step, due))
        else:
            self._host.alarms.call_at(since, partial(self._host.release, self, due, ENDED))

    def _wake(self, step: Step, due: float) -> None:
        if due < self._host.last_call:
            self._send(step, due, monotonic())
        else:
            self._host.release(self, due, ENDED)

    def _failed(self, failure: Failure) -> None:
        if failure.shortage:
            self._hinder(failure.shortage, failure.cause, self.due)
        else:
            self._break_off(trouble_from(failure), monotonic())

    def _break_off(self, trouble: Trouble, now: float) -> None:
        """A step that is not good ends its journey, since later steps build on it."""
        self._record_trouble(trouble, now)
        self._host.release(self, now, ENDED)

    def _record_trouble(self, trouble: Trouble, now: float) -> None:
        sample = partial(sample_of, trouble, self.client, self._host.crew.masker, self.user.secrets)
        self._host.recorder.error(self.step.index, trouble.ending, (self.due, self.sent, now), trouble.cause, sample)
        self._close_exchange()

    def _close_exchange(self) -> None:
        if self.due >= self._host.recorder.zero:
            self._host.recorder.retries += self.client.retries
        self.client.retries = 0
        self._renewed = False

    def _hinder(self, kind: Hindrance, cause: str, due: float, how: int = HINDERED) -> None:
        recorder = self._host.recorder
        recorder.hinder(kind, cause, due)
        if kind != "data" and due >= recorder.zero and self.step is self.journey.first:
            recorder.journeys -= 1
        self._renewed = False
        self._host.release(self, monotonic(), how)
