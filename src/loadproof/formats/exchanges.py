"""A request as a recording, a collection or a log has it, with as much of its reply as is known."""

from typing import NamedTuple

Pairs = tuple[tuple[str, str], ...]


class Reply(NamedTuple):
    status: int
    headers: Pairs = ()
    body: bytes | None = None  # Unpacked. None if it was not recorded.


class Exchange(NamedTuple):
    method: str  # In capitals.
    url: str  # Whole, or only its path and query; with its escapes.
    headers: Pairs = ()
    body: bytes = b""
    at: float | None = None  # When it began, in seconds. Only differences mean anything.
    seconds: float | None = None  # How long it took.
    reply: Reply | None = None
    line: int | None = None  # In its file.
    name: str = ""  # What its author called it.
