"""The first stage on the way back: it pairs each reply with its request, and puts the link's own in their turn."""

import asyncio
from collections import deque
from collections.abc import Callable

from loadproof.links import effects
from loadproof.links.fault import Fault, spread
from loadproof.links.http import editors
from loadproof.links.http.exchange import Drawn, Exchange
from loadproof.links.http.heads import reply_head
from loadproof.links.http.splitter import Splitter
from loadproof.links.tcp.bite import Queue
from loadproof.links.tcp.flow import Flow
from loadproof.links.tcp.side import End, Piece
from loadproof.wire.alarms import Alarms

Delays = tuple[tuple[Fault[effects.Delay], float], ...]  # Each with its roll for the jitter.


class Replies(Queue[Delays]):
    def __init__(self, flow: Flow, alarms: Alarms) -> None:
        super().__init__(flow, alarms)
        self.awaited: deque[Exchange] = deque()
        self.splitter = Splitter(self)
        self.on_progress: Callable[[], None] | None = None  # Set while requests wait for `awaited` to shrink.
        self._editor: editors.Editor | None = None  # Of the reply that is under way.
        self._delays: Delays = ()
        self._is_cut = False
        # Not at once: the flow may clear in the middle of passing something on.
        flow.on_clear = lambda: asyncio.get_running_loop().call_soon(self.answer)

    def take(self, piece: Piece) -> None:
        """The commonest case, one whole reply to the only request and no fault, goes the short way."""
        awaited = self.awaited
        if type(piece) is bytes and len(awaited) == 1 and self.splitter.is_between:
            request, drawn, _ = awaited[0]
            end = piece.find(b"\r\n\r\n", 0, 4096) + 4
            head = None if drawn or self._pieces or self._is_cut else reply_head(piece[:end])
            if head and head.length == len(piece) - end and head.status >= 200 and request.method != b"CONNECT":
                awaited.clear()
                self.onward(piece)
                return
        self._take_slowly(piece)

    def _take_slowly(self, piece: Piece) -> None:
        splitter = self.splitter
        if isinstance(piece, End):
            if piece is End.CLOSE and splitter.runs_until_close:
                self.done()
            self.answer(even_if_blocked=True)
            splitter.give_up()
            self._send(piece)
        else:
            splitter.feed(piece)
            if splitter.partial and not (self.awaited and b"HTTP/1.".startswith(splitter.partial[:7])):
                splitter.give_up()
        if self.on_progress:
            self.on_progress()

    def answer(self, *, even_if_blocked: bool = False) -> None:
        """Send the link's own replies whose turn has come. A caller that does not read them is held back."""
        while self.awaited and not self._editor and (even_if_blocked or not self.flow.blocked):
            _, drawn, own = self.awaited[0]
            if own is None:
                break
            self.awaited.popleft()
            editor = self._prepare(drawn, has_body=bool(own.body))
            editor.head(own.head)
            if own.body:
                editor.body(own.body)
            editor.done()
            if own.ends_connection:
                self._send(End.CUT)
        if self.on_progress:
            self.on_progress()

    def retune(self) -> None:
        if self._editor:
            self._editor.release(only_lifted=True)
        super().retune()

    def due(self, size_bytes: int, arrived: float, note: Delays) -> float:
        return arrived + sum(_seconds(fault, roll) for fault, roll in note)

    def head(self, raw: bytes) -> int | None:
        self.answer(even_if_blocked=True)
        head = reply_head(raw)
        if head is None or not self.awaited:
            return None
        request, drawn, _ = self.awaited[0]
        if head.status == 101 or (request.method == b"CONNECT" and 200 <= head.status < 300):
            self._prepare(drawn, has_body=False)
            return None
        if head.status < 200:
            self._send(raw)
            return 0
        self.awaited.popleft()
        has_body = request.method != b"HEAD" and head.status not in (204, 304)
        self._editor = self._prepare(drawn, has_body=has_body)
        self._editor.head(head)
        return head.length if has_body else 0

    def body(self, data: bytes) -> None:
        assert self._editor
        self._editor.body(data)

    def framing(self, data: bytes) -> None:
        assert self._editor
        self._editor.framing(data)

    def done(self) -> None:
        editor, self._editor = self._editor, None
        if editor:
            editor.done()
            self.answer()

    def stray(self, data: bytes) -> None:
        self._send(data)

    def lost(self) -> None:
        self.awaited.clear()
        editor, self._editor = self._editor, None
        if editor:
            editor.release(only_lifted=False)

    def _prepare(self, drawn: Drawn, *, has_body: bool) -> editors.Editor:
        """Set up the faults of the reply that comes next."""
        editor = editors.Editor(self._send)
        live = [(fault, number) for fault, number in drawn if not fault.lifted and not self._is_cut]
        self._delays = tuple((fault, fault.roll(n, 1)) for fault, n in live if isinstance(fault.effect, effects.Delay))
        if has_body:
            if cuts := [fault for fault, _ in live if isinstance(fault.effect, effects.CutBody)]:
                editor = editors.CutBody(cuts[0], editor)
            for fault, _ in reversed(live):
                if isinstance(fault.effect, effects.AlterBody):
                    editor = editors.AlterBody(fault, editor)
        return editor

    def _send(self, piece: Piece) -> None:
        if self._is_cut:
            return
        self._is_cut = piece is End.CUT
        delays, self._delays = self._delays, ()
        if delays or self._pieces:
            for fault, roll in delays:
                fault.count += _seconds(fault, roll) > 0
            self.hold(piece, delays)
        else:
            self.onward(piece)


def _seconds(fault: Fault[effects.Delay], roll: float) -> float:
    return 0.0 if fault.lifted else spread(fault.effect.delay, fault.effect.jitter, roll)
