"""A request whose reply is awaited, and what was drawn for it."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from http.client import responses
from math import ceil
from typing import Any, NamedTuple

from loadproof.links import effects
from loadproof.links.fault import Fault
from loadproof.links.http.heads import ReplyHead, RequestHead

Drawn = tuple[tuple[Fault[Any], int], ...]  # Each fault, with the number that it gave the request.


class OwnReply(NamedTuple):
    head: ReplyHead
    body: bytes
    ends_connection: bool


Exchange = tuple[RequestHead, Drawn, OwnReply | None]


def draw(faults: Iterable[Fault[Any]], request: RequestHead) -> Drawn:
    numbered = [(fault, fault.meet()) for fault in faults if _matches(fault.effect, request)]
    return tuple((fault, number) for fault, number in numbered if fault.draws(number))


def _matches(effect: effects.Matching, request: RequestHead) -> bool:
    if effect.method and effect.method.upper() != request.method.decode():
        return False
    return not effect.path or fnmatchcase(request.path, effect.path)


def own_reply(effect: effects.Status, request: RequestHead) -> OwnReply:
    # A caller that awaits 100 Continue may or may not send its body after this, so the stream cannot be followed.
    ends_connection = request.ends_connection or request.awaits_continue
    lines = [f"HTTP/1.1 {effect.status} {responses.get(effect.status, 'Unknown')}"]
    body = b""
    if effect.status >= 200 and effect.status not in (204, 304):
        body = effect.body.encode()
        kind = "application/json" if body.lstrip()[:1] in (b"{", b"[") else "text/plain; charset=utf-8"
        lines += [f"Content-Type: {kind}", f"Content-Length: {len(body)}"]
    if effect.retry_after is not None:
        lines.append(f"Retry-After: {ceil(effect.retry_after)}")
    if ends_connection:
        lines.append("Connection: close")
    head = ReplyHead("\r\n".join([*lines, "", ""]).encode(), effect.status, len(body))
    return OwnReply(head, b"" if request.method == b"HEAD" else body, ends_connection)
