"""The stored runs that stand for one build. They are judged anew from their evidence, and only read."""

import dataclasses
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from loadproof.evidence.events import Terms
from loadproof.evidence.folder import Manifest, RunFolder
from loadproof.history.naming import exists, find_run, without_repeat
from loadproof.judge.verdict import Course, with_waivers
from loadproof.language.criteria import Criterion
from loadproof.language.problems import PlanError, Problem
from loadproof.modes.catalog import MODES
from loadproof.modes.compare.samples import Sample, sample_of
from loadproof.modes.mode import Judgement


@dataclass(frozen=True)
class StoredRun:
    """One run on one rig: a whole folder, or one of its tests."""

    folder: RunFolder
    manifest: Manifest
    label: str
    test: str | None  # None in a plan without tests.

    @property
    def identity(self) -> tuple[str, int, str | None]:
        """The same for a copy of its folder."""
        return self.manifest.id, self.manifest.seed, self.manifest.environment.get("started")


def read_side(names: str, store: Path, argument: str) -> list[StoredRun]:
    """`names` has commas between its runs. One that is named twice counts once."""
    listed = (
        [names] if "," in names and exists(Path(names)) else [name.strip() for name in names.split(",") if name.strip()]
    )
    if not listed:
        raise PlanError([Problem(argument, None, "", "it names no run. Write 7, or several as 7,8,9.")])
    runs = (run for name in listed for run in _runs_in(RunFolder(find_run(name, store))))
    return list({run.identity: run for run in runs}.values())


def read_sample(run: StoredRun, measure: Criterion) -> tuple[Sample, Terms | None]:
    course = Course()
    stream = course.follow(run.folder.events())
    next(stream, None)
    terms, reproduce = course.terms, run.manifest.reproduce
    if terms is None:
        sample = Sample(run.label)
    elif run.manifest.mode == "load":
        sample = sample_of(run.label, terms, stream, measure, reproduce)
    else:
        sample = _of_capacity(run.label, terms, MODES["capacity"].judge(terms, stream, reproduce))
    deque(stream, maxlen=0)
    completed = course.gate()
    flaw = course.blocked.reason if course.blocked else completed.reason if completed.blocks else sample.flaw
    gates = [completed, *with_waivers(sample.judgement.gates, terms.waive if terms else {})]
    return dataclasses.replace(sample, judgement=dataclasses.replace(sample.judgement, gates=gates), flaw=flaw), terms


def _of_capacity(label: str, terms: Terms, judgement: Judgement) -> Sample:
    shut = (gate.reason for gate in judgement.gates if gate.blocks and gate.name not in terms.waive)
    low, high = judgement.metrics.get("capacity"), judgement.metrics.get("capacity_high")
    doubt = "is only a lower bound, since no level was seen to break" * (high is None)
    return Sample(label, judgement, low, doubt, next(shut, ""), bracket=high / low if low and high else 1)


def _runs_in(folder: RunFolder) -> Iterator[StoredRun]:
    manifest = folder.manifest()
    if folder.is_running():
        raise PlanError([Problem(str(folder.path), None, "", "this run is still going on. Wait for it, or stop it.")])
    if not manifest.tests:
        yield StoredRun(folder, manifest, manifest.id, None)
    parts = [(own := RunFolder(folder.path / place), own.manifest()) for place in manifest.tests]
    has_only_repeats = all(without_repeat(part.name) == manifest.name for _, part in parts)
    for own, part in parts:
        test = without_repeat(part.name)
        yield StoredRun(own, part, manifest.id + part.name.removeprefix(test), None if has_only_repeats else test)
