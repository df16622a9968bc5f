"""What a service's limits were, and what they did to it."""

from loadproof.evidence.events import Record


class Limited(Record):
    """A service's limits, as read back from the kernel before it started."""

    service: str
    memory_bytes: int | None = None
    cpus: float | None = None
    processes: int | None = None


class OomKilled(Record):
    """The kernel has killed processes of a service for want of memory, at any time from its set-up to the drain."""

    service: str
    count: int  # Since the last such event.
    fault: str = ""  # The one that lowered its limit, if any did.
