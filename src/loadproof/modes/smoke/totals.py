"""A smoke gate's events, folded. Its size depends on the plan, and not on the number of rounds."""

from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from loadproof.evidence import events
from loadproof.evidence.topics.smoke import QuietRounds, SmokePlanned, SmokeRound, SmokeStarted
from loadproof.judge.tally import Tally
from loadproof.language.text import counted
from loadproof.language.units import show_seconds
from loadproof.modes.smoke.metrics import RIG_ASPECTS
from loadproof.modes.smoke.rounds import Round, Speed, State, cell_of, listed, spread

_ROUNDS_KEPT = 20


@dataclass
class Matter:
    """Something that rounds have shown: how the first of them did, and how many there were."""

    text: str
    first: int
    rounds: int = 0


class Totals:
    def __init__(self, terms: events.Terms, smoke: SmokePlanned, planned: events.LoadPlanned) -> None:
        self.smoke = smoke
        self.planned = planned
        self.sent = Tally(planned)  # Every attempt.
        self.settled = Tally(planned)  # The last word on each check, at the right revision.
        self.aspects = [kind(terms, self.sent) for kind in RIG_ASPECTS]
        self.rounds = 0
        self.whole_rounds = 0
        self.void_rounds = 0
        self.longest_seconds = 0.0
        self.states: Counter[tuple[int, State]] = Counter()
        self.matters: dict[str, Matter] = {}
        self.retimed: dict[int, str] = {}  # For each step that was slow, the first time.
        self.withheld: set[int] = set()
        self.speed: Speed | None = None  # The worst.
        self.revision: str | None = None  # What the service last said.
        self.troubled: list[Round] = []  # The first that were not to be promoted.
        self._torn_down = events.TornDown(done=0, failed=0, residue=[])
        self._teardowns = 0
        self._ticks = 0

    @property
    def is_whole(self) -> bool:
        return self.whole_rounds == self.smoke.rounds

    def count(self, *states: State) -> int:
        return sum(count for (_, state), count in self.states.items() if state in states)

    def said(self, kind: str) -> str:
        """What there is to say of one matter; nothing if no round showed it."""
        matter = self.matters.get(kind)
        if matter is None or self.smoke.rounds == 1:
            return matter.text if matter else ""
        more = f" and {counted(matter.rounds - 1, 'later one')}" * (matter.rounds > 1)
        return f"{matter.text}, in round {matter.first:,}{more}"

    def take(self, event: events.Event) -> None:
        match event:
            case SmokeStarted():
                self._pass_on(events.LoadStarted(at=event.at, warmup_seconds=0))
            case SmokeRound():
                self._take_round(Round(event, self.planned, self.smoke))
            case QuietRounds():
                self._take_quiet(event)
            case events.TornDown():
                self._teardowns += 1
                self._torn_down.done += event.done
                self._torn_down.failed += event.failed
                self._torn_down.residue += event.residue
            case _:
                self._pass_on(event)

    def close(self) -> None:
        """Put what the load's gates read where they look for it."""
        if self.smoke.has_teardown and self.rounds:
            self._pass_on(events.TearingDown())
            if self._teardowns == self.rounds:
                self._pass_on(self._torn_down)

    def _pass_on(self, event: events.Event) -> None:
        self.settled.take(event)
        self._pass_on_as_sent(event)

    def _pass_on_as_sent(self, event: events.Event) -> None:
        self.sent.take(event)
        for aspect in self.aspects:
            aspect.take(event)

    def _take_round(self, walked: Round) -> None:
        event = walked.event
        self.rounds += 1
        self.whole_rounds += walked.is_whole
        self.void_rounds += walked.is_void
        self.longest_seconds = max(self.longest_seconds, event.seconds)
        self.states.update(walked.states.items())
        self.withheld.update(check.step for check in event.checks if check.withheld)
        told = (each.text for each in reversed(event.revisions) if each.outcome not in ("untold", "silent"))
        self.revision = next(told, self.revision)
        if walked.decision[0] != "PROMOTE" and len(self.troubled) < _ROUNDS_KEPT:
            self.troubled.append(walked)
        self._take_ticks(walked.tick(only_settled=False), walked.tick(only_settled=True), event.at)
        self._note_matters(walked)

    def _take_quiet(self, quiet: QuietRounds) -> None:
        self.rounds += quiet.rounds
        self.whole_rounds += quiet.rounds
        self._teardowns += quiet.teardowns
        self._torn_down.done += quiet.teardown_requests
        self.states.update({(step, "passed"): times.count for step, times in quiet.times.items()})
        cells = [cell_of(step, "good", times) for step, times in quiet.times.items()]
        tick = events.Tick(worker=0, number=0, clock=self.longest_seconds, cells=cells)
        self._take_ticks(tick, tick, quiet.at)

    def _take_ticks(self, sent: events.Tick, settled: events.Tick, at: float) -> None:
        # Too few requests are the service's failure only if every check was made, at the right revision.
        is_complete = self.is_whole and not self.void_rounds and not self.count("unconfirmed")
        self._pass_on_as_sent(replace(sent, at=at, number=self._ticks, last=self.is_whole))
        self.settled.take(replace(settled, at=at, number=self._ticks, last=is_complete))
        self._ticks += 1

    def _note_matters(self, walked: Round) -> None:
        event, speed = walked.event, None if walked.is_void else walked.speed
        made = f"{len(event.checks)} of {counted(len(walked.states), 'check')}"
        over = f"the budget of {show_seconds(self.smoke.budget_seconds)} ran out, with {made} begun"
        texts = {
            "void" if walked.is_void else "failed": listed(walked.named("failed")),
            "flaky": listed(walked.named("flaky")),
            "unconfirmed": listed(walked.named("unconfirmed")),
            "unmade": listed(walked.named("unmade")),
            "revision": walked.revision_doubt,
            "budget": over * (event.cut_by == "budget"),
            "login": event.login_failure,
            "hindrance": event.hindrance,
        }
        for check in (check for check in event.checks if check.retimings):
            self.retimed.setdefault(check.step, spread(check))
        if speed:
            texts[f"speed {speed.outcome}"] = walked.slowness(speed)
            self.speed = max(self.speed or speed, speed, key=_badness)
        for kind, text in texts.items():
            if text:
                self.matters.setdefault(kind, Matter(text, event.number)).rounds += 1


def _badness(speed: Speed) -> tuple[int, float]:
    return ("pass", "unknown", "fail").index(speed.outcome), speed.p99_ms
