"""Making foreign text safe to show, and counts fit to read."""

import re

# Control characters, line and direction overrides, and what XML cannot hold.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out every character that a terminal would act on, except newline and tab."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 300) -> str:
    """Printable text on a single line of at most `limit` characters."""
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def counted(number: int, noun: str) -> str:
    """`1 request`, `8,000 requests`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
