"""A line of the table that the benchmark prints."""

from typing import NamedTuple


class Line(NamedTuple):
    case: str
    measured: str
    target: str = ""
    met: bool | None = None


def ratio_line(case: str, ratio: float, least: float) -> Line:
    return Line(case, f"{ratio:.2f} times", f"at least {least:g}", ratio >= least)
