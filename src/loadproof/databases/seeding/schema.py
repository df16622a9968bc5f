"""A database's schema, as far as the seeder must know it, and what the seeder asks of each kind of database."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, Protocol

Value = str | int | float | bytes | None  # As both drivers take it. A time is text.
Kind = Literal[
    "integer", "decimal", "boolean", "text", "uuid", "date", "timestamp", "time",
    "interval", "json", "bytes", "address", "array", "unknown",
]  # fmt: skip
Columns = tuple[str, ...]


class SeedError(Exception):
    """Why the rows cannot be made, with the fix."""


@dataclass
class Column:
    name: str
    kind: Kind
    declared: str
    is_nullable: bool = True
    has_default: bool = False
    is_generated: bool = False
    sequence: str | None = None
    places: int = 0  # Digits after the point.
    low: Fraction | None = None  # Both are inclusive. For a time they are seconds since 1970.
    high: Fraction | None = None
    shortest: int = 0
    longest: int | None = None
    choices: tuple[Value, ...] | None = None


@dataclass(frozen=True)
class Unique:
    columns: Columns
    is_plain: bool = True  # It covers all rows, and the columns themselves rather than expressions of them.


@dataclass(frozen=True)
class Reference:
    """A foreign key."""

    columns: Columns
    parent: str
    parent_columns: Columns
    name: str = ""


@dataclass(frozen=True)
class Comparison:
    """A CHECK between two columns of a row."""

    left: str
    operator: str
    right: str


@dataclass
class Table:
    name: str
    sql: str
    columns: dict[str, Column]
    uniques: list[Unique] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    constraints: dict[str, str] = field(default_factory=dict)  # Definitions by name, to explain a refusal.

    def columns_in(self, text: str) -> Columns:
        """Those that a piece of SQL, or a message, names."""
        return tuple(name for name in self.columns if re.search(rf"(?<!\w){re.escape(name)}(?![\w(])", text, re.I))

    def place(self, columns: Iterable[str]) -> str:
        names = list(columns)
        return f"{self.name}.{names[0]}" if len(names) == 1 else f"{self.name} ({', '.join(names)})"

    def key(self, columns: Sequence[str] = ()) -> str:
        """Where a plan overrides these columns."""
        return f"seed.tables.{self.name}.columns" + (f".{columns[0]}" if len(columns) == 1 else "")


class Store(Protocol):
    """What differs between PostgreSQL and SQLite. Its methods raise their driver's errors."""

    def read_schema(self) -> dict[str, Table]: ...

    def as_key(self, column: Column) -> str:
        """The expression that reads a column as a Value."""

    def insert(self, table: Table, columns: Columns, rows: Sequence[Sequence[Value]], may_clash: bool) -> int:
        """One batch. With `may_clash`, rows that would break a unique key are left out. Gives how many went in."""

    def suspend(self, table: Table, reference: Reference) -> None:
        """Let rows refer to others that are yet to come, until `resume`."""

    def resume(self) -> None: ...

    def finish(self, table: Table) -> None:
        """Leave a filled table as the service would have: sound, with its sequences and statistics up to date."""

    def settle(self) -> None:
        """Do now whatever the writing would otherwise cause during the load."""

    def explain(self, table: Table, error: Exception) -> tuple[str, Columns]:
        """A refusal in one line, and the columns that it concerns."""
