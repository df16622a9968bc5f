"""Running checked plans: freeze them, record each on a fresh rig, and publish one account."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from loadproof.evidence import events
from loadproof.evidence.display import Account
from loadproof.evidence.folder import RunFolder
from loadproof.evidence.result import Result
from loadproof.evidence.secrets import Masker
from loadproof.experiment.confidential import secrets_of
from loadproof.experiment.context import Context
from loadproof.language.problems import PlanError, Problem
from loadproof.modes.catalog import Plan, mode_of
from loadproof.plan.writing import literal_secrets
from loadproof.runner.accounts import publish
from loadproof.runner.freezing import Options as Options
from loadproof.runner.freezing import freeze
from loadproof.runner.reading import Changes, Checked, Source, check, listed, read_source
from loadproof.runner.signals import Signals, run_blocking

MAX_WORKERS = 256
MAX_SEED = 2**63 - 1


def run(
    plan: Source,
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
    """Run a Plan, a dict or a plan file, and give its result. The arguments are those of `loadproof run`.

    It prints nothing. If the plan cannot run, it raises PlanError, and nothing has been started.
    """
    changes = Changes(listed(overrides), listed(require), listed(allow), listed(only), approve)
    checked = check(*read_source(plan), changes)
    command = [] if isinstance(plan, Plan | Mapping) else ["run", os.fspath(plan)]
    options = Options(command, seed, workers, Path(out) if out else None)
    return execute(checked, changes, options, lambda event: None).result


def execute(checked: Checked, changes: Changes, options: Options, observer: events.Emit) -> Account:
    """`observer` sees each event as it is recorded."""
    _check_options(options)
    masker = masker_for(checked)
    folder, frozen = freeze(checked, changes, options, masker)

    async def record_all(signals: Signals) -> Account:
        with signals.caught():
            for each, own in frozen:
                await _record(each, own, options.workers, masker, signals, observer)
                if signals.reported:
                    break
            return publish(folder)

    return run_blocking(record_all)


def masker_for(checked: Checked) -> Masker:
    known = [secret for plan in checked.plans for secret in secrets_of(plan, checked.folder)]
    return Masker([*known, *literal_secrets(checked.tree)])


def _check_options(options: Options) -> None:
    bounds = (("--seed", options.seed, 0, MAX_SEED), ("--workers", options.workers, 1, MAX_WORKERS))
    problems = [
        Problem(flag, None, "", f"{value} is out of range. Use {low} to {high}.")
        for flag, value, low, high in bounds
        if value is not None and not low <= value <= high
    ]
    if problems:
        raise PlanError(problems)


async def _record(
    checked: Checked, folder: RunFolder, workers: int | None, masker: Masker, signals: Signals, observer: events.Emit
) -> None:
    plan, manifest = checked.plan, folder.manifest()
    with folder.recording() as write:

        def emit(event: events.Event) -> None:
            if not isinstance(event, events.Progress):
                write(event)
            observer(event)

        emit(_terms(plan, manifest.name, masker))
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


def _terms(plan: Plan, name: str, masker: Masker) -> events.Terms:
    slo = plan.slo
    return events.Terms(
        name=name,
        require=list(plan.required),
        healthy=list(plan.healthy),
        abort_if=list(plan.abort_if),
        accept={kind: masker.line(reason) for kind, reason in plan.accept.items()},
        waive={gate: masker.line(reason) for gate, reason in plan.waive.items()},
        slo=events.Objective(slo.objective, slo.period, slo.latency and slo.latency * 1000) if slo else None,
        provisional=[text for text in plan.provisional if text not in plan.require],
    )
