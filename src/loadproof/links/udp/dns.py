"""Reading the question of a DNS query, and refusing it (RFC 1035, 4.1). Nothing else of DNS is needed here."""

import struct
from fnmatch import fnmatchcase
from typing import NamedTuple

_HEADER = struct.Struct("!6H")
_IS_REPLY, _OPCODE, _RECURSION_DESIRED, _RECURSION_AVAILABLE = 0x8000, 0x7800, 0x0100, 0x0080
_CODES = {"servfail": 2, "nxdomain": 3}
_LONGEST_LABEL = 63


class Query(NamedTuple):
    identity: int
    flags: int
    name: str  # In lower case, with no dot at the end.
    question: bytes

    def is_for(self, domain: str | None) -> bool:
        return not domain or fnmatchcase(self.name, domain.lower().removesuffix("."))

    def refusal(self, answer: str) -> bytes:
        flags = _IS_REPLY | _RECURSION_AVAILABLE | (self.flags & _RECURSION_DESIRED) | _CODES[answer]
        return _HEADER.pack(self.identity, flags, 1, 0, 0, 0) + self.question


def read_query(datagram: bytes) -> Query | None:
    if len(datagram) <= _HEADER.size:
        return None
    identity, flags, questions, *_ = _HEADER.unpack_from(datagram)
    if flags & (_IS_REPLY | _OPCODE) or questions != 1:
        return None
    labels = []
    at = _HEADER.size
    while at < len(datagram) and 0 < (size := datagram[at]) <= _LONGEST_LABEL:
        labels.append(datagram[at + 1 : at + 1 + size])
        at += 1 + size
    end = at + 5  # The empty label, the type and the class.
    if end > len(datagram) or datagram[at]:
        return None
    return Query(identity, flags, b".".join(labels).lower().decode("latin-1"), datagram[_HEADER.size : end])
