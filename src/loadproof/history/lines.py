"""Plain text for the terminal. Nothing in it is read as markup."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from rich.cells import cell_len
from rich.text import Text

from loadproof.language.text import one_line, printable
from loadproof.report.console import Output

Line = Sequence[str]  # Pieces. One that is a verdict, a mark or a status gets its colour.

_WIDEST_COLUMN = 48
_STYLES = {
    **dict.fromkeys(("PASS", "gone"), "green"),
    **dict.fromkeys(("FAIL", "new"), "bold red"),
    **dict.fromkeys(("????", "INCONCLUSIVE", "interrupted", "killed", "damaged", "known"), "yellow"),
    **dict.fromkeys(("WAIV", "running"), "cyan"),
    "ENVIRONMENT-BLOCKED": "magenta",
}


def columns(rows: Sequence[Sequence[str]], figures: Iterable[int] = ()) -> Iterator[Line]:
    """`figures` are the columns that align right."""
    right = set(figures)
    cleaned = [[one_line(cell, 1000) for cell in row] for row in rows]
    widths = [min(max(map(cell_len, column)), _WIDEST_COLUMN) for column in zip(*cleaned, strict=True)]
    for row in cleaned:
        pieces = []
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            gap = " " * (width - cell_len(cell))
            pieces += [gap, cell, "  "] if index in right else [cell, gap, "  "]
        yield pieces


def print_lines(lines: Iterable[Line], file: TextIO) -> None:
    whole = Text()
    for line in lines:
        text = Text.assemble(*((printable(piece), _STYLES.get(piece, "")) for piece in line))
        text.rstrip()
        whole.append_text(text).append("\n")
    Output(file).print(whole, end="")
