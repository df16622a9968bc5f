"""Writing small API documents, and importing them."""

import json
import os
from unittest import mock

from loadproof import read_plan
from loadproof.authoring.from_document import draft_from_document
from loadproof.authoring.writing import draft_text

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def content(schema, kind="application/json"):
    return {"content": {kind: {"schema": schema}}}


def operation(status=200, gives=None, takes=None, reply=(), **more):
    found = {"responses": {str(status): (content(gives) if gives else {}) | dict(reply)}}
    return found | ({"requestBody": content(takes)} if takes is not None else {}) | more


def parameter(name, schema=TEXT, place="query", **more):
    return {"name": name, "in": place, "schema": schema} | more


def imported(folder, paths, **more):
    """The draft, once it is known to be a valid plan."""
    (folder / "api.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths} | more))
    draft = draft_from_document(folder / "api.json")
    draft.sections["target"] = "http://127.0.0.1:8000"
    (folder / "plan.yaml").write_text(draft_text(draft))
    switched_on = [f"journeys.{next(iter(draft.sections['journeys']))}.weight=1", "load={rate: 1/s, duration: 1s}"]
    with mock.patch.dict(os.environ, dict.fromkeys(draft.variables, "value")):
        try:
            read_plan(folder / "plan.yaml", overrides=switched_on)
        except Exception as error:
            raise AssertionError(f"{error}\n{draft_text(draft)[:3000]}") from None
    return draft


def steps(draft, on=True):
    journeys = draft.sections["journeys"].values()
    return [step for journey in journeys if bool(journey["weight"]) == on for step in journey["steps"]]


def lines(found):
    methods = ("get", "post", "put", "patch", "delete")
    return [f"{method} {step[method]}" for step in found for method in methods if method in step]
