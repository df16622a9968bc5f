"""What one service or watched process used while the load was measured."""

from dataclasses import dataclass, field

from loadproof.evidence.events import Usage
from loadproof.judge.timeline import Slots

PEAKS = ("rss_peak", "fds_peak", "threads_peak", "children_peak")


@dataclass
class UsageTotals:
    peaks: dict[str, int] = field(default_factory=dict)
    cpu_seconds: float = 0.0  # With the drain, in which measured requests are still served.
    seconds: float = 0.0
    _cpu_in_time: float = 0.0
    _last: tuple[float, float] | None = None

    @property
    def cpu(self) -> float | None:
        """Its mean use in the measured time, as a share of one core."""
        return self._cpu_in_time / self.seconds if self.seconds else None

    def take(self, usage: Usage, clock: float, end: float, slots: Slots) -> None:
        if clock >= 0:
            readings = (usage.rss_bytes, usage.descriptors, usage.threads, usage.children)
            for name, reading in zip(PEAKS, readings, strict=True):
                if reading is not None:
                    self.peaks[name] = max(self.peaks.get(name, 0), reading)
        slots.gauge("memory", usage.service, clock, usage.rss_bytes)
        before, cpu_before = self._last or (clock, usage.cpu_seconds)
        # A child that ends takes its CPU time along until it is reaped, so the count can dip.
        cpu_now = max(usage.cpu_seconds, cpu_before)
        if clock > before:
            share = (cpu_now - cpu_before) / (clock - before)
            if clock - before > 0.2:  # The kernel counts in hundredths, which is too coarse for less.
                slots.gauge("cpu", usage.service, (before + clock) / 2, share)
            self.cpu_seconds += share * max(0.0, clock - max(before, 0.0))
            measured = max(0.0, min(clock, end) - max(before, 0.0))
            self.seconds += measured
            self._cpu_in_time += share * measured
        self._last = (clock, cpu_now)
