"""`loadproof init`: from a project or a file to a checked plan on disk."""

import os
import re
import shlex
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from loadproof.authoring.aiming import aim_at, aim_at_service, far_host, leave_unaimed, read_target
from loadproof.authoring.authored import Authored, Variable
from loadproof.authoring.ci_jobs import ci_job
from loadproof.authoring.draft import Draft
from loadproof.authoring.importing import draft_from
from loadproof.authoring.project import look_at
from loadproof.authoring.project.documents import api_documents
from loadproof.authoring.project.findings import Project
from loadproof.authoring.saving import refuse_existing, save_new
from loadproof.authoring.starters import STARTERS
from loadproof.authoring.starters.journeys import first_journeys
from loadproof.authoring.writing import draft_text
from loadproof.language.problems import PlanError, Problem, no_such
from loadproof.language.templates import strings_in
from loadproof.language.urls import Url
from loadproof.plan.parsing import read_document
from loadproof.runner.reading import Changes, check

DEFAULT_PLAN = Path("loadproof.yaml")

_MOST_DOCUMENTS_TRIED = 3
_FIRST_KEYS = ("name", "services", "links", "target", "http", "identities", "data", "login", "journeys", "teardown")
_LAST_KEYS = ("healthy", "require", "provisional", "abort_if", "tests")


class Request(NamedTuple):
    source: Path | None = None
    target: str | None = None
    mode: str = "load"
    output: Path = DEFAULT_PLAN
    ci: str | None = None


def initialize(request: Request) -> Authored:
    """Write the plan for the project in the working directory."""
    plan = request.output
    if request.mode not in STARTERS:
        raise PlanError([Problem("--mode", None, "", no_such("mode", request.mode, STARTERS))])
    url = None if request.target is None else read_target(request.target)
    refuse_existing([plan], "Name another file with --output.")

    project = look_at(Path.cwd())
    draft = _journeys(request.source, project, is_aimed=url is not None)
    if url:
        project = replace(project, start=None, published=None)
    _aim(draft, url, project, plan)
    STARTERS[request.mode](draft)
    command = _next_command(plan, url)
    _arrange(draft, _name(plan, project), command)

    variables = _variables(draft)
    files = {plan: draft_text(draft).encode()} | _side_files(draft, plan.parent)
    if request.ci:
        job = ci_job(request.ci, project, plan, [each.name for each in variables])
        refuse_existing([job.path], "Leave out --ci, or move that file away.")
        files[job.path] = job.text.encode()
        draft.advice += job.advice
    save_new(files)
    found = draft.summary.splitlines()
    return Authored(
        plan, request.mode, list(files), found, draft.skipped, variables, draft.advice, _problems(plan), command
    )


def _journeys(source: Path | None, project: Project, is_aimed: bool) -> Draft:
    """With the project's notes, as far as they bear on the plan."""
    notes = project.notes
    draft = draft_from(source) if source else _from_own_document(project)
    if draft is None:
        draft = first_journeys(project.app)
        draft.skipped += notes.skipped + notes.routes_skipped
    elif source and is_aimed:
        return draft
    else:
        draft.skipped += notes.skipped
    draft.summary = "\n".join(filter(None, (*notes.found, draft.summary)))
    draft.advice += [] if is_aimed else notes.advice
    return draft


def _from_own_document(project: Project) -> Draft | None:
    documents = [
        path.relative_to(project.folder) for path in islice(api_documents(project.folder), _MOST_DOCUMENTS_TRIED)
    ]
    for number, path in enumerate(documents, 1):
        try:
            draft = draft_from(path)
        except PlanError as error:
            project.notes.skipped[f"an API document cannot be imported: {error.problems[0]}"] += 1
        else:
            draft.skipped += Counter(
                f"{other} is another API document. --from reads it" for other in documents[number:]
            )
            return draft
    return None


def _aim(draft: Draft, url: Url | None, project: Project, plan: Path) -> None:
    if url:
        aim_at(draft, url)
    elif project.start:
        aim_at_service(draft, project, project.start, plan.resolve().parent)
    elif project.published:
        aim_at(draft, read_target(project.published))
        draft.comments[("target",)] = 'The port that compose publishes. Run "docker compose up -d --wait" first.'
    else:
        leave_unaimed(draft)


def _name(plan: Path, project: Project) -> str:
    stem = project.folder.name if plan.stem == DEFAULT_PLAN.stem else plan.stem
    return re.sub(r"[\W_]+", "-", stem).strip("-")[:60] or "plan"


def _next_command(plan: Path, url: Url | None) -> str:
    words = ["loadproof", "run"]
    if plan != DEFAULT_PLAN:
        words.append("./" * str(plan).startswith("-") + str(plan))
    if host := far_host(url):
        words += ["--allow", host]
    return shlex.join(words)


def _arrange(draft: Draft, name: str, command: str) -> None:
    sections = {"name": name} | draft.sections
    middle = [key for key in sections if key not in _FIRST_KEYS + _LAST_KEYS]
    draft.sections = {key: sections[key] for key in (*_FIRST_KEYS, *middle, *_LAST_KEYS) if key in sections}
    opening = [f"A first plan, and yours to change. Run it with: {command}", draft.comments.get((), "")]
    if variables := _variables(draft):
        opening += ["It needs these in the environment:", *(f"  {each.name}: {each.holds}" for each in variables)]
    draft.comments[()] = "\n".join(filter(None, opening))


def _variables(draft: Draft) -> list[Variable]:
    used = _named_in(draft.sections)
    holds = dict.fromkeys(used, "a secret, which is kept out of the plan") | draft.variables
    running = [each for each in draft.sections.get("journeys", {}).values() if each.get("weight", 1)]
    for name in {*used} - {*_named_in(draft.sections | {"journeys": running})}:
        holds[name] += " (only for a journey that is switched off)"
    return [Variable(name, meaning, name in os.environ) for name, meaning in holds.items()]


def _named_in(sections: object) -> list[str]:
    return [name for text in strings_in(sections) for name in re.findall(r"\{\{ *env\.([\w-]+) *\}\}", text)]


def _side_files(draft: Draft, folder: Path) -> dict[Path, bytes]:
    """One that is there already, with the very same content, is shared with an earlier plan."""
    files = {}
    for name, content in draft.files.items():
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise ValueError(f"an importer named a file outside the plan's folder: {name}")
        path = folder / name
        if not (path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content):
            files[path] = content
    refuse_existing(files, "The plan needs a file of this name, so give --output another folder.")
    return files


def _problems(plan: Path) -> list[Problem]:
    """Variables are for the user to set, and a host for the user to allow, before the first run."""
    try:
        check(*read_document(plan), Changes(), guarded=False)
    except PlanError as error:
        return [each for each in error.problems if " is not set in the environment." not in each.message]
    return []
