"""Runs that end early. The fixture checks after each test that no process or scratch folder is left."""

import json
import signal
import subprocess
import sys
from random import Random

import pytest

import loadproof as package
from loadproof.experiment import loading
from tests.running import SERVER, plan_for, wait_for

LONG = {"rate": "50/s", "duration": "60s", "timeout": "60s"}
STUBBORN = {"app": {"run": f"(setsid sleep 999 &); {sys.executable} {SERVER}"}}


@pytest.fixture
def hang_ups():
    """Commands inherit an ignored SIGHUP, as they would if the tests ran under nohup."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.mark.usefixtures("hang_ups")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_gives_a_partial_result_that_is_no_pass_and_tears_down(loadproof, server, number):
    process = loadproof.begin(plan_for(server.url, "/", load=LONG, teardown=[{"post": "/done"}]), until='"Tick"')
    process.send_signal(number)
    ran = loadproof.finish(process).ended(130)
    assert (ran.result["verdict"], ran.result["interrupted"]) == ("INCONCLUSIVE", True)
    assert (ran.metrics["good"], server.count("/done")) == (server.count("/"), 1)


def test_under_nohup_a_run_outlives_a_hang_up(loadproof, server):
    loadproof.write(plan_for(server.url, "/", load={"rate": "50/s", "duration": "3s"}))
    process = loadproof.start("run", prefix=["nohup"])
    wait_for(server.count)
    process.send_signal(signal.SIGHUP)
    assert loadproof.finish(process).ended(0).metrics["good"] == server.count() == 150


def test_ctrl_c_with_every_request_open_drains_within_a_bound(loadproof):
    process = loadproof.begin(plan_for("app", "/delay?for=999", load=LONG, services=STUBBORN), until='"Tick"')
    process.send_signal(signal.SIGINT)
    process.wait(20)
    ran = loadproof.finish(process).ended(130)
    assert ran.metrics["unfinished"] == ran.metrics["requests"] >= 40
    assert ran.result["verdict"] == "INCONCLUSIVE"
    assert loadproof.processes() == []


def test_a_run_stopped_in_its_warm_up_has_no_data(loadproof, server):
    plan = plan_for(server.url, "/", load=LONG | {"warmup": "60s"}, require=["p99 < 1s", "errors < 1%"])
    process = loadproof.begin(plan, until='"Tick"')
    process.send_signal(signal.SIGINT)
    ran = loadproof.finish(process).ended(130)
    assert [ran.metrics[name] for name in ("requests", "p99", "errors", "throughput")] == [0, None, None, None]
    for text in (ran.out, *((ran.folder / name).read_text() for name in ("report.html", "report.md", "junit.xml"))):
        assert "no data" in text
        assert "NaN" not in text and " nan" not in text


def test_ctrl_c_during_a_start_stops_the_start_and_skips_later_tests(loadproof):
    plan = plan_for("app", "/", services={"app": {"run": "sleep 999"}}, tests={"one": None, "two": None})
    process = loadproof.begin(plan, until='"ServiceStarting"')
    process.send_signal(signal.SIGINT)
    assert [test["verdict"] for test in loadproof.finish(process).ended(130).result["tests"]] == ["INCONCLUSIVE"] * 2


def test_a_second_ctrl_c_cuts_a_hanging_teardown_short_and_says_so(loadproof, server):
    process = loadproof.begin(
        plan_for(server.url, "/", load=LONG, teardown=[{"get": "/delay?for=999"}]), until='"Tick"'
    )
    process.send_signal(signal.SIGINT)
    wait_for(lambda: server.count("/delay"))
    process.send_signal(signal.SIGINT)
    process.wait(20)
    assert loadproof.finish(process).ended(130).gate("cleaned-up")["outcome"] == "fail"


def test_a_killed_run_leaves_nothing_running_and_can_still_be_reported(loadproof):
    process = loadproof.begin(
        plan_for("app", "/", load=LONG, services=STUBBORN, require=["p50 < 1s"]), until='"number":1'
    )
    assert "still going on" in loadproof("report").ended(2).err
    process.kill()
    wait_for(lambda: not loadproof.processes())
    with next(loadproof.folder.rglob("evidence.jsonl")).open("a") as evidence:
        evidence.write('{"event":"Tick","wor')
    ran = loadproof("report", "1").ended(3)
    assert (ran.result["verdict"], ran.gate("run-completed")["outcome"]) == ("INCONCLUSIVE", "fail")
    assert ran.metrics["good"] >= 100
    assert "INCONCLUSIVE" in (ran.folder / "report.html").read_text()


def test_a_kill_at_any_moment_leaves_nothing(loadproof):
    random = Random(1)
    loadproof.write(plan_for("app", "/", services={"app": STUBBORN["app"] | {"setup": "sleep 0.1"}}))
    for attempt in range(10):
        process = loadproof.start("run")
        wait_for(lambda: len(list(loadproof.folder.rglob("evidence.jsonl"))) > attempt)  # noqa: B023
        try:
            process.wait(random.uniform(0, 0.12) + attempt * 0.12)
        except subprocess.TimeoutExpired:
            process.kill()
        wait_for(lambda: not loadproof.processes() and not list(loadproof.temp.iterdir()))


def test_a_service_ends_even_if_its_keeper_is_killed_with_the_runner(loadproof):
    process = loadproof.begin(plan_for("app", "/", load=LONG), until='"Tick"')
    process.send_signal(signal.SIGSTOP)
    [keeper] = [each for each in loadproof.processes() if "loadproof.rig.keeper" in each.cmdline()]
    keeper.kill()
    process.kill()
    wait_for(lambda: not loadproof.processes())


def test_an_exception_in_the_runner_stops_the_rig(loadproof, monkeypatch):
    for name in ("TEST_MARK", "TMPDIR"):
        monkeypatch.setenv(name, loadproof.env[name])
    monkeypatch.setattr("tempfile.tempdir", None)

    def defect(*arguments):
        assert len(loadproof.processes()) >= 3
        raise ZeroDivisionError

    monkeypatch.setattr(loading, "compile_workload", defect)
    with pytest.raises(ZeroDivisionError):
        package.run(package.Plan.model_validate(plan_for("app", "/", services=STUBBORN)), out=loadproof.folder / "runs")
    assert (loadproof.processes(), list(loadproof.temp.iterdir())) == ([], [])
    assert json.loads(loadproof("report", "--out", "runs", "--json").ended(3).out)["verdict"] == "INCONCLUSIVE"
