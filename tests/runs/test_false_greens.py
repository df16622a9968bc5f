"""Ways in which a load test exits 0 having proved nothing. Each is run through the command line."""

import os
import resource
import signal
import subprocess

import pytest

from tests.running import in_a_namespace, plan_for, wait_for

P99 = "p99 < 500ms"


def test_a_criterion_on_a_misspelt_step_stops_everything(loadproof, server):
    plan = plan_for(server.url, {"name": "checkout", "get": "/"}, require=["p99(step=chekout) < 1s"])
    ran = loadproof.run(plan | {"services": {"app": {"run": "touch started"}}}).ended(2)
    assert 'Did you mean "checkout"?' in ran.err
    assert (server.count(), ran.folder, (loadproof.folder / "started").exists()) == (0, None, False)


def test_a_criterion_on_a_step_that_never_ran_is_unknown(loadproof, server):
    plan = plan_for(server.url, "/", require=["p99(step=rare) < 1s", "errors(step=rare) < 1%", "wrong(step=rare) == 0"])
    plan["journeys"]["rare"] = {"weight": 1e-12, "steps": [{"name": "rare", "get": "/"}]}
    ran = loadproof.run(plan).ended(3)
    assert [(each["outcome"], each["observed"]) for each in ran.result["criteria"][:3]] == [("unknown", None)] * 3
    assert ran.result["verdict"] == "INCONCLUSIVE"


@pytest.mark.parametrize("load", [{"rate": "50/s"}, {"users": 2}])
def test_a_journey_that_raises_before_its_first_request_is_shown_once_with_its_count(loadproof, server, load):
    loadproof.write('{"user": {"name": "a"}}\n', "rows.jsonl")
    plan = plan_for(server.url, "/{{row.user.id}}", data={"row": {"file": "rows.jsonl"}}, require=[P99])
    ran = loadproof.run(plan | {"load": load | {"duration": "0.4s"}}).ended(3)
    count = 20 if "rate" in load else ran.metrics["unsent"]
    assert f"raised MissingValueError: {{{{row.user.id}}}} has no value ({count} times)" in ran.out
    assert (ran.out.count("MissingValueError"), server.count(), ran.metrics["journeys"]) == (1, 0, 0)


def test_fast_500s_fail_by_the_implied_criterion(loadproof, server):
    ran = loadproof("load", f"{server.url}/status?is=500", "--rate", "400/s", "--duration", "0.5s", "--require", P99)
    assert ran.ended(1).criterion("errors < 0.1%") | {"reason": ""} == {
        "text": "errors < 0.1%",
        "outcome": "fail",
        "observed": 1,
        "unit": "fraction",
        "reason": "",
        "implied": True,
        "provisional": False,
    }
    assert (ran.metrics["bad_status"], ran.metrics["throughput"]) == (200, 0)


def test_empty_200s_are_wrong_where_a_field_is_expected(loadproof, server):
    ran = loadproof.run(plan_for(server.url, {"get": "/status?is=200", "expect": {"json": {"$.id": 1}}})).ended(1)
    assert (ran.metrics["wrong"], ran.metrics["requests"]) == (20, 20)
    assert "the body is empty" in ran.out


def test_a_slow_server_still_gets_the_whole_rate(loadproof, server):
    ran = loadproof("load", f"{server.url}/delay?for=0.15", "--rate", "200/s", "--duration", "2s").ended(0)
    assert (ran.metrics["good"], ran.metrics["unsent"], server.count()) == (400, 0, 400)
    assert ran.metrics["throughput"] == pytest.approx(200, rel=0.05)


def test_a_stall_under_a_rate_is_in_the_p99_and_in_the_chart(loadproof, server):
    ran = loadproof("load", f"{server.url}/stall?at=3&for=2", "--rate", "100/s", "--duration", "9s", "--require", P99)
    assert ran.ended(1).metrics["p99"] == pytest.approx(1900, rel=0.1)
    assert 'class="band trouble"' in (ran.folder / "report.html").read_text()


def test_the_same_stall_under_looping_users_is_named(loadproof, server):
    ran = loadproof("load", f"{server.url}/stall?at=1&for=2", "--users", 5, "--duration", "4s", "--require", P99).ended(
        3
    )
    assert ran.metrics["p99"] < 500
    assert ran.gate("no-hidden-stall")["outcome"] == "fail"
    assert "there was a stall of" in ran.out


@pytest.mark.parametrize("load", [{"rate": "50/s"}, {"users": 5}])
def test_requests_that_a_hang_leaves_open_count(loadproof, server, load):
    load = load | {"duration": "3s", "timeout": "60s", "drain": "0.5s"}
    ran = loadproof.run(plan_for(server.url, "/stall?at=2&for=999", load=load, require=[P99]))
    assert ran.code != 0
    assert ran.metrics["unfinished"] == pytest.approx(load.get("users", 50), rel=0.3)
    assert ran.metrics["requests"] == server.count()
    assert ran.criterion(P99)["outcome"] != "pass"


def blames_itself(ran, limit):
    assert ran.ended(3).result["verdict"] == "INCONCLUSIVE"
    assert f"loadproof itself was short of {limit}" in ran.gate("generator-kept-up")["reason"]


def test_a_generator_that_is_short_of_cpu_blames_itself(loadproof, server):
    """Its worker is held still from the first second until after the end, as on a starved machine."""
    plan = plan_for(server.url, "/", load={"rate": "200/s", "duration": "2.5s"}, require=[P99])
    process = loadproof.begin(plan, until='"Tick"')
    [worker] = loadproof.workers()
    worker.send_signal(signal.SIGSTOP)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(3.2)
    worker.send_signal(signal.SIGCONT)
    blames_itself(ran := loadproof.finish(process), "CPU")
    assert ran.metrics["requests"] + ran.metrics["unsent"] == 500
    assert ran.metrics["requests"] == server.count() == ran.metrics["good"]


def test_a_rate_beyond_any_generator_is_not_the_services_failure(loadproof, server):
    ran = loadproof("load", server.url, "--rate", "2000000/s", "--duration", "0.3s", "--timeout", "60s", "--workers", 1)
    blames_itself(ran, "CPU")
    assert ran.metrics["requests"] + ran.metrics["unsent"] == 600_000


def test_a_generator_that_is_short_of_descriptors_blames_itself(loadproof, server):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    ran = loadproof("load", f"{server.url}/delay?for=1", "--rate", "200/s", "--duration", "1s", preexec_fn=limit)
    blames_itself(ran, "file descriptors")
    assert (ran.metrics["failed"], ran.metrics["requests"] + ran.metrics["unsent"]) == (0, 200)


def test_a_generator_that_is_short_of_ports_blames_itself(loadproof):
    """In a network namespace of its own, which has 30 local ports."""
    prefix = in_a_namespace("echo 40000 40029 > /proc/sys/net/ipv4/ip_local_port_range")
    ran = loadproof.run(plan_for("app", "/delay?for=1", load={"rate": "100/s", "duration": "1s"}), prefix=prefix)
    blames_itself(ran, "local ports")


def test_a_redirect_to_a_login_page_shows_in_the_steps_table(loadproof, server):
    ran = loadproof.run(plan_for(server.url, {"name": "account", "get": "/page"})).ended(0)
    assert ran.result["redirects"] == [{"step": "account", "status": 302, "destination": "/login", "count": 20}]
    for text in (ran.out, *((ran.folder / name).read_text() for name in ("report.html", "report.md"))):
        assert "20 redirected (302), ending at /login" in text


def test_a_worker_that_is_lost_is_no_pass(loadproof, server):
    plan = plan_for(server.url, "/", load={"rate": "50/s", "duration": "60s"})
    process = loadproof.begin(plan, "--workers", 2, until='"Tick"')
    wait_for(loadproof.workers)[0].kill()
    assert "was lost: it was killed by signal 9" in loadproof.finish(process).ended(3).gate("load-delivered")["reason"]


def test_a_healthy_service_on_a_busy_machine_passes(loadproof):
    burners = [
        subprocess.Popen(["timeout", "60", "sh", "-c", "while :; do :; done"]) for _ in range(2 * os.cpu_count())
    ]
    try:
        plan = plan_for("app", "/delay?for=0.005", "/", load={"rate": "200/s", "duration": "3s"}, require=[P99])
        loadproof.run(plan).ended(0)
        loadproof.run(plan | {"load": {"users": 10, "duration": "3s"}}).ended(0)
    finally:
        for burner in burners:
            burner.terminate()
            burner.wait()


def test_a_hang_under_looping_users_is_no_pass_with_no_criterion_at_all(loadproof, server):
    ran = loadproof("load", f"{server.url}/stall?at=2&for=999", "--users", 2, "--duration", "3s", "--timeout", "1.5s")
    assert (ran.code in (1, 3), ran.metrics["timed_out"]) == (True, 2)


def test_a_frozen_generator_does_not_blame_the_service_for_timeouts_or_latency(loadproof, server):
    load = {"rate": "300/s", "duration": "4s", "timeout": "1.5s"}
    plan = plan_for(server.url, "/delay?for=0.05", load=load, require=["p99 < 1s"], abort_if=["p99 > 1s"])
    process = loadproof.begin(plan, until='"Tick"')
    [worker] = loadproof.workers()
    worker.send_signal(signal.SIGSTOP)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(2)
    worker.send_signal(signal.SIGCONT)
    ran = loadproof.finish(process).ended(3)
    assert (ran.metrics["good"], ran.criterion("p99 < 1s")["outcome"]) == (1200, "unknown")
    assert "loadproof's own lag decides p99 < 1s" in ran.gate("generator-kept-up")["reason"]
