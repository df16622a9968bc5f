"""A CI job that runs a plan, and fails on any verdict but PASS."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from loadproof.authoring.draft import Draft
from loadproof.authoring.project.files import text_of
from loadproof.authoring.project.findings import Project
from loadproof.authoring.writing import draft_text
from loadproof.language.problems import PlanError, Problem

_INSTALL = 'pip install "git+$LOADPROOF_REPOSITORY"'
_REPOSITORY = "Set the CI variable LOADPROOF_REPOSITORY to the git URL of loadproof, with @REVISION to pin it."
_OPENING = "Runs the plan, and fails on any verdict but PASS."


class Job(NamedTuple):
    path: Path
    text: str
    advice: list[str]


def ci_job(system: str, project: Project, plan: Path, variables: Sequence[str]) -> Job:
    folder = project.folder
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    inside = os.path.relpath(plan.resolve(), root)
    if inside.startswith("../") or "${{" in inside:
        message = "a CI job cannot reach a plan at this path. Put the plan in the repository."
        raise PlanError([Problem("--output", None, "", message)])
    run = f"loadproof run {shlex.quote('./' * inside.startswith('-') + inside)} --out loadproof-runs"
    starts = ["docker compose up -d --wait"] if project.published and system == "github" else []
    before = starts or _installs(folder)
    if folder != root:
        before = [f"(cd {shlex.quote(os.path.relpath(folder, root))} && {command})" for command in before]
    job = _github(root, before, run, variables) if system == "github" else _gitlab(root, before, run)
    job.advice.append(_REPOSITORY)
    if variables:
        job.advice.append(f"Give the CI job these as secrets: {', '.join(variables)}.")
    if not project.start and not starts:
        job.advice.append("The CI job does not start the service. Add a step that does, unless it runs elsewhere.")
    return job._replace(path=Path(os.path.relpath(job.path)))


def _installs(folder: Path) -> list[str]:
    commands = []
    if (folder / "requirements.txt").is_file():
        commands.append("pip install -r requirements.txt")
    elif "[project]" in (pyproject := text_of(folder / "pyproject.toml")) or "[tool.poetry]" in pyproject:
        commands.append("pip install .")
    if (folder / "package.json").is_file():
        commands.append("npm ci" if (folder / "package-lock.json").is_file() else "npm install")
    return commands


def _github(root: Path, installs: list[str], run: str, variables: Sequence[str]) -> Job:
    secrets = {"env": {name: f"${{{{ secrets.{name} }}}}" for name in variables}} if variables else {}
    steps: list[dict[str, Any]] = [
        {"uses": "actions/checkout@v4"},
        {"uses": "actions/setup-python@v5", "with": {"python-version": "3.12"}},
        *({"run": command} for command in installs),
        {
            "name": "Install loadproof",
            "env": {"LOADPROOF_REPOSITORY": "${{ vars.LOADPROOF_REPOSITORY }}"},
            "run": _INSTALL,
        },
        {"name": "Run the plan", **secrets, "run": run},
        {
            "name": "Show the verdict",
            "if": "always()",
            "run": 'cat loadproof-runs/*/report.md >> "$GITHUB_STEP_SUMMARY"',
        },
        {
            "uses": "actions/upload-artifact@v4",
            "if": "always()",
            "with": {"name": "loadproof", "path": "loadproof-runs"},
        },
    ]
    workflow = {
        "name": "loadproof",
        "on": "pull_request",
        "permissions": {"contents": "read"},
        "jobs": {"loadproof": {"runs-on": "ubuntu-latest", "timeout-minutes": 45, "steps": steps}},
    }
    text = draft_text(Draft(workflow, {(): f"{_OPENING}\n{_REPOSITORY}"}))
    return Job(root / ".github" / "workflows" / "loadproof.yml", text, [])


def _gitlab(root: Path, installs: list[str], run: str) -> Job:
    if any("npm " in command for command in installs):
        installs = ["apt-get update && apt-get install -y nodejs npm", *installs]
    job = {
        "image": "python:3.12",
        "timeout": "45m",
        "script": [*installs, _INSTALL, run],
        "artifacts": {
            "when": "always",
            "paths": ["loadproof-runs"],
            "reports": {"junit": "loadproof-runs/*/junit.xml"},
        },
    }
    text = draft_text(Draft({"loadproof": job}, {(): f"{_OPENING}\n{_REPOSITORY}"}))
    if not os.path.lexists(root / ".gitlab-ci.yml"):
        return Job(root / ".gitlab-ci.yml", text, [])
    advice = 'Add the job to your .gitlab-ci.yml: "include: [{local: .gitlab/loadproof.yml}]".'
    return Job(root / ".gitlab" / "loadproof.yml", text, [advice])
