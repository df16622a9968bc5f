"""Asking the service which revision it is."""

import asyncio
import re
from typing import TypeVar

from loadproof.evidence.secrets import Masker
from loadproof.evidence.topics.smoke import Told
from loadproof.language.templates import as_text
from loadproof.modes.smoke.section import RevisionSource
from loadproof.plan.sections import SharedSections
from loadproof.plan.steps import Journey
from loadproof.plan.steps import Save as PlannedSave
from loadproof.plan.steps import Step as PlannedStep
from loadproof.traffic.caller import Caller

SomePlan = TypeVar("SomePlan", bound=SharedSections)

_JOURNEY = "\0revision"  # No plan can have these two names.
_VALUE = "the revision"
_COMMIT = re.compile(r"[0-9a-f]{7,64}", re.IGNORECASE)


def with_question(plan: SomePlan, source: RevisionSource) -> SomePlan:
    """The plan with one more journey, the last. So the question has the plan's target, headers and credentials."""
    whole_body = None if source.path or source.header else r"(?s)\S.*"
    save = PlannedSave(json=source.path, header=source.header, regex=source.regex or whole_body)
    step = PlannedStep.model_construct(name=_VALUE, get=source.get, save={_VALUE: save})
    return plan.model_copy(update={"journeys": {**plan.journeys, _JOURNEY: Journey(weight=0, steps=(step,))}})


async def ask(caller: Caller, expected: str | None, retry_delay: float, masker: Masker) -> Told:
    step = caller.user.script.journeys[-1].first
    answer = await caller.send(step)
    if answer.attempt.ending != "good":
        await asyncio.sleep(retry_delay)
        answer = await caller.send(step)
    if answer.attempt.ending != "good":
        request = answer.attempt.sample.partition("\n")[0]
        cause = answer.attempt.cause.removeprefix(f"{_VALUE} cannot be saved: ")
        return Told("silent" if answer.status is None or answer.status >= 500 else "untold", f"{request}: {cause}")
    found = as_text(caller.values[_VALUE]).strip()
    if expected is None:
        return Told("told", masker.line(found, 80))
    return Told("right" if is_same(found, expected) else "wrong", masker.line(found, 80))


def is_same(found: str, expected: str) -> bool:
    """A commit's hash may be cut short on either side, down to git's seven digits. A build number may not."""
    short, long = sorted((found.lower(), expected.lower()), key=len)
    are_hashes = _COMMIT.fullmatch(short) and _COMMIT.fullmatch(long) and not long.isdigit()
    return long.startswith(short) if are_hashes else found == expected
