"""Journeys for a project that has no API document."""

import re
from typing import Any

from loadproof.authoring.draft import Draft
from loadproof.authoring.project.findings import App, Page


def first_journeys(app: App | None) -> Draft:
    draft = Draft()
    pages = app.pages if app and app.pages else (Page("/"),)
    journeys: dict[str, Any] = {}
    for page in pages:
        name = re.sub(r"\W+", "-", page.path).strip("-") or "home"
        name += f"-{len(journeys)}" * (name in (*journeys, "not-found"))
        journeys[name] = {"weight": 3, "steps": [{"get": page.path, "expect": {"status": 200} | page.expect}]}
    draft.sections["journeys"] = journeys
    origin = "These are routes of the project." if app and app.pages else "The path / is a guess."
    draft.comments[("journeys",)] = (
        f"What users do, each as often as its weight says. {origin}\n"
        "Add what yours come for, and check the replies, as in expect: {json: {$.id: 7}} or {contains: Welcome}."
    )
    if not (app and app.pages):
        draft.advice.append("No route was found, so the plan asks for /. Put in the paths that your users ask for.")
    if not (app and app.answers_any_path):
        # An unknown service may well answer every path, or ask for a login first.
        status = 404 if app else [404, 401, 403, 200]
        step = {"name": "not found", "get": "/no-such-page-{{number}}", "expect": {"status": status}}
        if not app:
            draft.comments[("journeys", "not-found", "steps", 0, "expect")] = "Keep the one that is right."
        journeys["not-found"] = {"weight": len(pages), "steps": [step]}
        draft.sections["data"] = {"number": {"int": [1, 100000]}}
        draft.comments[("journeys", "not-found")] = "A quarter of the traffic goes wrong, since real traffic does."
    return draft
