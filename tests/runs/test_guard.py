"""The guard through the command line. It runs in a network namespace, where nothing can get out."""

import pytest

from tests.running import SERVICE, in_a_namespace, plan_for

ELSEWHERE = "198.51.100.7"  # Given to the namespace's own loopback device.


@pytest.fixture
def enclosed():
    return {"prefix": in_a_namespace(f"ip address add {ELSEWHERE} dev lo")}


SERVICES = {
    "app": SERVICE,
    "other": SERVICE | {"port": 8123, "env": {"TEST_HOST": ELSEWHERE}, "ready": {"log": "8123"}},
}
OTHER = f"http://{ELSEWHERE}:8123"


def requests_to_other(ran):
    return (ran.folder / "logs/other.log").read_text().count("/echo")


@pytest.mark.parametrize("plan", [plan_for(OTHER, "/echo"), plan_for("app", OTHER + "/echo")], ids=["target", "step"])
def test_another_host_is_refused_before_anything_starts_unless_it_is_allowed(loadproof, enclosed, plan):
    refused = loadproof.run(plan | {"services": SERVICES}, **enclosed).ended(2)
    assert f"--allow {ELSEWHERE}" in refused.err
    assert refused.folder is None
    assert requests_to_other(loadproof("run", "--allow", ELSEWHERE, **enclosed).ended(0)) == 20


def test_the_load_command_is_guarded_too(loadproof, enclosed):
    assert loadproof("load", OTHER, **enclosed).ended(2).folder is None


@pytest.mark.parametrize(
    "steps",
    [
        [f"/redirect?to={OTHER}/echo"],
        [{"get": f"/status?is=200&body={OTHER}/echo", "save": {"link": {"regex": ".+"}}}, "{{link}}"],
    ],
    ids=["redirect", "saved link"],
)
def test_a_service_cannot_send_the_load_elsewhere(loadproof, enclosed, steps):
    plan = plan_for("app", *steps, services=SERVICES)
    refused = loadproof.run(plan, **enclosed).ended(1)
    assert (refused.result["errors"][0]["cause"], requests_to_other(refused)) == (
        "sent to a host that is not allowed",
        0,
    )
    assert requests_to_other(loadproof.run(plan | {"allow": [ELSEWHERE]}, **enclosed).ended(0)) == 20
