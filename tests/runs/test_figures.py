"""The figures against what the server itself saw, or is known to do."""

import json

import pytest

from tests.running import plan_for


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("load", [{"rate": "500/s"}, {"users": 7}])
def test_the_count_equals_the_servers_own(loadproof, server, load, workers):
    ran = loadproof.run(plan_for(server.url, "/a", "/b", load=load | {"duration": "1s"}), "--workers", workers).ended(0)
    assert ran.metrics["requests"] == ran.metrics["good"] == server.count()
    assert (ran.part(step="GET /a")["requests"], ran.part(step="GET /b")["requests"]) == tuple(
        map(server.count, ("/a", "/b"))
    )
    assert "users" in load or server.count() == 1000


def test_percentiles_agree_with_known_delays(loadproof, server):
    """Nine in ten take 100 ms, and the tenth takes 600 ms. The server can be late, and never early."""
    plan = plan_for(server.url, "/tail?every=10&for=0.5", "/delay?for=0.1", load={"rate": "200/s", "duration": "3s"})
    ran = loadproof.run(plan).ended(0)
    tail, steady, whole = ran.part(step="GET /tail"), ran.part(step="GET /delay"), ran.part(journey="main")
    pairs = [(steady["min"], 100), (steady["p50"], 100), (tail["p50"], 0), (tail["p95"], 500), (tail["mean"], 50)]
    for figure, known in [*pairs, (whole["journey_p50"], 100), (whole["journey_p95"], 600)]:
        assert known - 1 <= figure <= known + 30
    assert [(each["id"], each["severity"]) for each in ran.result["findings"]] == [("long-tail:GET /tail", "low")]


def test_the_warm_up_is_sent_and_counts_in_nothing(loadproof, server):
    load = {"rate": "100/s", "warmup": "1.5s", "duration": "1s"}
    ran = loadproof.run(plan_for(server.url, "/stall?at=0&for=0.7", load=load)).ended(0)
    assert (server.count(), ran.metrics["requests"], ran.metrics["journeys"]) == (250, 100, 100)
    assert ran.metrics["max"] < 500


def test_a_stall_longer_than_the_timeout_is_timed_out_at_the_timeout(loadproof, server):
    ran = loadproof("load", f"{server.url}/delay?for=5", "--rate", "10/s", "--duration", "1s", "--timeout", "1s").ended(
        1
    )
    assert ran.metrics["timed_out"] == 10
    assert 1000 <= ran.metrics["min"] <= ran.metrics["p50"] < 1300


def test_one_sample(loadproof, server):
    metrics = loadproof("load", f"{server.url}/delay?for=0.596", "--rate", "1/s", "--duration", "1s").ended(0).metrics
    assert 595 <= metrics["min"] == metrics["p50"] == metrics["p99"] == metrics["max"]


def test_an_overloaded_server_shows_its_own_throughput(loadproof, server):
    ran = loadproof(
        "load", f"{server.url}/queue?rate=50", "--rate", "100/s", "--duration", "2s", "--require", "throughput > 90/s"
    )
    assert ran.ended(1).metrics["throughput"] == pytest.approx(50, rel=0.1)
    assert ran.metrics["good"] == 200


def test_stages_ramp_a_rate_and_an_overload_stage_has_its_own_figures(loadproof, server):
    stages = [
        {"rate": "100/s", "duration": "1s", "ramp": True},
        {"rate": "300/s", "duration": "0.5s", "overload": True},
    ]
    stages += [{"rate": 0, "duration": "0.2s"}, {"rate": "50/s", "duration": "0.4s"}]
    ran = loadproof.run(plan_for(server.url, "/", load={"stages": stages}), "--workers", 2).ended(0)
    assert [ran.part(phase=phase)["requests"] for phase in ("baseline", "overload", "after")] == [50, 150, 20]


def test_stages_ramp_users_who_think(loadproof, server):
    stages = [{"users": 20, "duration": "1s", "ramp": True}, {"users": 2, "duration": "1s", "overload": True}]
    ran = loadproof.run(plan_for(server.url, "/", load={"stages": stages, "think": "200ms"})).ended(0)
    assert ran.part(phase="baseline")["requests"] == pytest.approx(60, rel=0.2)
    assert ran.part(phase="overload")["requests"] == pytest.approx(10, abs=3)


def test_one_seed_gives_one_schedule_for_any_number_of_workers(loadproof, server):
    plan = plan_for(server.url, "/a", load={"rate": "300/s", "duration": "0.5s", "arrivals": "poisson"})
    plan["journeys"]["other"] = {"weight": 3, "steps": [{"get": "/b"}]}

    def counts(seed, workers):
        ran = loadproof.run(plan, "--seed", seed, "--workers", workers).ended(0)
        return [ran.part(journey=name)["requests"] for name in plan["journeys"]]

    assert counts(7, 1) == counts(7, 3) != counts(8, 1)


def test_distinct_urls_are_grouped_by_step_and_leave_no_trace_that_grows(loadproof, server):
    steps = [{"get": "/orders/{{id}}", "expect": {"json": {"$.id": "{{id}}"}}}, "/redirect?to=/orders/{{id}}"]
    plan = plan_for(server.url, *steps, data={"id": {"int": [1, 1_000_000], "order": "unique"}})
    ran = loadproof.run(plan | {"load": {"users": 8, "duration": "2s"}}).ended(0)
    assert len(server.state()["counts"]) > 300
    assert [each["filters"] for each in ran.result["breakdown"]] == [
        {"step": "GET /orders/{{id}}"},
        {"step": "GET /redirect"},
        {"journey": "main"},
    ]
    assert len(ran.result["redirects"]) == 6
    assert (ran.folder / "evidence.jsonl").read_text().count("/orders/") < 30


@pytest.mark.parametrize("load", [{"rate": "50/s"}, {"users": 2}])
def test_unique_rows_are_each_used_once_and_running_out_is_reported(loadproof, server, load):
    (loadproof.folder / "people.csv").write_text(
        "People\r\n\r\nname;city\r\n" + "".join(f"é{n};x\r\n" for n in range(6)), "utf-16"
    )
    data = {"person": {"file": "people.csv", "order": "unique"}}
    plan = plan_for(server.url, "/echo?name={{person.name}}", data=data, load=load | {"duration": "1s"})
    ran = loadproof.run(plan, "--workers", 2).ended(3)
    assert sorted(request["query"]["name"] for request in server.state()["seen"]) == [f"é{n}" for n in range(6)]
    assert 'data "person" ran out after its 6 unique values' in ran.out


def test_abort_if_stops_the_run_early_and_fails_it(loadproof, server):
    plan = plan_for(
        server.url, "/status?is=503", load={"rate": "50/s", "duration": "60s"}, abort_if=["errors > 50% for 2s"]
    )
    ran = loadproof.run(plan).ended(1)
    assert ran.result["criteria"][0]["text"] == "abort_if errors > 50% for 2s"
    assert 75 <= server.count() == ran.metrics["requests"] < 300


def test_tests_run_on_fresh_rigs_and_give_one_verdict(loadproof):
    tests = {"calm": None, "strict": {"require": ["max < 1us"]}, "left": {"load": {"users": 1}}}
    ran = loadproof.run(plan_for("app", "/", tests=tests), "--only", "calm", "--only", "strict", "--json").ended(1)
    assert json.loads(ran.out) == ran.result
    assert [(test["name"], test["verdict"]) for test in ran.result["tests"]] == [("calm", "PASS"), ("strict", "FAIL")]
    assert "--only strict" in ran.result["tests"][1]["reproduce"]
    assert "left" in ran.result["not_tested"][0]
    assert ran.err.count("app: ready") == 2
    assert (ran.folder / "junit.xml").read_text().count("<testsuite ") == 2


def test_connections_that_are_reset_while_idle_cost_retries_and_no_errors(loadproof, server):
    ran = loadproof("load", f"{server.url}/reset", "--rate", "1500/s", "--duration", "2s").ended(0)
    assert ran.metrics["good"] == 3000 == server.count()
    assert ran.metrics["retries"] > 0
