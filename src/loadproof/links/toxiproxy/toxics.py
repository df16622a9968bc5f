"""Toxics as the API shows them, and the effect that each one is."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from msgspec import structs

from loadproof.links import effects
from loadproof.links.effects import Directed
from loadproof.links.toxiproxy.fields import ApiError, Fields
from loadproof.links.toxiproxy.units import ResetPeer, Timeout

# The attributes of each type, and its effect from their values in that order.
_TYPES: dict[str, tuple[tuple[str, ...], Callable[..., Directed | None]]] = {
    "latency": (("latency", "jitter"), lambda ms, jitter: effects.Latency(delay=ms / 1e3, jitter=jitter / 1e3)),
    "bandwidth": (("rate",), lambda kilobytes: effects.Bandwidth(bytes_per_second=kilobytes * 1e3)),
    "slow_close": (("delay",), lambda ms: effects.SlowClose(delay=ms / 1e3)),
    "timeout": (("timeout",), lambda ms: Timeout(seconds=ms / 1e3)),
    "reset_peer": (("timeout",), lambda ms: ResetPeer(seconds=ms / 1e3)),
    "slicer": (
        ("average_size", "size_variation", "delay"),
        lambda size, variation, microseconds: effects.Slice(size=size, variation=variation, delay=microseconds / 1e6),
    ),
    "limit_data": (("bytes",), lambda size: effects.Truncate(after_bytes=size)),
    "noop": ((), lambda: None),
}


@dataclass(frozen=True)
class Toxic:
    name: str
    type: str
    stream: str
    toxicity: float
    attributes: dict[str, int]

    @property
    def is_upstream(self) -> bool:
        return self.stream.lower() == "upstream"

    def effect(self) -> Directed | None:
        effect = _TYPES[self.type][1](*(max(0, value) for value in self.attributes.values()))
        direction = "upstream" if self.is_upstream else "downstream"
        return effect and structs.replace(effect, direction=direction, probability=self.toxicity)

    def updated(self, fields: Fields) -> "Toxic":
        given = fields.within("attributes")
        attributes = {name: given.get(name, value) for name, value in self.attributes.items()}
        return replace(self, toxicity=fields.get("toxicity", self.toxicity), attributes=attributes)


def read_toxic(fields: Fields) -> Toxic:
    kind, stream = fields.get("type", ""), fields.get("stream", "downstream")
    if stream.lower() not in ("upstream", "downstream"):
        raise ApiError(400, "stream was invalid, can be either upstream or downstream")
    if kind not in _TYPES:
        raise ApiError(400, "invalid toxic type")
    name = fields.get("name", "") or f"{kind}_{stream}"
    return Toxic(name, kind, stream, 1.0, dict.fromkeys(_TYPES[kind][0], 0)).updated(fields)
