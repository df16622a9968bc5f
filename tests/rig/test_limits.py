"""A service's limits, through the command line and on real cgroups."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from loadproof.evidence.topics.limits import Limited
from loadproof.rig.cgroups import memory_homes
from tests.judge.histories import Judged, evenly, history
from tests.running import ROOT, need, plan_for, unavailable, wait_for

CGROUPS = Path("/sys/fs/cgroup")
CONSUMER = [sys.executable, str(ROOT / "tests" / "programs" / "consumer.py"), "{{run.scratch}}/data"]
GLUTTON = [sys.executable, str(ROOT / "tests" / "programs" / "glutton.py")]
NO_KILL = "no out-of-memory kill"
LIMITS = {"memory": "64MiB", "cpus": 0.2, "processes": 20}


def works(prefix):
    return shutil.which(prefix[0]) and not subprocess.run([*prefix, "true"], capture_output=True).returncode


def with_cgroups():
    """The words that run a command where it may make cgroups."""
    if os.access(CGROUPS / "memory" / "tasks", os.W_OK):
        return []
    scope = ["systemd-run", *["--user"] * bool(os.geteuid()), "--quiet", "--scope", "-p", "Delegate=yes"]
    return scope if works(scope) else unavailable("cgroups cannot be made here")


def after_mounting(script):
    """The words that run a command in a mount namespace of its own, once the script has changed that."""
    prefix = [need("unshare"), "--map-root-user", "--mount", "sh", "-c", f'{script} && exec "$@"', "sh"]
    return prefix if works(prefix) else unavailable("mount namespaces cannot be made here")


def without_cgroups():
    return after_mounting(f"mount -t tmpfs none {CGROUPS}")


def cgroups_of(label):
    return [Path(folder) for folder, _, _ in os.walk(CGROUPS) if Path(folder).name.startswith(label)]


def consumer_plan(*steps, service=(), **more):
    """Its setup leaves the scratch folder's path in a file, for `label_of`."""
    app = {"run": CONSUMER, "setup": "echo {{run.scratch}} > scratch"} | dict(service)
    return plan_for("app", *steps, services={"app": app}, **more)


def label_of(loadproof):
    return Path((loadproof.folder / "scratch").read_text().strip()).name


def evidence_of(ran):
    return (ran.folder / "evidence.jsonl").read_text()


@pytest.fixture
def small_machine():
    """The words that run a command, loadproof and all, in 400 MiB."""
    if prefix := with_cgroups():
        yield [*prefix, "-p", "MemoryMax=400M", "-p", "MemorySwapMax=0", "-p", "OOMPolicy=continue"]
        return
    group = memory_homes()[0].path / f"small-{os.getpid()}"
    group.mkdir()
    (group / "memory.limit_in_bytes").write_text("400M")
    (group / "memory.swappiness").write_text("0")
    yield ["sh", "-c", f'echo $$ > {group}/cgroup.procs && exec "$@"', "sh"]
    wait_for(lambda: not (group / "cgroup.procs").read_text())
    group.rmdir()


def test_a_service_is_held_to_its_cores_and_processes(loadproof):
    steps = [
        {"name": "burn", "get": "/burn?ms=100"},
        {"name": "spawn", "get": "/spawn?count=30", "expect": {"json": {"$.value": 18}}},  # And two threads.
    ]
    plan = consumer_plan(*steps, service={"limits": LIMITS}, load={"users": 1, "duration": "2s"})
    ran = loadproof.run(plan, prefix=with_cgroups())
    assert ran.part(step="burn")["min"] > 300, ran
    assert ran.part(step="spawn")["good"] > 0 and ran.metrics["errors"] == 0
    assert cgroups_of(label_of(loadproof)) == []
    assert ran.metrics["throttled"] > 0.3 and ran.metrics["oom_kills"] == 0
    assert re.search(r"app +64 MiB +[\d.]+ MiB +0 +0.2 +[\d.]+% +20 +\d+\n", ran.out), ran
    assert "of a process or thread failed" in ran.out
    assert '"service":"app","memory_bytes":67108864,"cpus":0.2,"processes":20' in evidence_of(ran)


@pytest.mark.parametrize(("mebibytes", "code"), [(10, 0), (100, 1)])
def test_a_service_is_killed_only_past_its_memory_limit(loadproof, mebibytes, code):
    plan = consumer_plan(f"/hold?mib={mebibytes}", service={"limits": {"memory": "64MiB"}})
    ran = loadproof.run(plan | {"load": {"rate": "5/s", "duration": "2s"}}, prefix=with_cgroups()).ended(code)
    assert ("ran out of memory" in ran.out + ran.err) == bool(code)


@pytest.mark.parametrize("key", LIMITS)
def test_a_limit_that_cannot_be_enforced_blocks_the_run_before_anything_starts(loadproof, key):
    plan = consumer_plan("/idle", service={"limits": {key: LIMITS[key]}})
    ran = loadproof.run(plan, prefix=without_cgroups()).ended(4)
    assert f"limits.{key} of app cannot be enforced: no cgroup tree" in str(ran.result)
    assert not (loadproof.folder / "scratch").exists()


def test_a_read_only_cgroup_tree_blocks_the_run(loadproof):
    script = 'for tree in $(findmnt -nl -t cgroup,cgroup2 -o TARGET); do mount -o remount,bind,ro "$tree"; done'
    plan = consumer_plan("/idle", service={"limits": LIMITS})
    ran = loadproof.run(plan, prefix=[*with_cgroups(), *after_mounting(script)]).ended(4)
    assert "Read-only file system" in str(ran.result)


@pytest.mark.parametrize(("cpus", "is_named"), [(2, False), (8, True)])
def test_a_cpu_limit_that_the_machine_cannot_reach_is_named(cpus, is_named):
    judged = Judged(
        [*history(evenly([5] * 100), processes=["app"]), Limited(service="app", cpus=cpus, machine_cores=2)]
    )
    assert ("this machine has only 2 cores" in " ".join(judged.judgement.not_tested)) == is_named


def test_a_plan_without_limits_needs_no_cgroups(loadproof):
    loadproof.run(consumer_plan("/idle"), prefix=without_cgroups()).ended(0)


def test_only_the_service_is_in_its_cgroups_and_sigkill_leaves_none(loadproof):
    loadproof.write(consumer_plan("/idle", service={"limits": LIMITS}, load={"rate": "5/s", "duration": "60s"}))
    runner = loadproof.start("run", prefix=with_cgroups())
    loadproof.await_evidence("ServiceReady")
    label = label_of(loadproof)
    [service] = [each.pid for each in loadproof.processes() if CONSUMER[1] in each.cmdline()]
    assert {(each / "cgroup.procs").read_text() for each in cgroups_of(f"{label}-app")} == {f"{service}\n"}
    runner.kill()
    wait_for(lambda: not cgroups_of(label))


@pytest.mark.parametrize(("ms", "code"), [(1, 0), (100, 1)])
def test_throttling_can_be_limited(loadproof, ms, code):
    plan = consumer_plan(f"/burn?ms={ms}", service={"limits": {"cpus": 0.2}}, require=["throttled(service=app) < 25%"])
    ran = loadproof.run(plan | {"load": {"rate": "3/s", "duration": "2s"}}, prefix=with_cgroups()).ended(code)
    assert "app used up its CPU quota in" in ran.result["criteria"][0]["reason"]


@pytest.mark.parametrize(("mebibytes", "require", "code"), [(100, [], 1), (10, [], 0), (100, ["oom_kills <= 1"], 0)])
def test_a_child_that_is_killed_in_the_start_counts_though_the_service_lives(loadproof, mebibytes, require, code):
    service = {"run": [*GLUTTON, str(mebibytes), *CONSUMER], "limits": {"memory": "64MiB"}}
    ran = loadproof.run(consumer_plan("/idle", service=service, require=require), prefix=with_cgroups()).ended(code)
    assert (ran.metrics["errors"], ran.metrics["exits"], ran.metrics["oom_kills"]) == (0, 0, mebibytes > 64)
    assert ("ran out of memory before it was ready, under its limit of 64 MiB" in ran.out) == (mebibytes > 64)


def test_a_kill_that_keeps_a_service_from_starting_is_named(loadproof):
    service = {"run": [*GLUTTON, "100", "/bin/false"], "limits": {"memory": "64MiB"}}
    ran = loadproof.run(consumer_plan("/idle", service=service), prefix=with_cgroups()).ended(1)
    assert "app ran out of memory before it was ready" in ran.result["reason"]
    assert "before it was ready. app had an out-of-memory kill, under its limit of 64 MiB" in evidence_of(ran)


def test_a_kill_by_a_memory_fault_is_not_held_against_the_service(loadproof):
    fault = {"type": "memory", "service": "app", "cap": "24MiB", "at": "1.5s", "duration": "0.5s"}
    plan = consumer_plan("/hold?mib=40", service={"limits": {"memory": "128MiB"}}, faults=[fault])
    plan |= {"load": {"rate": "20/s", "warmup": "0.5s", "duration": "3s"}, "healthy": ["errors < 1%"]}
    ran = loadproof.run(plan, prefix=with_cgroups())
    assert ran.criterion(NO_KILL)["reason"] == "none from set-up to drain, but for 1 by faults", ran
    assert ran.metrics["oom_kills"] == 0


def test_a_kill_in_the_setup_counts_though_the_plan_has_no_limits(loadproof, small_machine):
    ran = loadproof.run(consumer_plan("/idle", service={"setup": [*GLUTTON, "500"]}), prefix=small_machine).ended(1)
    assert ran.criterion(NO_KILL)["reason"].startswith("app ran out of memory in its setup, since the machine had no")


def test_a_start_that_the_machine_has_no_memory_for_is_blocked(loadproof, small_machine):
    plan = consumer_plan("/idle", service={"run": [*GLUTTON, "500", "/bin/false"]})
    assert "app had an out-of-memory kill" in loadproof.run(plan, prefix=small_machine).ended(4).result["reason"]


def test_limits_over_all_the_memory_block_the_run_and_those_over_the_free_are_named(loadproof, small_machine):
    plan = consumer_plan("/idle", service={"limits": {"memory": "401MiB"}})
    assert "limits.memory come to 401 MiB" in loadproof.run(plan, prefix=small_machine).ended(4).result["reason"]
    assert not (loadproof.folder / "scratch").exists()
    ran = loadproof("run", "--set", "services.app.limits.memory=399MiB", prefix=small_machine).ended(0)
    assert "The memory limits in full: they come to 399 MiB" in ran.out


@pytest.mark.parametrize(("size", "code"), [("512k", 4), ("4m", 0)])
def test_a_disk_with_no_room_blocks_the_run(loadproof, size, code):
    prefix = after_mounting(f"mount -t tmpfs -o size={size} none {loadproof.temp}")
    ran = loadproof.run(consumer_plan("/idle"), prefix=prefix).ended(code)
    assert ("has 512 KiB free, and the scratch folder needs" in ran.result["reason"]) == bool(code)


def test_processes_that_cannot_be_read_block_the_run(loadproof):
    prefix = [need("unshare"), "--map-root-user", "--pid", "--fork", "--mount", "sh", "-c"]
    prefix += ['mount -t tmpfs none /proc/1 && exec "$@"', "sh"]
    prefix.insert(1, "--mount-proc")
    if not works(prefix):
        unavailable("process namespaces cannot be made here")
    assert "processes cannot be read" in loadproof.run(consumer_plan("/idle"), prefix=prefix).ended(4).result["reason"]


def test_a_criterion_on_kills_that_cannot_be_counted_blocks_the_run(loadproof):
    plan = consumer_plan("/idle", require=["oom_kills == 0"])
    ran = loadproof.run(plan, prefix=without_cgroups()).ended(4)
    assert ran.result["reason"].startswith("the out-of-memory kills of app cannot be counted")
    assert loadproof("run", prefix=with_cgroups()).ended(0).metrics["oom_kills"] == 0


def test_throttled_needs_a_cpu_limit(loadproof):
    assert "limits: {cpus: 1}" in loadproof.run(consumer_plan("/idle", require=["throttled < 5%"])).ended(2).err
