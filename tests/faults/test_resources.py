"""Resource faults through the command line, against a server that uses up what it is asked to."""

import re
from pathlib import Path
from resource import RLIMIT_NOFILE

import pytest

from tests.rig.test_limits import (
    CONSUMER,
    after_mounting,
    cgroups_of,
    consumer_plan,
    label_of,
    with_cgroups,
    without_cgroups,
    works,
)
from tests.running import need, unavailable, wait_for

GENEROUS = {
    "cpu": {"cap": "0.7"},
    "memory": {"cap": "200MiB"},
    "io": {"cap": "50MiB/s"},
    "descriptors": {"cap": "500"},
    "disk_full": {"cap": "50MiB", "folder": "data"},
}


def fault(kind, **keys):
    return {"type": kind, "service": "app", "at": "1s", "duration": "1.5s"} | keys


def plan_with(step, *faults, seconds=8, rate=20, **more):
    load = {"rate": f"{rate}/s", "duration": f"{seconds}s"}
    return consumer_plan(step, faults=faults, load=load, healthy=["errors < 1%", "p50 < 500ms"], **more)


def unprivileged():
    prefix = [need("unshare"), "--map-user=1000", "--map-group=1000"]
    return prefix if works(prefix) else unavailable("user namespaces cannot be made here")


def with_io(loadproof):
    if not Path(f"/sys/dev/block/{(device := loadproof.temp.stat().st_dev) >> 8}:{device & 255}").exists():
        unavailable("the temporary folder is not on a block device")
    return with_cgroups()


def proof_of(ran):
    [only] = ran.result["faults"]
    assert only["touched"] and not only["residue"], ran
    return only["proof"]


def log_of(ran):
    return (ran.folder / "logs" / "app.log").read_text()


def test_a_cpu_cap_slows_the_service_and_gives_way_to_its_own_limit(loadproof):
    steps = fault("cpu", ramp={"cap": ["0.5", "2%"]}, duration="3s")
    loadproof.write(plan_with("/burn?ms=5", steps, seconds=9, service={"limits": {"cpus": 0.9}}))
    runner = loadproof.start("run", prefix=with_cgroups())
    loadproof.await_evidence("FaultUndone")
    files = [
        each / name for each in cgroups_of(f"{label_of(loadproof)}-app") for name in ("cpu.max", "cpu.cfs_quota_us")
    ]
    assert [file.read_text().split()[0] for file in files if file.exists()] == ["90000"]
    ran = loadproof.finish(runner).ended(0)
    assert re.fullmatch(r"held app to 0.02 cores in \d+ of \d+ periods, .*", proof_of(ran))
    assert ran.part(phase="fault")["p90"] > 300 > ran.part(phase="after")["p50"]


@pytest.mark.parametrize("step", ["/hold?mib=60", "/borrow?mib=40"], ids=["already over", "grows over"])
def test_a_service_that_a_memory_cap_kills_is_started_again(loadproof, step):
    plan = plan_with(step, fault("memory", cap="32MiB", at="2s"), seconds=10, rate=10)
    ran = loadproof.run(plan, prefix=with_cgroups()).ended(0)
    assert "1 out-of-memory kill" in proof_of(ran)
    assert ran.part(phase="fault")["errors"] > 0.5
    assert ran.part(phase="after")["errors"] == 0


def test_a_service_that_stays_down_after_a_memory_cap_is_residue(loadproof):
    once = {"run": ["sh", "-c", 'mkdir started && exec "$@"', "sh", *CONSUMER]}
    plan = plan_with("/hold?mib=40", fault("memory", cap="20MiB", duration="0.5s"), seconds=3, service=once)
    ran = loadproof.run(plan, prefix=with_cgroups()).ended(1)
    assert "app is down" in ran.result["faults"][0]["residue"]


def test_an_io_cap_slows_synced_writes(loadproof):
    plan = plan_with("/sync?kib=64", fault("io", cap="256KiB/s", duration="2.5s"), seconds=10)
    ran = loadproof.run(plan, prefix=with_io(loadproof)).ended(0)
    assert proof_of(ran).startswith("held app to 256 KiB/s for")
    assert ran.part(phase="fault")["p90"] > 500 > ran.part(phase="after")["p50"]


@pytest.mark.parametrize(("cap", "prefix"), [("3MiB", list), ("1MiB", unprivileged)], ids=["fills", "already over"])
def test_a_full_folder_refuses_writes_and_keeps_what_setup_put_there(loadproof, cap, prefix):
    unprivileged()
    seeding = {"setup": "head -c 1500000 /dev/zero > {{run.scratch}}/data/seed"}
    plan = plan_with("/append?kib=50", fault("disk_full", cap=cap, folder="data"), service=seeding)
    plan["teardown"] = [{"get": "/seeded", "expect": {"json": {"$.value": 1500000}}}]
    ran = loadproof.run(plan, prefix=prefix()).ended(0)
    assert proof_of(ran).startswith("left data no space")
    assert set(log_of(ran).split()) == {"ENOSPC"}
    assert ran.part(phase="fault")["errors"] > (0.2 if cap == "3MiB" else 0.7)
    assert ran.part(phase="after")["errors"] == 0


def test_a_descriptor_cap_refuses_opens_and_is_lifted_without_privilege(loadproof):
    ran = loadproof.run(plan_with("/hoard?files=60", fault("descriptors", cap="40")), prefix=unprivileged()).ended(0)
    assert proof_of(ran) == "left 1 process of app with no free descriptor under a cap of 40"
    assert set(log_of(ran).split()) == {"EMFILE"}
    assert ran.part(phase="fault")["errors"] > 0.7
    assert ran.part(phase="after")["errors"] == 0


def test_caps_that_are_never_reached_touch_nothing(loadproof):
    faults = [fault(kind, **keys) for kind, keys in GENEROUS.items()]
    faults.append(fault("disk_full", name="unused", cap="4KiB", folder="full"))
    service = {"setup": "head -c 9000 /dev/zero > {{run.scratch}}/full/seed"}
    plan = plan_with("/append?kib=1", *faults, seconds=7, blast_radius={"faults": 6}, service=service)
    ran = loadproof.run(plan, prefix=with_io(loadproof)).ended(3)
    assert [(each["touched"], each["residue"] or None) for each in ran.result["faults"]] == [(False, None)] * 6
    assert ran.result["faults"][-1]["proof"].endswith("but nothing wrote to it")
    assert ran.metrics["errors"] == 0


def test_a_child_that_inherits_a_descriptor_cap_is_freed_of_it(loadproof):
    plan = plan_with("/fork?cap=100", fault("descriptors", cap="100"), seconds=7)
    loadproof.write(plan)
    runner = loadproof.start("run")
    loadproof.await_evidence("FaultUndone")
    assert len(list(loadproof.temp.glob("*/data/forked"))) == 1
    assert loadproof.finish(runner).part(phase="after")["errors"] == 0


@pytest.mark.parametrize(
    ("kind", "floor"),
    [("cpu", "5000"), ("memory", "900000GiB"), ("io", "900000GiB"), ("disk_full", "900000GiB"), ("descriptors", None)],
)
def test_a_floor_that_the_machine_is_under_blocks_the_run(loadproof, kind, floor):
    prefix = with_io(loadproof)
    if kind == "descriptors":  # Most machines allow more handles than a floor can name.
        loadproof.write("900\t0\t1000\n", "file-nr")
        prefix = after_mounting(f"mount --bind {loadproof.folder}/file-nr /proc/sys/fs/file-nr")
    keys = GENEROUS[kind] | ({"floor": floor} if floor else {})
    ran = loadproof.run(plan_with("/idle", fault(kind, **keys)), prefix=prefix).ended(4)
    assert re.search(
        r"this machine is left with [\d.,]+ .*, and the floor is (5,000|900,000 GiB|1,000)\.", str(ran.result)
    )
    assert not (loadproof.folder / "scratch").exists()


def test_a_floor_that_is_crossed_during_the_fault_ends_the_run(loadproof):
    counts = loadproof.folder / "file-nr"
    counts.write_text("1000\t0\t9000\n")
    loadproof.write(plan_with("/idle", fault("descriptors", cap="500", duration="50s"), seconds=60))
    runner = loadproof.start("run", prefix=after_mounting(f"mount --bind {counts} /proc/sys/fs/file-nr"))
    wait_for(lambda: any(each.rlimit(RLIMIT_NOFILE)[0] == 500 for each in loadproof.processes()))
    with counts.open("r+") as file:
        file.write("8500")
    assert "left with 500 free file handles, and the floor is 1,000" in str(loadproof.finish(runner).ended(4).result)


def in_memory():
    return after_mounting("mount -t tmpfs none /dev/shm && export TMPDIR=/dev/shm")


def without_namespaces():
    script = "echo 0 > /proc/sys/user/max_user_namespaces"  # That of the test's own user namespace.
    return [*after_mounting(script), need("setpriv"), "--bounding-set=-all", "--inh-caps=-all"]


@pytest.mark.parametrize(
    ("kind", "prefix", "reason"),
    [
        ("cpu", without_cgroups, "no cgroup tree with the cpu controller"),
        ("memory", without_cgroups, "no cgroup tree with the memory controller"),
        ("io", in_memory, "is not on a block device. Set TMPDIR"),
        ("disk_full", without_namespaces, "no private tmpfs can be mounted"),
    ],
)
def test_a_cap_that_cannot_be_enforced_blocks_the_run_before_anything_starts(loadproof, kind, prefix, reason):
    ran = loadproof.run(plan_with("/idle", fault(kind, **GENEROUS[kind])), prefix=prefix()).ended(4)
    assert reason in str(ran.result)
    assert not (loadproof.folder / "scratch").exists()


def test_sigkill_under_every_cap_leaves_no_cgroup_mount_or_process(loadproof):
    harsh = GENEROUS | {"cpu": {"cap": "0.05"}, "io": {"cap": "4KiB/s"}, "disk_full": {"cap": "4KiB", "folder": "tmp"}}
    faults = [fault(kind, **keys, duration="50s") for kind, keys in harsh.items()]
    loadproof.write(plan_with("/sync?kib=256", *faults, seconds=60, blast_radius={"faults": 5}))
    runner = loadproof.start("run", prefix=with_io(loadproof))
    loadproof.await_evidence("ServiceReady")
    label = label_of(loadproof)
    [service] = [each for each in loadproof.processes() if CONSUMER[1] in each.cmdline()]
    wait_for(lambda: service.rlimit(RLIMIT_NOFILE)[0] == 500 and service.num_threads() > 10)  # Its writes are stuck.
    assert cgroups_of(label) and label in Path(f"/proc/{service.pid}/mountinfo").read_text()
    assert label not in Path("/proc/self/mountinfo").read_text()
    runner.kill()
    wait_for(lambda: not cgroups_of(label) and not loadproof.processes())
