"""How much data a database held."""

import msgspec

from loadproof.evidence.events import Record


class TablesCounted(Record):
    """Before the load. Later loads on the same rig get the same count."""

    database: str
    rows: dict[str, int]  # Every table's.
    small: dict[str, str]  # The look-up tables, each with the plan's reason why it stays small.
    min_rows: int | None = None
    unmatched: list[str] = msgspec.field(default_factory=list)  # Entries of small_tables that name no table.
    seeded: dict[str, int] = msgspec.field(default_factory=dict)  # The rows that the seeder added.
