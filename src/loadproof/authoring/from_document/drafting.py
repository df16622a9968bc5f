"""From the sorted journeys to a Draft, with what the user should know about it."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

from loadproof.authoring.draft import Draft
from loadproof.authoring.from_document import reasons
from loadproof.authoring.from_document.cautions import is_housekeeping, reason_to_leave_out
from loadproof.authoring.from_document.chains import Knowledge
from loadproof.authoring.from_document.credentials import Credentials
from loadproof.authoring.from_document.journeys import Journey, Sorter
from loadproof.authoring.from_document.replies import Replies
from loadproof.authoring.from_document.resources import Resources
from loadproof.authoring.from_document.scalars import DATA, NEW
from loadproof.authoring.from_document.shapes import Shapes
from loadproof.formats.openapi import Api, Operation, read_api
from loadproof.language.problems import PlanError, Problem
from loadproof.language.templates import fields_of, parse_template, strings_in
from loadproof.language.text import one_line

_READ_WEIGHT = 2
_REQUESTS_A_SECOND = 40
_STARTS_OF_THE_RAREST = 12  # Journeys are drawn at random. At this many, one is missed in about 1 of 160,000 runs.
_MOST_REASONS = 12
_HOUSEKEEPING = "an operation for the service's operators, such as its health or version"


def draft_from_document(path: Path) -> Draft:
    api = read_api(path)
    draft = Draft(skipped=_fewer(Counter(api.unread)))
    operations = _wanted(api, draft.skipped)
    shapes = Shapes(api)
    replies = Replies(shapes)
    credentials = Credentials(api)
    sorter = Sorter(Knowledge(shapes, replies, Resources(operations, replies), credentials))
    sorter.sort(operations)
    draft.skipped += sorter.skipped
    if not sorter.journeys:
        causes = "; ".join(f"{reason} ({count})" for reason, count in draft.skipped.most_common(3))
        message = f"no operation can become a step. Left out: {causes}." if causes else "it has no operations."
        raise PlanError([Problem(str(path), None, "paths", f"{message} Name the main file of the API.")])
    running = [each for each in sorter.journeys if not each.reason]
    off = [each for each in sorter.journeys if each.reason]
    off.sort(key=lambda each: list(reasons.REMEDIES).index(each.reason))
    _write_journeys(draft, running + off)
    _write_needs(draft, running, credentials)
    draft.sections = {key: draft.sections[key] for key in ("http", "data", "journeys") if key in draft.sections}
    if running:
        draft.sections["load"] = _load(running)
    _explain(draft, api, running, off)
    return draft


def _wanted(api: Api, skipped: Counter[str]) -> list[Operation]:
    has_more = not all(map(is_housekeeping, api.operations))
    wanted = []
    for operation in api.operations:
        if reason := reason_to_leave_out(operation) or (has_more and is_housekeeping(operation) and _HOUSEKEEPING):
            skipped[reason] += 1
        else:
            wanted.append(operation)
    return wanted


def _fewer(unread: Counter[str]) -> Counter[str]:
    shown = Counter(dict(unread.most_common(_MOST_REASONS)))
    return shown + Counter({"another $ref that was not followed": unread.total() - shown.total()})


def _weight(journey: Journey) -> int:
    return 0 if journey.reason else 1 if journey.writes or journey.name.startswith("export") else _READ_WEIGHT


def _write_journeys(draft: Draft, journeys: list[Journey]) -> None:
    written = draft.sections["journeys"] = {}
    previous = ""
    if any(each.reason for each in journeys):
        draft.comments["journeys",] = "Those with weight 0 are off. A weight above 0 switches one on."
    for journey in journeys:
        name, number = journey.name, 1
        while name in written:
            number += 1
            name = f"{journey.name}-{number}"
        written[name] = {"weight": _weight(journey), "steps": [each.step for each in journey.chain.requests]}
        if journey.reason:
            draft.comments["journeys", name, "weight"] = f"Off: {journey.reason}."
        if journey.reason != previous:
            draft.comments["journeys", name] = reasons.REMEDIES[journey.reason]
        previous = journey.reason
        for index, request in enumerate(journey.chain.requests):
            if request.comment:
                draft.comments["journeys", name, "steps", index] = request.comment


def _write_needs(draft: Draft, running: list[Journey], credentials: Credentials) -> None:
    """The data and the credentials that the steps name. What every step sends is said once."""
    steps = [step for journey in draft.sections["journeys"].values() for step in journey["steps"]]
    used = _fields_in(steps)
    used_now = _fields_in([request.step for each in running for request in each.chain.requests])
    sources = DATA | {path[0]: DATA["uuid"] for path in sorted(used) if path[0].startswith(NEW)}
    if data := {name: dict(source) for name, source in sources.items() if (name,) in used}:
        draft.sections["data"] = data
        draft.comments["data",] = "Each journey draws its own, so that what it creates is new."
    for name, meaning in credentials.variables.items():
        if ("env", name) in used:
            is_idle = ("env", name) not in used_now
            draft.variables[name] = meaning + " (any value will do while its journeys are off)" * is_idle
    if http := _shared(steps):
        draft.sections["http"] = http


def _fields_in(steps: list[dict[str, Any]]) -> set[tuple[str, ...]]:
    texts = (text for text in strings_in(steps) if "{{" in text)
    return {field.path for text in texts for field in fields_of(parse_template(text))}


def _shared(steps: list[dict[str, Any]]) -> dict[str, Any]:
    """Takes the credentials out of the steps, if all that have any have the same. Open routes bear them too."""

    def proof(step: dict[str, Any]) -> dict[str, Any]:
        headers = {name: text for name, text in step.get("headers", {}).items() if "{{env." in text}
        return {key: value for key, value in (("headers", headers), ("auth", step.get("auth"))) if value}

    proofs = [found for step in steps if (found := proof(step))]
    if len(proofs) < 2 or any(each != proofs[0] for each in proofs):
        return {}
    for step in steps:
        step.pop("auth", None)
        for name in proofs[0].get("headers", ()):
            step.get("headers", {}).pop(name, None)
        if not step.get("headers"):
            step.pop("headers", None)
    return proofs[0]


def _load(running: list[Journey]) -> dict[str, str]:
    """Gentle, and long enough for every journey to be drawn."""
    weights = sum(map(_weight, running))
    steps = sum(_weight(each) * len(each.chain.requests) for each in running) / weights
    rate = min(max(round(_REQUESTS_A_SECOND / steps), 1), 20)
    seconds = _STARTS_OF_THE_RAREST * weights / min(map(_weight, running)) / rate
    return {"rate": f"{rate}/s", "warmup": "3s", "duration": f"{max(10 * math.ceil(seconds / 10), 20)}s"}


def _explain(draft: Draft, api: Api, running: list[Journey], off: list[Journey]) -> None:
    on = {id(request.operation) for each in running for request in each.chain.requests}
    why = {id(request.operation): each.reason for each in off for request in each.chain.requests if request.doubts}
    switched_off = Counter(reason for operation, reason in why.items() if operation not in on)
    total, left_out = len(api.operations), len(api.operations) - len(on) - switched_off.total()
    draft.summary = (
        f"{api.version} with {_many(total, 'operation')}: {len(on):,} in {_many(len(running), 'journey')}, "
        f"{switched_off.total():,} switched off, {left_out:,} left out."
    )
    if not running:
        draft.advice.append("Every journey is off. Read the comments in the plan, and give one a weight.")
    for reason, count in switched_off.most_common():
        draft.advice.append(f"{count:,} x switched off: {reason}.")
    if any(each.writes for each in running):
        draft.advice.append("Some journeys write, and what they create stays. Use a database that you can throw away.")
    if any(request.comment for each in running for request in each.chain.requests):
        draft.advice.append("Some journeys read from a list, and fail if it is empty. Seed the service first.")
    if bases := sorted({each.base_path for each in api.operations} - {""}):
        draft.advice.append(
            f"The steps begin with the base path {one_line(bases[0], 80)}, so give the target without it."
        )


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
