"""Faults inside Python services, through the command line. tests/guest has the finer points."""

import os
import re
import shutil
import sys
import time

import pytest

from tests.running import ROOT, plan_for, unavailable

PROGRAMS = ROOT / "tests" / "programs"
SHOP = str(PROGRAMS / "threaded_shop.py")
HEALTHY = ["errors < 1%", "p50 < 250ms"]


def shop(*words, **env):
    return {"run": [sys.executable, *(words or [SHOP])], "env": {"TRUE_TIME": str(time.time()), **env}}


def gunicorn(*options, folder=PROGRAMS):
    words = ["-m", "gunicorn", "-b", "127.0.0.1:$PORT", "-w", "2", "--threads", "8", "--no-control-socket", *options]
    return shop(*words, "threaded_shop:app", PYTHONPATH=str(folder)) | {"ready": "/hook"}


def in_turn(service, *faults, after=5.0, steps=("/order",), every=1.5):
    """Each fault lasts 1 s."""
    timed = [
        {"service": "app", "at": f"{1 + every * index}s", "duration": "1s"} | fault
        for index, fault in enumerate(faults)
    ]
    load = {"rate": "40/s", "warmup": "1s", "duration": f"{2 + every * (len(faults) - 1) + after}s"}
    return plan_for("app", *steps, services={"app": service}, faults=timed, load=load, healthy=HEALTHY)


def faults_of(ran):
    return {fault["name"]: fault for fault in ran.result["faults"]}


def figures(pattern, fault):
    match = re.search(pattern, fault["proof"])
    assert match and fault["touched"] and not fault["residue"], fault
    return [float(each.replace(",", "")) for each in match.groups()]


def statuses(ran):
    evidence = (ran.folder / "evidence.jsonl").read_text()
    return {status for status in (401, 500, 502, 503) if re.search(rf"(?i)status {status}\b|\"{status}\"", evidence)}


ERROR = {"type": "function_error", "function": "threaded_shop:Prices.find", "error": "ConnectionError"}


@pytest.mark.parametrize(
    "service", [shop, gunicorn, lambda: gunicorn("--preload")], ids=["script", "gunicorn", "gunicorn-preload"]
)
def test_every_type_bites_and_is_gone_afterwards(loadproof, service):
    plan = in_turn(
        service(),
        ERROR | {"message": "no prices today"},
        {"type": "function_delay", "function": "threaded_shop:order", "delay": "200ms", "jitter": "20ms"},
        {"type": "hold_lock", "lock": ["threaded_shop:STOCK_LOCK", "threaded_shop:TILL_LOCK"]},
        {"type": "hold_pool", "pool": "threaded_shop:engine"},
        {"type": "clock", "skew": "-2d"},
    )
    ran = loadproof.run(plan).ended(0)
    faults = faults_of(ran)
    raised, calls = figures(r"raised ConnectionError in (\d+) of (\d+) calls", faults["function_error"])
    assert raised == calls >= 10
    assert "ConnectionError('no prices today')" in (ran.folder / "logs/app.log").read_text()
    delayed, mean = figures(r"delayed (\d+) of .* by a mean of ([\d.]+) ms", faults["function_delay"])
    assert delayed >= 10 and mean >= 120
    assert figures(r"held threaded_shop:STOCK_LOCK.* against (\d+) callers, who waited", faults["hold_lock"])[0] >= 5
    held, refused = figures(r"held (\d+) connections .* (\d+) of whom went without", faults["hold_pool"])
    assert held in (4, 8) and refused >= 5
    assert figures(r"skewed ([\d,]+) reads", faults["clock"])[0] >= 10
    assert statuses(ran) == {401, 502, 503}
    assert ran.part(phase="fault")["max"] >= 700  # At the lock.
    assert ran.part(phase="baseline")["errors"] == ran.part(phase="after")["errors"] == 0


def test_under_asyncio_the_rest_of_the_service_carries_on(loadproof):
    words = ["-m", "uvicorn", "--port", "$PORT", "--lifespan", "off", "--app-dir", str(PROGRAMS), "async_shop:app"]
    plan = in_turn(
        shop(*words),
        {"type": "function_delay", "function": "async_shop:fetch", "delay": "10s"},
        {"type": "hold_lock", "lock": "async_shop:lock"},
        {"type": "hold_pool", "pool": "async_shop:slots", "ramp": {"count": [1, 3]}},
        {"type": "function_error", "function": "async_shop:fetch", "probability": "50%"},
    )
    plan["journeys"] = {name: {"steps": [{"name": name, "get": f"/{name}"}]} for name in ("order", "ping")}
    plan["load"]["rate"] = "100/s"
    ran = loadproof.run(plan).ended(0)
    faults = faults_of(ran)
    assert figures(r"delayed (\d+) of", faults["function_delay"])[0] >= 10
    assert figures(r"against (\d+) callers", faults["hold_lock"])[0] >= 10
    assert figures(r"held (\d+) connections", faults["hold_pool"]) == [3]
    raised, calls = figures(r"raised RuntimeError in (\d+) of (\d+) calls", faults["function_error"])
    assert 0 < raised < calls
    assert ran.part(step="order")["max"] >= 700
    assert ran.part(step="ping")["errors"] == 0 and ran.part(step="ping")["p90"] < 300
    assert ran.part(phase="after")["errors"] == 0


def selling_and(refund, fault):
    plan = in_turn(shop(), fault, after=5)
    plan["journeys"] = {name: {"steps": [{"name": name, "get": f"/{name}"}]} for name in ("sell", refund)}
    plan["load"] |= {"rate": "30/s", "timeout": "2s"}
    return plan


SLOW_BETWEEN_LOCKS = {"type": "function_delay", "function": "threaded_shop:count_stock", "delay": "800ms"}


def test_a_delay_between_two_locks_brings_out_a_deadlock_that_outlives_the_fault(loadproof):
    ran = loadproof.run(selling_and("refund_backwards", SLOW_BETWEEN_LOCKS)).ended(1)
    assert figures(r"delayed (\d+) of", faults_of(ran)["function_delay"])[0] >= 1
    assert ran.part(phase="baseline")["errors"] == 0
    assert ran.result["metrics"]["timed_out"] >= 50
    assert "health comes back" in [each["text"] for each in ran.result["criteria"] if each["outcome"] == "fail"]


def test_with_the_locks_in_one_order_the_same_delay_is_only_contention(loadproof):
    ran = loadproof.run(selling_and("refund", SLOW_BETWEEN_LOCKS)).ended(0)
    assert ran.part(step="refund")["max"] >= 400  # It never calls the delayed function.
    assert ran.result["metrics"]["errors"] == 0
    assert ran.part(phase="after")["p50"] < 250


def test_a_lock_held_past_the_timeout_is_a_deadlock_that_ends_with_the_fault(loadproof):
    plan = in_turn(shop(), {"type": "hold_lock", "lock": "threaded_shop:STOCK_LOCK", "duration": "3s"}, after=7)
    plan["load"] |= {"rate": "20/s", "timeout": "1s"}
    ran = loadproof.run(plan).ended(0)
    assert figures(r"against (\d+) callers, who waited", faults_of(ran)["hold_lock"])[0] >= 20
    assert ran.result["metrics"]["timed_out"] >= 20
    assert ran.part(phase="after")["errors"] == 0


def test_a_service_that_is_started_again_during_the_fault_is_under_it(loadproof):
    plan = in_turn(shop(), ERROR | {"duration": "5s"}, after=9)
    plan["faults"].append({"type": "restart", "service": "app", "at": "1.5s"})
    ran = loadproof.run(plan).ended(0)
    assert figures(r"in (\d+) processes", faults_of(ran)["function_error"]) == [2]
    assert ran.part(phase="after")["errors"] == 0


def test_a_pause_that_outlasts_the_fault_is_no_residue(loadproof):
    plan = in_turn(shop(), ERROR, after=11)
    plan["load"] |= {"rate": "20/s", "timeout": "20s"}
    plan["faults"].append({"type": "pause", "service": "app", "at": "1.7s", "duration": "6s"})
    fault = faults_of(loadproof.run(plan))["function_error"]
    assert figures(r"in (\d+) of", fault)[0] >= 1
    assert fault["end"] - fault["start"] < 4000  # Milliseconds: the undo did not wait for the pause.


def test_a_live_process_that_does_not_confirm_the_undo_is_residue(loadproof):
    process = loadproof.begin(in_turn(shop(), ERROR | {"duration": "2s"}, after=2), until='"fault":"function_error"')
    [service] = [each for each in loadproof.processes() if SHOP in each.cmdline()]
    service.suspend()
    ran = loadproof.finish(process)
    assert ran.code != 0
    assert f"app (pid {service.pid}) did not confirm" in faults_of(ran)["function_error"]["residue"]


def test_workers_of_another_user_under_a_strict_umask(loadproof):
    if os.geteuid():
        unavailable("only root can switch users")
    (folder := loadproof.temp / "code").mkdir(mode=0o755)
    shutil.copy(SHOP, folder)
    plan = in_turn(gunicorn("--preload", "--user", "nobody", "--worker-tmp-dir", "/tmp", folder=folder), ERROR)
    ran = loadproof.run(plan, umask=0o077)
    shutil.rmtree(folder)
    assert figures(r"in (\d+) of", faults_of(ran.ended(0))["function_error"])[0] >= 10


def test_the_hook_is_only_in_the_service_that_needs_it_and_chains_its_sitecustomize(loadproof):
    (loadproof.folder / "own").mkdir()
    (loadproof.folder / "own/sitecustomize.py").write_text("MINE = True")
    own = str(loadproof.folder / "own")
    steps = [
        "/order",
        {"get": "/hook", "expect": {"json": {"$.hooked": True, "$.customized": True}, "contains": f':{own}"'}},
        {"get": "{{services.other.url}}/hook", "name": "other", "expect": {"json": {"$.hooked": False, "$.path": own}}},
    ]
    plan = in_turn(shop(PYTHONPATH=own), ERROR | {"function": "__main__:Prices.find"}, steps=steps)
    plan["services"]["other"] = shop(PYTHONPATH=own)
    plan["load"]["rate"] = "20/s"
    assert faults_of(loadproof.run(plan).ended(0))["function_error"]["touched"]


def test_a_plan_without_such_a_fault_has_no_hook(loadproof):
    step = {"get": "/hook", "expect": {"json": {"$.hooked": False, "$.path": "/own"}}}
    loadproof.run(plan_for("app", step, services={"app": shop(PYTHONPATH="/own")})).ended(0)


def test_no_announcement_is_inconclusive_and_gives_the_fix(loadproof):
    ran = loadproof.run(in_turn(shop("-I", SHOP), ERROR, after=1)).ended(3)
    fault = faults_of(ran)["function_error"]
    assert not fault["touched"]
    assert "never announced itself in app" in fault["proof"] and "without -I, -E or -S" in fault["proof"]


def test_a_fault_that_did_not_bite_is_inconclusive_and_says_why(loadproof):
    faults = {
        "never called during the fault": ERROR | {"function": "threaded_shop:never_called"},
        "nothing named fnid. Nearest: find": ERROR | {"function": "threaded_shop:Prices.fnid"},
        "calls of threaded_shop:Prices.find was drawn": ERROR | {"probability": "0.000001%"},
        "callers had to wait": {"type": "hold_pool", "pool": "threaded_shop:engine", "count": 1},
        "Nearest: TILL_LOCK": {"type": "hold_lock", "lock": ["threaded_shop:STOCK_LOCK", "threaded_shop:TIL_LOCK"]},
    }
    named = [fault | {"name": f"f{index}", "duration": "0.5s"} for index, fault in enumerate(faults.values())]
    ran = loadproof.run(in_turn(shop(), *named, every=0.6, after=4)).ended(3)
    for why, fault in zip(faults, ran.result["faults"], strict=True):
        assert not fault["touched"] and why in fault["proof"]
