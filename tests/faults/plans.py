"""Plans with faults, short enough for a test and long enough to show a recovery."""

import json
import sys

from tests.running import ROOT, plan_for

HEALTHY = ["errors < 1%", "p50 < 250ms"]
CLERK = [sys.executable, str(ROOT / "tests/programs/clerk.py"), "{{run.scratch}}/data/note"]


def fault(kind, **keys):
    return {"type": kind, "at": "1s", "duration": "1s"} | keys


def plan_with(*faults, step="/", seconds=7, rate=30, env=(), service=(), **more):
    """Against the clerk, whose file is sound."""
    setup = "mkdir -p {{run.scratch}}/data && echo sound > {{run.scratch}}/data/note"
    services = {"app": {"run": CLERK, "setup": setup, "env": dict(env)} | dict(service)}
    load = {"rate": f"{rate}/s", "duration": f"{seconds}s"}
    return plan_for("app", step, **({"services": services, "faults": faults, "load": load, "healthy": HEALTHY} | more))


def through_a_link(*faults, **more):
    return plan_with(*faults, links={"front": "app"}, **more) | {"target": "front"}


def fault_of(ran, name=None):
    [found] = [each for each in ran.result["faults"] if name in (None, each["name"])]
    return found


def causes(ran, step=None):
    return {error["cause"] for error in ran.result["errors"] if step in (None, error["step"])}


def log_of(ran):
    return (ran.folder / "logs/app.log").read_text()


def events_of(ran, kind):
    events = map(json.loads, (ran.folder / "evidence.jsonl").read_text().splitlines())
    return [event for event in events if event["event"] == kind]
