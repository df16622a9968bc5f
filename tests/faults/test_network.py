"""Faults on links, from a plan. Each has a link and a journey of its own, so that one run shows many."""

import signal
import sys

import pytest

from tests.faults.plans import causes, fault, fault_of, through_a_link
from tests.running import ROOT, SERVICE, Loadproof

# Each fault's keys, and the cause of the errors that it gives; or None if it only slows.
ON_STREAMS = {
    "latency": ({"delay": "400ms", "jitter": "20ms"}, None),
    "bandwidth": ({"rate": "150B/s"}, None),
    "blackhole": ({}, None),
    "slice": ({"size": "8B", "delay": "60ms"}, None),
    "slow_close": ({"delay": "400ms"}, None),
    "reset": ({}, "reset"),
    "refuse": ({}, "refused"),
    "truncate": ({"after": "20B"}, "closed"),
    "corrupt": ({}, ""),
}
ON_REQUESTS = {
    "delay": ({"delay": "400ms", "path": "/o*"}, None),
    "status": ({"status": 429, "retry_after": "2s", "method": "get"}, "status 429"),
    "cut_body": ({"after": "3B"}, "closed"),
    "alter_body": ({"find": "true", "body": "null"}, "$.ok"),
}
ON_DATAGRAMS = {
    "latency": ({"delay": "400ms"}, None),
    "loss": ({}, "status 504"),
    "duplicate": ({}, "status 409"),
    "dns": ({"answer": "drop"}, "status 504"),
    "dns-servfail": ({"answer": "servfail"}, "status 502"),
    "dns-nxdomain": ({"answer": "nxdomain", "domain": "*.test"}, "status 404"),
}
# It ends each reply by closing, so a late close is a late reply.
CLOSER = """
import os, socket
listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
while True:
    with listener.accept()[0] as caller:
        caller.recv(999) and caller.sendall(b'HTTP/1.0 200 OK\\r\\n\\r\\n{"ok": true}')
"""


def run_all(folder, faults, steps, **sections):
    plan = {
        "journeys": {name: {"steps": [{"name": name} | step]} for name, step in steps.items()},
        "load": {"rate": f"{10 * len(steps)}/s", "duration": "8s", "timeout": "2s"},
        "faults": [
            fault(name.split("-")[0], name=name, link=f"to-{name}", duration="2s", **keys)
            for name, (keys, _) in faults.items()
        ],
        "blast_radius": {"faults": len(faults)},
        "healthy": ["errors < 1%", "p90 < 250ms"],
        "require": ["wrong(phase=fault) < 100%"],
    }
    with Loadproof(folder) as loadproof:
        return loadproof.run(plan | sections, "--seed", 1).ended(0)


@pytest.fixture(scope="module")
def streams(tmp_path_factory):
    links = {f"to-{name}": {"to": "closer" if name == "slow_close" else "app"} for name in ON_STREAMS}
    links |= {f"to-{name}": {"to": "app", "protocol": "http"} for name in ON_REQUESTS}
    faults = ON_STREAMS | ON_REQUESTS
    steps = {name: {"get": f"{{{{links.to-{name}.url}}}}/ok", "expect": {"json": {"$.ok": True}}} for name in faults}
    steps["bystander"] = steps["delay"] | {"get": "{{links.to-delay.url}}/bystander"}
    steps["poster"] = {"post": "{{links.to-status.url}}/ok"}
    services = {"app": SERVICE, "closer": {"run": [sys.executable, "-c", CLOSER]}}
    return run_all(tmp_path_factory.mktemp("streams"), faults, steps, services=services, links=links)


@pytest.fixture(scope="module")
def datagrams(tmp_path_factory):
    program = [sys.executable, str(ROOT / "tests/programs/datagrams.py")]
    services = {name: {"run": [*program, f"{{{{links.to-{name}.port}}}}"]} for name in ON_DATAGRAMS}
    links = {f"to-{name}": {"to": "resolver", "protocol": "udp"} for name in ON_DATAGRAMS}
    steps = {name: {"get": f"{{{{services.{name}.url}}}}/shop.test"} for name in ON_DATAGRAMS}
    steps["bystander"] = {"get": "{{services.dns-nxdomain.url}}/shop.example"}
    services["resolver"] = {"run": program}
    return run_all(tmp_path_factory.mktemp("datagrams"), ON_DATAGRAMS, steps, services=services, links=links)


def assert_seen_and_then_gone(ran, name, cause):
    before, during, after = (ran.part(step=name, phase=phase) for phase in ("baseline", "fault", "after"))
    assert fault_of(ran, name)["touched"]
    if cause is None:
        assert during["p50"] > 300
    else:
        assert during["errors"] > 0.5
        assert [each for each in causes(ran, name) if cause in each]
    for calm in (before, after):
        assert (calm["errors"], calm["p50"] < 250) == (0, True)


@pytest.mark.parametrize("name", ON_STREAMS | ON_REQUESTS)
def test_users_meet_a_fault_on_a_stream_only_while_it_lasts(streams, name):
    assert_seen_and_then_gone(streams, name, (ON_STREAMS | ON_REQUESTS)[name][1])


@pytest.mark.parametrize("name", ON_DATAGRAMS)
def test_users_meet_a_fault_on_datagrams_only_while_it_lasts(datagrams, name):
    assert_seen_and_then_gone(datagrams, name, ON_DATAGRAMS[name][1])


def test_other_paths_methods_and_domains_are_spared(streams, datagrams):
    for ran, step in ((streams, "bystander"), (streams, "poster"), (datagrams, "bystander")):
        during = ran.part(step=step, phase="fault")
        assert (during["errors"], during["p50"] < 250, during["requests"] > 5) == (0, True, True)


def test_a_fault_on_a_link_that_no_traffic_uses_is_inconclusive(loadproof):
    ran = loadproof.run(through_a_link(fault("reset", link="front")) | {"target": "app"}).ended(3)
    assert "reset touched nothing" in ran.gate("faults-took-effect")["reason"]
    assert "{{links.front.port}}" in ran.out
    assert ran.metrics["errors"] == 0


def test_a_reset_with_probability_0_is_the_same_as_no_fault(loadproof):
    ran = loadproof.run(through_a_link(fault("reset", link="front", probability=0))).ended(0)
    assert (ran.metrics["errors"], ran.metrics["retries"], ran.result["faults"]) == (0, 0, [])
    assert ran.criterion("errors < 1%")["reason"].endswith("0 of 210 requests")  # No phase is let off.
    assert "The fault reset: its probability is 0." in ran.result["not_tested"]


def test_a_long_delay_is_lifted_at_once_under_heavy_traffic(loadproof):
    plan = through_a_link(fault("latency", link="front", delay="6s"), rate=500, service=SERVICE)
    ran = loadproof.run(plan).ended(0)
    assert ran.metrics["errors"] == 0
    assert 900 < ran.metrics["max"] < 5000  # Nobody waited for the 6 s.


def test_a_ramp_names_the_first_step_that_broke_health(loadproof):
    steps = fault("latency", link="front", duration="4s", ramp={"delay": ["5ms", "20ms", "400ms", "600ms"]})
    ran = loadproof.run(through_a_link(steps, seconds=10, rate=40)).ended(0)
    assert [step["outcome"] for step in fault_of(ran)["ramp"]] == ["pass", "pass", "fail", "fail"]
    assert "health first broke at step 3 of 4 (delay 400 ms)" in fault_of(ran)["summary"]
    assert "3: delay 400 ms" in ran.out


def test_losing_the_links_is_not_held_against_the_service(loadproof):
    plan = through_a_link(fault("latency", link="front", delay="5ms", duration="30s"), seconds=60)
    process = loadproof.begin(plan, until="FaultApplied")
    [links] = [each for each in loadproof.processes() if "loadproof.links.host" in each.cmdline()]
    links.send_signal(signal.SIGKILL)
    assert loadproof.finish(process).ended(3).gate("links-kept-up")["outcome"] == "fail"
