"""What a smoke gate's plan must have, and what makes no sense in one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from loadproof.judge.latency import samples_needed
from loadproof.judge.metrics import METRICS
from loadproof.language.criteria import parse_criterion, quantile_of
from loadproof.language.problems import no_such
from loadproof.language.templates import render
from loadproof.language.text import counted
from loadproof.modes.load.checks import check_criteria
from loadproof.modes.smoke.baselines import find_baseline
from loadproof.modes.smoke.metrics import OF_A_LOAD, SMOKE_METRICS
from loadproof.modes.smoke.section import Smoke
from loadproof.plan.references import built_in_shape, mistakes_in
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw

if TYPE_CHECKING:
    from loadproof.modes.catalog import Plan


def check(plan: "Plan") -> Iterator[Flaw]:
    smoke = plan.smoke
    assert smoke is not None
    yield from check_criteria(plan, SMOKE_METRICS)
    yield from _check_criteria(plan, smoke)
    yield from _check_revision(smoke)
    yield from _check_revision_source(plan, smoke)
    if smoke.baseline is not None:
        try:
            find_baseline(smoke.baseline)
        except ValueError as error:
            yield Flaw(("smoke", "baseline"), str(error))
    names = _step_names(plan, {}, switched_off_too=True)
    for name in (name for name in smoke.resend if name not in names):
        yield Flaw(("smoke", "resend", name), no_such("step", name, names), ("journeys",))
    if smoke.rounds and smoke.rounds > 1 and not smoke.every:
        yield Flaw(("smoke", "rounds"), 'rounds need an interval. Add one, such as "every: 1m".', ("smoke",))
    for name in (name for name, journey in plan.journeys.items() if journey.python):
        message = "a smoke gate must know its steps beforehand, so it runs no Python. Write steps, or use a load."
        yield Flaw(("journeys", name, "python"), message)
    for keys in (keys for keys, step in plan.steps() if step.poll):
        yield Flaw((*keys, "poll"), "a smoke gate does not poll. Remove this, or use a load.")
    if plan.faults:
        yield Flaw(("faults",), 'a smoke gate injects no faults. Remove them; under tests, write "faults: null".')


def _check_criteria(plan: SharedSections, smoke: Smoke) -> Iterator[Flaw]:
    for section in ("require", "provisional"):
        for index, text in enumerate(getattr(plan, section)):
            with suppress(ValueError):  # That has been reported.
                criterion = parse_criterion(text, SMOKE_METRICS)
                quantile = quantile_of(criterion.metric)
                requests = len(_step_names(plan, criterion.filters)) * (smoke.planned_rounds or 0)
                if quantile and 0 < requests < samples_needed(quantile):
                    message = (
                        f"{criterion.metric} needs {samples_needed(quantile):,} requests, and this smoke gate makes "
                        f"{counted(requests, 'such request')}. Limit max instead, or give smoke.baseline."
                    )
                    yield Flaw((section, index), message, ("journeys", "smoke"))
    for index, text in enumerate(plan.abort_if):
        with suppress(ValueError):
            if (metric := parse_criterion(text, METRICS).metric) in OF_A_LOAD:
                yield Flaw(("abort_if", index), f"a smoke gate sends no load, so it has no {metric}. Remove this.")


def _check_revision(smoke: Smoke) -> Iterator[Flaw]:
    keys = ("smoke", "revision")
    if smoke.revision is None:
        return
    mistakes = list(mistakes_in(smoke.revision, {"env": dict.fromkeys(os.environ, ...)}))
    yield from (Flaw(keys, mistake) for mistake in mistakes)
    if not mistakes and not render(smoke.revision, {"env": os.environ}).strip():
        yield Flaw(keys, "it is empty, as a shell's unset variable is. Give the revision that must be running.")
    if smoke.revision_from is None:
        message = 'say how the service tells its own, such as "revision_from: {get: /version, json: $.commit}".'
        yield Flaw(keys, message, ("smoke",))


def _check_revision_source(plan: SharedSections, smoke: Smoke) -> Iterator[Flaw]:
    keys, source = ("smoke", "revision_from"), smoke.revision_from
    if source is None:
        return
    yield from (Flaw(keys, each, ("services",)) for each in mistakes_in(source.get, built_in_shape(plan, os.environ)))
    if not source.get.startswith("/"):
        yield Flaw(keys, f'"{source.get[:80]}" is not a path on the target. Begin it with /.')
    elif plan.target_text is None:
        yield Flaw(keys, "this is a path, and the plan has no target. Add one.", ("target", "services"))
    if source.path and (source.header or source.regex):
        yield Flaw(keys, f"json and {'header' if source.header else 'regex'} exclude each other. Keep one.")


def _step_names(plan: SharedSections, filters: Mapping[str, str], switched_off_too: bool = False) -> list[str]:
    return [
        step.label
        for name, journey in plan.journeys.items()
        for step in journey.steps
        if step.methods and (journey.weight or switched_off_too)
        if filters.get("journey", name) == name and filters.get("step", step.label) == step.label
    ]
