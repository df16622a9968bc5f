"""One round: the login, the revision, each journey once and in order, and the revision again.

A retry sends only the step that failed. To begin the journey again would repeat writes that are known to have worked.
"""

import asyncio
from collections.abc import Iterable
from contextlib import closing

from loadproof.evidence.topics.smoke import Attempt, Baseline, Check, SmokeRound
from loadproof.modes.smoke import revisions
from loadproof.modes.smoke.rounds import RETIMINGS, limit_ms
from loadproof.modes.smoke.section import Smoke
from loadproof.traffic.caller import Answer, Caller, HinderedError
from loadproof.traffic.data import OutOfDataError
from loadproof.traffic.steps import Journey, Step, pause_seconds
from loadproof.traffic.teardown import Ledger
from loadproof.traffic.users import Crew, User
from loadproof.traffic.workload import Header

_REPEATABLE = ("GET", "HEAD", "OPTIONS", "PUT")  # A DELETE that worked would answer its repeat with a 404.
_RETIMING_GAP_SECONDS = 0.1  # So that one busy moment does not reach all of them.


class Walker:
    """Its users and its place in the data carry over from round to round."""

    def __init__(self, crew: Crew, smoke: Smoke, revision: str | None, baseline: Baseline | None) -> None:
        workload = crew.workload
        self._crew = crew
        self._smoke = smoke
        self._revision = revision
        self._baseline = baseline
        self._specs = [step for journey in workload.journeys for step in journey.steps]
        self._journeys = [number for number, journey in enumerate(workload.journeys) if journey.weight]
        users = workload.sessions if workload.login else len(workload.identities)
        self._users = [User(crew, number) for number in range(min(users, len(self._journeys)))]

    async def walk(self, record: SmokeRound) -> None:
        """Fills in the record as it goes, so that it can be cancelled at any time."""
        for user in self._users if self._crew.workload.login else ():
            if problem := await user.log_in():
                record.login_failure = problem
                return
        try:
            if self._smoke.revision_from:
                await self._ask_revision(record)
            with closing(Ledger(self._crew.workload, 0)) as ledger:
                for turn, number in enumerate(self._journeys):
                    user = self._users[turn % len(self._users)]
                    journey = user.script.journeys[number]
                    with closing(Caller(self._crew, user)) as caller:
                        await self._journey(journey, caller, ledger, record)
                    if number != self._journeys[-1]:
                        await asyncio.sleep(pause_seconds(journey.pauses, self._crew.random))
            if self._revision is not None:  # A deployment may have moved on meanwhile.
                await self._ask_revision(record)
        except (HinderedError, OutOfDataError) as error:
            record.hindrance = self._crew.masker.line(str(error))

    async def _ask_revision(self, record: SmokeRound) -> None:
        with closing(Caller(self._crew, self._users[0])) as caller:
            caller.values |= {name: draw() for name, draw in caller.user.script.journeys[-1].draws}
            told = await revisions.ask(caller, self._revision, self._smoke.retry_delay, self._crew.masker)
        record.revisions.append(told)

    async def _journey(self, journey: Journey, caller: Caller, ledger: Ledger, record: SmokeRound) -> None:
        caller.values |= {name: draw() for name, draw in journey.draws}
        for step in journey.steps:
            await asyncio.sleep(pause_seconds(step.pauses, self._crew.random))
            check = Check(step.index, [])
            try:
                await self._check(step, check, caller, ledger)
            finally:
                record.checks += [check] * bool(check.attempts)
            if check.attempts[-1].ending != "good":
                return

    async def _check(self, step: Step, check: Check, caller: Caller, ledger: Ledger) -> None:
        answer = await _send(step, check.attempts, caller, ledger)
        if answer.attempt.ending != "good":
            check.withheld = not self._may_resend(step, caller.user, answer)
            if check.withheld:
                return
            await asyncio.sleep(self._smoke.retry_delay)
            answer = await _send(step, check.attempts, caller, ledger)
        if answer.attempt.ending == "good" and self._baseline and answer.attempt.ms > limit_ms(self._baseline):
            check.withheld = not self._may_resend(step, caller.user, answer)
            for _ in range(0 if check.withheld else RETIMINGS):
                await asyncio.sleep(_RETIMING_GAP_SECONDS)
                if (await _send(step, check.retimings, caller, ledger, is_repeat=True)).attempt.ending != "good":
                    return

    def _may_resend(self, step: Step, user: User, answer: Answer) -> bool:
        identities = self._crew.workload.identities
        headers = (*identities[user.number % len(identities)].headers, *self._specs[step.index].headers)
        is_safe = step.call.method in _REPEATABLE or answer.was_turned_down or _is_idempotent(headers)
        return self._smoke.resend.get(step.name, is_safe)


def _is_idempotent(headers: Iterable[Header]) -> bool:
    return any(header.name.lower() == "idempotency-key" for header in headers)


async def _send(step: Step, attempts: list[Attempt], caller: Caller, ledger: Ledger, is_repeat: bool = False) -> Answer:
    """What a repeat saves is noted for the teardown only if it is something new."""
    known = [caller.values.get(name) for name in step.saves] if is_repeat else None
    try:
        answer = await caller.send(step)
    except asyncio.CancelledError:
        attempts.append(Attempt(caller.waited_ms, "unfinished", "still open when the round was cut short"))
        raise
    attempts.append(answer.attempt)
    if answer.attempt.ending == "good" and known != [caller.values[name] for name in step.saves]:
        ledger.remember(caller.user, step, caller.values)
    return answer
