"""Opening text files as people save them: with a byte-order mark, as UTF-16, or from Windows."""

import codecs
from pathlib import Path
from typing import TextIO

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of_start(start: bytes) -> str | None:
    """The encoding that a file's first bytes give away, if any."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    even, odd = start[:4096:2].count(0), start[1:4096:2].count(0)
    if max(even, odd) > len(start[:4096]) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def decode_text(content: bytes) -> str:
    try:
        return content.decode(encoding_of_start(content) or "utf-8")
    except UnicodeDecodeError:
        return content.decode(encoding_of_start(content) or "cp1252")


def open_text(path: Path) -> TextIO:
    """Open a file of any size. What is not Unicode is read as Windows-1252."""
    with path.open("rb") as file:
        encoding = encoding_of_start(file.read(4096))
        if encoding is None:
            file.seek(0)
            try:
                for _ in codecs.iterdecode(iter(lambda: file.read(2**20), b""), "utf-8"):
                    pass
                encoding = "utf-8"
            except UnicodeDecodeError:
                encoding = "cp1252"
    return path.open(encoding=encoding, newline="")
