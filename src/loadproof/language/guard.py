"""Traffic goes only to this machine's loopback, unless a host was allowed by name.

The guard reads names and never resolves them: a look-up is traffic too, and its answer can change.
"""

import re
from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address

from loadproof.language.urls import Origin


def is_localhost(host: str) -> bool:
    """Whether a name is reserved for loopback (RFC 6761). The client never asks DNS about these."""
    return re.fullmatch(r"(?:.+\.)?localhost\.?", host) is not None


def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return is_localhost(host)
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped.is_loopback
    return address.is_loopback


def parse_allowance(text: str) -> tuple[str, int | None]:
    """The host of an `allow` entry, and its port if it names one."""
    entry = text.strip().lower()
    if entry.count(":") > 1 and re.fullmatch(r"[0-9a-f:.]+", entry):
        return entry, None
    match = re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::([0-9]{1,5}))?", entry)
    if not match:
        raise ValueError(
            f'"{text[:80]}" is not a host. Name one host, such as staging.example.com or '
            "staging.example.com:8443, with no scheme, path or wildcard."
        )
    host = match[1] or match[2].rstrip(".").encode("idna").decode()
    return host, int(match[3]) if match[3] else None


def permits(origin: Origin, allowed: Iterable[str]) -> bool:
    if origin.socket or is_loopback(origin.host):
        return True
    host = origin.host.rstrip(".")
    return any(parse_allowance(entry) in ((host, None), (host, origin.port)) for entry in allowed)


def refusal(origin: Origin) -> str:
    return (
        f"{origin.host} is not this machine's loopback, so nothing is sent to it. If it is yours to load, "
        f'pass --allow {origin.host} or put "allow: [{origin.host}]" in the plan.'
    )
