"""The statements that a load caused. Their text has no values in it, and is masked."""

import msgspec
from msgspec import Struct

from loadproof.evidence.events import Record


class Walk(Struct, frozen=True):
    """The table in which a statement visited the most rows."""

    table: str
    columns: list[str]  # Those that decided which rows were kept, in the order for an index.
    is_plain: bool = True  # They are compared as they are, so an ordinary index would serve.


class Statement(Struct, omit_defaults=True):
    """All executions of one statement. The figures are totals."""

    text: str
    calls: float
    rows: float | None = None  # Visited. None if that could not be measured.
    returned: float = 0.0  # Or changed.
    variance: float = 0.0  # Of `calls`, where they were worked out from a sample.
    plan: list[str] = msgspec.field(default_factory=list)
    walk: Walk | None = None
    is_estimate: bool = False  # Its rows were worked out from the steps that SQLite took.
    is_nested: bool = False  # A function, a trigger or a foreign key ran it, not the service.
    is_read: bool = False
    key: str = ""  # The same in every run. Empty for the entry that stands for all the lesser statements.


class QueriesWatched(Record):
    """The load is to end with a QueriesRecorded for each of these."""

    databases: list[str]


class QueriesRecorded(Record):
    """From the end of the warm-up to the end of the drain."""

    database: str
    statements: list[Statement]
    problem: str = ""  # Why these may not be all.


class StepTraced(Record):
    """What one request of a step caused when it was sent alone, after the load: calls and rows, by statement's key."""

    database: str
    step: int
    shares: dict[str, tuple[float, float]]
