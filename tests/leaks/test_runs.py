"""Planted leaks and their sound twins, through the command line."""

import sys

import pytest

from tests.rig.test_limits import with_cgroups
from tests.running import ROOT, need, plan_for

HOARDER = [sys.executable, str(ROOT / "tests" / "programs" / "hoarder.py")]
IDS = {"id": {"int": [1, 10**9]}}
LIMIT = "leak_per_request < 900B"
COUNTS = ["fd_leak == 0", "thread_leak == 0", "child_leak == 0"]


def plan_with(*steps, rate=500, seconds=7, service=(), **more):
    load = {"rate": f"{rate}/s", "duration": f"{seconds}s"}
    services = {"app": {"run": HOARDER} | dict(service)}
    return plan_for("app", *steps, services=services, data=IDS, load=load, leaks={"idle": "0.5s"}) | more


def leaks_of(ran):
    return {each["kind"]: each["severity"] for each in ran.result["findings"] if each["kind"].endswith("-leak")}


def test_a_leak_of_a_kibibyte_is_found_with_the_time_to_the_limit(loadproof):
    plan = plan_with("/leak?size=1024&key={{id}}", service={"limits": {"memory": "128MiB"}}, require=[LIMIT])
    ran = loadproof.run(plan, prefix=with_cgroups()).ended(1)
    assert (ran.criterion(LIMIT)["outcome"], leaks_of(ran)) == ("fail", {"memory-leak": "high"}), ran
    assert 1000 < ran.metrics["leak_per_request"] < 1500
    assert 100_000 < ran.metrics["time_to_limit"] < 260_000
    assert "reaches its limit of 128 MiB in" in ran.out
    assert ran.metrics["requests"] == 3500  # The replay counts in no figure.
    evidence = (ran.folder / "evidence.jsonl").read_text()
    assert '"Usage"' not in evidence[evidence.index('"idle"') :]


@pytest.mark.parametrize(("most", "code"), [(1000, 0), (10**6, 3)])
def test_a_bounded_cache_is_never_high_and_passes_once_it_is_flat(loadproof, most, code):
    ran = loadproof.run(plan_with(f"/cache?size=2048&most={most}&key={{{{id}}}}", require=[LIMIT])).ended(code)
    assert leaks_of(ran) == ({"memory-leak": "medium"} if code else {})
    assert ("grows with distinct inputs" if code else "the smallest leak that would have shown") in ran.out


def test_descriptors_threads_and_children_that_leak_are_found_in_a_soak(loadproof):
    steps = ("/descriptor?most=900", "/thread?most=900", "/child?reaped=0")
    plan = plan_with(*steps, load={"rate": "20/s", "soak": "5s"}, leaks={"idle": "0.5s", "replay": "none"})
    ran = loadproof.run(plan).ended(1)
    assert leaks_of(ran).items() >= dict.fromkeys(("fd-leak", "thread-leak", "child-leak"), "high").items(), ran
    assert all(60 < ran.metrics[name] <= 100 for name in ("fd_leak", "thread_leak", "child_leak"))


def test_pools_that_fill_and_children_that_are_reaped_pass(loadproof):
    steps = ("/descriptor?most=30", "/thread?most=30", "/child?reaped=1")
    ran = loadproof.run(plan_with(*steps, rate=20, seconds=5, leaks=None, require=COUNTS)).ended(0)
    assert [ran.metrics[name] for name in ("fd_leak", "thread_leak", "child_leak")] == [0, 0, 0]


@pytest.mark.parametrize(("path", "severity"), [("/descriptor?most=900&", "high"), ("/open_files?", "medium")])
def test_a_replay_tells_leaked_descriptors_from_a_cache_of_open_files(loadproof, path, severity):
    ran = loadproof.run(plan_with(path + "key={{id}}", rate=20, seconds=5, require=COUNTS[:1]))
    assert (ran.code, leaks_of(ran)) == (1 if severity == "high" else 3, {"fd-leak": severity}), ran


def test_a_descriptor_leak_that_has_reached_its_limit_is_not_taken_for_flat(loadproof):
    service = {"run": ["sh", "-c", 'ulimit -n 100 && exec "$@"', "sh", *HOARDER]}
    ran = loadproof.run(plan_with("/descriptor?most=900", rate=100, seconds=5, service=service, require=COUNTS[:1]))
    assert (ran.criterion(COUNTS[0])["outcome"], leaks_of(ran).get("fd-leak")) == ("fail", "high"), ran


def test_a_worker_that_is_recycled_within_a_second_does_not_hide_its_leak(loadproof):
    plan = plan_with("/leak?size=4096", seconds=6, service={"run": [*HOARDER, "300"]}, require=[LIMIT, "errors < 50%"])
    ran = loadproof.run(plan).ended(3)
    assert "Switch off the recycling of workers" in ran.criterion(LIMIT)["reason"]


def test_a_restart_by_a_fault_does_not_hide_a_leak(loadproof):
    fault = {"type": "kill", "service": "app", "at": "5.5s", "duration": "0.2s"}
    plan = plan_with("/leak?size=8192", rate=200, faults=[fault], healthy=["errors < 1%"], require=[LIMIT])
    ran = loadproof.run(plan | {"load": {"rate": "200/s", "duration": "8s"}}).ended(1)
    assert (ran.criterion(LIMIT)["outcome"], leaks_of(ran)) == ("fail", {"memory-leak": "high"}), ran
    assert "a process ended or was replaced 1 time" in ran.out


def test_the_growing_heap_of_a_sound_node_service_is_not_high(loadproof):
    service = {"run": [need("node"), str(ROOT / "tests" / "programs" / "hoarder.js")]}
    ran = loadproof.run(plan_with("/ok", seconds=5, service=service, leaks={"idle": "0.5s", "replay_duration": "4s"}))
    assert ran.code in (0, 3) and "high" not in leaks_of(ran).values(), ran
    assert '"runtime":"Node.js"' in (ran.folder / "evidence.jsonl").read_text()


def test_nothing_is_sought_or_said_unless_the_plan_asks(loadproof):
    ran = loadproof.run(plan_with("/leak?size=1024", seconds=1, leaks=None)).ended(0)
    assert "leak_per_request" not in ran.metrics
    assert '"Held"' not in (ran.folder / "evidence.jsonl").read_text()


def test_mistakes_are_named_before_anything_starts(loadproof):
    plan = plan_for("http://127.0.0.1:1", "/", leaks={}, require=["leak_per_request == 0", "fd_leak > 3"])
    err = loadproof.run(plan).ended(2).err
    assert err.count("leaks are found in a process") == 3
    assert 'Write "leak_per_request < 100B"' in err and 'Write "fd_leak == 0"' in err
