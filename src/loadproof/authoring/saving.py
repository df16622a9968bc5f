"""Putting new files on disk: all of them or none, and never over anything."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from loadproof.language.problems import PlanError, Problem


def refuse_existing(paths: Iterable[Path], fix: str) -> None:
    taken = [path for path in paths if os.path.lexists(path)]
    if taken:
        message = f"it exists already, and init overwrites nothing. {fix}"
        raise PlanError(Problem(str(path), None, "", message) for path in taken)


def save_new(files: Mapping[Path, bytes]) -> None:
    with ExitStack() as undo:
        for path, content in files.items():
            try:
                for folder in reversed([each for each in path.parents if not each.exists()]):
                    with suppress(FileExistsError):  # As is new/.. once new has been made.
                        folder.mkdir()
                        undo.callback(folder.rmdir)
                with path.open("xb") as file:
                    undo.callback(path.unlink)
                    file.write(content)
            except OSError as error:
                message = f"it cannot be written: {error.strerror}. Nothing was kept. Choose a place with --output."
                raise PlanError([Problem(str(path), None, "", message)]) from None
        undo.pop_all()
