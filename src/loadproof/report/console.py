"""The Rich console that the summary and the live view write to."""

import os
from typing import TextIO

from rich.console import Console


class Output(Console):
    def __init__(self, file: TextIO) -> None:
        super().__init__(file=file, highlight=False, soft_wrap=True)

    def on_broken_pipe(self) -> None:
        """The reader has left, as `head` does. Rich would exit with 1 here, which means FAIL."""
        self.quiet = True
        discard(self.file.fileno())


def discard(descriptor: int) -> None:
    """Send the rest of a stream nowhere, so that flushing it at exit cannot fail."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, descriptor)
    os.close(nowhere)
