"""The effects that change one reply's body. They form a chain, which ends in a plain `Editor`."""

from loadproof.language.units import show
from loadproof.links import effects
from loadproof.links.fault import Fault
from loadproof.links.http.heads import ReplyHead, field
from loadproof.links.tcp.side import End, Take
from loadproof.wire.body import body_for
from loadproof.wire.failures import BrokenReplyError

_LARGEST_BYTES = 8 * 2**20
_TOO_LARGE = f"bodies over {show(_LARGEST_BYTES, 'bytes')} were left alone"


class Editor:
    """By itself, it sends the reply as it is."""

    def __init__(self, send: Take) -> None:
        self.send = send

    def head(self, head: ReplyHead) -> None:
        self.send(head.raw)

    def body(self, data: bytes) -> None:
        self.send(data)

    def framing(self, data: bytes) -> None:
        self.send(data)

    def done(self) -> None:
        pass

    def release(self, *, only_lifted: bool) -> None:
        """Pass on what is held, and the rest of the reply, unchanged."""


class CutBody(Editor):
    """Where the head gives no length, half of the body means half of its first chunk."""

    def __init__(self, fault: Fault[effects.CutBody], onward: Editor) -> None:
        super().__init__(onward.send)
        self._fault = fault
        self._left = fault.effect.after_bytes
        self._is_cut = False

    def head(self, head: ReplyHead) -> None:
        if self._left is None and head.length >= 0:
            self._left = head.length // 2
        self.send(head.raw)

    def body(self, data: bytes) -> None:
        left = len(data) // 2 if self._left is None else self._left
        self._left = left - len(data)
        if self._left >= 0 or self._fault.lifted:
            self.send(data)
        elif not self._is_cut:
            self._is_cut = True
            self._fault.count += 1
            if left:
                self.send(data[:left])
            self.send(End.CUT)


class AlterBody(Editor):
    """It holds the whole reply. An altered one goes on uncompressed, with a Content-Length."""

    def __init__(self, fault: Fault[effects.AlterBody], onward: Editor) -> None:
        super().__init__(onward.send)
        self._fault = fault
        self._onward = onward
        self._head: ReplyHead | None = None  # While it holds.
        self._parts: list[tuple[bool, bytes]] = []  # Each with whether it is of the body itself.
        self._held_bytes = 0

    def head(self, head: ReplyHead) -> None:
        self._head = head
        if field(head.raw, b"content-type").startswith(b"text/event-stream"):
            self._leave("event streams were left alone")

    def body(self, data: bytes) -> None:
        self._add(True, data)

    def framing(self, data: bytes) -> None:
        self._add(False, data)

    def done(self) -> None:
        if self._head and (altered := self._altered(self._head)) is not None:
            head, self._head = self._head, None
            self._fault.count += 1
            self._onward.head(head.for_plain_body(len(altered)))
            if altered:
                self._onward.body(altered)
        self._leave()
        self._onward.done()

    def release(self, *, only_lifted: bool) -> None:
        if self._fault.lifted or not only_lifted:
            self._leave()
        self._onward.release(only_lifted=only_lifted)

    def _add(self, is_body: bool, data: bytes) -> None:
        if self._head is None:
            (self._onward.body if is_body else self._onward.framing)(data)
            return
        self._parts.append((is_body, data))
        self._held_bytes += max(len(data), 100)  # A part has its cost, however small it is.
        if self._held_bytes > _LARGEST_BYTES:
            self._leave(_TOO_LARGE)

    def _altered(self, head: ReplyHead) -> bytes | None:
        effect = self._fault.effect
        coding = field(head.raw, b"content-encoding").decode("latin-1")
        try:
            unpacked = body_for(coding, _LARGEST_BYTES, keep=True)
            unpacked.add(b"".join(data for is_body, data in self._parts if is_body))
            body = unpacked.finish()
        except BrokenReplyError:
            if not effect.find:
                return effect.replace.encode()
            self._fault.remark = "compressed bodies that could not be unpacked were left alone"
            return None
        altered = effect.replace.encode()
        if effect.find:
            find = effect.find.encode()
            if len(body) + body.count(find) * (len(altered) - len(find)) > _LARGEST_BYTES:
                self._fault.remark = _TOO_LARGE
                return None
            altered = body.replace(find, altered)
        return None if altered == body else altered

    def _leave(self, remark: str = "") -> None:
        head, self._head = self._head, None
        parts, self._parts = self._parts, []
        if head:
            self._fault.remark = remark or self._fault.remark
            self._onward.head(head)
            for is_body, data in parts:
                self._add(is_body, data)
