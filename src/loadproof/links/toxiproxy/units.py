"""The two toxics that no effect of a plan is quite like, and a link that has them."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from loadproof.links.effects import Chance, Directed
from loadproof.links.fault import E
from loadproof.links.tcp.bite import Unit
from loadproof.links.tcp.link import StreamLink
from loadproof.links.tcp.side import End, Piece

_TIMER_STEP_SECONDS = 0.001  # The loop's timers can be early by this much.


class Timeout(Directed, frozen=True, kw_only=True):
    """Data is discarded, and the connection closes once it has been quiet for so long. At 0, it stays open."""

    seconds: float


class ResetPeer(Directed, frozen=True, kw_only=True):
    """The first data or close is discarded, and an RST follows so much later."""

    seconds: float


class _Timed(Unit[E]):
    _timer: asyncio.TimerHandle | None = None

    def _after(self, seconds: float, callback: Callable[[], None]) -> None:
        self._cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds + _TIMER_STEP_SECONDS, callback)

    def _cancel(self) -> None:
        if self._timer:
            self._timer.cancel()


class _Timeout(_Timed[Timeout]):
    def begin(self, was_open: bool) -> None:
        self.retune()

    def retune(self) -> None:
        self._cancel()
        if self.effect.seconds:
            self._after(self.effect.seconds, self.lift)

    def take(self, piece: Piece) -> None:
        if isinstance(piece, End):
            self.onward(piece)
        else:
            self.retune()

    def lift(self) -> None:
        """The stream may have a hole in it, so it cannot go on."""
        self._cancel()
        self.onward(End.CUT)


class _ResetPeer(_Timed[ResetPeer]):
    def take(self, piece: Piece) -> None:
        if not self._timer:
            self._after(self.effect.seconds, self.lift)

    def lift(self) -> None:
        if self._timer:
            self._cancel()
            self.flow.finish(End.RESET)


class ToxicLink(StreamLink):
    units: ClassVar[Mapping[type[Chance], type[Unit[Any]]]] = {
        **StreamLink.units,
        Timeout: _Timeout,
        ResetPeer: _ResetPeer,
    }
