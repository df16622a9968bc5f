"""Searches through the command line, against servers whose limits are known by construction."""

import signal
import sys

import pytest

from tests.rig.test_limits import with_cgroups
from tests.running import ROOT, plan_for

BRITTLE = [sys.executable, str(ROOT / "tests/programs/brittle.py")]


def search_for(target, path, healthy, **capacity):
    return plan_for(target, path, healthy=[healthy], capacity={"step_duration": "2s", **capacity})


def loads(ran, **filters):
    return [each["metrics"] for each in ran.result["breakdown"] if filters.items() <= each["filters"].items()]


def test_a_server_of_190_a_second_is_measured_within_a_tenth_though_it_looks_healthy_at_200(loadproof):
    plan = search_for("app", "/queue?rate=190", "p99 < 1s", min="100/s", demand="100/s", repeats=2)
    ran = loadproof.run(plan, "--require", "capacity > 150/s").ended(0)
    assert 171 <= ran.metrics["capacity"] < ran.metrics["capacity_high"] <= 209
    assert ran.metrics["headroom"] == pytest.approx(ran.metrics["capacity"] / 100)
    assert (ran.metrics["repeats"], ran.gate("repeats-agree")["outcome"]) == (2, "pass")
    assert ran.metrics["cold_p50"] >= 1000 / 190
    at_200 = next(each for each in loads(ran, role="step", outcome="broke") if each["level"] == 200)
    assert (at_200["p99"] < 1000, at_200["errors"]) == (True, 0)
    assert "latency was still climbing" in ran.out + ran.err
    assert "Throughput and latency" in (ran.folder / "report.html").read_text()
    result = ran.result
    assert loadproof("report").result == result


@pytest.mark.parametrize(("way", "ran_out"), [("exit", "exit"), ("jam", "other"), ("hoard", "memory")])
def test_the_search_goes_on_with_a_fresh_rig_when_the_service_gives_way(loadproof, way, ran_out):
    limits = {"limits": {"memory": "64MiB"}} if way == "hoard" else {}
    plan = search_for("app", "/", "p50 < 500ms", min=2, repeats=1)
    plan |= {"services": {"app": {"run": [*BRITTLE, way, "3"], **limits}}, "load": {"timeout": "1s", "think": "10ms"}}
    ran = loadproof.run(plan, prefix=with_cgroups() if limits else ()).ended(0)
    assert (ran.metrics["capacity"], ran.metrics["capacity_high"]) == (3, 4)
    assert ran.part(ran_out=ran_out) == {"level": 4}
    assert ("dies-under-load" in [each["kind"] for each in ran.result["findings"]]) == (way != "jam")


def test_at_max_the_answer_is_at_least_and_each_step_has_inputs_of_its_own(loadproof, server):
    plan = search_for(server.url, "/echo/{{id}}", "p50 < 1s", min="10/s", max="20/s", repeats=1)
    ran = loadproof.run(plan | {"data": {"id": {"uuid": True}}}).ended(0)
    assert ran.criterion("healthy holds at some level")["reason"] == "at least 20/s"
    assert list(server.state()["counts"].values()) == [1] * 90


def test_abort_if_ends_the_search_and_fails_it(loadproof):
    plan = search_for("app", "/status?is=500", "p50 < 1s") | {"abort_if": ["errors > 50%"]}
    ran = loadproof.run(plan).ended(1)
    assert ran.criterion("abort_if errors > 50%")["outcome"] == "fail"
    assert len(loads(ran, role="cold") + loads(ran, role="step")) == 1


def test_an_interrupted_search_is_not_a_pass(loadproof):
    process = loadproof.begin(search_for("app", "/", "p50 < 1s"), until="step 2")
    process.send_signal(signal.SIGINT)
    ran = loadproof.finish(process).ended(130)
    assert (ran.result["verdict"], ran.gate("search-settled")["outcome"]) == ("INCONCLUSIVE", "fail")
