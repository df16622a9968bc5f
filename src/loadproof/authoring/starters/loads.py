"""The starters that send a load.

Where a test needs something that no file tells, such as the older build, the plan names a variable for it. A stand-in
would let the plan pass with nothing tested.
"""

from typing import Any

from loadproof.authoring.draft import Draft
from loadproof.authoring.starters.criteria import guess, guess_health
from loadproof.authoring.starters.pacing import pace_of
from loadproof.language.guard import permits
from loadproof.language.urls import parse_url

_LATENCY = "p95 < 500ms"
_ABORT = "errors > 50% for 15s"


def load(draft: Draft) -> None:
    _add_load(draft)
    if "provisional" not in draft.sections:
        guess(draft, _LATENCY)
    guess(draft)


def capacity(draft: Draft) -> None:
    rate = pace_of(draft).journeys_a_second
    _replace_load(draft, {"warmup": "3s"})
    draft.sections["capacity"] = _search(rate)
    draft.comments[("capacity",)] = "Finds the highest rate at which healthy holds. Set demand to your real peak."
    guess_health(draft)
    guess(draft, "headroom > 1.5")


def growth(draft: Draft) -> None:
    _add_load(draft, least_seconds=10)
    if "services" in draft.sections:
        service = draft.sections["services"]["app"]
        service["setup"] = " && ".join(filter(None, (service.get("setup"), "{{env.SEED_SCRIPT}} {{run.size}}")))
        draft.comments[("services", "app", "setup")] = "Put your own command here: it must leave that many rows."
        draft.variables["SEED_SCRIPT"] = "the path of a program that fills the database with as many rows as it is told"
    else:
        step = {"name": "seed", "post": "{{env.SEED_PATH}}", "json": {"size": "{{run.size}}"}, "timeout": "10m"}
        login = draft.sections.setdefault("login", [])
        draft.comments[("login", len(login))] = "Before each size, this must leave the service with that many rows."
        login.append(step)
        draft.variables["SEED_PATH"] = 'a path of the target that fills its database when it is sent {"size": 1000}'
    draft.sections["growth"] = {"sizes": [1000, 10000, 100000]}
    draft.comments[("growth",)] = "The same load at each size of data. A growth of 0 is flat, and 1 is linear."
    guess(draft, "latency_growth < 0.3")


def compare(draft: Draft) -> None:
    _add_load(draft, least_seconds=10)
    if "services" in draft.sections:
        service = draft.sections["services"]["app"]
        commands = {
            key: "cd {{env.BASELINE_FOLDER}} || exit; " + service[key] for key in ("setup", "run") if key in service
        }
        baseline: dict[str, Any] = {"services": {"app": commands}}
        draft.variables["BASELINE_FOLDER"] = (
            "the plan's folder in a checkout of the older build (git worktree add ../before main), ready to run"
        )
    else:
        baseline = {"target": "{{env.BASELINE_URL}}"}
        draft.variables["BASELINE_URL"] = "the address at which the older build runs"
    draft.sections["compare"] = {"baseline": baseline, "metric": "p50"}
    draft.comments[("compare",)] = "Runs both builds in turn, and fails if this one is surely over 10% slower."
    draft.comments[("compare", "baseline")] = "What turns this plan into one for the older build."
    guess(draft, _LATENCY)


def faults(draft: Draft) -> None:
    _replace_load(draft, pace_of(draft, least_seconds=30).load())
    draft.sections["faults"] = [fault := _first_fault(draft)]
    draft.comments[("faults",)] = "at counts from the end of the warm-up. Leave time before a fault, and after it."
    guess_health(draft)
    guess(draft, f"recovery(fault={fault['name']}) < 10s")
    draft.sections["abort_if"] = [_ABORT]


def release(draft: Draft) -> None:
    pace = pace_of(draft)
    _replace_load(draft, pace.load())
    guess_health(draft)
    longer = f"{max(pace.seconds, 45)}s"
    tests: dict[str, Any] = {
        "smoke": {"smoke": {"budget": "3m"}},
        "usual": {"repeats": 3, "provisional": draft.sections.pop("provisional", [_LATENCY])},
        "spike": {
            "load": {"duration": longer, "spike": {"to": "5x", "at": "10s", "duration": "5s"}},
            "provisional": ["recovery < 20s"],
        },
        "capacity": {"capacity": _search(pace.journeys_a_second), "provisional": ["headroom > 1.5"]},
    }
    if "services" in draft.sections:
        tests["soak"] = {"load": {"soak": f"{max(pace.seconds, 120)}s"}, "provisional": ["fd_leak < 0.01"]}
        tests["crash"] = {
            "load": {"duration": longer},
            "faults": [_first_fault(draft)],
            "provisional": ["recovery < 10s"],
            "abort_if": [_ABORT],
        }
    else:
        draft.advice.append("A soak for leaks and a crash need the service's process. Put it under services for those.")
    draft.sections["tests"] = tests
    draft.comments[("tests",)] = (
        "Each test changes the rest of the plan, and together they give one verdict. --only usual runs one.\n"
        "What is under provisional is a guess. Set what your users need, and then rename that key to require."
    )


def _add_load(draft: Draft, least_seconds: int = 20) -> None:
    if "load" not in draft.sections:
        _replace_load(draft, pace_of(draft, least_seconds).load())


def _replace_load(draft: Draft, shape: dict[str, Any]) -> None:
    """An importer's timeouts and sessions still hold when a starter sets the level."""
    kept = {
        key: value for key, value in draft.sections.get("load", {}).items() if key in ("timeout", "drain", "sessions")
    }
    draft.sections["load"] = shape | kept
    draft.comments = {keys: text for keys, text in draft.comments.items() if keys[:1] != ("load",)}
    if "rate" in shape:
        draft.comments[("load",)] = "Journeys started a second, whatever the service does. Raise it to your real peak."


def _search(rate: int) -> dict[str, str]:
    return {"min": f"{rate}/s", "max": f"{rate * 50}/s", "demand": f"{rate}/s"}


def _first_fault(draft: Draft) -> dict[str, str]:
    """A crash, if the plan owns the service. Or else a slow network, through a link that is put before it."""
    if "services" in draft.sections:
        return {"name": "crash", "type": "kill", "service": "app", "at": "10s", "duration": "1s"}
    target = draft.sections["target"]
    draft.sections["links"] = {"network": {"to": target}}
    draft.sections["target"] = "network"
    draft.comments[("links",)] = draft.comments.pop(("target",), "A proxy before the service, where faults happen.")
    if "{{" in target:
        draft.variables["TARGET_URL"] = "the address of your running service, in plain HTTP and with no path"
    else:
        _keep_address(draft, target)
    return {"name": "slow", "type": "latency", "link": "network", "delay": "600ms", "at": "10s", "duration": "5s"}


def _keep_address(draft: Draft, target: str) -> None:
    """A link leads to a host and port, so the rest of the address has to stand elsewhere."""
    url = parse_url(target)
    origin, base = url.origin, url.target.rstrip("/")
    draft.sections["links"]["network"]["to"] = str(origin)
    if base or origin.scheme == "https":
        draft.sections["target"] = f"{origin.scheme}://127.0.0.1:{{{{links.network.port}}}}{base}"
    if origin.scheme == "https":
        draft.advice.append("Through a link, the certificate is checked for 127.0.0.1. See http.tls if it is refused.")
    if not permits(origin, ()):
        draft.sections.setdefault("http", {}).setdefault("headers", {})["Host"] = origin.authority
        draft.advice.append('Faults beyond this machine also need a line such as "environment: staging" in the plan.')
