"""`function_error` and `function_delay`."""

from collections.abc import Mapping, Sequence

from loadproof.faults.injection import Proof
from loadproof.faults.inside.ordering import InsideInjection
from loadproof.faults.inside.sightings import Sightings
from loadproof.language.text import counted
from loadproof.language.units import show
from loadproof.plan.faults import Fault


class _FunctionFault(InsideInjection):
    kind = "faults.functions"

    @property
    def names(self) -> Sequence[str]:
        return [self.fault.function or ""]

    def order(self, level: Fault) -> Mapping[str, object]:
        seed = f"{self.seed} {self.name}"  # Two faults on one function must not strike the same calls.
        return {"function": level.function, "probability": level.probability, "seed": seed}

    def effect(self, calls: str, seen: Sightings) -> str:
        raise NotImplementedError

    def proof(self, seen: Sightings) -> Proof:
        function, calls, struck = self.fault.function, seen.count("calls"), seen.count("struck")
        if not calls:
            return Proof(False, f"{function} was never called during the fault. Add a step that reaches it")
        if not struck:
            return Proof(False, f"none of {counted(calls, 'call')} of {function} was drawn. Raise the probability")
        share = f"{struck:,} of {counted(calls, 'call')} of {function}"
        return Proof(True, self.effect(share, seen) + seen.spread("struck"))


class FunctionError(_FunctionFault):
    def order(self, level: Fault) -> Mapping[str, object]:
        message = f"injected by loadproof ({self.name})" if level.message is None else level.message
        return {**super().order(level), "error": level.error, "message": message}

    def effect(self, calls: str, seen: Sightings) -> str:
        return f"raised {self.fault.error} in {calls}"


class FunctionDelay(_FunctionFault):
    def order(self, level: Fault) -> Mapping[str, object]:
        return {**super().order(level), "delay": level.delay, "jitter": level.jitter}

    def effect(self, calls: str, seen: Sightings) -> str:
        if not seen.totals["seconds"]:  # The process did not live to report it.
            return f"delayed {calls}"
        return f"delayed {calls} by a mean of {show(1000 * seen.totals['seconds'] / seen.count('struck'), 'ms')}"
