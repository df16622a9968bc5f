"""Each decision, and each cause of it, through the command line against a real service."""

import json
import signal
import sys

import pytest

from tests.modes.smoke.plans import RELEASE, decided, gate

CHECKS = "every check passes"
SPEED = "p99 within twice the baseline's"


def asking(query):
    return {"get": f"/version?{query}", "json": "$.commit"}


def test_a_sound_build_is_promoted_after_each_journey_ran_once_in_order(loadproof, release):
    plan = gate(
        release.url, "/c", ["/a", {"think": "10ms"}, {"post": "/b"}], "/off", "/d", revision_from=asking("is=v2")
    )
    plan["journeys"]["j2"]["weight"] = 0
    plan["journeys"]["j3"]["weight"] = 50
    ran = decided(loadproof.run(plan, "--set", "smoke.revision=v2"), "PROMOTE")
    assert release.state()["seen"] == ["GET /version", "GET /c", "GET /a", "POST /b", "GET /d", "GET /version"]
    assert (ran.metrics["checks"], ran.metrics["errors"], ran.metrics["requests"]) == (4, 0, 4)
    assert "of 3 min" in ran.gate("within-budget")["reason"]
    assert "at revision v2" in ran.out
    assert "Which revision" not in ran.out
    assert loadproof("report").ended(0).out == ran.out
    assert "PROMOTE: " in loadproof("history").out
    assert json.loads(loadproof("history", "--json").out)["runs"][0]["decision"] == "PROMOTE"


def test_a_check_that_fails_on_its_retry_too_rolls_back(loadproof, release):
    ran = decided(loadproof.run(gate(release.url, [{"post": "/a"}, "/b?status=500", "/never"], "/c")), "ROLLBACK")
    assert release.state()["seen"] == ["POST /a", "GET /b", "GET /b", "GET /c"]
    assert ran.criterion(CHECKS)["reason"] == "failed on the retry too: GET /b (status 500)"
    assert (ran.metrics["checks"], ran.metrics["errors"]) == (3, 0.5)
    assert "Which revision was running: none was expected" in ran.out


def test_a_flaky_check_holds_whatever_the_plan_requires_of_errors(loadproof, release):
    plan = gate(release.url, ["/a?status=503,200", "/b"])
    ran = decided(loadproof.run(plan, "--require", "errors < 1%"), "HOLD")
    assert ran.gate("no-flaky-check")["reason"] == "both failed and passed: GET /a (status 503)"
    assert (ran.metrics["checks"], ran.metrics["flaky"]) == (2, 1)


def test_a_p99_over_twice_the_baselines_rolls_back_and_its_twin_is_promoted(loadproof, release):
    decided(loadproof.run(gate(release.url, "/a", "/b?delay=0.2")), "PROMOTE")
    same = decided(loadproof("run", "--set", "smoke.baseline=1"), "PROMOTE")
    assert "beside 0001-" in same.out
    slower = decided(loadproof.run(gate(release.url, "/a", "/b?delay=0.8", baseline="0001")), "ROLLBACK")
    assert "GET /b took" in slower.criterion(SPEED)["reason"]
    assert slower.criterion(SPEED)["observed"] >= 800
    refused = loadproof("run", "--set", f"smoke.baseline={slower.folder}").ended(2)
    assert "ended as FAIL, so it is no baseline" in refused.err


def test_one_slow_request_is_timed_again_and_cleared(loadproof, release):
    ran = decided(loadproof.run(gate(release.url, "/a?delay=0.5,0", baseline="200ms")), "PROMOTE")
    assert release.state()["seen"] == ["GET /a"] * 5
    assert (ran.metrics["requests"], ran.metrics["p99"] >= 500) == (1, True)
    assert "timed again" in ran.out


def test_the_budget_cuts_a_round_short_and_holds(loadproof, release):
    steps = [{"post": "/a", "save": {"id": "$.id"}}, "/hang?delay=100"]
    more = {"teardown": [{"delete": "/a/{{id}}"}], "load": {"timeout": "200s"}}
    ran = decided(loadproof.run(gate(release.url, steps, "/never", budget="1s", more=more)), "HOLD")
    assert ran.gate("within-budget")["reason"] == "the budget of 1 s ran out, with 2 of 3 checks begun"
    assert release.state()["seen"] == ["POST /a", "GET /hang", "DELETE /a/1"]
    assert (ran.metrics["checks"], ran.metrics["unfinished"]) == (1, 1)


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("is=v1", "the service is at v1, and not at v2"),
        ("is=v2,v3", "the service is at v3 after the checks, and not at v2"),
        ("status=404", "the service did not tell its revision (GET /version?status=404: status 404)"),
    ],
)
def test_another_revision_holds_even_though_its_checks_fail(loadproof, release, query, reason):
    more = {"require": "errors == 0", "abort_if": "errors > 1%"}
    plan = gate(release.url, "/a?status=500", "/b?delay=0.05", revision="v2", revision_from=asking(query), more=more)
    ran = decided(loadproof.run(plan, "--set", "smoke.baseline=1ms"), "HOLD")
    assert ran.result["reason"] == reason


def test_a_service_that_fails_everything_rolls_back_though_it_cannot_tell_its_revision(loadproof, release):
    plan = gate(release.url, "/a?status=500", revision="v2", revision_from=asking("status=500"))
    assert decided(loadproof.run(plan), "ROLLBACK").gate("right-revision")["outcome"] == "fail"


def test_a_failed_login_leaves_no_evidence_and_holds(loadproof, release):
    ran = decided(loadproof.run(gate(release.url, "/a", more={"login": [{"post": "/in?status=403"}]})), "HOLD")
    assert release.state()["seen"] == ["POST /in"]
    assert (ran.metrics["checks"], ran.metrics["errors"], ran.gate("logged-in")["outcome"]) == (0, None, "fail")


def test_a_service_that_never_starts_holds(loadproof):
    ran = loadproof.run(gate("app", "/a", more={"services": {"app": {"run": "exit 1"}}})).ended(4)
    assert ran.result["decision"] == "HOLD"


def test_a_killed_run_holds_and_is_no_baseline(loadproof, release):
    process = loadproof.begin_saying(gate(release.url, "/a", every="1h"), "round 1")
    process.send_signal(signal.SIGKILL)
    loadproof.finish(process)
    assert "was killed, or is still going on" in loadproof("run", "--set", "smoke.baseline=1").ended(2).err
    decided(loadproof("report"), "HOLD")
    assert "ended as INCONCLUSIVE" in loadproof("run", "--set", "smoke.baseline=1").ended(2).err


def test_a_service_that_exits_rolls_back(loadproof):
    services = {"app": {"run": [sys.executable, RELEASE]}}
    ran = decided(loadproof.run(gate("app", "/a?exit=1", retry_delay="0.5s", more={"services": services})), "ROLLBACK")
    assert ran.criterion("no service exits")["outcome"] == "fail"


def test_a_smoke_gate_among_tests_gives_the_decision_and_the_baseline(loadproof, release):
    plan = gate(release.url, "/a?delay=0.1")
    plan["tests"] = {"gate": {"smoke": plan.pop("smoke")}, "load": {}}
    decided(loadproof.run(plan | {"load": {"rate": "20/s", "duration": "0.2s"}}), "PROMOTE")
    assert "beside 0001-" in decided(loadproof.run(gate(release.url, "/a", baseline="1")), "PROMOTE").out
