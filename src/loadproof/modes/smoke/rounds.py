"""What one round showed. Pure: the live view and the judge both ask here, so they agree."""

from dataclasses import dataclass
from statistics import median_high
from typing import Literal

from loadproof.evidence.events import LoadPlanned, Tick
from loadproof.evidence.histogram import Histogram
from loadproof.evidence.result import Decision, Outcome
from loadproof.evidence.topics.smoke import Attempt, Baseline, Check, SmokePlanned, SmokeRound
from loadproof.evidence.traffic import Cell, Ending, ErrorCount, Requests
from loadproof.language.text import counted
from loadproof.language.units import show, show_seconds

# `unconfirmed` failed once and was not retried. `unmade` was not reached, or got no reply before the round was cut.
State = Literal["passed", "flaky", "failed", "unconfirmed", "unmade"]

RETIMINGS = 4
_DOUBTFUL: tuple[State, ...] = ("unconfirmed", "flaky")
_LEAST_SLOWDOWN_MS = 10.0  # A scheduler's time slice can add less than this to any request.


def limit_ms(baseline: Baseline) -> float:
    return max(2 * baseline.p99_ms, baseline.p99_ms + _LEAST_SLOWDOWN_MS)


def failures(check: Check) -> list[Attempt]:
    return [each for each in (*check.attempts, *check.retimings) if each.ending not in ("good", "unfinished")]


def state_of(check: Check) -> State:
    count = len(failures(check))
    if check.attempts[-1].ending == "good":
        return "flaky" if count else "passed"
    return "failed" if count > 1 else "unconfirmed" if count else "unmade"


def timings(check: Check) -> list[float]:
    return [each.ms for each in _timed(check) if each.ending == "good"]


def spread(check: Check) -> str:
    return ", ".join(show(each.ms, "ms") if each.ending == "good" else each.cause for each in _timed(check))


def _timed(check: Check) -> list[Attempt]:
    return [check.attempts[-1], *check.retimings]


@dataclass(frozen=True)
class Speed:
    """A round's p99 against the baseline's."""

    outcome: Outcome
    p99_ms: float
    check: Check  # The one that decides it.


@dataclass(frozen=True)
class Round:
    event: SmokeRound
    planned: LoadPlanned
    smoke: SmokePlanned

    @property
    def states(self) -> dict[int, State]:
        """Of every step that is switched on."""
        made = {check.step: state_of(check) for check in self.event.checks}
        return {index: made.get(index, "unmade") for index, step in enumerate(self.planned.steps) if step.switched_on}

    def named(self, state: State) -> list[str]:
        """The checks in this state, each with why it last failed."""
        causes = {check.step: f" ({failures(check)[-1].cause})" for check in self.event.checks if failures(check)}
        indexes = (index for index, own in self.states.items() if own == state)
        return [self.planned.steps[index].name + causes.get(index, "") for index in indexes]

    @property
    def is_void(self) -> bool:
        """Whether something else than the expected revision answered. A service that is down excuses nothing."""
        is_other = any(each.outcome in ("wrong", "untold") for each in self.event.revisions)
        return is_other and self.smoke.revision is not None

    @property
    def is_whole(self) -> bool:
        return not (self.event.cut_by or self.event.login_failure or self.event.hindrance)

    @property
    def revision_doubt(self) -> str:
        expected, told = self.smoke.revision, self.event.revisions
        if expected is None:
            return ""
        for index, each in sorted(enumerate(told), key=lambda pair: pair[1].outcome != "wrong"):
            when = " after the checks" * index
            if each.outcome == "wrong":
                return f"the service is at {each.text}{when}, and not at {expected}"
            if each.outcome != "right":
                return f"the service did not tell its revision{when} ({each.text})"
        return "" if len(told) > 1 else f"the revision was not asked {'after the checks' if told else 'at all'}"

    @property
    def speed(self) -> Speed | None:
        """It fails on each check's quickest timing, and passes on its median one. One timing alone fails nothing."""
        timed = [check for check in self.event.checks if check.attempts[-1].ending == "good"]
        if self.smoke.baseline is None or not timed:
            return None
        rank = len(timed) - len(timed) // 100 - 1
        surely = sorted(timed, key=_surely_ms)[rank]
        if _surely_ms(surely) > limit_ms(self.smoke.baseline):
            return Speed("fail", _surely_ms(surely), surely)
        usually = sorted(timed, key=_usually_ms)[rank]
        outcome: Outcome = "unknown" if _usually_ms(usually) > limit_ms(self.smoke.baseline) else "pass"
        return Speed(outcome, _usually_ms(usually), usually)

    def slowness(self, speed: Speed) -> str:
        name, times = self.planned.steps[speed.check.step].name, timings(speed.check)
        if speed.outcome == "fail":
            return f"{name} took {show(speed.p99_ms, 'ms')} or more in all {len(times)} timings"
        if len(times) > 1:
            return f"{name} took {spread(speed.check)}"
        once = ", and is not safe to send again" * speed.check.withheld
        return f"{name} took {show(speed.p99_ms, 'ms')}{once}"

    @property
    def decision(self) -> tuple[Decision, str]:
        """By this round's checks alone, with the chief reason."""
        event, speed = self.event, self.speed
        if self.is_void:
            return "HOLD", self.revision_doubt
        if failed := self.named("failed"):
            return "ROLLBACK", f"failed twice: {listed(failed)}"
        if speed and speed.outcome == "fail":
            return "ROLLBACK", f"slow: {self.slowness(speed)}"
        doubts = (
            event.login_failure,
            event.hindrance,
            {"budget": "over the budget", "interrupt": "interrupted"}.get(event.cut_by),
            self.revision_doubt,
            *(f"{state}: {listed(names)}" for state in _DOUBTFUL if (names := self.named(state))),
            speed and speed.outcome == "unknown" and f"perhaps slow: {self.slowness(speed)}",
        )
        if doubt := next(filter(None, doubts), None):
            return "HOLD", str(doubt)
        return "PROMOTE", f"{counted(len(event.checks), 'check')} passed in {show_seconds(event.seconds)}"

    def tick(self, only_settled: bool) -> Tick:
        """Its requests, as a load's rules take them. A settled one is a check's last, on the right revision."""
        tick = Tick(worker=0, number=0, clock=self.event.seconds)
        for check in self.event.checks:
            is_settled = not self.is_void and state_of(check) not in ("unconfirmed", "unmade")
            for attempt in check.attempts[-1:] * is_settled if only_settled else check.attempts:
                tick.cells.append(cell_of(check.step, attempt.ending, Histogram.of([attempt.ms])))
                if attempt.ending != "good":
                    tick.errors.append(ErrorCount(check.step, attempt.ending, attempt.cause, 1, attempt.sample))
        return tick


def cell_of(step: int, ending: Ending, times: Histogram) -> Cell:
    requests = Requests({ending: times.count})
    for own in (requests.latency, requests.unlagged):
        own.of(ending).absorb(times)
    return Cell(step, 0, "baseline", requests)


def listed(names: list[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def _surely_ms(check: Check) -> float:
    times = timings(check)
    return min(times) if len(times) > RETIMINGS else 0.0


def _usually_ms(check: Check) -> float:
    return median_high(timings(check))
