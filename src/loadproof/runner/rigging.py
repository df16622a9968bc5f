"""The part of a plan that makes its rig, checked by itself. Its journeys, load and criteria need not be there."""

import os
from collections.abc import Iterable
from dataclasses import replace

from loadproof.evidence.secrets import Masker
from loadproof.experiment.confidential import environment_used
from loadproof.experiment.consent import check_consent
from loadproof.experiment.preflight import preflight
from loadproof.language.problems import PlanError, Problem
from loadproof.modes.catalog import Plan
from loadproof.modes.load.aspects import ASPECTS
from loadproof.plan.checks import check_sections
from loadproof.plan.fault_checks import check_faults
from loadproof.plan.overrides import appended, with_settings
from loadproof.plan.references import check_references
from loadproof.plan.tree import Document, Flaw, Map
from loadproof.plan.validation import type_tree
from loadproof.runner.reading import Changes, Checked

_OF_A_RIG = ("name", "services", "links", "databases", "allow", "environment", "blast_radius", "http")


def check_rig(document: Document, problems: Iterable[Problem], changes: Changes) -> Checked:
    root, bad_settings = with_settings(document.root, changes.overrides)
    root = appended(root, "allow", changes.allow, "--allow")
    for key in Plan.model_fields.keys() - _OF_A_RIG:  # Unknown keys stay, since one may be a slip for `services`.
        root.pop(key, None)
    if isinstance(http := root.get("http"), Map):  # Ready probes use its TLS settings.
        for key in ("headers", "auth"):
            http.pop(key, None)
    typed = type_tree(root, Plan)
    plan, folder = typed.plan, document.folder
    flaws = [
        *check_sections(plan, needs_shape=False),
        *check_faults(plan),
        *check_references(plan, os.environ),
        *preflight(plan, folder, guarded=True),
        *(flaw for aspect in ASPECTS for flaw in aspect.check(plan, [])),
        *check_consent(plan, folder, changes.approve),
    ]
    if not plan.services and not plan.links:
        flaws.append(Flaw(("services",), "there is nothing to start. Add services or links.", ("links",)))
    located = map(replace(document, root=root).locate, typed.with_checks(flaws))
    if found := [*problems, *bad_settings, *located]:
        masker = Masker(environment_used(plan, folder).values())
        raise PlanError(replace(problem, message=masker.mask(problem.message)) for problem in found)
    return Checked(plan, root, folder)
