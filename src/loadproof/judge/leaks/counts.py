"""Whether descriptors, threads or children leak.

Connections come and go with the load, and pools fill and stop. A leak grows all along, and is still there at rest.
"""

from dataclasses import dataclass
from statistics import median

from loadproof.judge.latency import Ruling
from loadproof.judge.leaks.case import Case, Resource
from loadproof.judge.leaks.trend import Trend
from loadproof.language.criteria import Criterion
from loadproof.language.text import counted
from loadproof.language.units import show

LEAST_COUNT = 10
_KEPT_SHARE = 0.8
_BURST = 3  # Times the usual rise.
_LEAD = 4  # Readings.


def creep_of(trend: Trend) -> float:
    """Its growth in the second half, without the bursts in which a stall opens connections."""
    rises = trend.late_rises
    burst = max(median(rises), 1) * _BURST
    # Just before a burst the floor has no later reading to go by, and so follows the noise.
    return sum(rise for index, rise in enumerate(rises) if max(rises[index : index + _LEAD]) <= burst)


@dataclass(frozen=True)
class CountGrowth:
    case: Case
    resource: Resource
    load: Trend
    replay: Trend | None
    process_limit: int | None

    @property
    def kept(self) -> int:
        """What was gained under load and not given back. It is 0 for a pool that had filled by half-way."""
        load, idle = self.load, self.case.after_idling
        if self._is_spent:
            return self._since_the_start
        if round(load.late) <= 0:
            return 0
        if idle is None:
            return round(load.growth)
        # At rest the load's own connections are gone too, which could hide as many that leaked.
        stayed = min(load.late, getattr(idle, self.resource) - load.first - load.early)
        if creep_of(load) >= LEAST_COUNT / 2 or (load.goes_on and stayed >= load.late * _KEPT_SHARE):
            stayed = load.growth
        return max(min(round(stayed), self._since_the_start), 0)

    @property
    def is_firm(self) -> bool:
        if self._is_spent:
            return self.resource == "descriptors"
        if self.case.sought.inputs_vary or not self.case.after_idling:
            return self.kept > 0 and self._grew_under_replay
        return self._grew_under_load and (self.replay is None or self._grew_under_replay)

    @property
    def is_notable(self) -> bool:
        return self.kept >= LEAST_COUNT and (self.load.goes_on or self._is_spent)

    @property
    def seen(self) -> str:
        case = self.case
        gained = f"{case.name} gained {self.kept:,} {self.resource}"
        if self._is_spent:
            return f"{gained}, up to its limit, and kept them when idle"
        pace = f"{show(self.kept / case.requests * 1000, 'count')} in 1,000"
        kept = ", and kept them when idle" * bool(case.after_idling)
        return f"{gained} over {counted(case.requests, 'request')} ({pace}){kept}"

    @property
    def doubt(self) -> str:
        """Why what it kept is not shown to be a leak."""
        if self._is_spent:
            return "a leak cannot be told from a pool that is larger than the limit"
        if self.replay and self.replay.late < 1:
            return "it is flat when a few inputs are replayed: a cache or a pool, or a leak in what was not replayed"
        if self._grew_under_load and not self.replay:
            return f"a leak cannot be told from a cache, since {self.case.why_no_replay}"
        return "too short to tell a pool that fills from a leak"

    def rule(self, criterion: Criterion) -> Ruling:
        """On a ceiling. What stays at rest after steady growth breaks it, unless a replay says otherwise."""
        if criterion.holds(self.kept):
            return self._passed()
        if self.is_firm or (self._grew_under_load and not self.replay):
            return Ruling("fail", self.kept, self.seen)
        return Ruling("unknown", self.kept, f"{self.seen}; {self.doubt}")

    def rule_unasked(self) -> Ruling:
        """With no limit to go by, one late step is taken for a pool that grew."""
        if self.is_firm:
            return Ruling("fail", self.kept, self.seen)
        is_one_step = round(self.load.late) <= max(self.load.step, 2) and not self._is_spent
        if not self.kept or is_one_step:
            return self._passed()
        return Ruling("unknown", self.kept, f"{self.seen}; {self.doubt}")

    def _passed(self) -> Ruling:
        none = f"{self.case.name} kept no more {self.resource} over {counted(self.case.requests, 'request')}"
        return Ruling("pass", self.kept, self.seen if self.kept else none)

    @property
    def _since_the_start(self) -> int:
        """From rest to rest."""
        before, idle = self.case.at_rest("before"), self.case.at_rest("idle")
        first = getattr(before, self.resource, None)
        gained: float = getattr(idle, self.resource) - (self.load.first if first is None else first)
        return round(gained)

    @property
    def _is_spent(self) -> bool:
        """A leak that has reached its limit is as flat as a pool."""
        idle = self.case.after_idling
        if idle is None or self._since_the_start < LEAST_COUNT:
            return False
        if self.resource == "descriptors":
            return idle.out_of_descriptors
        return self.process_limit is not None and idle.threads >= self.process_limit - 1

    @property
    def _grew_under_load(self) -> bool:
        needed = max(LEAST_COUNT, 2 * self.load.step, self.load.growth * _KEPT_SHARE)
        return self.case.after_idling is not None and self.load.goes_on and self.kept >= needed

    @property
    def _grew_under_replay(self) -> bool:
        replay, before, after = self.replay, self.case.at_rest("idle"), self.case.at_rest("idle again")
        if not (replay and before and after and replay.goes_on):
            return False
        stayed: int = getattr(after, self.resource) - getattr(before, self.resource)
        return replay.growth >= max(LEAST_COUNT, 2 * replay.step) and stayed >= replay.growth * _KEPT_SHARE


def count_growth(case: Case, resource: Resource, process_limit: int | None) -> CountGrowth | None:
    is_readable = all(getattr(each, resource) is not None for each in case.samples if each.moment.startswith("idle"))
    load = case.under_load(resource) if is_readable else None
    return CountGrowth(case, resource, load, case.under_replay(resource), process_limit) if load else None
