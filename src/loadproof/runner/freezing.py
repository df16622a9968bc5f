"""Writing a run's plans down before anything starts: one folder for each test and each repeat."""

import secrets
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from loadproof.evidence.folder import DEFAULT_STORE, Manifest, RunFolder, slug
from loadproof.evidence.secrets import Masker
from loadproof.language.problems import PlanError, Problem
from loadproof.modes.catalog import mode_of
from loadproof.plan.writing import plan_text
from loadproof.runner.environment import describe_environment
from loadproof.runner.reading import Changes, Checked


@dataclass(frozen=True)
class Options:
    command: Sequence[str] = ()  # The words after `loadproof` that name the plan.
    seed: int | None = None
    workers: int | None = None
    out: Path | None = None


class Frozen(NamedTuple):
    checked: Checked
    folder: RunFolder


def freeze(checked: Checked, changes: Changes, options: Options, masker: Masker) -> tuple[RunFolder, list[Frozen]]:
    """The run's folder, and each plan that is to run with its own."""
    folder = _new_folder(options.out or DEFAULT_STORE, checked.plan.name)
    seed = secrets.randbelow(10_000) if options.seed is None else options.seed

    def reproduce(only: Sequence[str]) -> str:
        words = list(options.command or ["run", str(folder.path / "plan.yaml")])
        flags = {"--set": changes.overrides, "--require": changes.require, "--allow": changes.allow, "--only": only}
        words += [word for flag, values in flags.items() for value in values for word in (flag, value)]
        words += ["--workers", str(options.workers)] * bool(options.workers)
        return shlex.join(["loadproof", *map(masker.clean, words), "--seed", str(seed)])

    manifest = Manifest(
        id=folder.path.name,
        name=checked.plan.name,
        mode=mode_of(checked.runs[0].plan).name,
        seed=seed,
        reproduce=reproduce(changes.only),
        environment=describe_environment(checked.folder, seed),
    )
    parts = list(_parts(checked))
    frozen, repeats = [], dict[str, list[int]]()
    for index, (name, run) in enumerate(parts):
        own = RunFolder(folder.path / f"tests/{index + 1}-{slug(name)}")
        again = reproduce([run.plan.name] if checked.tests else ())
        facts = {"id": f"{manifest.id}-{own.path.name}", "name": name, "mode": mode_of(run.plan).name}
        own.freeze(replace(manifest, **facts, reproduce=again, is_part=True), plan_text(run.tree, masker))
        frozen.append(Frozen(run, own))
        if run.plan.repeats > 1:
            repeats.setdefault(run.plan.name, []).append(index)
    whole = replace(
        manifest,
        tests=[str(each.folder.path.relative_to(folder.path)) for each in frozen],
        left_out=list(checked.left_out),
        grade=checked.plan.grade,
        repeats=repeats,
        eased=[masker.line(key) for key in checked.eased],
        waive={name: masker.line(reason) for name, reason in checked.plan.waive.items()},
    )
    folder.freeze(whole, plan_text(checked.tree, masker))
    return folder, frozen or [Frozen(checked, folder)]


def _new_folder(store: Path, name: str) -> RunFolder:
    try:
        return RunFolder.create(store, name)
    except OSError as error:
        message = f"no run folder can be made here: {error.strerror}. Name another place with --out."
        raise PlanError([Problem(str(store), None, "", message)]) from None


def _parts(checked: Checked) -> Iterator[tuple[str, Checked]]:
    """Each with its name. A plan that is just one run has none."""
    for run in checked.runs:
        name, times = run.plan.name, run.plan.repeats
        if times > 1:
            yield from ((f"{name} ({number} of {times})", run) for number in range(1, times + 1))
        elif checked.tests:
            yield name, run
