"""Faults on a link. The links' process does the work, and ends with the runner, so nothing is journalled."""

from typing import Any

from loadproof.faults.injection import Injection, Proof
from loadproof.links import effects
from loadproof.plan.faults import Fault

# Each type's effect, and the plan's key for each of the effect's own fields.
_MATCH = {"method": "method", "path": "path"}
_EFFECTS: dict[str, tuple[type[effects.Effect], dict[str, str]]] = {
    "latency": (effects.Latency, {"delay": "delay", "jitter": "jitter"}),
    "bandwidth": (effects.Bandwidth, {"bytes_per_second": "rate"}),
    "blackhole": (effects.Blackhole, {}),
    "reset": (effects.Reset, {}),
    "refuse": (effects.Refuse, {}),
    "truncate": (effects.Truncate, {"after_bytes": "after"}),
    "slice": (effects.Slice, {"size": "size", "delay": "delay"}),
    "slow_close": (effects.SlowClose, {"delay": "delay"}),
    "corrupt": (effects.Corrupt, {}),
    "status": (effects.Status, {"status": "status", "retry_after": "retry_after", "body": "body", **_MATCH}),
    "delay": (effects.Delay, {"delay": "delay", "jitter": "jitter", **_MATCH}),
    "cut_body": (effects.CutBody, {"after_bytes": "after", **_MATCH}),
    "alter_body": (effects.AlterBody, {"find": "find", "replace": "body", **_MATCH}),
    "loss": (effects.Loss, {}),
    "duplicate": (effects.Duplicate, {}),
    "dns": (effects.Dns, {"answer": "answer", "domain": "domain"}),
}


class LinkFault(Injection):
    async def apply(self, level: Fault) -> None:
        await self.rig.links.apply(level.link or "", self.name, _effect_of(level))

    async def undo(self) -> Proof:
        try:
            touched = await self.rig.links.remove(self.fault.link or "", self.name)
        except effects.LinkError as error:
            return Proof(False, str(error))
        if touched.count:
            return Proof(True, touched.text)
        advice = f"Check that a caller uses {{{{links.{self.fault.link}.port}}}} while the fault lasts"
        return Proof(False, f"{touched.text}. {advice}")


def _effect_of(fault: Fault) -> effects.Effect:
    effect, keys = _EFFECTS[fault.type]
    keys = keys | {"probability": "probability", "direction": "direction"}
    given: dict[str, Any] = {field: value for field, key in keys.items() if (value := getattr(fault, key)) is not None}
    if fault.method:
        given["method"] = fault.method.upper()
    return effect(**given)


INJECTIONS: dict[str, type[Injection]] = dict.fromkeys(_EFFECTS, LinkFault)
