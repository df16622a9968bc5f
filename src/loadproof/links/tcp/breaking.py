"""The effects that damage a stream or end it."""

from loadproof.links import effects
from loadproof.links.tcp.bite import Unit
from loadproof.links.tcp.side import End, Piece


class Reset(Unit[effects.Reset]):
    def begin(self, was_open: bool) -> None:
        if was_open:
            self._reset()

    def take(self, piece: Piece) -> None:
        if isinstance(piece, End):
            self.onward(piece)
        else:
            self._reset()

    def _reset(self) -> None:
        self.bite.touch()
        self.flow.finish(End.RESET)


class Refuse(Unit[effects.Refuse]):
    """The link closes its port as well, once this has something to show."""

    def begin(self, was_open: bool) -> None:
        self.bite.touch()
        self.flow.finish(End.RESET)


class Truncate(Unit[effects.Truncate]):
    _passed_bytes = 0
    _is_cut = False

    def take(self, piece: Piece) -> None:
        if self._is_cut:
            return
        if isinstance(piece, End):
            self.onward(piece)
            return
        allowed = piece[: max(0, self.effect.after_bytes - self._passed_bytes)]
        self._passed_bytes += len(allowed)
        if allowed:
            self.onward(allowed)
        if self._passed_bytes >= self.effect.after_bytes:
            self._is_cut = True
            self.bite.touch()
            self.onward(End.CUT)


class Corrupt(Unit[effects.Corrupt]):
    def take(self, piece: Piece) -> None:
        if isinstance(piece, bytes):
            changed = bytearray(piece)
            changed[int(self.roll() * len(piece))] ^= 1 + int(self.roll() * 255)
            piece = bytes(changed)
            self.bite.touch(1)
        self.onward(piece)
