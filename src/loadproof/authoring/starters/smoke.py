"""A smoke gate of 8 to 15 checks.

Those that come from the project are on. The rest are patterns on paths that the service may not have, so they are off:
else a sound build would be rolled back for a 404.
"""

from typing import Any

from loadproof.authoring.draft import Draft
from loadproof.authoring.starters.criteria import guess
from loadproof.authoring.starters.pacing import requests_of
from loadproof.language.text import counted

LEAST_CHECKS = 8
MOST_CHECKS = 15


def _numbers(name: str, path: str, field: str, comparison: str) -> list[dict[str, Any]]:
    return [{"name": name, "get": path, "expect": {"numbers": {field: comparison}}}]


def _deep_health() -> dict[str, list[dict[str, Any]]]:
    return {
        "pool": _numbers("pool use under 80%", "/health/pool", "$.used_share", "< 0.8"),
        "cache": _numbers("cache under 100 ms", "/health/cache", "$.round_trip_ms", "< 100"),
        "disk": _numbers("disk over 10% free", "/health/disk", "$.free_share", "> 0.1"),
    }


def _further_checks() -> dict[str, list[dict[str, Any]]]:
    create = {"name": "create", "post": "/items", "json": {"name": "smoke"}, "expect": {"status": 201}}
    return {
        "database": _numbers("database answers", "/health/database", "$.query_ms", "< 500"),
        "write-and-read": [
            create | {"save": {"smoke_item": "$.id"}},
            {"name": "read back", "get": "/items/{{smoke_item}}", "expect": {"json": {"$.name": "smoke"}}},
        ],
        "bad-input": [{"name": "refuse bad input", "post": "/items", "json": {}, "expect": {"status": "4xx"}}],
    }


def smoke(draft: Draft) -> None:
    journeys = draft.sections["journeys"]
    patterns = _deep_health()
    own = _keep_first(draft, MOST_CHECKS - len(patterns))
    for name, steps in _further_checks().items():
        if own + sum(map(len, patterns.values())) < LEAST_CHECKS:
            patterns[name] = steps
    for number, (wanted, steps) in enumerate(patterns.items()):
        name = f"smoke-{wanted}" if wanted in journeys else wanted
        journeys[name] = {"weight": 0, "steps": steps}
        if not number:
            draft.comments[("journeys", name)] = (
                "The rest are patterns, and are off. Give each your own path and fields, and remove its weight."
            )
    off = sum(map(len, patterns.values()))
    draft.advice.append(
        f"The gate makes {counted(own, 'check')}. {off} more, among them the pool, the cache and the disk, are written "
        "out but off, since their paths are guesses. Fit them to your service and switch them on."
    )
    draft.sections.pop("load", None)
    draft.sections.pop("provisional", None)  # One round is too few samples for an importer's percentiles.
    draft.sections["smoke"] = {"budget": "3m"}
    draft.comments[("smoke",)] = (
        "Runs each journey once, and decides: PROMOTE, HOLD or ROLLBACK. To tie that to a build, add\n"
        "revision_from: {get: /version, json: $.commit}, and run with --set smoke.revision=$(git rev-parse HEAD)."
    )
    guess(draft, "max < 5s")


def _keep_first(draft: Draft, room: int) -> int:
    """Switch off the journeys that do not fit, and count the checks of those that do."""
    checks = 0
    for journey in draft.sections["journeys"].values():
        if not journey.get("weight", 1):
            continue
        if checks and checks + len(requests_of(journey)) > room:
            journey["weight"] = 0
            draft.skipped[f"a journey is off, to keep the gate within {MOST_CHECKS} checks"] += 1
        else:
            journey.pop("weight", None)
            checks += len(requests_of(journey))
    return checks
