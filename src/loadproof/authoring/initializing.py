"""`loadproof init`: from a project or a file to a plan on disk."""

from pathlib import Path

from loadproof.authoring.aiming import aim_at, leave_unaimed, read_target
from loadproof.authoring.importing import draft_from
from loadproof.authoring.saving import refuse_existing, save_new
from loadproof.authoring.writing import draft_text
from loadproof.language.problems import PlanError
from loadproof.plan.parsing import read_document
from loadproof.runner.reading import Changes, check


def first(source: Path, target: str | None, output: Path) -> int:
    refuse_existing([output], "Name another with --output.")
    _, draft = draft_from(source)
    aim_at(draft, read_target(target)) if target else leave_unaimed(draft)
    draft.sections.setdefault("load", {"rate": "20/s", "warmup": "3s", "duration": "20s"})
    draft.sections.setdefault("provisional", ["p95 < 500ms"])
    draft.sections = {"target": draft.sections["target"]} | draft.sections
    save_new({output: draft_text(draft).encode()} | {output.parent / k: v for k, v in draft.files.items()})
    print(draft.summary, dict(draft.skipped), draft.variables, *draft.advice, sep="\n")
    try:
        check(*read_document(output), Changes(), guarded=False)
    except PlanError as error:
        if problems := [each for each in error.problems if "is not set in the environment" not in each.message]:
            print(*problems, "NEEDS_WORK", sep="\n")
            return 1
    print("AUTHORED")
    return 0
