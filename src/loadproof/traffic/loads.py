"""The two ways to start journeys: at a rate, whatever the service does, or from users in a loop."""

from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from math import inf
from time import monotonic

from loadproof.traffic.checks import Values
from loadproof.traffic.recorder import Recorder
from loadproof.traffic.schedule import Picks, Times, arrivals, peak_users, shifts
from loadproof.traffic.steps import Step, pause_seconds
from loadproof.traffic.users import Crew, User
from loadproof.traffic.visitor import ENDED, EXHAUSTED, Visitor
from loadproof.traffic.workload import Workload
from loadproof.wire.alarms import Alarms

LATE_GRACE_SECONDS = 1.0  # After the load's end, how long journeys that fell behind may still start.
_BACK_OFF_SECONDS = 0.1  # For a looping user who was held up on this side.


def user_numbers(workload: Workload, worker: int, workers: int) -> range:
    """The users that a worker plays."""
    if workload.closed:
        return range(worker, peak_users(workload.stages), workers)
    if workload.login:
        return range(worker, max(workload.sessions, workers), workers)
    return range(len(workload.identities))


class Load(ABC):
    """What both kinds have in common. `busy` counts the visitors who have something left to do."""

    def __init__(self, crew: Crew, users: list[User], recorder: Recorder, zero: float) -> None:
        self.crew = crew
        self.recorder = recorder
        self.alarms = Alarms()
        self.visitors: list[Visitor] = []
        self.busy = 0
        self.end = zero + crew.workload.stages[-1].end
        self.last_call = self.end
        self.remember: Callable[[User, Step, Values], None] | None = None
        self.new_visitor: Callable[[Load, User], Visitor] = Visitor
        self._users = users
        self._zero = zero

    @abstractmethod
    def start(self, worker: int, workers: int) -> None: ...

    @abstractmethod
    def release(self, visitor: Visitor, now: float, how: int) -> None: ...

    def stop(self, now: float) -> None:
        """Start nothing more."""
        self.end = min(self.end, now)
        self.last_call = -inf

    def is_over(self, now: float) -> bool:
        if self.last_call == -inf:
            return all(visitor.client.deadline == inf for visitor in self.visitors)
        return not self.busy and now >= self.end


class OpenLoad(Load):
    """Each arrival takes an idle visitor, or a new one: there is no pool to size."""

    def start(self, worker: int, workers: int) -> None:
        workload = self.crew.workload
        self._blocks = self._arrivals(worker, workers)
        self._block: Iterator[tuple[float, int]] = iter(())
        self._idle: list[Visitor] = []
        self._turn = worker
        self._keeps_sessions = workload.login is not None
        self._pending: tuple[float, int] | None = None
        # Journeys under way at the end may go on for half the drain, which leaves their replies the rest.
        self.last_call = self.end + workload.drain_seconds / 2
        self.busy = 1  # The schedule itself.
        self._schedule_next()

    def stop(self, now: float) -> None:
        super().stop(now)
        self._give_up(before=now - LATE_GRACE_SECONDS)

    def release(self, visitor: Visitor, now: float, how: int) -> None:
        self.busy -= 1
        self._idle.append(visitor)

    def _arrivals(self, worker: int, workers: int) -> Iterator[tuple[Times, Picks]]:
        workload = self.crew.workload
        weights = [journey.weight for journey in workload.journeys]
        return arrivals(
            workload.stages, weights, poisson=workload.poisson, seed=workload.seed, worker=worker, workers=workers
        )

    def _schedule_next(self) -> None:
        self._pending = pending = next(self._block, None)
        while pending is None:
            block = next(self._blocks, None)
            if block is None:
                self.busy -= 1
                return
            self._block = zip((block[0] + self._zero).tolist(), block[1].tolist(), strict=True)
            self._pending = pending = next(self._block, None)
        self.alarms.call_at(pending[0], self._arrive)

    def _arrive(self) -> None:
        now = monotonic()
        if self._pending is None:
            return
        if now > self.end + LATE_GRACE_SECONDS:
            self._give_up(before=inf)
            return
        due, pick = self._pending
        self._turn += 1
        user = self._users[self._turn % len(self._users)]
        if self._idle:
            visitor = self._idle.pop()
            visitor.user = user
        else:
            visitor = self.new_visitor(self, user)
            self.visitors.append(visitor)
        visitor.client.jar = user.jar if self._keeps_sessions else {}
        self.busy += 1
        visitor.begin(user.script.journeys[pick], due, now)
        self._schedule_next()

    def _give_up(self, before: float) -> None:
        """Count what was due in the measured time and before this moment, and never started."""
        if self._pending is None:
            return
        zero = self.recorder.zero
        unsent = sum(zero <= due < before for due, _ in (self._pending, *self._block))
        for times, _ in self._blocks:
            due = times + self._zero
            unsent += int(((zero <= due) & (due < before)).sum())
            if len(due) and due[-1] >= before:
                break
        self.recorder.hinder("late", "the generator fell behind its schedule", zero, unsent)
        self._pending = None
        self.busy -= 1


class ClosedLoad(Load):
    """Each user starts a journey when the last one has ended and been thought about."""

    def start(self, worker: int, workers: int) -> None:
        weights = list(accumulate(journey.weight for journey in self.crew.workload.journeys))
        self._shares = [weight / weights[-1] for weight in weights[:-1]]
        self.visitors = [self.new_visitor(self, user) for user in self._users]
        self.busy = len(self.visitors)
        for visitor in self.visitors:
            self._next_shift(visitor, -inf)

    def release(self, visitor: Visitor, now: float, how: int) -> None:
        pauses = visitor.journey.pauses
        if how == ENDED and not pauses and now < visitor.until and now < self.last_call:
            journeys = visitor.user.script.journeys
            pick = bisect(self._shares, self.crew.random.random()) if self._shares else 0
            visitor.begin(journeys[pick], now, now)
        elif how == EXHAUSTED:
            self.busy -= 1
        else:
            due = now + max(pause_seconds(pauses, self.crew.random), 0 if how == ENDED else _BACK_OFF_SECONDS)
            if due < visitor.until:
                self.alarms.call_at(due, partial(self._resume, visitor, due))
            else:
                self._next_shift(visitor, due)

    def _next_shift(self, visitor: Visitor, earliest: float) -> None:
        for start, end in shifts(self.crew.workload.stages, visitor.user.number):
            if earliest < self._zero + end:
                visitor.until = self._zero + end
                self.alarms.call_at(max(self._zero + start, earliest), partial(self._resume, visitor, None))
                return
        self.busy -= 1

    def _resume(self, visitor: Visitor, due: float | None) -> None:
        """With no due time the user is only joining, and is not late for anything."""
        now = monotonic()
        if now > self.last_call + LATE_GRACE_SECONDS:
            if self.last_call > -inf:
                self.recorder.hinder("late", "the generator fell behind its schedule", now)
            self.busy -= 1
            return
        journey = visitor.user.script.journeys[bisect(self._shares, self.crew.random.random())]
        visitor.begin(journey, due or now, now)
