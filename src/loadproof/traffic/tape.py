"""A tape holds a replay's requests: scrubbed, in order, and with their due times.

The runner writes it as a series of small blocks, each with its length before it. A worker decodes one between two
requests.
"""

import os
import struct
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from loadproof.traffic.workload import Pairs

BLOCK_REQUESTS = 128
BLOCK_BYTES = 2**18

_LENGTH = struct.Struct("<I")


class Taped(Struct, array_like=True, omit_defaults=True, gc=False):
    due: float  # In seconds from the end of the warm-up.
    kind: int  # Its place among the replay's kinds.
    path: str
    query: str = ""
    headers: Pairs = ()
    body: bytes = b""


def packed(block: list[Taped]) -> bytes:
    content = msgspec.msgpack.encode(block)
    return _LENGTH.pack(len(content)) + content


def blocks_of(descriptor: int) -> Iterator[list[Taped]]:
    """The workers share the descriptor, so none may use its position."""
    decode = msgspec.msgpack.Decoder(list[Taped]).decode
    offset = 0
    while start := os.pread(descriptor, _LENGTH.size, offset):
        [length] = _LENGTH.unpack(start)
        yield decode(os.pread(descriptor, length, offset + _LENGTH.size))
        offset += _LENGTH.size + length
