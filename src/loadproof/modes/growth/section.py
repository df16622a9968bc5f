"""The plan's section for one load at several sizes of data."""

from itertools import pairwise
from typing import Annotated

from pydantic import AfterValidator, Field

from loadproof.plan.fields import Many, Name, Section

_MOST_SIZES = 10
_MOST_SIZE = 10**12


def _sizes(sizes: tuple[int, ...]) -> tuple[int, ...]:
    if not 2 <= len(sizes) <= _MOST_SIZES:
        raise ValueError(f"growth shows between sizes. Give 2 to {_MOST_SIZES}, such as [1000, 10000, 100000].")
    for smaller, larger in pairwise(sorted(sizes)):
        if larger < 2 * smaller:
            raise ValueError(f"{smaller} and {larger} are too close to tell growth from noise. Double each at least.")
    return tuple(sorted(sizes))


class Growth(Section):
    """The load, once for each size, on a fresh rig. Templates find the size as {{run.size}}."""

    sizes: Annotated[tuple[Annotated[int, Field(ge=1, le=_MOST_SIZE)], ...], AfterValidator(_sizes)] = (
        1000,
        10_000,
        100_000,
    )
    bounds: Many[Name] = Field((), description="Data of the kind int, whose highest value is to be the size.")
