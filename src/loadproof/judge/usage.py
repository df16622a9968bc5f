"""What one service or watched process used while the load was measured."""

from dataclasses import dataclass, field

from loadproof.evidence.events import Usage
from loadproof.judge.timeline import Slots

PEAKS = ("rss_peak", "fds_peak", "threads_peak", "children_peak")
SHORTEST_SAMPLE_SECONDS = 0.2  # The kernel counts CPU time in hundredths, which is too coarse for a share of less.


@dataclass
class UsageTotals:
    peaks: dict[str, int] = field(default_factory=dict)
    cpu_seconds: float = 0.0  # With the drain, in which measured requests are still served.
    seconds: float = 0.0
    cpu_in_time: float = 0.0

    @property
    def cpu(self) -> float | None:
        """Its mean use in the measured time, as a share of one core."""
        return self.cpu_in_time / self.seconds if self.seconds else None

    def absorb(self, other: "UsageTotals") -> None:
        for name, reading in other.peaks.items():
            self.peaks[name] = max(self.peaks.get(name, 0), reading)
        self.cpu_seconds += other.cpu_seconds
        self.seconds += other.seconds
        self.cpu_in_time += other.cpu_in_time


class Meter:
    """Turns the samples of one process tree into what it used between them."""

    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None

    def take(self, usage: Usage, clock: float, end: float, slots: Slots) -> tuple[float, UsageTotals]:
        """The middle of the time since the last sample, and what was used in it."""
        used = UsageTotals()
        if clock >= 0:
            readings = zip(PEAKS, (usage.rss_bytes, usage.descriptors, usage.threads, usage.children), strict=True)
            used.peaks = {name: reading for name, reading in readings if reading is not None}
        slots.gauge("memory", usage.service, clock, usage.rss_bytes)
        before, cpu_before = self._last or (clock, usage.cpu_seconds)
        # A child that ends takes its CPU time along until it is reaped, so the count can dip.
        cpu_now = max(usage.cpu_seconds, cpu_before)
        if clock > before:
            share = (cpu_now - cpu_before) / (clock - before)
            if clock - before > SHORTEST_SAMPLE_SECONDS:
                slots.gauge("cpu", usage.service, (before + clock) / 2, share)
            used.cpu_seconds = share * max(0.0, clock - max(before, 0.0))
            used.seconds = max(0.0, min(clock, end) - max(before, 0.0))
            used.cpu_in_time = share * used.seconds
        self._last = (clock, cpu_now)
        return max((before + clock) / 2, 0.0), used
