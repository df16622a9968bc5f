"""The API documents that a project keeps."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from loadproof.authoring.project.files import files_in
from loadproof.formats.kinds import kind_of
from loadproof.language.problems import PlanError

_MAX_BYTES = 2**24


def api_documents(folder: Path) -> Iterator[Path]:
    """Those with a telling name first, and then the nearest."""
    candidates = files_in(folder, ".json", ".yaml", ".yml")
    for path in sorted(candidates, key=lambda path: not re.search(r"(?i)openapi|swagger", path.name)):
        with suppress(PlanError, OSError):
            if path.stat().st_size <= _MAX_BYTES and "lock" not in path.stem and kind_of(path) == "openapi":
                yield path
