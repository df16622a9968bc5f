"""A visitor that can also run Python journeys. It keeps one task, since a task for each journey costs too much."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from time import monotonic
from types import FrameType
from typing import TYPE_CHECKING, Any

from loadproof.traffic.data import OutOfDataError
from loadproof.traffic.folding import KINDS, pack_sample
from loadproof.traffic.python.lanes import JourneyOver, Lane, StepFailedError, is_being_timed
from loadproof.traffic.python.session import Session, WrongError
from loadproof.traffic.python.values import Data
from loadproof.traffic.python.watchdog import StuckError
from loadproof.traffic.replies import Trouble
from loadproof.traffic.steps import Journey
from loadproof.traffic.users import User
from loadproof.traffic.visitor import ENDED, EXHAUSTED, HINDERED, Visitor

if TYPE_CHECKING:
    from loadproof.traffic.loads import Load
    from loadproof.traffic.python.stage import Stage

_STRAGGLER_SECONDS = 0.005
_HUNG_SECONDS = 0.5
_BLOCKING_SECONDS = 0.001
_BLOCKING_TIMES = 3


class PythonVisitor(Visitor):
    __slots__ = (
        "_call",
        "_idle_lanes",
        "_is_called",
        "_lanes",
        "_load",
        "_resume_at",
        "_session",
        "_steps",
        "_task",
        "_thinking",
        "_thought",
        "composer",
        "crew",
        "free",
        "has_timed",
        "late",
        "program",
        "recorder",
        "stage",
        "timing",
        "unsettled",
    )

    def __init__(self, stage: "Stage", load: "Load", user: User) -> None:
        super().__init__(load, user)
        self.stage = stage
        self.crew = load.crew
        self.recorder = load.recorder
        self.unsettled: list[Lane] = []  # Steps that have ended, and are good unless a check says otherwise.
        self.late = 0.0  # How long after its time the journey was last let go on.
        self.timing = 0  # Timed steps that are open.
        self.has_timed = False
        self._load = load
        self._idle_lanes: list[Lane] = []
        self.free = self._idle_lanes.append
        self._lanes = 0
        self._task: asyncio.Task[None] | None = None
        self._call: asyncio.Future[None] | None = None  # What the task waits for between journeys.
        self._is_called = False
        self._session: Session | None = None
        self._steps = self._thinking = 0
        self._thought = 0.0

    def begin(self, journey: Journey, due: float, now: float) -> None:
        if journey.steps:
            super().begin(journey, due, now)
            return
        self.journey, self.due, self._is_called = journey, due, True
        if self._call:
            self._call.set_result(None)
            self._call = None
        elif self._task is None:
            self._task = asyncio.create_task(self._serve())

    def take_lane(self, session: Session) -> Lane:
        """For a step that begins now. One within a timed step may still begin in the drain, to let that end."""
        if self.unsettled:
            self.settle()
        is_too_late = self._steps and not self.timing and monotonic() >= self._load.last_call
        if is_too_late or session is not self._session:
            raise self._cut_short(session, monotonic())
        self._steps += 1
        if self._idle_lanes:
            lane = self._idle_lanes.pop()
            lane.user = self.user
        else:
            lane = Lane(self._load, self.user, self.free, self.stage.outbox)
            self._lanes += 1
            self._load.visitors.append(lane)
        lane.client.jar = self.client.jar
        return lane

    def settle(self) -> None:
        for lane in self.unsettled:
            lane.settle()
        self.unsettled.clear()

    def is_excused(self, is_main_task: bool) -> bool:
        """Whether a check may have failed only because the load's end took a part of the journey away.

        A TaskGroup, or gather with return_exceptions, goes on as if a task that was cut short had finished.
        """
        return bool(self._resume_at) and (is_main_task or monotonic() >= self._load.last_call)

    @property
    def is_in_main_task(self) -> bool:
        return asyncio.current_task() is self._task

    def blame(self, error: AssertionError) -> StepFailedError | None:
        """Count the latest step as wrong, if it is still open to checks."""
        if not self.unsettled or is_being_timed.get():
            return None
        lane = self.unsettled.pop()
        return lane.spoil(self.wrong(error, lane.body))

    def wrong(self, error: AssertionError, body: bytes) -> Trouble:
        if isinstance(error, WrongError):
            return Trouble("wrong", str(error), "", body)
        return Trouble("wrong", f"the assert at {self.program.place_of(error)} failed", str(error), body)

    def note_timed(self, series: int, name: str, held_seconds: float) -> None:
        """A timed block that keeps the loop to itself as a rule is blocking. Once may be a busy machine."""
        counts = self.program.blocking
        counts[series] += 1 if held_seconds > _BLOCKING_SECONDS else -1
        if held_seconds > _BLOCKING_SECONDS and counts[series] >= _BLOCKING_TIMES:
            self._complain(f'blocked every other user in its step "{name}". Hand blocking work to session.call')

    def learn(self, secret: str) -> None:
        if secret not in self.crew.fresh_secrets:
            self.crew.learn(secret)
            self.crew.masker.learn(secret)

    async def think(self, session: Session, seconds: float) -> None:
        self.settle()
        due = monotonic() - self.late + seconds
        if (due >= self._load.last_call and not self.timing) or session is not self._session:
            raise self._cut_short(session, due)
        woken: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._load.alarms.call_at(due, partial(_wake, woken))
        self._thinking += 1
        try:
            await woken
        finally:
            self._thinking -= 1
        self._thought += seconds
        self.late = monotonic() - due

    def wind_up(self, now: float, in_full: bool) -> None:
        """At the end of the run. A journey that is waiting for something that is no step has hung."""
        self.settle()
        if not (in_full and self._session and self._task) or self._thinking or len(self._idle_lanes) < self._lanes:
            return
        if now - max([self.due, *(lane.ended for lane in self._idle_lanes)]) > _HUNG_SECONDS:
            place = self.program.place_in(_awaiting(self._task.get_coro()))
            advice = "Wait within session.step, and pause with session.think"
            self._complain(f"was still waiting at {place} when the run ended. {advice}")

    async def _serve(self) -> None:
        load, recorder, watchdog = self._load, self.recorder, self.stage.watchdog
        journey: Journey | None = None
        user: User | None = None
        while True:
            if not self._is_called:
                self._call = asyncio.get_running_loop().create_future()
                await self._call
            self._is_called = False
            due = self.due
            if journey is not self.journey or user is not self.user:
                journey, user = self.journey, self.user
                self.program = program = self.stage.programs[journey.series]
                self.composer = program.composers[user.script]
            data = Data(user.values) if user.values else Data()
            data.visitor = self
            self._session = session = Session(self, data)
            self._steps, self._thought, self._resume_at = 0, 0.0, 0.0
            self.late = late = monotonic() - due
            recorder.journeys += due >= recorder.zero
            try:
                if watchdog.has_given_up:
                    raise JourneyOver(EXHAUSTED)
                await program.function(session)
            except BaseException as error:
                how = self._ended_by(error)
                now = monotonic()
            else:
                now, how = monotonic(), ENDED
                if self._resume_at:
                    pass  # A task of it was cut short, so this is not a whole journey's time.
                elif self._steps:
                    began = due + self._thought
                    self._record(pack_sample(journey.series * KINDS, began, began + late, now))
                else:
                    how = self._complain("made no step. Await a request, or time something with session.step")
            self._session = None
            for lane in self.unsettled:
                lane.settle()
            self.unsettled.clear()
            while len(self._idle_lanes) < self._lanes:  # Steps that ran beside one that failed.
                await asyncio.sleep(_STRAGGLER_SECONDS)
                self.settle()
                now = monotonic()
            if self.has_timed:  # It may not have awaited anything, and the next journey could follow at once.
                self.has_timed = False
                await asyncio.sleep(0)
            load.release(self, self._resume_at or now, how)

    def _cut_short(self, session: Session, resume_at: float) -> JourneyOver:
        if session is self._session:
            self._resume_at = max(self._resume_at, resume_at)
        return JourneyOver(ENDED)

    def _ended_by(self, error: BaseException, is_main_task: bool = True) -> int:
        if isinstance(error, BaseExceptionGroup):
            return max([self._ended_by(each, False) for each in error.exceptions])
        if isinstance(error, JourneyOver):
            is_stale = error.how == ENDED and not self._steps and not self._resume_at
            return self._complain("used the session of an earlier journey") if is_stale else error.how
        if isinstance(error, StuckError):
            return EXHAUSTED
        if isinstance(error, OutOfDataError):
            self.recorder.hinder("data", str(error), max(self.due, self.recorder.zero))
            self._uncount()
            return EXHAUSTED
        if isinstance(error, asyncio.CancelledError) and self._task:
            self._task.uncancel()
            if monotonic() >= self._load.last_call or self._resume_at:
                return ENDED  # The end of the load, as it comes out of asyncio.gather.
        if isinstance(error, StepFailedError) or self.is_excused(is_main_task):
            return ENDED
        if isinstance(error, AssertionError) and self.blame(error):
            return ENDED
        advice = ". To have that counted, give the request or step a timeout" if type(error) is TimeoutError else ""
        return self._complain(f"raised {self.program.cause_of(error)}{advice}")

    def _complain(self, what: str) -> int:
        """A defect of the journey counts even in the warm-up."""
        self.recorder.hinder("raised", f'journey "{self.program.name}" {what}', self.recorder.zero)
        self._uncount()
        return HINDERED

    def _uncount(self) -> None:
        self.recorder.journeys -= not self._steps and self.due >= self.recorder.zero


def _wake(woken: asyncio.Future[None]) -> None:
    with suppress(asyncio.InvalidStateError):
        woken.set_result(None)


def _awaiting(coroutine: Any) -> Iterator[tuple[FrameType, int]]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame, frame.f_lineno
        coroutine = coroutine.cr_await
