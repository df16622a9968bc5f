"""Where a new plan sends its load. That comes from the user or the project, and never from an imported file."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from loadproof.authoring.draft import Draft
from loadproof.authoring.project.commands import quoted
from loadproof.authoring.project.findings import Project, Start
from loadproof.authoring.project.pages import health_path
from loadproof.language.guard import permits
from loadproof.language.problems import PlanError, Problem
from loadproof.language.urls import Url, is_absolute, parse_url
from loadproof.plan.steps import METHODS


def read_target(text: str) -> Url:
    whole = text.strip() if is_absolute(text.strip()) else f"http://{text.strip()}"
    try:
        if "{{" in whole or whole.removeprefix("http://").isdigit():
            raise ValueError("it is not an address. Write it like http://127.0.0.1:8000.")
        url = parse_url(whole)
        if "?" in url.target or urlsplit(whole).fragment:
            raise ValueError("a target has no query or fragment. End it before the ? or #.")
    except ValueError as error:
        raise PlanError([Problem("--target", None, "", str(error))]) from None
    return url


def far_host(url: Url | None) -> str | None:
    """The host that a run has to be allowed."""
    return None if url is None or permits(url.origin, ()) else url.origin.host


def aim_at(draft: Draft, url: Url) -> None:
    base = url.target.rstrip("/")
    paths = [str(step[method]) for step in _steps_of(draft) for method in METHODS if method in step]
    paths = [path for path in paths if path.startswith("/")]
    if base and paths and all(re.match(rf"{re.escape(base)}(?:[/?]|$)", path) for path in paths):
        draft.advice.append(f"Every step begins with {base} already, so the target is written without it.")
        base = ""
    draft.sections["target"] = f"{url.origin}{':' if url.origin.socket and base else ''}{base}"
    if url.credentials:
        basic = {"user": "{{env.TARGET_USER}}", "password": "{{env.TARGET_PASSWORD}}"}
        draft.sections.setdefault("http", {})["auth"] = {"basic": basic}
        draft.variables |= {"TARGET_USER": "the user of the target's URL", "TARGET_PASSWORD": "that user's password"}
    if host := far_host(url):
        consent = f'If it is yours to load, pass --allow {host}, or add "allow: [{host}]" to the plan.'
        draft.comments[("target",)] = f"Nothing is sent to this host until it is allowed. {consent}"
        draft.advice.append(f"{host} is not this machine's loopback, and the plan does not allow it. {consent}")


def aim_at_service(draft: Draft, project: Project, start: Start, plan_folder: Path) -> None:
    way = os.path.relpath(project.folder, plan_folder)
    commands = {"setup": start.setup, "run": start.run}
    lead = "" if way == "." else f"cd {quoted(way)} || exit; "  # A service starts in the plan's folder.
    service: dict[str, Any] = {key: lead + command for key, command in commands.items() if command}
    if env := start.env | ({} if start.is_bound else {"HOST": "127.0.0.1"}):
        service["env"] = env
    if start.port:
        service["port"] = start.port
        draft.comments[("services", "app", "port")] = "Its code fixes this. Have it read $PORT, and remove the line."
    if project.app and project.app.host_header:
        draft.sections.setdefault("http", {}).setdefault("headers", {})["Host"] = project.app.host_header
        draft.comments[("http", "headers", "Host")] = "One of ALLOWED_HOSTS. Requests still go to loopback."
    elif project.app and (path := health_path(project.app.pages)):
        service["ready"] = path
    draft.sections |= {"services": {"app": service}, "target": "app"}
    draft.comments[("services",)] = (
        f"From {start.source}. Each run starts it with the project's own settings, database included, and stops it.\n"
        + start.caveat
    )
    if not start.is_bound:
        draft.advice.append(
            "The service's own code decides where it listens. See that it takes $HOST and $PORT, to stay on loopback."
        )


def leave_unaimed(draft: Draft) -> None:
    draft.sections["target"] = "{{env.TARGET_URL}}"
    draft.advice.append("No --target was given and no service was found, so the plan has no address of its own.")
    draft.variables["TARGET_URL"] = "the address of your running service; or write it as the plan's target"
    draft.comments[("target",)] = (
        "The address of your running service. Or have each run start and measure it, with these in its place:\n"
        "  services:\n"
        "    app: {run: your-server --host 127.0.0.1 --port $PORT}"
    )


def _steps_of(draft: Draft) -> list[dict[str, object]]:
    journeys = draft.sections.get("journeys", {}).values()
    return [*draft.sections.get("login", ()), *(step for journey in journeys for step in journey.get("steps", ()))]
