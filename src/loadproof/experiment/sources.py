"""A plan's data, made ready for workers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loadproof.evidence.secrets import is_credential
from loadproof.formats.rows import read_rows
from loadproof.plan.references import fields_in
from loadproof.plan.sections import SharedSections, Source
from loadproof.traffic.data import write_rows
from loadproof.traffic.workload import SourceSpec


def used_paths(plan: SharedSections) -> dict[str, set[tuple[str, ...]]]:
    """For each source that a template names, what is looked up within its values. Python can take any, whole."""
    used: dict[str, set[tuple[str, ...]]] = {name: {()} for name in plan.data if plan.has_python}
    for field in fields_in(plan.journeys, plan.login, plan.teardown, plan.http, plan.identities):
        if field.root in plan.data:
            used.setdefault(field.root, set()).add(field.path[1:])
    return used


def rows_of(source: Source, paths: set[tuple[str, ...]], folder: Path) -> Iterator[Any]:
    assert source.file is not None
    return read_rows(folder / source.file, sorted({path[0] for path in paths if path}), whole=() in paths)


def compile_sources(plan: SharedSections, folder: Path, scratch: Path) -> Iterator[tuple[str, SourceSpec]]:
    for name, paths in used_paths(plan).items():
        source = plan.data[name]
        order = source.order or ("zipf" if source.skew else "cycle" if source.file else "random")
        skew = source.skew or 1.0
        secret = tuple(sorted(path for path in paths if is_credential((name, *path)[-1])))
        if source.file is not None:
            file, size = write_rows(rows_of(source, paths, folder), scratch / f"data-{name}")
            yield name, SourceSpec(order, size, skew, file=file, secret_paths=secret)
        elif source.span:
            yield name, SourceSpec(order, source.span[1] - source.span[0] + 1, skew, lowest=source.span[0])
        elif source.choice:
            yield name, SourceSpec(order, len(source.choice), skew, values=source.choice, secret_paths=secret)
        else:
            yield name, SourceSpec("uuid", 0)
