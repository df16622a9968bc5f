"""`hold_lock` and `hold_pool`. Holding alone proves nothing: somebody must have gone without."""

from collections.abc import Mapping, Sequence

from loadproof.faults.injection import Proof
from loadproof.faults.inside.ordering import InsideInjection
from loadproof.faults.inside.sightings import Sightings
from loadproof.language.text import counted
from loadproof.plan.faults import Fault


class _Holding(InsideInjection):
    kind = "faults.holding"
    noun: str

    def order(self, level: Fault) -> Mapping[str, object]:
        return {"names": self.names, "count": level.count, "noun": self.noun}

    def holding(self, name: str, held: int) -> str:
        raise NotImplementedError

    def proof(self, seen: Sightings) -> Proof:
        proofs = [self._proof_of(name, seen) for name in self.names]
        return Proof(any(proof.touched for proof in proofs), "; ".join(proof.text for proof in proofs))

    def _proof_of(self, name: str, seen: Sightings) -> Proof:
        asked, held, waited, refused = (seen.count(f"{what} {name}") for what in ("asked", "held", "waited", "refused"))
        if not held:
            failure = next((report.failures[name] for report in seen.reports if name in report.failures), "")
            if asked or seen.count(f"tried {name}"):
                return Proof(False, f"{name} was never free to take" + f" ({failure})" * bool(failure))
            return Proof(False, f"nothing asked for {name} during the fault. Add a step that uses it")
        text = self.holding(name, held) + seen.spread(f"held {name}")
        if waited:
            fate = f"{refused:,} of whom went without" if refused else "who waited"
            return Proof(True, f"{text} against {counted(max(waited, refused), 'caller')}, {fate}")
        if asked:
            return Proof(False, f"{text}, but none of {counted(asked, 'caller')} had to wait. Hold more, or add load")
        return Proof(False, f"{text}, but nobody was seen to wait for it. Add a step that uses it")


class HoldLock(_Holding):
    noun = "lock"

    @property
    def names(self) -> Sequence[str]:
        return list(dict.fromkeys(self.fault.lock))

    def holding(self, name: str, held: int) -> str:
        return f"held {name}"


class HoldPool(_Holding):
    noun = "pool"

    @property
    def names(self) -> Sequence[str]:
        return [self.fault.pool or ""]

    def holding(self, name: str, held: int) -> str:
        return f"held {counted(held, 'connection')} of {name}"
