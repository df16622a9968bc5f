"""What a mode hands to the reports: blocks that any renderer can draw without knowing the mode."""

from dataclasses import dataclass

from loadproof.evidence.result import Result
from loadproof.language.units import Unit


@dataclass(frozen=True)
class Headline:
    """The few figures to read first, as label and text."""

    figures: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Row:
    cells: tuple[str, ...]
    notes: tuple[str, ...] = ()  # Shown under the row.


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    text_columns: int = 1  # The first columns are words; the rest are figures.


@dataclass(frozen=True)
class Series:
    """One value for each slot of a timeline. `None` is a gap, and is drawn as one."""

    label: str
    values: tuple[float | None, ...]
    is_reference: bool = False  # Something to compare with, such as the planned rate.
    is_trouble: bool = False
    is_main: bool = False  # One of the few that a terminal has room for.


@dataclass(frozen=True)
class Panel:
    title: str
    unit: Unit
    series: tuple[Series, ...]


@dataclass(frozen=True)
class Band:
    label: str
    start: float
    end: float
    is_trouble: bool = False
    lane: str = ""  # The name of something that was done to the service, such as a fault.
    is_aftermath: bool = False  # Of that.


@dataclass(frozen=True)
class Timeline:
    """Panels over one time axis, in seconds. Slots begin at multiples of their length."""

    title: str
    start: float
    end: float
    slot_seconds: float
    panels: tuple[Panel, ...]
    bands: tuple[Band, ...]


@dataclass(frozen=True)
class Distribution:
    title: str
    times_ms: tuple[tuple[float, int], ...]
    marks: tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Code:
    title: str
    text: str


@dataclass(frozen=True)
class Remark:
    label: str
    text: str
    detail: str = ""


@dataclass(frozen=True)
class Remarks:
    title: str
    remarks: tuple[Remark, ...]


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str = ""  # Shown on pointing at it.
    is_trouble: bool = False


@dataclass(frozen=True)
class Curve:
    """One figure against another. Each line's points are joined in their order. Only the HTML report draws it."""

    title: str
    x_title: str
    x_unit: Unit
    y_title: str
    y_unit: Unit
    lines: tuple[tuple[str, tuple[Point, ...]], ...]  # Each with its label.
    marks: tuple[tuple[str, float], ...] = ()  # Labelled places on the x axis.


Block = Headline | Remarks | Table | Timeline | Distribution | Curve | Code


@dataclass(frozen=True)
class Account:
    """A result with all that the reports show beside it."""

    result: Result
    subject: str = ""  # What was done, in one line.
    blocks: tuple[Block, ...] = ()
    plan_text: str = ""
    environment: tuple[tuple[str, str], ...] = ()
    tests: tuple["Account", ...] = ()
