"""One direction of a connection: from a socket, through a chain of stages, to the other socket.

A stage never refuses what it is given. While any stage is full, or the far socket is congested, the near socket is
not read, so the sender is held back by TCP itself.
"""

from collections.abc import Callable

from loadproof.links.tcp.side import End, Piece, Side, Take, discard


class Stage:
    """By itself, it changes nothing."""

    full = False

    def __init__(self, flow: "Flow") -> None:
        self.flow = flow
        self.onward: Take = discard

    def take(self, piece: Piece) -> None:
        self.onward(piece)

    def begin(self, was_open: bool) -> None:
        """It has joined the flow."""

    def retune(self) -> None:
        """Its effect has changed."""

    def lift(self) -> None:
        """It is about to leave the flow, and must pass on all that it holds."""


class Flow:
    def __init__(self, source: Side, sink: Side, finish: Callable[[End], None]) -> None:
        self.finish = finish  # Ends the whole connection at once.
        self.blocked = False
        self.on_clear: Callable[[], object] | None = None
        self._source = source
        self._sink = sink
        self._stages: list[Stage] = []
        self.rewire()

    def add(self, stage: Stage, from_end: int = 0) -> None:
        self._stages.insert(len(self._stages) - from_end, stage)
        self.rewire()

    def remove(self, stage: Stage) -> None:
        stage.lift()
        if stage in self._stages:  # What it passed on may have ended the connection.
            self._stages.remove(stage)
            self.rewire()

    def abandon(self) -> None:
        stages, self._stages = self._stages, []
        self.on_clear = None
        for stage in stages:
            stage.onward = discard
        for stage in stages:
            stage.lift()
        self._source.forward = self._source.forward_end = discard
        self._source.read(True)

    def rewire(self) -> None:
        take: Take = self._deliver
        for stage in reversed(self._stages):
            stage.onward, take = take, stage.take
        self._source.forward_end = take
        self._source.forward = take if self._stages else self._sink.write
        self.regulate()

    def regulate(self) -> None:
        was_blocked = self.blocked
        self.blocked = self._sink.congested or any(stage.full for stage in self._stages)
        self._source.read(not self.blocked)
        if was_blocked and not self.blocked and self.on_clear:
            self.on_clear()

    def _deliver(self, piece: Piece) -> None:
        if isinstance(piece, bytes):
            self._sink.write(piece)
        elif piece is End.CLOSE:
            self._sink.end(piece)
        else:
            self.finish(piece)
