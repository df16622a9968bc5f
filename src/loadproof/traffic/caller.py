"""Single steps, sent one at a time and each told apart, for a smoke gate. This is not the hot path."""

import errno
import os
from time import monotonic
from typing import NamedTuple

from loadproof.evidence.secrets import Masker
from loadproof.evidence.topics.smoke import Attempt
from loadproof.traffic.checks import Values
from loadproof.traffic.replies import Trouble, sample_of, trouble_from, trouble_with
from loadproof.traffic.steps import Step
from loadproof.traffic.users import Crew, User
from loadproof.traffic.workload import Workload
from loadproof.wire.client import AwaitedClient
from loadproof.wire.failures import Failure
from loadproof.wire.head import Head
from loadproof.wire.request import target_of

_NOT_CONNECTED = os.strerror(errno.ECONNREFUSED).lower()
_GATEWAY_GAVE_UP = (502, 504)  # The service behind it may have gone on.


class HinderedError(Exception):
    """A request could not be sent, through no fault of the service."""


class Answer(NamedTuple):
    attempt: Attempt
    status: int | None = None
    was_turned_down: bool = False  # The service never got the request, or said that it did not carry it out.


class LocalCrew(Crew):
    """A crew in the runner's own process. Its secrets go straight to the run's masker."""

    def __init__(self, workload: Workload, masker: Masker) -> None:
        super().__init__(workload, 0, 1)
        self.masker = masker

    def learn(self, secret: str) -> None:
        self.masker.learn(secret)


class Caller:
    """One user on one journey. As under load, only a user who has logged in brings cookies along."""

    def __init__(self, crew: Crew, user: User) -> None:
        self._crew = crew
        self._fetcher = AwaitedClient(crew.network)
        self._fetcher.client.jar = user.jar if user.script.login else {}
        self._sent = monotonic()
        self.user = user
        self.values: Values = dict(user.values)

    @property
    def waited_ms(self) -> float:
        """Since the latest request was sent."""
        return round((monotonic() - self._sent) * 1000, 2)

    async def send(self, step: Step) -> Answer:
        """If the login has expired it is made again, and only the repeat is measured."""
        reply = await self._fetch(step)
        if not isinstance(reply, Failure) and self._has_expired(step, reply[0]):
            ms = self.waited_ms
            if problem := await self.user.log_in():
                ending = Trouble("bad_status" if reply[0].status == 401 else "wrong", "the login expired and failed")
                return Answer(self._attempt(ms, ending._replace(detail=problem)), reply[0].status, True)
            self.values |= self.user.values
            reply = await self._fetch(step)
        ms, client = self.waited_ms, self._fetcher.client
        if isinstance(reply, Failure):
            never_arrived = reply.cause == _NOT_CONNECTED and not client.redirects and not client.retries
            return Answer(self._attempt(ms, trouble_from(reply)), None, never_arrived)
        head, body = reply
        trouble = trouble_with(step, head, body, self.values, client)
        if self._is_at_login_page() and head.status in step.statuses:
            trouble = Trouble("wrong", "sent to the login page, just after logging in", "", body)
        is_refusal = head.status >= 400 and head.status not in _GATEWAY_GAVE_UP and not client.redirects
        return Answer(self._attempt(ms, trouble), head.status, is_refusal)

    def close(self) -> None:
        self._fetcher.close()

    async def _fetch(self, step: Step) -> tuple[Head, bytes] | Failure:
        try:
            request = step.request(self.values)
        except Exception as error:
            raise HinderedError(f'step "{step.name}" raised {type(error).__name__}: {error}') from error
        self._fetcher.client.retries = 0
        self._sent = monotonic()
        reply = await self._fetcher.fetch(*request)
        if isinstance(reply, Failure) and reply.shortage:
            raise HinderedError(f"loadproof itself was short of {reply.shortage}: {reply.cause}")
        return reply

    def _has_expired(self, step: Step, head: Head) -> bool:
        is_shut_out = head.status == 401 and head.status not in step.statuses
        return self._crew.login_page is not None and (is_shut_out or self._is_at_login_page())

    def _is_at_login_page(self) -> bool:
        client = self._fetcher.client
        return bool(client.redirects) and target_of(client.wire).partition("?")[0] == self._crew.login_page != "/"

    def _attempt(self, ms: float, trouble: Trouble | None) -> Attempt:
        if trouble is None:
            return Attempt(ms)
        masker = self._crew.masker
        sample = sample_of(trouble, self._fetcher.client, masker, self.user.secrets)
        return Attempt(ms, trouble.ending, masker.line(trouble.cause), sample)
