"""A plan that a program has built, as the tree that its file would give. So it meets the same checks."""

import os
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from loadproof.language.problems import PlanError, Problem
from loadproof.language.units import exact_text
from loadproof.plan.parsing import MAX_DEPTH
from loadproof.plan.tree import Document, Place, planted


def built_document(values: Mapping[str, Any], place: Place, folder: Path) -> Document:
    def as_written(value: object, depth: int) -> object:
        if depth > MAX_DEPTH:
            message = f"the plan nests deeper than {MAX_DEPTH} levels, or holds itself. Use a body file."
            raise PlanError([Problem(*place, "", message)])
        if isinstance(value, BaseModel):  # A section of another plan.
            value = value.model_dump(exclude_unset=True)
        if isinstance(value, Mapping):
            return {key: as_written(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [as_written(item, depth + 1) for item in value]
        if isinstance(value, timedelta):
            return f"{exact_text(value.total_seconds())}s"
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    return Document(planted(as_written(values, 0), place), place.source, folder)
