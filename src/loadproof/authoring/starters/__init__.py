"""What makes a Draft with a target and journeys into a whole plan, for each kind of test."""

from collections.abc import Callable

from loadproof.authoring.draft import Draft
from loadproof.authoring.starters import loads
from loadproof.authoring.starters.smoke import smoke

STARTERS: dict[str, Callable[[Draft], None]] = {
    "load": loads.load,
    "capacity": loads.capacity,
    "growth": loads.growth,
    "compare": loads.compare,
    "smoke": smoke,
    "faults": loads.faults,
    "release": loads.release,
}
