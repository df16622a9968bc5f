"""How much data a database held."""

from loadproof.evidence.events import Record


class TablesCounted(Record):
    """Before the load."""

    database: str
    rows: dict[str, int]  # Every table's.
    small: dict[str, str]  # The look-up tables, each with the plan's reason why it stays small.
    min_rows: int | None = None
