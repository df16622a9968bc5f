"""What a service's limits were, and what they did to it."""

from loadproof.evidence.events import Record


class Limited(Record):
    """A service's limits, as read back from the kernel before it started."""

    service: str
    memory_bytes: int | None = None
    cpus: float | None = None
    processes: int | None = None
    machine_cores: int | None = None


class OomKilled(Record):
    """The kernel has killed processes of a service for want of memory, at any time from its set-up to the drain."""

    service: str
    count: int  # Since the last such event.
    fault: str = ""  # The one that lowered its limit, if any did.


class OomWatched(Record):
    """The services whose kills would have been seen, from their set-up until now."""

    services: list[str]


class LimitsUsed(Record):
    """What a service made of its limits, by the end of a load. A counter that could not be read is left out."""

    service: str
    memory_peak_bytes: int | None = None  # Since it first started, with page cache.
    processes_peak: int | None = None
    processes_refused: int | None = None
    periods: int | None = None  # Those of the measured time in which it ran, and no fault had lowered its quota.
    throttled_periods: int = 0
    throttled_seconds: float = 0.0

    def charged(self, summed_bytes: float) -> float:
        """A sum over processes counts the pages that they share many times, and the limit counts them once."""
        return min(summed_bytes, self.memory_peak_bytes or summed_bytes)


class Overcommitted(Record):
    """The services' memory limits come to more than was free before they started."""

    limits_bytes: int
    free_bytes: int
