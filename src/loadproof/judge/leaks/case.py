"""All that is known of one process tree, and the stretch of the load in which it can be judged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from typing import Literal

from loadproof.evidence.topics.leaks import Held, LeaksSought, Moment, NotReplayed, Replayed, TreeDescribed
from loadproof.judge.leaks.trend import FEWEST_READINGS, Reading, Trend, height_at, trend_of
from loadproof.judge.tally import Tally
from loadproof.language.text import counted
from loadproof.language.units import show, show_seconds

Resource = Literal["memory", "descriptors", "threads", "children"]

SHORTEST_SECONDS = 3.0
_SETTLING_SECONDS = 1.0
_LEAST_FALL: dict[Resource, int] = {"memory": 2**20, "descriptors": 4, "threads": 4, "children": 4}
_SERVED_SHARE = 0.95  # Under this, a queue was growing, or the replay did other work than the load.


def trend_in(samples: Sequence[Held], places: Sequence[float], resource: Resource) -> Trend | None:
    amounts = [getattr(sample, resource) for sample in samples]
    return None if None in amounts else trend_of(list(map(Reading, places, amounts)), _LEAST_FALL[resource])


def unbroken(samples: Sequence[Held], warmup_seconds: float) -> Iterator[list[Held]]:
    """Runs of samples in which no process was replaced. A new process warms up again, and that is left out."""
    for number, (_, group) in enumerate(groupby(samples, key=lambda sample: sample.generation)):
        run = list(group)
        again = min(warmup_seconds, (run[-1].clock - run[0].clock) / 2) if number else 0.0
        yield [each for each in run if each.clock >= max(run[0].clock + max(again, _SETTLING_SECONDS), 0)]


def steady_spans(tally: Tally) -> list[tuple[float, float]]:
    """At one level of load, away from faults and overloads, which raise what a sound service holds."""
    spans: list[tuple[float, float]] = []
    level = None
    for stage in (each for each in tally.planned.stages if each.first == each.last > 0):
        for span in (each for each in tally.spans if each.phase in ("baseline", "after")):
            start, end = max(stage.start, span.start), min(stage.end, span.end, tally.elapsed)
            if start < end:
                goes_on = spans and spans[-1][1] == start and level == stage.last
                spans.append((spans.pop()[0] if goes_on else start, end))
                level = stage.last
    return spans


@dataclass(frozen=True)
class Case:
    name: str
    tally: Tally
    sought: LeaksSought
    samples: Sequence[Held]
    tree: TreeDescribed | None
    replayed: Replayed | NotReplayed | None

    @cached_property
    def stretch(self) -> list[Held]:
        """Of the steady times in which no process was replaced, that with the most requests. Empty if none will do."""
        runs = list(unbroken(self.during("load"), -self.tally.planned.stages[0].start))
        spans = steady_spans(self.tally)
        parts = ([each for each in run if start <= each.clock <= end] for run in runs for start, end in spans)
        long = (each for each in parts if len(each) >= FEWEST_READINGS and _seconds(each) >= SHORTEST_SECONDS)
        return max(filter(self._requests_in, long), key=self._requests_in, default=[])

    @property
    def requests(self) -> int:
        return self._requests_in(self.stretch)

    @property
    def seconds(self) -> float:
        return _seconds(self.stretch)

    @property
    def kept_up(self) -> bool:
        """Whether the replies came as fast as the requests, so that no queue was growing."""
        slots = self.tally.slots
        first, last = (sample.clock // slots.seconds for sample in (self.stretch[0], self.stretch[-1]))
        within = [slot for index, slot in slots.requests.items() if first <= index <= last]
        return sum(slot.completed for slot in within) >= sum(slot.due for slot in within) * _SERVED_SHARE

    @property
    def replacements(self) -> int:
        measured = [each.generation for each in self.during("load") if each.clock >= 0]
        return measured[-1] - measured[0] if measured else 0

    @property
    def why_unseen(self) -> str:
        """For want of a stretch."""
        if not self.during("load"):
            return f"no data: {self.name} was never read under load"
        least = show_seconds(SHORTEST_SECONDS + _SETTLING_SECONDS)
        if self.replacements:
            return (
                f"a process of {self.name} ended or was replaced {counted(self.replacements, 'time')}, taking any "
                f"leak along, so that no {least} of steady load could be judged. Switch off the recycling of workers"
            )
        return f"too short to tell: it takes over {least} at one level of load, away from faults and overloads"

    @property
    def why_no_replay(self) -> str | None:
        replayed = self.replayed
        if not isinstance(replayed, Replayed):
            return replayed.reason if replayed else "nothing was replayed"
        generations = {each.generation for each in (*self.during("replay"), *self.during("idle again"))}
        is_down = not self.during("idle again") and any(each.service == self.name for each in self.tally.exits)
        if len(generations) != 1 or is_down:
            return "a process ended in the replay"
        if len(self.during("replay")) < FEWEST_READINGS or not replayed.requests or not self.during("idle again"):
            return "the replay was too short"
        if replayed.served < replayed.requests * _SERVED_SHARE:
            share = show(replayed.served / replayed.requests, "fraction")
            return f"only {share} of the replay got good replies in time, so it may be a queue"
        return None

    def during(self, moment: Moment) -> list[Held]:
        return [each for each in self.samples if each.moment == moment]

    def at_rest(self, moment: Moment) -> Held | None:
        return next(iter(self.during(moment)), None)

    @property
    def after_idling(self) -> Held | None:
        """Only of the very processes that were judged."""
        idle = self.at_rest("idle")
        return idle if idle and self.stretch and idle.generation == self.stretch[-1].generation else None

    def under_load(self, resource: Resource) -> Trend | None:
        """By requests."""
        return trend_in(self.stretch, [height_at(self._sent, each.clock) for each in self.stretch], resource)

    def under_replay(self, resource: Resource) -> Trend | None:
        """By requests, which came at an even pace."""
        if self.why_no_replay or not isinstance(self.replayed, Replayed):
            return None
        samples, pace = self.during("replay"), self.replayed.requests / self.replayed.seconds
        return trend_in(samples, [each.clock * pace for each in samples], resource)

    @cached_property
    def _sent(self) -> list[Reading]:
        """The requests that had been due by each time."""
        slots, end = self.tally.slots, self.tally.elapsed
        indexes = range(max((index + 1 for index in slots.requests), default=0))
        totals = accumulate(slots.requests[index].due if index in slots.requests else 0 for index in indexes)
        ends = ((index + 1) * slots.seconds for index in indexes)
        return [Reading(0, 0), *(Reading(min(clock, end), total) for clock, total in zip(ends, totals, strict=True))]

    def _requests_in(self, samples: Sequence[Held]) -> int:
        if not samples:
            return 0
        return round(height_at(self._sent, samples[-1].clock) - height_at(self._sent, samples[0].clock))


def _seconds(samples: Sequence[Held]) -> float:
    return samples[-1].clock - samples[0].clock if samples else 0.0
