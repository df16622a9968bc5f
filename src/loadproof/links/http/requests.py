"""The last stage on the way to the service: it draws each request's faults, and keeps back those that it answers.

It follows every request, fault or no fault, since that is the only way to know where the next one begins.
"""

import asyncio
from collections.abc import Sequence
from typing import Any

from loadproof.links import effects
from loadproof.links.fault import Fault
from loadproof.links.http.exchange import Drawn, OwnReply, draw, own_reply
from loadproof.links.http.heads import RequestHead, may_start_request, request_head
from loadproof.links.http.replies import Replies
from loadproof.links.http.splitter import Splitter
from loadproof.links.tcp.flow import Flow, Stage
from loadproof.links.tcp.side import End, Piece

_MOST_AWAITED = 1024
_HEAD_PATIENCE_SECONDS = 1.0  # For the rest of what looks like a head. It may be another protocol, awaiting an answer.


class Requests(Stage):
    def __init__(self, flow: Flow, replies: Replies, faults: Sequence[Fault[Any]]) -> None:
        super().__init__(flow)
        self._replies = replies
        self._faults = faults  # The link keeps it current.
        self._splitter = Splitter(self)
        self._sent_bytes = 0  # Of the head that is under way.
        self._patience: asyncio.TimerHandle | None = None
        self._kept: tuple[RequestHead, Drawn, OwnReply] | None = None  # The request under way, if it is answered.
        self._is_over = False

    def take(self, piece: Piece) -> None:
        """The commonest case, one whole request and no fault, goes the short way."""
        awaited = self._replies.awaited
        if type(piece) is bytes and self._splitter.is_between and not (self._faults or awaited or self._is_over):
            end = piece.find(b"\r\n\r\n", 0, 4096) + 4
            head = request_head(piece[:end])
            if head and head.length == len(piece) - end and not self._replies.splitter.is_lost:
                awaited.append((head, (), None))
                self.onward(piece)
                return
        self._take_slowly(piece)

    def _take_slowly(self, piece: Piece) -> None:
        if isinstance(piece, End):
            self._send_partial()
            self.onward(piece)
            return
        if self._replies.splitter.is_lost:
            self._splitter.give_up()
        self._splitter.feed(piece)
        if self._splitter.partial:
            self._mind_partial()
        if len(self._replies.awaited) >= _MOST_AWAITED:
            self._regulate()

    def head(self, raw: bytes) -> int | None:
        head = request_head(raw)
        if head is None or self._is_over:
            return None
        sent, self._sent_bytes = self._sent_bytes, 0
        self._stop_waiting()
        drawn = draw(self._faults, head)
        answering = next((fault for fault, _ in drawn if isinstance(fault.effect, effects.Status)), None)
        if answering and not sent:
            answering.count += 1
            self._kept = (head, drawn, own_reply(answering.effect, head))
            return 0 if head.awaits_continue else head.length
        self._replies.awaited.append((head, drawn, None))
        self.onward(raw[sent:])
        return head.length

    def body(self, data: bytes) -> None:
        if not self._kept:
            self.onward(data)

    framing = body

    def done(self) -> None:
        kept, self._kept = self._kept, None
        if kept:
            self._is_over = kept[2].ends_connection
            self._replies.awaited.append(kept)
            self._replies.answer()

    def stray(self, data: bytes) -> None:
        sent, self._sent_bytes = self._sent_bytes, 0
        if data[sent:] and not self._is_over:
            self.onward(data[sent:])

    def lost(self) -> None:
        if self._kept:  # The service has not seen the head, so the rest would make no sense to it.
            head, drawn, own = self._kept
            self._kept = (head, drawn, own._replace(ends_connection=True))
            self.done()

    def _mind_partial(self) -> None:
        """An unfinished head is kept back only if the link might answer it."""
        might_answer = any(isinstance(fault.effect, effects.Status) for fault in self._faults)
        if self._sent_bytes or not might_answer or not may_start_request(self._splitter.partial):
            self._send_partial()
        elif not self._patience:
            self._patience = asyncio.get_running_loop().call_later(_HEAD_PATIENCE_SECONDS, self._send_partial)

    def _send_partial(self) -> None:
        self._stop_waiting()
        if unsent := bytes(self._splitter.partial[self._sent_bytes :]):
            self._sent_bytes += len(unsent)
            if not self._is_over:
                self.onward(unsent)

    def _stop_waiting(self) -> None:
        if self._patience:
            self._patience.cancel()
            self._patience = None

    def _regulate(self) -> None:
        self.full = len(self._replies.awaited) >= _MOST_AWAITED
        self._replies.on_progress = self._regulate if self.full else None
        self.flow.regulate()
