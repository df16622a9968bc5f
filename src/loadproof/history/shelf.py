"""A store's runs, as their result files have them. No evidence is read, so that a thousand runs are listed at once."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from loadproof.evidence.folder import Manifest, RunFolder
from loadproof.evidence.result import Result
from loadproof.history.naming import without_repeat
from loadproof.judge.verdict import COMPLETED
from loadproof.language.problems import PlanError

State = Literal["finished", "interrupted", "killed", "running", "damaged"]

_RESULT = msgspec.json.Decoder(Result)
_LOAD_SECTION = re.compile(r"^load:.*\n(?: .*\n)*", re.MULTILINE)


@dataclass(frozen=True)
class Trial:
    """What one test gave in one run: a result, or one for each repeat."""

    run: str
    test: str | None
    results: list[Result]
    load: str  # That section of its plan, as text.


@dataclass(frozen=True)
class Entry:
    id: str
    path: Path
    state: State
    manifest: Manifest | None = None
    result: Result | None = None
    note: str = ""
    trials: list[Trial] = field(default_factory=list)

    @property
    def name(self) -> str:
        """All runs of `loadproof load` have the same name, so their URL tells them apart."""
        if self.manifest is None:
            return self.id.partition("-")[2]
        if self.manifest.reproduce.startswith("loadproof load "):
            with suppress(ValueError):
                return " ".join(shlex.split(self.manifest.reproduce)[1:3])
        return self.manifest.name


def read_store(store: Path) -> list[Entry]:
    """The oldest first. Two runs can have the same number, if stores were put together."""
    matches = ((re.match(r"([0-9]+)-", path.name), path) for path in store.glob("*-*"))
    numbered = sorted((int(match[1]), path) for match, path in matches if match and path.is_dir())
    return [_entry(RunFolder(path)) for _, path in numbered]


def is_trusted(result: Result) -> bool:
    """Whether its figures are those of a whole run. It may well have failed."""
    return result.verdict != "ENVIRONMENT-BLOCKED" and not any(gate.blocks for gate in result.gates)


def _entry(folder: RunFolder) -> Entry:
    path, manifest = folder.path, None
    try:
        manifest = folder.manifest()
        if not (path / "result.json").exists():
            if folder.is_running():
                return Entry(path.name, path, "running", manifest)
            return Entry(path.name, path, "killed", manifest, note='it has no result. "loadproof report" makes one')
        result = _RESULT.decode((path / "result.json").read_bytes())
        return Entry(path.name, path, _state(result), manifest, result, trials=list(_trials(folder, manifest, result)))
    except PlanError as error:
        note = f"run.json: {error.problems[0].message.removesuffix(' Name a folder that a run made.')}"
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        note = f'its result cannot be read ({error}). "loadproof report" rebuilds it'
    return Entry(path.name, path, "damaged", manifest, note=note.removesuffix("."))


def _state(result: Result) -> State:
    gates = (gate for each in (result, *result.tests) for gate in each.gates)
    is_cut_short = any(gate.name == COMPLETED and gate.blocks for gate in gates)
    return "interrupted" if result.interrupted else "killed" if is_cut_short else "finished"


def _trials(folder: RunFolder, manifest: Manifest, result: Result) -> Iterator[Trial]:
    by_test: dict[str | None, Trial] = {}
    for place, own in list(zip(manifest.tests, result.tests, strict=False)) or [("", result)]:
        test = None if without_repeat(own.name) == manifest.name else without_repeat(own.name)
        if test not in by_test:
            load = _LOAD_SECTION.search(RunFolder(folder.path / place).plan_text())
            by_test[test] = Trial(folder.path.name, test, [], load[0] if load else "")
        by_test[test].results.append(own)
    yield from by_test.values()
