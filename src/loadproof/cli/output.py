"""Standard output, whatever its encoding and however soon its reader leaves."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import TextIO

from loadproof.report.console import discard


@contextmanager
def standard_output() -> Iterator[TextIO]:
    try:
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        yield sys.stdout
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has left, as `head` does. The verdict stands.
        discard(sys.stdout.fileno())
