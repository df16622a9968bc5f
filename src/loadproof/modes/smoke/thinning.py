"""Keeping a synthetic check's evidence small: what is news is stored in full, and the rest is summed up."""

from loadproof.evidence import events
from loadproof.evidence.histogram import Histogram
from loadproof.evidence.topics.smoke import QuietRounds, SmokeRound
from loadproof.modes.smoke.rounds import Round

ROUNDS_IN_FULL = 100
_MOST_SAMPLES = 200
_MOST_RESIDUE = 1000


class Thinner:
    """The sums are written each time that the number of rounds has doubled, and at the end."""

    def __init__(self, emit: events.Emit) -> None:
        self._emit = emit
        self._number = 0
        self._quiet = QuietRounds()
        self._next_sum = 2 * ROUNDS_IN_FULL
        self._peaks: dict[str | None, tuple[float, ...]] = {}  # Of each service; and of rounds.
        self._revision: list[str] = []
        self._sampled: set[tuple[int, str]] = set()
        self._residue_room = _MOST_RESIDUE

    def take(self, event: events.Event) -> None:
        match event:
            case events.TornDown(failed=0) if self._number > ROUNDS_IN_FULL:
                self._quiet.teardowns += 1
                self._quiet.teardown_requests += event.done
                return
            case events.TornDown():
                del event.residue[self._residue_room :]
                self._residue_room -= len(event.residue)
            case events.Usage():
                readings = (event.rss_bytes, event.descriptors or 0, event.threads, event.children)
                if not self._sets_a_peak(event.service, readings) and self._number:
                    return
            case events.LinksUsage() if self._number:
                return
        self._emit(event)

    def take_round(self, walked: Round) -> None:
        record = walked.event
        self._number = record.number
        if self._is_news(walked) or record.number <= ROUNDS_IN_FULL:
            self._strip_samples(record)
            self._emit(record)
        else:
            self._quiet.rounds += 1
            for check in record.checks:
                self._quiet.times.setdefault(check.step, Histogram()).add(check.attempts[0].ms)
        if record.number >= self._next_sum:
            self._next_sum *= 2
            self.flush()

    def flush(self) -> None:
        if self._quiet.rounds or self._quiet.teardowns:
            self._emit(self._quiet)
            self._quiet = QuietRounds()

    def _is_news(self, walked: Round) -> bool:
        record, speed = walked.event, walked.speed
        before, self._revision = self._revision, [each.text for each in record.revisions]
        if walked.decision[0] != "PROMOTE" or any(check.retimings for check in record.checks):
            return True
        return self._sets_a_peak(None, (record.seconds, speed.p99_ms if speed else 0)) or self._revision != before

    def _strip_samples(self, record: SmokeRound) -> None:
        for check in record.checks:
            for attempt in (each for each in (*check.attempts, *check.retimings) if each.sample):
                if (check.step, attempt.cause) in self._sampled or len(self._sampled) >= _MOST_SAMPLES:
                    attempt.sample = ""
                else:
                    self._sampled.add((check.step, attempt.cause))

    def _sets_a_peak(self, name: str | None, readings: tuple[float, ...]) -> bool:
        before = self._peaks.get(name)
        self._peaks[name] = tuple(map(max, before or readings, readings))
        return self._peaks[name] != before
