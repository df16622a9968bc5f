"""Saying what an effect has touched."""

from typing import Any

from loadproof.language.text import counted
from loadproof.language.units import show
from loadproof.links import effects
from loadproof.links.effects import Chance, Touched
from loadproof.links.fault import Fault

_PHRASES: dict[type[Chance], str] = {
    effects.Latency: "delayed {size} on {connections}",
    effects.Bandwidth: "slowed {size} on {connections}",
    effects.Blackhole: "held {size} on {connections}",
    effects.Reset: "reset {connections}",
    effects.Refuse: "cut or turned away at least {connections}",  # A closed port keeps no count.
    effects.Truncate: "cut {connections} short",
    effects.Slice: "sliced {size} on {connections}",
    effects.SlowClose: "delayed the close of {connections}",
    effects.Corrupt: "changed {size} on {connections}",
    effects.Status: "answered {requests} with {effect.status}",
    effects.Delay: "delayed {requests}",
    effects.CutBody: "cut the reply to {requests}",
    effects.AlterBody: "altered the reply to {requests}",
}
_DATAGRAM_PHRASES: dict[type[Chance], str] = {
    effects.Latency: "delayed {datagrams}",
    effects.Loss: "dropped {datagrams}",
    effects.Duplicate: "duplicated {datagrams}",
}


def proof(fault: Fault[Any], *, of_datagrams: bool) -> Touched:
    effect = fault.effect
    if isinstance(effect, effects.Dns):
        phrase = "dropped {lookups}" if effect.answer == "drop" else "answered {lookups} with " + effect.answer.upper()
    else:
        phrase = (_DATAGRAM_PHRASES if of_datagrams else _PHRASES).get(type(effect), "touched {connections}")
    text = phrase.format(
        effect=effect,
        size=show(fault.size_bytes, "bytes"),
        connections=counted(fault.count, "connection"),
        requests=counted(fault.count, "request"),
        datagrams=counted(fault.count, "datagram"),
        lookups=counted(fault.count, "DNS look-up"),
    )
    return Touched(fault.count, f"{text}; {fault.remark}" if fault.remark else text)
