"""The secrets that a plan brings into a run, as far as they can be known before it starts."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from loadproof.evidence.secrets import is_credential
from loadproof.language.encodings import decode_text
from loadproof.language.templates import Field, fields_of, parse_template
from loadproof.plan.references import fields_in
from loadproof.plan.sections import SharedSections
from loadproof.plan.writing import literal_secrets


def environment_used(plan: SharedSections, folder: Path) -> dict[str, str]:
    fields: list[Field] = list(fields_in(plan.model_copy(update={"tests": {}})))
    for service in plan.services.values():
        for file in service.files:
            with suppress(OSError, ValueError):
                fields += fields_of(parse_template(decode_text((folder / file).read_bytes())))
    never_sent = _variables(fields_in([journey for journey in plan.journeys.values() if not journey.weight]))
    return {name: os.environ.get(name, "") for name in _variables(fields) if name in os.environ or name in never_sent}


def _variables(fields: Iterable[Field]) -> list[str]:
    return sorted({field.path[1] for field in fields if field.root == "env" and len(field.path) > 1})


def secrets_of(plan: SharedSections, folder: Path) -> Iterator[str]:
    yield from environment_used(plan, folder).values()
    yield from literal_secrets(plan.model_dump(exclude_unset=True))
    # Services inherit the whole environment, and may print it.
    yield from (
        value for name, value in os.environ.items() if is_credential(name) and name != "PWD" and len(value) >= 8
    )
