"""What a plan says of the data in a database: how much there must be, and how to make it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, WithJsonSchema

from loadproof.language.templates import parse_template, whole_field
from loadproof.plan.fields import AlsoWrittenAs, Section, Share, SomeSeconds, Text, short_for, typed_json

MAX_ROWS = 1_000_000_000
ROW = "row"  # The template for a seeded row's number.


def parse_rows(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,30}|[0-9]{1,3}([,_][0-9]{3}){1,9}", text.strip()):
        raise ValueError(f'"{text[:80]}" is not a number of rows. Write one, such as 100000, or "{{{{run.size}}}}".')
    if (rows := int(text.replace(",", ""))) > MAX_ROWS:
        raise ValueError(f'"{text}" is over the limit of {MAX_ROWS:,} rows. Use fewer.')
    return rows


def _rows(value: object) -> int | str:
    return str(value) if isinstance(value, str) and whole_field(parse_template(value)) else parse_rows(str(value))


def _rows_or_share(value: object) -> int | str:
    return str(value) if re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,6})?%", str(value)) else _rows(value)


@dataclass(frozen=True)
class RowValue:
    """JSON whose text may hold {{row}}, which no other part of a plan knows. So its templates are checked apart."""

    json: Any


def _row_value(value: object) -> RowValue:
    return value if isinstance(value, RowValue) else RowValue(typed_json(value))


def _column(value: object) -> object:
    if isinstance(value, Mapping | Section):
        return value
    return {"choice" if isinstance(value, list | tuple) else "value": value}


_COUNT = {"type": ["integer", "string"]}
Rows = Annotated[int | str, BeforeValidator(_rows), WithJsonSchema(_COUNT)]
RowsOrShare = Annotated[int | str, BeforeValidator(_rows_or_share), WithJsonSchema(_COUNT)]
Cell = Annotated[RowValue, PlainValidator(_row_value), PlainSerializer(lambda cell: cell.json), WithJsonSchema({})]
Whole = Annotated[int, Field(ge=-(2**62), le=2**62)]


class SeededColumn(Section):
    """One of value, choice, int, fake and default. A plain value alone is its value, and a list its choice."""

    value: Cell | None = Field(None, description="{{row}} in it counts the seeded rows from 1.")
    choice: tuple[Cell, ...] | None = None
    span: tuple[Whole, Whole] | None = Field(None, alias="int", description="[lowest, highest]")
    fake: Text | None = Field(None, description="The name of a Faker provider, such as iban.")
    default: bool = Field(False, description="Leave it to the database.")
    skew: float | None = Field(None, ge=0, le=10, description="Zipf's exponent. 0 is even.")
    nulls: Share = Field(0.0, description="The share of rows in which it is NULL.")


class SeededTable(Section):
    """A number alone is its rows."""

    rows: RowsOrShare | None = Field(None, description="How many to add, or a share of the seed's rows, such as 10%.")
    columns: dict[
        Text,
        Annotated[
            SeededColumn, BeforeValidator(_column), AlsoWrittenAs({"type": ["string", "number", "boolean", "array"]})
        ],
    ] = {}


class Seed(Section):
    """Synthetic rows, added between the setup and the start of the first service in used_by. A number is its rows."""

    rows: Rows | None = Field(None, description="To add to each table that is not small. By default, min_rows.")
    tables: dict[Text, Annotated[SeededTable, short_for("rows"), AlsoWrittenAs(_COUNT)]] = {}
    skew: float = Field(1.0, ge=0, le=10, description="Zipf's exponent for foreign keys. 0 is even.")
    batch: int = Field(5000, ge=1, le=100_000, description="Rows that are made and committed at a time.")
    timeout: SomeSeconds = 600.0


class Tables(Section):
    min_rows: Rows | None = Field(None, description="What every table must hold before the load.")
    small_tables: dict[Text, Text] = Field({}, description="A table, or a pattern with *, to why it stays small.")
    seed: Annotated[Seed, short_for("rows"), AlsoWrittenAs(_COUNT)] | None = None

    def why_small(self, table: str) -> str | None:
        patterns = (reason for pattern, reason in self.small_tables.items() if names_table(pattern, table))
        return self.small_tables.get(table) or next(patterns, None)


def names_table(pattern: str, table: str) -> bool:
    return pattern == table or ("*" in pattern and fnmatchcase(table, pattern))
