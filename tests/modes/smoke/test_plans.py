"""Mistakes in a smoke gate's plan."""

import json

import pytest

from loadproof import PlanError, read_plan
from tests.modes.smoke.plans import gate
from tests.running import plan_for

FAULT = {"type": "command", "run": "true", "undo": "true", "at": "5s", "duration": "1s"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"revision": "v2"}, "smoke.revision: say how the service tells its own"),
        ({"revision": "", "revision_from": "/v"}, "smoke.revision: it is empty"),
        ({"revision": "{{env.NO_SUCH_NAME}}", "revision_from": "/v"}, "NO_SUCH_NAME is not set"),
        ({"revision_from": "http://127.0.0.1:2/v"}, "is not a path on the target"),
        ({"revision_from": {"get": "/v", "json": "$.a", "header": "A"}}, "json and header exclude each other"),
        ({"baseline": "7"}, 'smoke.baseline: no run is named "7"'),
        ({"baseline": "7"}, "or its number in .loadproof/runs"),
        ({"baseline": "0ms"}, "this cannot be zero"),
        ({"baseline": "12mss"}, '"12mss" is not a time'),
        ({"baseline": "."}, "is not a run that can be read"),
        ({"baseline": "x" * 5000}, "no run is named"),
        ({"resend": {"GET /b": True}}, 'Did you mean "GET /a"?'),
        ({"rounds": 3}, "rounds need an interval"),
        ({"budget": 0}, "this cannot be zero"),
        ({"more": {"require": "p99 < 1s"}}, "p99 needs 100 requests, and this smoke gate makes 1 such request"),
        ({"more": {"require": "throughput > 1/s"}}, 'no metric is named "throughput"'),
        ({"more": {"abort_if": "throughput < 1/s"}}, "a smoke gate sends no load"),
        ({"more": {"faults": [FAULT]}}, "a smoke gate injects no faults"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(settings, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plan.yaml").write_text(json.dumps(gate("http://127.0.0.1:1", "/a", **settings)))
    with pytest.raises(PlanError) as raised:
        read_plan("plan.yaml")
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("more", "place"), [({"smoke": None}, "smoke"), ({"tests": {"deploy": {"smoke": None}}}, "tests.deploy.smoke")]
)
def test_a_bare_key_is_not_taken_for_a_plain_load(loadproof, more, place):
    assert f"{place}: it is empty" in loadproof.run(plan_for("app", "/", **more)).ended(2).err
