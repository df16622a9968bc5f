"""Data files (CSV and JSON Lines), read a row at a time and as people really save them.

The plan says which columns it uses. So the separator and the header line are not guessed: they are
the ones under which those columns exist.
"""

import csv
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from loadproof.language.encodings import open_text
from loadproof.language.problems import no_such
from loadproof.language.text import counted

MAX_LINE_CHARACTERS = 2**20
_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 100
_ARRAY = "this is a JSON array. Put one object on each line, as jq -c '.[]' does."


class DataFileError(ValueError):
    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class _Header:
    separator: str
    index: int  # Among the file's records.
    names: list[str]
    rows_alike: int
    is_padded: bool


def read_rows(path: Path, columns: Collection[str], whole: bool = False) -> Iterator[Any]:
    """Each row, as a map of `columns`. With `whole`, a JSON line is given complete."""
    try:
        with open_text(path) as file:
            if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
                rows = _json_rows(file, columns, whole)
            else:
                rows = _csv_rows(file, columns, whole)
            missing = object()
            if (first := next(rows, missing)) is missing:
                raise DataFileError(None, "it has no rows of data. Add some, or name another file.")
            yield first
            yield from rows
    except OSError as error:
        raise DataFileError(None, f"it cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise DataFileError(None, "it is not text. Save it as CSV or JSON Lines, in UTF-8.") from None


def _lines(file: TextIO) -> Iterator[str]:
    file.seek(0)
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise DataFileError(number, f"the line is over {MAX_LINE_CHARACTERS:,} characters. Shorten it.")
        if "\0" in line:
            raise UnicodeError
        yield line.lstrip("\ufeff").removesuffix("\x1a")


def _json_rows(file: TextIO, columns: Collection[str], whole: bool) -> Iterator[Any]:
    for number, line in enumerate(_lines(file), 1):
        if not line.strip():
            continue
        if line.strip() == "[":
            raise DataFileError(number, _ARRAY)
        try:
            row = json.loads(line)
            json.dumps(row, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise DataFileError(number, f"this is not JSON ({cause}). Put one whole value on each line.") from None
        if isinstance(row, list) and (whole or columns) and not all(name.isdigit() for name in columns):
            raise DataFileError(number, _ARRAY)
        if isinstance(row, dict):
            for name in columns:
                if name not in row:
                    raise DataFileError(number, no_such("field", name, row))
            yield row if whole else {name: row[name] for name in columns}
        else:
            yield row


def _csv_rows(file: TextIO, columns: Collection[str], whole: bool) -> Iterator[dict[str, str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    header = _find_header(file, columns)
    if whole:
        raise DataFileError(None, f"a template takes one column of a row. Columns: {', '.join(header.names)}.")
    positions = {name: _position(header, name) for name in columns}
    reader = csv.reader(_lines(file), delimiter=header.separator, skipinitialspace=True)
    for _ in islice(reader, header.index + 1):
        pass
    reader = csv.reader(
        islice(_lines(file), skipped := reader.line_num, None),
        delimiter=header.separator,
        skipinitialspace=True,
        strict=not header.is_padded,
    )
    while True:
        line = skipped + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            raise DataFileError(line, f'a quoted value is broken ({error}). Write a " within one as "".') from None
        filled = _trimmed(cells)
        if not filled or filled == header.names:
            continue
        if len(filled) > len(header.names) or len(cells) <= max(positions.values(), default=-1):
            raise DataFileError(
                line,
                f"the row has {counted(len(filled), 'value')} and the header has {len(header.names)}. "
                f"Complete or remove it, and quote any value that holds {header.separator!r}.",
            )
        yield {name: cells[at].strip() if header.is_padded else cells[at] for name, at in positions.items()}


def _find_header(file: TextIO, columns: Collection[str]) -> _Header:
    lines = list(islice(_lines(file), _LINES_SEARCHED))
    stated = re.fullmatch(r"\"?sep=(.)\"?\s*", lines[0]) if lines else None
    headers = [header for sep in (stated[1] if stated else _SEPARATORS) for header in _candidates(lines, sep)]
    if not headers:
        raise DataFileError(None, "it is empty. Add a header line and rows, or name another file.")

    def merit(header: _Header) -> tuple[int, bool, int, int]:
        named = {_folded(name) for name in header.names}
        found = sum(_folded(column) in named for column in columns)
        return found, len(header.names) > 1 and header.rows_alike > 0, header.rows_alike, len(header.names)

    best = max(headers, key=merit)
    for column in columns:
        if _folded(column) not in map(_folded, best.names):
            raise DataFileError(best.index + 1, no_such("column", column, best.names))
    return best


def _candidates(lines: list[str], separator: str) -> list[_Header]:
    try:
        records = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
    widths = [len(_trimmed(cells)) for cells in records]
    return [
        _Header(
            separator,
            index,
            _trimmed(cells),
            rows_alike=widths[index + 1 :].count(widths[index]),
            is_padded=any(cell != cell.strip() for cell in cells),
        )
        for index, cells in enumerate(records)
        if widths[index]
    ]


def _position(header: _Header, column: str) -> int:
    exact = [at for at, name in enumerate(header.names) if name == column]
    found = exact or [at for at, name in enumerate(header.names) if _folded(name) == _folded(column)]
    if len(found) > 1:
        raise DataFileError(header.index + 1, f'two columns are named "{column}". Rename one of them.')
    return found[0]


def _trimmed(cells: list[str]) -> list[str]:
    filled = [cell.strip() for cell in cells]
    while filled and not filled[-1]:
        filled.pop()
    return filled


def _folded(name: str) -> str:
    """`First Name` answers to `first_name`."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")
