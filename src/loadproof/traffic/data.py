"""Drawing values for templates. Workers split ordered data by position, so no row is used twice."""

import math
import os
import struct
import weakref
from array import array
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import count
from pathlib import Path
from random import Random
from typing import Any
from uuid import UUID

import msgspec

from loadproof.traffic.workload import RowFile, SourceSpec

Draw = Callable[[], Any]

_CACHED_ROWS = 2048
_SPAN = struct.Struct("QQ")


class OutOfDataError(Exception):
    """A `unique` source has given all that it had."""


def write_rows(rows: Iterable[Any], stem: Path) -> tuple[RowFile, int]:
    """Store rows so that any worker can read any one of them, and give their number."""
    file = RowFile(f"{stem}.rows", f"{stem}.offsets")
    encoder = msgspec.json.Encoder()
    size = position = 0
    with _private(file.rows_path) as content, _private(file.offsets_path) as offsets:
        offsets.write(array("Q", [0]))
        for row in rows:
            position += content.write(encoder.encode(row))
            offsets.write(array("Q", [position]))
            size += 1
    return file, size


def make_draw(name: str, source: SourceSpec, seed: int, worker: int, workers: int) -> Draw:
    random = Random(f"{seed} {name} {worker} {workers}")
    size, lowest = source.size, source.lowest
    if source.order == "uuid":
        return lambda: str(UUID(int=random.getrandbits(128), version=4))
    if source.order == "random" and lowest is not None and size < 2**40:
        uniform = random.random
        return lambda: lowest + int(uniform() * size)

    position: Callable[[], int]
    turn = count(worker, workers).__next__
    match source.order:
        case "random":
            position = lambda: random.randrange(size)  # noqa: E731
        case "zipf":
            position = zipf(size, source.skew, random)
        case "cycle":
            position = lambda: turn() % size  # noqa: E731
        case "unique":

            def position() -> int:
                if (index := turn()) >= size:
                    raise OutOfDataError(f'data "{name}" ran out after its {size:,} unique values')
                return index

    if lowest is not None:
        return lambda: lowest + position()
    row = _row_reader(source.file) if source.file else source.values.__getitem__
    return lambda: row(position())


def zipf(size: int, skew: float, random: Random) -> Callable[[], int]:
    """Positions from 0, where the k-th is drawn in proportion to 1/k**skew.

    This is rejection-inversion (Hörmann and Derflinger, 1996), which needs no table.
    """
    power = 1 - skew

    def area(x: float) -> float:
        return math.expm1(power * math.log(x)) / power if power else math.log(x)

    def inverse(y: float) -> float:
        return math.exp(math.log1p(max(power * y, -1 + 1e-16)) / power if power else y)

    low, high = area(1.5) - 1, area(size + 0.5)

    def draw() -> int:
        while True:
            y = random.uniform(low, high)
            rank = min(max(round(inverse(y)), 1), size)
            if y >= area(rank + 0.5) - rank**-skew:
                return rank - 1

    return draw


def _private(path: str) -> Any:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb")


def _row_reader(file: RowFile) -> Callable[[int], Any]:
    rows = os.open(file.rows_path, os.O_RDONLY)
    offsets = os.open(file.offsets_path, os.O_RDONLY)

    @lru_cache(_CACHED_ROWS)
    def row(index: int) -> Any:
        start, end = _SPAN.unpack(os.pread(offsets, _SPAN.size, index * 8))
        return msgspec.json.decode(os.pread(rows, end - start, start))

    for descriptor in (rows, offsets):
        weakref.finalize(row, os.close, descriptor)
    return row
