"""Whether memory leaks.

No slope tells a leak from a cache that is still filling. Sending a few inputs over and over does: a cache has them
all at once, and a leak goes on.
"""

import math
from dataclasses import dataclass

from loadproof.evidence.topics.leaks import NotReplayed, Replayed
from loadproof.judge.latency import Ruling
from loadproof.judge.leaks.case import Case
from loadproof.judge.leaks.trend import FEWEST_TEETH, Trend
from loadproof.language.criteria import Criterion
from loadproof.language.text import counted
from loadproof.language.units import show, show_seconds

LEAST_BYTES = 2 * 2**20  # Allocators move by as much for no reason.
USUAL_LIMIT_BYTES = 1024  # A request. With no criterion, a run must be able to see this much.
_DRIFT_SHARE = 0.04  # Of the tree's size. With no criterion, this much over a whole run is no leak.
_PATIENT_SECONDS = 300.0  # By then, a collector that waits for the heap to double has had to run.
_LONGER = "Run it for longer: what is bounded goes flat, and a leak does not."


@dataclass(frozen=True)
class Doubt:
    reason: str
    next: str = _LONGER


@dataclass(frozen=True)
class MemoryGrowth:
    case: Case
    load: Trend
    replay: Trend | None

    @property
    def smallest_visible(self) -> float:
        """Bytes a request."""
        return max(LEAST_BYTES, self.load.step) / self.case.requests

    @property
    def is_notable(self) -> bool:
        """Whether it was still growing at the end, by enough to be worth a finding."""
        load = self.load
        return load.growth >= LEAST_BYTES and load.late >= LEAST_BYTES / 2 and min(load.quarters[2:]) >= load.late / 5

    @property
    def is_firm(self) -> bool:
        return self.doubt is None

    @property
    def rate(self) -> float:
        """Bytes a request. Under a whole replay, it is the leak without the caches."""
        if not self.is_firm or not self.replay:
            return self.load.late_rate
        replayed, rate = self.case.replayed, self.replay.growth / self.replay.span
        return min(rate, self.load.late_rate) if isinstance(replayed, Replayed) and replayed.left_out else rate

    @property
    def doubt(self) -> Doubt | None:
        """Why its growth is not shown to be a leak."""
        case, load = self.case, self.load
        if load.late <= 0:
            return Doubt("it was flat")
        if self.replay:
            return self._doubt_in_replay(self.replay) or self._doubt_of_garbage(self.replay)
        if load.quarters[3] <= load.quarters[2] / 10:
            return Doubt("it went flat only in the last quarter: too short to tell settling from a leak")
        if not load.goes_on:
            how = "slowing" if load.late < load.early else "uneven"
            return Doubt(f"it is {how}: too short to tell settling from a leak")
        if self._is_its_own_replay():
            return self._doubt_of_garbage(None)
        advice = case.replayed.next if isinstance(case.replayed, NotReplayed) else _LONGER
        return Doubt(f"a leak cannot be told from a cache or stored data, since {case.why_no_replay}", advice)

    def seconds_to_fill(self, room_bytes: float) -> float | None:
        """From the end of the stretch, if it went on growing as it did there."""
        if not (self.is_firm or self.is_notable):
            return None
        pace = self.load.late_rate * self.case.requests / self.case.seconds
        return max(room_bytes, 0) / pace

    def rule(self, criterion: Criterion) -> Ruling:
        """On a ceiling."""
        if self.is_firm and not criterion.holds(self.rate):
            return Ruling("fail", self.rate, self.proof)
        if not all(map(criterion.holds, self.load.last_rates)):
            return self._unexplained()
        return self._unless_blind(criterion.limit)

    def rule_unasked(self) -> Ruling:
        """With no limit to go by, all growth that the run can see counts, but for a little drift."""
        if self.is_firm:
            return Ruling("fail", self.rate, self.proof)
        drift = self.load.last * _DRIFT_SHARE / self.case.requests
        if max(self.load.last_rates) > min(max(self.smallest_visible, drift), USUAL_LIMIT_BYTES / 2):
            return self._unexplained()
        return self._unless_blind(USUAL_LIMIT_BYTES)

    @property
    def proof(self) -> str:
        """Of a firm leak."""
        said = f"{self.case.name} leaks {show(self.rate, 'bytes')} a request: {self.seen}"
        if not self.replay:
            return f"{said}, all with the same input"
        return f"{said}, and by {show(self.replay.growth, 'bytes')} more while a few inputs were replayed"

    @property
    def seen(self) -> str:
        return f"it grew by {show(self.load.growth, 'bytes')} over {counted(self.case.requests, 'request')}"

    def _unexplained(self) -> Ruling:
        why = self.doubt.reason if self.doubt else "it is a leak, at about the limit"
        third, fourth = (show(rate, "bytes") for rate in self.load.last_rates)
        grew = f"{self.case.name} grew by {third} and then {fourth} a request in the last two quarters"
        return Ruling("unknown", self.rate, f"{grew}; {why}")

    def _unless_blind(self, limit: float) -> Ruling:
        case, visible = self.case, self.smallest_visible
        grew = f"{show(self.rate, 'bytes')} a request" if self.load.late > 0 else "no resident growth"
        seen = f"{grew} in {case.name} over {counted(case.requests, 'request')}"
        sight = f"the smallest leak that would have shown is {show(visible, 'bytes')} a request"
        if visible <= limit:
            return Ruling("pass", self.rate, f"{seen}; {sight}")
        needed = math.ceil(visible * case.requests / limit)
        return Ruling("unknown", self.rate, f"{seen}, but {sight}: too short to tell, since it takes {needed:,}")

    def _is_its_own_replay(self) -> bool:
        """A load that only ever reads the same thing."""
        case, load, idle = self.case, self.load, self.case.after_idling
        if case.sought.inputs_vary or not case.sought.only_reads or isinstance(case.replayed, Replayed) or not idle:
            return False
        is_kept = idle.memory >= load.last - load.late / 2
        return is_kept and case.kept_up and load.late >= max(LEAST_BYTES, 2 * load.step)

    def _doubt_in_replay(self, replay: Trend) -> Doubt | None:
        case, load = self.case, self.load
        left_out = case.replayed.left_out if isinstance(case.replayed, Replayed) else []
        if replay.late_rate < load.late_rate / 10 and replay.growth < LEAST_BYTES:
            if left_out:
                where = f"with distinct inputs, or in the steps that were not replayed ({', '.join(left_out[:5])})"
                return Doubt(f"it grows {where}", 'If they are safe to send again, set "leaks: {replay: all}".')
            if case.sought.inputs_vary:
                reason = "it grows with distinct inputs, and is flat when they are replayed: a cache, bounded or not"
                return Doubt(reason, "Run it until the cache is full. If it never goes flat, give the cache a bound.")
            return Doubt("it was flat under the replay, so it may just have settled")
        if not replay.goes_on:
            return Doubt("it grew unevenly under the replay: too short to tell settling from a leak")
        if replay.growth < (needed := max(LEAST_BYTES, 2 * load.step, 2 * replay.step)):
            grown = f"{show(replay.growth, 'bytes')}, and proof takes {show(needed, 'bytes')}"
            return Doubt(f"it grew under the replay too, but only by {grown}", "Raise leaks.replay_duration.")
        if (idle := case.at_rest("idle again")) and idle.memory < replay.first + replay.growth / 2:
            return Doubt("it gave that back when idle, as a queue or a collector does")
        return None

    def _doubt_of_garbage(self, replay: Trend | None) -> Doubt | None:
        """One rising edge of a sawtooth looks just like a leak."""
        case, load = self.case, self.load
        if not case.tree or not case.tree.runtime:
            return None
        latest = replay or load
        seconds = case.seconds + (case.replayed.seconds if isinstance(case.replayed, Replayed) else 0)
        has_collected = seconds >= _PATIENT_SECONDS or min(load.teeth, latest.teeth) >= FEWEST_TEETH
        if has_collected and latest.last >= 2 * load.first:
            return None
        return Doubt(
            f"a leak cannot be told from garbage that {case.tree.runtime} has yet to collect",
            f"Run it for over {show_seconds(_PATIENT_SECONDS)}, and until it has doubled or gone flat.",
        )


def memory_growth(case: Case) -> MemoryGrowth | None:
    load = case.under_load("memory")
    return MemoryGrowth(case, load, case.under_replay("memory")) if load else None
