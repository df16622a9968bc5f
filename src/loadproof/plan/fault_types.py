"""Each type of fault: what it is aimed at, and the keys that it needs and takes."""

import re
from typing import Literal, NamedTuple

from loadproof.language.units import parse_byte_rate, parse_bytes, parse_figure, parse_share

COMMON_KEYS = ("name", "type", "at")


class FaultType(NamedTuple):
    aim: Literal["link", "service"] | None  # The key that names what it hits.
    needs: tuple[str, ...]
    takes: tuple[str, ...] = ()
    protocols: tuple[str, ...] = ()  # Of the links that it works on.
    holds: str = ""  # What it must have to itself while it lasts, within its service.

    @property
    def keys(self) -> tuple[str, ...]:
        return (*filter(None, [self.aim]), *self.needs, *self.takes)


def _on_link(protocols: str, needs: str = "", takes: str = "") -> FaultType:
    return FaultType("link", ("duration", *needs.split()), (*takes.split(), "probability"), tuple(protocols.split()))


def _on_service(needs: str, takes: str = "", holds: str = "") -> FaultType:
    return FaultType("service", tuple(needs.split()), tuple(takes.split()), holds=holds)


FAULT_TYPES = {
    "latency": _on_link("tcp http udp", "delay", "jitter direction"),
    "bandwidth": _on_link("tcp http", "rate", "direction"),
    "blackhole": _on_link("tcp http", takes="direction"),
    "reset": _on_link("tcp http", takes="direction"),
    "refuse": _on_link("tcp http"),
    "truncate": _on_link("tcp http", "after", "direction"),
    "slice": _on_link("tcp http", "size", "delay direction"),
    "slow_close": _on_link("tcp http", "delay", "direction"),
    "corrupt": _on_link("tcp http", takes="direction"),
    "status": _on_link("http", "status", "retry_after body method path"),
    "delay": _on_link("http", "delay", "jitter method path"),
    "cut_body": _on_link("http", takes="after method path"),
    "alter_body": _on_link("http", "body", "find method path"),
    "loss": _on_link("udp", takes="direction"),
    "duplicate": _on_link("udp", takes="direction"),
    "dns": _on_link("udp", "answer", "domain"),
    "kill": _on_service("", "duration worker", holds="processes"),
    "terminate": _on_service("", "duration worker", holds="processes"),
    "pause": _on_service("duration", "worker", holds="processes"),
    "restart": _on_service("", "worker", holds="processes"),
    "unset_env": _on_service("duration variable", holds="processes"),
    "cpu": _on_service("duration cap", "floor", holds="CPU"),
    "memory": _on_service("duration cap", "floor", holds="memory"),
    "io": _on_service("duration cap", "floor", holds="I/O"),
    "descriptors": _on_service("duration cap", "floor", holds="descriptors"),
    "disk_full": _on_service("duration cap folder", "floor", holds="folder"),
    "corrupt_file": FaultType(None, ("duration", "file"), holds="file"),
    "remove_file": FaultType(None, ("duration", "file"), holds="file"),
    "function_error": _on_service("duration function", "error message probability"),
    "function_delay": _on_service("duration function delay", "jitter probability"),
    "hold_lock": _on_service("duration lock"),
    "hold_pool": _on_service("duration pool", "count"),
    "clock": _on_service("duration skew", holds="clock"),
    "command": FaultType(None, ("duration", "run", "undo"), ("proof",)),
}


def parse_amount(fault_type: str, key: str, text: str) -> float:
    """A resource fault's `cap` or `floor`, in cores, bytes, bytes a second or descriptors."""
    if fault_type == "cpu":
        if not re.fullmatch(r"[0-9.]+ *%?", text.strip()):
            raise ValueError(f'"{text[:80]}" is not a number of cores. Write it like 0.25, or 25% of one.')
        return parse_share(text) if text.strip().endswith("%") else parse_figure(text, "count")
    if fault_type == "descriptors":
        return parse_figure(text, "count")
    return parse_byte_rate(text) if (fault_type, key) == ("io", "cap") else parse_bytes(text)
