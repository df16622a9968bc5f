"""Where a new plan sends its load. That comes from the user or the project, and never from an imported file."""

import re
from urllib.parse import urlsplit

from loadproof.authoring.draft import Draft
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
    paths = [str(step[method]) for step in steps_of(draft) for method in METHODS if method in step]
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


def leave_unaimed(draft: Draft) -> None:
    draft.sections["target"] = "{{env.TARGET_URL}}"
    draft.variables["TARGET_URL"] = "the address of your running service; or write it as the plan's target"
    draft.comments[("target",)] = (
        "The address of your running service. Or have each run start and measure it, with these in its place:\n"
        "  services:\n"
        "    app: {run: your-server --host 127.0.0.1 --port $PORT}"
    )


def steps_of(draft: Draft) -> list[dict[str, object]]:
    journeys = draft.sections.get("journeys", {}).values()
    return [*draft.sections.get("login", ()), *(step for journey in journeys for step in journey.get("steps", ()))]
