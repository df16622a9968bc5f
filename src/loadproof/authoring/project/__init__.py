"""A look at a project's files: how its service starts, and what it serves."""

import re
from dataclasses import replace
from pathlib import Path

from loadproof.authoring.project.compose import Compose, read_compose
from loadproof.authoring.project.django import django_app
from loadproof.authoring.project.files import files_in, text_of
from loadproof.authoring.project.findings import App, Notes, Project, Start
from loadproof.authoring.project.flask_and_fastapi import flask_or_fastapi_app
from loadproof.authoring.project.node import node_app
from loadproof.authoring.project.procfile import procfile_start

_DEPENDENCY_FILES = ("pyproject.toml", "requirements*.txt", "requirements/*.txt", "Pipfile", "setup.py", "setup.cfg")


def look_at(folder: Path) -> Project:
    notes = Notes()
    sources, dependencies = files_in(folder, ".py"), _dependencies(folder)
    app = (
        django_app(folder, sources, dependencies, notes)
        or flask_or_fastapi_app(folder, sources, dependencies, notes)
        or node_app(folder, notes)
    )
    if app:
        notes.found.append(f"{app.source}: a {app.framework} application")
    declared = procfile_start(folder, notes)
    compose = read_compose(folder, notes)
    start = _better_start(folder, declared, app)
    # An application that is composed with other containers finds them by names that exist only there.
    if compose and compose.url and (not start or (compose.others and not declared)):
        notes.advice.append(
            f"loadproof cannot start containers, so the target is the port that {compose.source} publishes. "
            'Start them first: "docker compose up -d --wait".'
        )
        return Project(folder, notes, app, published=compose.url)
    _note_containers(compose, notes)
    return Project(folder, notes, app, start and _in_its_environment(folder, start))


def _dependencies(folder: Path) -> set[str]:
    """Every word of the files that list them, but for comments."""
    texts = (text_of(path) for pattern in _DEPENDENCY_FILES for path in folder.glob(pattern))
    return set(re.findall(r"[\w-]+", re.sub(r"#.*", "", "\n".join(texts).lower())))


def _better_start(folder: Path, declared: Start | None, app: App | None) -> Start | None:
    if declared is None or declared.is_bound or app is None:
        return declared or (app and app.start) or None
    is_npm = app.framework == "Node" and re.fullmatch(r"(?:npm|yarn|pnpm)(?: run)? start", declared.run)
    is_script = re.fullmatch(rf"python[\d.]* {re.escape(app.source)}", declared.run)
    code = text_of(folder / app.source)
    return app.start if is_npm or (is_script and ("PORT" not in code or "0.0.0.0" in code)) else declared


def _in_its_environment(folder: Path, start: Start) -> Start:
    """By PATH, so that the plan also works where the packages are installed some other way, as in CI."""
    for name in (".venv", "venv", "env"):
        if start.source != "package.json" and (folder / name / "bin" / "activate").is_file():
            return replace(start, run=f'export PATH="$PWD/{name}/bin:$PATH"; {start.run}')
    return start


def _note_containers(compose: Compose | None, notes: Notes) -> None:
    if compose and compose.others:
        notes.advice.append(
            f"loadproof cannot start containers. If the service needs those of {compose.source} "
            f'({", ".join(compose.others[:8])}), start them first: "docker compose up -d --wait".'
        )
