"""A service's limits, through the command line and on real cgroups."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.running import ROOT, need, plan_for, unavailable, wait_for

CGROUPS = Path("/sys/fs/cgroup")
CONSUMER = [sys.executable, str(ROOT / "tests" / "programs" / "consumer.py"), "{{run.scratch}}/data"]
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
