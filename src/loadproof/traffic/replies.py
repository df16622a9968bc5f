"""Judging one reply against its step, and putting a bad one into words."""

from collections.abc import Iterable
from typing import NamedTuple

from loadproof.evidence.secrets import MASK, SHORTEST_SECRET, Masker
from loadproof.evidence.traffic import Ending
from loadproof.traffic.checks import Values
from loadproof.traffic.steps import Step
from loadproof.wire.body import SAMPLE_BYTES
from loadproof.wire.client import Client
from loadproof.wire.failures import Failure
from loadproof.wire.head import Head
from loadproof.wire.request import target_of

_SAMPLE_CHARACTERS = 400


class Trouble(NamedTuple):
    ending: Ending
    cause: str
    detail: str = ""
    body: bytes = b""


def trouble_with(step: Step, head: Head, body: bytes, values: Values, client: Client) -> Trouble | None:
    if head.status not in step.statuses:
        return Trouble("bad_status", f"status {head.status}", "", body)
    try:
        wrong = step.inspect(head, body, values, client.jar) if step.inspect else None
    except Exception as error:  # A check's template can fail as any other; the reply is then not proven good.
        return Trouble("wrong", f"the check raised {type(error).__name__}", str(error), body)
    return Trouble("wrong", wrong.cause, wrong.detail, body) if wrong else None


def trouble_from(failure: Failure) -> Trouble:
    return Trouble("timed_out" if failure.timed_out else "failed", failure.cause, failure.detail)


def sample_of(trouble: Trouble, client: Client, masker: Masker, own_secrets: Iterable[str]) -> str:
    """The request and what came of it, masked. `own_secrets` may be too new or too old for the masker."""
    request = f"{client.call.method} {target_of(client.wire)}" if client.call.method else ""  # Else a timed call.
    parts = [request, trouble.detail, trouble.body[:SAMPLE_BYTES].decode(errors="replace")]
    secrets = [*own_secrets, *(cookie.value for cookie in client.jar.values())]
    for secret in sorted((each for each in secrets if len(each) >= SHORTEST_SECRET), key=len, reverse=True):
        parts = [part.replace(secret, MASK) for part in parts]
    return "\n".join(masker.line(part, _SAMPLE_CHARACTERS) for part in parts if part.strip())
