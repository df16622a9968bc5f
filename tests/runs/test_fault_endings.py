"""Runs that end during a fault. The fixture checks after each test that no process or scratch folder is left."""

import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from random import Random

import psutil
import pytest

import loadproof as package
from loadproof.faults.command import UsersCommand
from tests.faults.plans import events_of, fault, plan_with, through_a_link
from tests.rig.test_limits import cgroups_of, with_cgroups
from tests.running import Loadproof, wait_for


def noting(name, at):
    keys = {"run": f"echo apply {name} >> order", "undo": f"echo undo {name} >> order"}
    return fault("command", name=name, at=at, duration="50s", **keys)


def three_faults(**more):
    pause = fault("pause", service="app", at="1.2s", duration="50s")
    return plan_with(noting("first", "1s"), pause, noting("last", "1.4s"), seconds=60, **more)


def order(loadproof):
    with suppress(FileNotFoundError):
        return (loadproof.folder / "order").read_text().splitlines()
    return []


def begin_three_faults(loadproof):
    process = loadproof.begin(three_faults(), until="FaultApplied")
    wait_for(lambda: "apply last" in order(loadproof))
    return process


UNDONE_IN_REVERSE = ["apply first", "apply last", "undo last", "undo first"]


def test_ctrl_c_undoes_every_fault_in_reverse_order(loadproof):
    process = begin_three_faults(loadproof)
    process.send_signal(signal.SIGINT)
    ran = loadproof.finish(process).ended(130)
    assert order(loadproof) == UNDONE_IN_REVERSE
    assert [event["fault"] for event in events_of(ran, "FaultEnded")] == ["last", "pause", "first"]
    assert (ran.result["verdict"], ran.gate("faults-undone")["outcome"]) == ("INCONCLUSIVE", "pass")


def test_abort_if_undoes_every_fault_and_fails(loadproof):
    ran = loadproof.run(three_faults(abort_if=["p50 > 1s"])).ended(1)
    assert order(loadproof) == UNDONE_IN_REVERSE
    assert ran.result["criteria"][0]["text"] == "abort_if p50 > 1s"


def test_a_probe_that_raises_undoes_every_fault_in_reverse_order(loadproof, monkeypatch):
    for name in ("TEST_MARK", "TMPDIR"):
        monkeypatch.setenv(name, loadproof.env[name])
    monkeypatch.setattr("tempfile.tempdir", None)

    async def defect(injection):
        if "apply last" in order(loadproof):
            raise ZeroDivisionError
        return False

    monkeypatch.setattr(UsersCommand, "_proof_holds", defect)
    plan = three_faults()
    plan["faults"][0]["proof"] = "true"
    loadproof.write(plan)
    with pytest.raises(ZeroDivisionError):
        package.run(loadproof.folder / "loadproof.yaml", out=loadproof.folder / "runs")
    assert (order(loadproof), loadproof.processes()) == (UNDONE_IN_REVERSE, [])


def test_sigkill_during_faults_undoes_them_and_ends_the_services(loadproof):
    process = begin_three_faults(loadproof)
    process.kill()
    wait_for(lambda: not loadproof.processes())
    assert order(loadproof) == UNDONE_IN_REVERSE
    assert "the undo of pause is not on record" in loadproof("report").ended(3).gate("faults-undone")["reason"]


@pytest.mark.parametrize("is_suspended", [False, True], ids=["running", "after Ctrl-Z"])
def test_stop_ends_a_run_from_another_terminal(loadproof, is_suspended):
    process = begin_three_faults(loadproof)
    if is_suspended:
        process.send_signal(signal.SIGSTOP)
    assert loadproof("stop").ended(0).out.endswith("was stopped.\n")
    assert order(loadproof) == UNDONE_IN_REVERSE
    assert loadproof.finish(process).ended(130).result["interrupted"]


def test_stop_clears_what_a_run_left_when_its_guardian_died_with_it(loadproof):
    process = begin_three_faults(loadproof)
    process.send_signal(signal.SIGSTOP)
    for each in loadproof.processes():
        if {"loadproof.rig.guardian", "loadproof.rig.keeper"} & {*each.cmdline()}:
            each.kill()
    process.kill()
    process.wait()
    assert loadproof.await_stopped() and order(loadproof) == UNDONE_IN_REVERSE[:2]
    out = loadproof("stop").ended(0).out
    assert "was dead." in out and "ran the undo of first" in out
    assert (order(loadproof), list(loadproof.temp.iterdir())) == (UNDONE_IN_REVERSE, [])
    wait_for(lambda: not loadproof.processes())
    assert loadproof("stop").ended(0).out == "No run is going on, and none left anything.\n"


def test_stop_with_a_name_spares_other_runs(loadproof):
    loadproof.write(plan_with(seconds=60))
    runs = []
    for count in (1, 2):
        runs.append(loadproof.start("run"))
        wait_for(lambda: len(list(loadproof.temp.glob("*.journal"))) == count)  # noqa: B023
    assert 'no run is named "9"' in loadproof("stop", "9").ended(2).err
    loadproof("stop", "2").ended(0)
    assert (runs[1].wait(30), runs[0].poll()) == (130, None)


def listening_ports(processes):
    ports = set()
    for process in processes:
        with suppress(psutil.Error):
            ports |= {each.laddr.port for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
    return ports


def mentions_a_mount(label):
    for table in Path("/proc").glob("[0-9]*/mountinfo"):
        with suppress(OSError):
            if label in table.read_text():
                return True
    return False


def test_a_kill_at_20_random_moments_leaves_no_process_cgroup_mount_or_listener(tmp_path):
    faults = [
        fault("latency", link="front", delay="50ms", at="0.3s", duration="2s"),
        fault("cpu", service="app", cap="0.5", at="0.3s", duration="2s"),
        fault("disk_full", service="app", folder="data", cap="4KiB", at="0.3s", duration="2s"),
        fault("command", run="touch broken", undo="rm -f broken", at="0.4s", duration="1s"),
        fault("pause", service="app", at="0.5s", duration="0.7s"),
        fault("kill", service="app", at="1.4s", duration="0.2s"),
        fault("pause", service="app", at="2.2s", duration="0.3s"),
    ]
    limits = {"limits": {"memory": "256MiB"}}
    plan = through_a_link(*faults, seconds=3, rate=50, env={"WORKERS": "2"}, service=limits, blast_radius={"faults": 7})
    plan["healthy"] = ["errors < 1%"]
    random, seen = Random(1), set()
    for attempt in range(20):
        (folder := tmp_path / str(attempt)).mkdir()
        with Loadproof(folder) as loadproof:
            loadproof.write(plan)
            runner = loadproof.start("run", prefix=with_cgroups())
            label = wait_for(lambda: list(loadproof.temp.glob("*.journal")))[0].stem
            if attempt % 4:  # The other moments fall in the start.
                loadproof.await_evidence("LoadStarted")
            with suppress(subprocess.TimeoutExpired):
                runner.wait(random.uniform(0, 3.3 if attempt % 4 else 0.8))
            runner.send_signal(signal.SIGSTOP)  # So that the moment lasts while it is looked at.
            ports = listening_ports(loadproof.processes())
            paused = [each for each in loadproof.stopped() if each.pid != runner.pid]
            present = {"listener": ports, "cgroup": cgroups_of(label), "mount": mentions_a_mount(label)}
            present |= {"stopped": paused, "command": (folder / "broken").exists()}
            runner.kill()
            seen |= {name for name, found in present.items() if found}
            wait_for(lambda: not loadproof.processes() and not list(loadproof.temp.iterdir()))
            assert (cgroups_of(label), mentions_a_mount(label), (folder / "broken").exists()) == ([], False, False)
            assert not ports & listening_ports(psutil.process_iter())
    assert seen == {"listener", "cgroup", "mount", "stopped", "command"}
