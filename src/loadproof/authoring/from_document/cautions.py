"""What an operation's method, names and replies say about whether to send it at all."""

import re
from collections.abc import Iterator
from itertools import takewhile

from loadproof.authoring.from_document import reasons
from loadproof.authoring.from_document.words import is_destructive, joined, word_set, words_of
from loadproof.formats.openapi import Operation

READS = ("GET", "HEAD")

_OUTWARD = word_set(
    "send resend notify invite invites invitations sms mail pay payment payments charge charges refund refunds "
    "payout payouts transfer transfers withdraw withdrawals deploy"
)
_CHANGING = word_set("update updates edit edits modify modifies change changes replace replaces overwrite overwrites")
_HARMLESS = word_set("create creates add adds new get gets list lists find finds search searches query")
_WAITING = word_set("delay sleep")
_HOUSEKEEPING = word_set(
    "health healthz healthcheck heartbeat livez readyz liveness readiness ping metrics version actuator debug "
    "openapi openapijson swagger swaggerjson apidocs"
)


def is_housekeeping(operation: Operation) -> bool:
    """Whether it is for the service's operators. Such routes vary with the deployment, and users never call them."""
    first = operation.path.removeprefix(operation.base_path).strip("/").split("/")
    first = [segment for segment in first if not re.fullmatch(r"api|v[0-9.]+", segment)][:1]
    return any(joined(segment) in _HOUSEKEEPING or segment.startswith(("__", ".well-known")) for segment in first)


def reason_to_leave_out(operation: Operation) -> str | None:
    if operation.method in ("TRACE", "OPTIONS"):
        return "a TRACE or OPTIONS operation, which users do not send"
    return "a deprecated operation" if operation.deprecated else None


def cautions(operation: Operation) -> Iterator[str]:
    path = re.sub(r"\{[^{}]*\}", "", operation.path.removeprefix(operation.base_path))
    verbs = {*words_of(operation.id)[:1], *words_of(operation.summary)[:1]}
    last = set(words_of(path.rstrip("/").rpartition("/")[2]))
    is_read = operation.method in READS
    # A read of /bus-stop/{id} is harmless, so there only a segment that begins with the verb counts.
    named = {word for segment in path.split("/") for word in words_of(segment)[: 1 if is_read else None]}
    told = verbs if is_read else verbs | _told(operation)
    if operation.method == "DELETE" or any(map(is_destructive, named | told | {w.removesuffix("s") for w in told})):
        yield reasons.DESTRUCTIVE
    if not is_read and _OUTWARD & (last | verbs):
        yield reasons.OUTWARD
    is_action = operation.method == "POST" and "{" not in operation.path and not operation.documents("201")
    if is_action and _CHANGING & (verbs | {word for word in last if not word.endswith("s")}):
        yield reasons.OVERWRITES
    if _waits(operation):
        yield reasons.WAITS
    if operation.unread:
        yield reasons.UNREAD
    statuses = [response.status for response in operation.responses]
    if statuses and not any(status[0] in "23d" for status in statuses):
        yield reasons.NO_SUCCESS


def _told(operation: Operation) -> set[str]:
    """A verb need not come first, as in bulkDeleteUsers. After a harmless one it is a noun, as in createBusStop."""
    names = (words_of(operation.id), words_of(operation.summary)[:3])
    return {word for words in names for word in takewhile(lambda word: word not in _HARMLESS, words)}


def _waits(operation: Operation) -> bool:
    for parameter in operation.parameters:
        if _WAITING & set(words_of(parameter.name)) and (parameter.required or parameter.schema.get("default")):
            return True
    good = [media.type for response in operation.responses if response.status[0] == "2" for media in response.media]
    return operation.documents("101") or set(good) == {"text/event-stream"}
