"""Faults on a service's processes, through the command line."""

import re

import pytest

from tests.faults.plans import CLERK, causes, events_of, fault, fault_of, log_of, plan_with

ONLY_ONCE = {"run": ["sh", "-c", 'mkdir started && exec "$@"', "sh", *CLERK]}


def on_app(kind, **keys):
    return fault(kind, service="app", **keys)


def restart(**keys):
    return {"type": "restart", "service": "app", "at": "1s"} | keys


@pytest.mark.parametrize(("kind", "proof"), [("kill", "was killed"), ("terminate", "after SIGTERM")])
def test_a_service_is_down_while_the_fault_lasts_and_is_started_again(loadproof, kind, proof):
    ran = loadproof.run(plan_with(on_app(kind))).ended(0)
    first, _ = re.findall(r"(\d+) starts", log_of(ran))
    assert (f"{first} leaves in good order" in log_of(ran)) == (kind == "terminate")
    assert re.fullmatch(rf"app \(pid {first}\) .*{proof}", fault_of(ran)["proof"])
    assert "connection refused" in causes(ran)
    assert ran.part(phase="fault")["errors"] > 0.8
    assert ran.part(phase="baseline")["errors"] == ran.part(phase="after")["errors"] == 0
    assert ran.criterion("no service exits")["outcome"] == "pass"


def test_the_time_that_a_start_takes_is_recovery(loadproof):
    slow = {"run": ["sh", "-c", 'sleep 1.5; exec "$@"', "sh", *CLERK]}
    ran = loadproof.run(plan_with(restart(), service=slow, seconds=8, require=["recovery(fault=restart) < 1s"]))
    assert len(re.findall("starts", log_of(ran.ended(1)))) == 2
    assert 1500 < ran.criterion("recovery(fault=restart) < 1s")["observed"] == ran.metrics["recovery"] < 4000
    assert ran.part(phase="recovery")["errors"] > 0.8
    assert ran.part(phase="after")["errors"] == 0


def test_a_service_that_ignores_sigterm_is_killed_after_its_grace(loadproof):
    ran = loadproof.run(plan_with(on_app("terminate"), env={"DEAF": "1"}, seconds=16, rate=10)).ended(0)
    assert fault_of(ran)["proof"].endswith("outlasted SIGTERM by 10 s, and was killed")


def test_a_pause_holds_every_request_until_it_ends(loadproof):
    ran = loadproof.run(plan_with(on_app("pause", duration="1.5s"), env={"WORKERS": "2"})).ended(0)
    assert fault_of(ran)["proof"] == "3 of 3 processes of app were seen stopped"
    assert ran.part(phase="fault")["max"] > 1400
    assert (ran.metrics["errors"], ran.part(phase="after")["p50"] < 250) == (0, True)


@pytest.mark.parametrize(("hit", "code"), [(on_app("kill"), -9), (on_app("terminate"), 0), (restart(), 0)])
def test_one_worker_is_hit_and_its_supervisor_replaces_it(loadproof, hit, code):
    ran = loadproof.run(plan_with(hit | {"worker": 2}, env={"WORKERS": "2"})).ended(0)
    pid = re.match(r"worker 2 of app \(pid (\d+)\)", fault_of(ran)["proof"])[1]
    assert re.findall(rf"worker {pid} ended with (\S+)", log_of(ran)) == [str(code)]
    assert log_of(ran).count("starts") == 1
    assert ran.part(phase="after")["errors"] == 0
    assert events_of(ran, "Usage")[-1]["children"] == 2


def test_one_paused_worker_leaves_the_other_serving(loadproof):
    ran = loadproof.run(plan_with(on_app("pause", worker=1), env={"WORKERS": "2"})).ended(0)
    assert fault_of(ran)["proof"] == "1 of 1 processes of worker 1 of app were seen stopped"
    assert ran.part(phase="fault")["p50"] < 250


def test_a_restarted_worker_that_nothing_replaces_is_residue(loadproof):
    ran = loadproof.run(plan_with(restart(worker=1), env={"WORKERS": "2", "NO_REPLACEMENTS": "1"}, seconds=5))
    assert "worker 1 of app was not replaced" in ran.ended(3).gate("faults-undone")["reason"]


def test_a_worker_that_does_not_exist_is_inconclusive(loadproof):
    ran = loadproof.run(plan_with(on_app("kill", worker=3), env={"WORKERS": "2"})).ended(3)
    assert "there was no worker 3 of app, whose main process had 2 workers" in ran.gate("faults-took-effect")["reason"]


def test_a_variable_is_missing_only_while_the_fault_lasts(loadproof):
    plan = plan_with(on_app("unset_env", variable="GREETING", duration="2s"), step="/greeting", seconds=8)
    plan["services"]["app"]["env"] = {"GREETING": "hello"}
    ran = loadproof.run(plan).ended(0)
    assert fault_of(ran)["proof"] == "app was started without GREETING, and ran"
    assert "status 503" in causes(ran)
    assert ran.part(phase="after")["errors"] == 0


def test_a_service_may_refuse_to_start_without_its_variable(loadproof):
    strict = {"run": ["sh", "-uc", ': "$GREETING"; exec "$@"', "sh", *CLERK]}
    ran = loadproof.run(plan_with(on_app("unset_env", variable="GREETING"), env={"GREETING": "a"}, service=strict))
    assert "without GREETING, and exited with code" in fault_of(ran.ended(0))["proof"]


def test_an_undo_that_leaves_the_service_down_fails_and_names_the_residue(loadproof):
    ran = loadproof.run(plan_with(on_app("kill"), service=ONLY_ONCE)).ended(1)
    assert "after kill, app is down" in ran.gate("faults-undone")["reason"]
    assert ran.criterion("health comes back")["outcome"] == "fail"
    assert "File exists" in ran.out


def test_a_paused_process_that_is_gone_at_the_undo_counts_as_undone(loadproof):
    plan = plan_with(on_app("pause", worker=1, duration="4s"), env={"WORKERS": "2"}, seconds=10)
    process = loadproof.begin(plan, until='"number":2')
    loadproof.await_stopped()[0].kill()
    ran = loadproof.finish(process).ended(0)
    assert (ran.gate("faults-undone")["outcome"], fault_of(ran)["residue"]) == ("pass", None)
