"""Catching a journey that holds the worker's loop, and naming its line.

The loop puts a timer off on each of its rounds, so the signal comes only when the loop stands still. One signal proves
nothing, since the whole process may have been kept waiting. Several in a row, in the same call, do.
"""

import signal
from collections.abc import Callable, Sequence
from time import process_time
from traceback import walk_stack
from types import FrameType

from loadproof.traffic.python.program import Program

_SAMPLE_SECONDS = 0.05
_BLOCKED_SAMPLES = 3
_STUCK_SAMPLES = 40
_IDLE_CPU_SECONDS = _SAMPLE_SECONDS / 20
_ADVICE = "Hand blocking work to session.call, and pause with session.think"


class StuckError(BaseException):
    """Raised within a journey that does not let go of the loop."""


class Watchdog:
    def __init__(self, programs: Sequence[Program], complain: Callable[[str], None], stop: Callable[[], None]) -> None:
        self._programs = programs
        self._complain = complain
        self._stop = stop
        self._seen: tuple[FrameType | None, str, float] = (None, "", 0.0)
        self._samples = 0
        self._complaints: list[str] = []  # Kept for the loop, since a signal can come at any point.
        self.has_given_up = False
        signal.signal(signal.SIGALRM, self._look)

    def put_off(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, _SAMPLE_SECONDS, _SAMPLE_SECONDS)
        self._seen, self._samples = (None, "", 0.0), 0
        while self._complaints:
            self._complain(self._complaints.pop())
        if self.has_given_up:
            self._stop()

    def _look(self, number: int, innermost: FrameType | None) -> None:
        frames = list(walk_stack(innermost))[::-1] if innermost else []
        own = next(((each, frame) for frame, _ in frames for each in self._programs if each.owns(frame)), None)
        if own is None:
            self._seen, self._samples = (None, "", 0.0), 0
            return
        program, call = own
        place, cpu = program.place_in(frames), process_time()
        last_call, last_place, last_cpu = self._seen
        # Many users who each block for a moment are in different calls, but on one line, and use no CPU.
        is_held = call is last_call or (place == last_place and cpu - last_cpu < _IDLE_CPU_SECONDS)
        self._seen, self._samples = (call, place, cpu), self._samples + 1 if is_held else 1
        if self._samples == _BLOCKED_SAMPLES and not self.has_given_up:
            self._complaints.append(f"the code at {place} blocked every other user. {_ADVICE}")
        if self._samples >= _STUCK_SAMPLES:
            self.has_given_up = True
            raise StuckError
