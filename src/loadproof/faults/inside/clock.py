"""`clock`."""

from collections.abc import Mapping

from loadproof.faults.injection import Proof
from loadproof.faults.inside.ordering import InsideInjection
from loadproof.faults.inside.sightings import Sightings
from loadproof.language.text import counted
from loadproof.plan.faults import Fault

_MOST_READERS = 3


class Clock(InsideInjection):
    kind = "faults.clock"

    def order(self, level: Fault) -> Mapping[str, object]:
        return {"skew": level.skew}

    def proof(self, seen: Sightings) -> Proof:
        """The readers are named, since they may be no more than the server and its log."""
        if not (reads := seen.count("reads")):
            return Proof(False, f"no Python code in {self.service.name} read the wall clock during the fault")
        readers = sorted((what for what in seen.totals if what.startswith("by ")), key=seen.count, reverse=True)
        most = ", ".join(f"{seen.count(reader):,} {reader}" for reader in readers[:_MOST_READERS])
        text = f"skewed {counted(reads, 'read')} of the wall clock{seen.spread('reads')}"
        return Proof(True, f"{text} ({most})" if most else text)
