"""Running checked plans: freeze them, record each on a fresh rig, and publish one account."""

import asyncio
import os
import secrets
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from loadproof.evidence import events
from loadproof.evidence.display import Account
from loadproof.evidence.folder import DEFAULT_STORE, Manifest, RunFolder, slug
from loadproof.evidence.result import Result
from loadproof.evidence.secrets import Masker
from loadproof.experiment.confidential import secrets_of
from loadproof.experiment.context import Context
from loadproof.language.problems import PlanError, Problem
from loadproof.modes.catalog import Plan, mode_of
from loadproof.plan.parsing import read_document
from loadproof.plan.writing import literal_secrets, plan_text
from loadproof.runner.accounts import publish
from loadproof.runner.environment import describe_environment
from loadproof.runner.reading import Changes, Checked, check, document_of
from loadproof.runner.signals import Signals

MAX_WORKERS = 256
MAX_SEED = 2**63 - 1


@dataclass(frozen=True)
class Options:
    command: Sequence[str] = ()  # The words after `loadproof` that name the plan.
    seed: int | None = None
    workers: int | None = None
    out: Path | None = None


def run(
    plan: Plan | str | os.PathLike[str],
    *,
    overrides: Sequence[str] = (),
    require: Sequence[str] = (),
    allow: Sequence[str] = (),
    only: Sequence[str] = (),
    approve: bool = False,
    seed: int | None = None,
    workers: int | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Result:
    """Run a plan, or a plan file, and give its result. The arguments are those of `loadproof run`.

    It prints nothing. If the plan cannot run, it raises PlanError, and nothing has been started.
    """
    changes = Changes(_listed(overrides), _listed(require), _listed(allow), _listed(only), approve)
    if isinstance(plan, Plan):
        checked, command = check(document_of(plan), (), changes), []
    else:
        checked, command = check(*read_document(Path(plan)), changes), ["run", str(plan)]
    options = Options(command, seed, workers, Path(out) if out else None)
    return execute(checked, changes, options, lambda event: None).result


def execute(checked: Checked, changes: Changes, options: Options, observer: events.Emit) -> Account:
    """`observer` sees each event as it is recorded."""
    _check_options(options)
    masker = masker_for(checked)
    folder, folders = _freeze(checked, changes, options, masker)

    async def record_all() -> Account:
        with Signals().caught() as signals:
            for each, own in zip(checked.runs, folders, strict=True):
                await _record(each, own, options.workers, masker, signals, observer)
                if signals.reported:
                    break
            return publish(folder)

    return asyncio.run(record_all())


def masker_for(checked: Checked) -> Masker:
    known = [secret for plan in checked.plans for secret in secrets_of(plan, checked.folder)]
    return Masker([*known, *literal_secrets(checked.tree)])


def _listed(values: Sequence[str]) -> Sequence[str]:
    return [values] if isinstance(values, str) else values


def _check_options(options: Options) -> None:
    bounds = (("--seed", options.seed, 0, MAX_SEED), ("--workers", options.workers, 1, MAX_WORKERS))
    problems = [
        Problem(flag, None, "", f"{value} is out of range. Use {low} to {high}.")
        for flag, value, low, high in bounds
        if value is not None and not low <= value <= high
    ]
    if problems:
        raise PlanError(problems)


def _freeze(checked: Checked, changes: Changes, options: Options, masker: Masker) -> tuple[RunFolder, list[RunFolder]]:
    """Write the plans down before anything starts. Gives the run's folder, and the folder of each plan."""
    store = options.out or DEFAULT_STORE
    try:
        folder = RunFolder.create(store, checked.plan.name)
    except OSError as error:
        message = f"no run folder can be made here: {error.strerror}. Name another place with --out."
        raise PlanError([Problem(str(store), None, "", message)]) from None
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
    places = [f"tests/{number}-{slug(test.plan.name)}" for number, test in enumerate(checked.tests, 1)]
    folders = [RunFolder(folder.path / place) for place in places]
    for test, own in zip(checked.tests, folders, strict=True):
        name, mode = test.plan.name, mode_of(test.plan).name
        own_id = f"{manifest.id}-{own.path.name}"
        own.freeze(
            replace(manifest, id=own_id, name=name, mode=mode, reproduce=reproduce([name])),
            plan_text(test.tree, masker),
        )
    folder.freeze(replace(manifest, tests=places, left_out=list(checked.left_out)), plan_text(checked.tree, masker))
    return folder, folders or [folder]


async def _record(
    checked: Checked, folder: RunFolder, workers: int | None, masker: Masker, signals: Signals, observer: events.Emit
) -> None:
    plan, manifest = checked.plan, folder.manifest()
    with folder.recording() as write:

        def emit(event: events.Event) -> None:
            write(event)
            observer(event)

        emit(
            events.Terms(
                name=plan.name,
                require=list(plan.required),
                healthy=list(plan.healthy),
                abort_if=list(plan.abort_if),
                accept={name: masker.line(reason) for name, reason in plan.accept.items()},
                waive={name: masker.line(reason) for name, reason in plan.waive.items()},
            )
        )
        context = Context(
            run_id=manifest.id,
            seed=manifest.seed,
            workers=workers,
            plan_folder=checked.folder,
            run_folder=folder.path,
            masker=masker,
            emit=emit,
            stop=signals.stop,
            hurry=signals.hurry,
            variants={name: each.plan for name, each in checked.variants.items()},
        )
        reporting = asyncio.create_task(signals.report(emit))
        watching = asyncio.create_task(signals.watch(folder.stop_request))
        try:
            await mode_of(plan).record(plan, context)
        except OSError as error:
            emit(events.Blocked(reason=masker.line(f"this machine refused something that the run needs: {error}")))
        finally:
            await asyncio.sleep(0)
            reporting.cancel()
            watching.cancel()
        emit(events.Finished())
