"""The plans with faults in examples/, against real PostgreSQL, Redis, Django, Datasette and nginx."""

import json
import os
import pwd
import re
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.running import ROOT, need, unavailable, wait_for

DJANGO = ROOT / "examples/django-postgres-redis"


class Traces:
    """What a process tree has had. These servers write their titles over the mark that the fixture looks for."""

    def __init__(self):
        self.processes = {}
        self.shared_files = set()

    def note(self, pid):
        with suppress(psutil.Error):
            root = psutil.Process(pid)
            for process in [root, *root.children(recursive=True)]:
                with suppress(psutil.Error, OSError):
                    self.processes[process] = process.name()
                    self.shared_files.update(re.findall(r"/dev/shm/\S+", Path(f"/proc/{process.pid}/maps").read_text()))

    def running(self):
        found = []
        for process in self.processes:
            with suppress(psutil.Error):
                found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
        return found

    def shared_memory(self):
        pids = {str(process.pid) for process in self.processes}
        heading, *segments = map(str.split, Path("/proc/sysvipc/shm").read_text().splitlines())
        system_v = [segment for segment in segments if segment[heading.index("cpid")] in pids]
        return system_v + [path for path in self.shared_files if Path(path).exists()]


def run_and_leave_nothing(loadproof, plan, *words, programs):
    traces = Traces()
    process = loadproof.start("run", plan, "--seed", 1, *words)
    with ThreadPoolExecutor() as pool:
        finishing = pool.submit(loadproof.finish, process)
        while not wait([finishing], timeout=1).done:
            traces.note(process.pid)
    ran = finishing.result()
    assert set(programs) <= set(traces.processes.values()), ran
    assert not traces.running()
    assert not traces.shared_memory()
    return ran


def need_postgresql():
    if not shutil.which("initdb") and not list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        unavailable("PostgreSQL is not installed")


def run_django(loadproof, *words):
    need_postgresql()
    need("redis-server")
    loadproof.env["ADMIN_PASSWORD"] = "any pass&word"
    return run_and_leave_nothing(loadproof, DJANGO / "loadproof.yaml", *words, programs=["postgres", "redis-server"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def faults_of(ran):
    faults = {fault["name"]: fault for fault in ran.result["faults"]}
    assert all(fault["touched"] and not fault["residue"] for fault in faults.values())
    return faults


def causes_of(ran):
    return {error["cause"] for error in ran.result["errors"]}


def test_django_when_postgresql_and_redis_are_slow_cut_off_or_killed(loadproof):
    ran = run_django(loadproof).ended(0)
    faults = faults_of(ran)

    # A page makes at least two queries, and reads its session once.
    for name, least_ms in [("slow-database", 200), ("slow-sessions", 300)]:
        slowed = ran.part(fault=name)
        assert slowed["p50"] >= least_ms > ran.part(phase="after")["p50"]
        assert slowed["good"] == slowed["requests"] >= 25
        assert re.fullmatch(r"delayed .*B on \d+ connections?", faults[name]["proof"])

    for name, proof in [
        ("database-reset", r"reset \d+ connections"),
        ("sessions-down", r"cut or turned away at least \d+ connections?"),
        ("database-crash", r"postgres \(pid \d+\) was killed"),
    ]:
        assert ran.part(fault=name)["bad_status"] >= 15  # Of the 20 journeys that begin in 2 s.
        assert "got status 500" in faults[name]["summary"]
        assert re.fullmatch(proof, faults[name]["proof"])
    assert causes_of(ran) == {"status 500"}
    assert faults["database-crash"]["recovery"] > 0

    for phase in ("baseline", "after"):
        assert ran.part(phase=phase)["errors"] == 0
        assert ran.part(step="save", phase=phase)["good"] > 0

    # The programs tell the same story.
    logs = {name: (ran.folder / f"logs/{name}.log").read_text() for name in ("django", "postgres")}
    assert "django.db.utils.OperationalError" in logs["django"]
    assert "redis.exceptions.ConnectionError" in logs["django"]
    assert logs["postgres"].count("automatic recovery in progress") == 1
    assert logs["postgres"].count("ready to accept connections") == 2


def test_django_fails_when_an_outage_of_redis_logs_its_users_out(loadproof):
    outage = {"name": "sessions-down", "type": "refuse", "link": "sessions", "at": "6s", "duration": "4s"}
    changes = ["services.django.env.SESSIONS=cache", f"faults={json.dumps([outage])}", "require=[]"]
    changes += ["load.rate=5/s", "load.duration=11s"]  # Light, since each new login hashes a password.
    ran = run_django(loadproof, *(word for change in changes for word in ("--set", change))).ended(1)
    assert ran.criterion("wrong == 0")["outcome"] == "fail"
    assert ran.part(phase="baseline")["errors"] == 0
    assert ran.part(fault="sessions-down")["wrong"] > 0
    assert ran.metrics["relogins"] > 0


def test_datasette_paused_and_killed_behind_nginx(loadproof):
    need("nginx")
    ran = run_and_leave_nothing(loadproof, ROOT / "examples/datasette/faults.yaml", programs=["nginx"]).ended(0)
    faults = faults_of(ran)

    # Requests are due evenly through the 2 s, and each waits for their end.
    frozen = ran.part(fault="freeze")
    assert frozen["good"] == frozen["requests"] >= 50
    assert frozen["max"] > 1500
    assert ran.part(phase="after")["p50"] < 500 < frozen["p90"]
    assert re.fullmatch(r"(\d+) of \1 processes of app were seen stopped", faults["freeze"]["proof"])

    assert ran.part(fault="crash")["bad_status"] == ran.metrics["bad_status"] >= 50
    assert causes_of(ran) == {"status 502"}  # nginx itself stayed up, so no connection was refused.
    assert "got status 502" in faults["crash"]["summary"]
    assert re.fullmatch(r"app \(pid \d+\) was killed", faults["crash"]["proof"])
    assert faults["crash"]["recovery"] > 0

    for phase in ("baseline", "after"):
        assert ran.part(phase=phase)["good"] == ran.part(phase=phase)["requests"] > 100


@pytest.mark.parametrize("user", ["root", "ordinary"])
def test_a_postgresql_that_is_killed_for_good_leaves_no_shared_memory(loadproof, user):
    """As when loadproof dies during a kill, so that no later start can tidy up."""
    need_postgresql()
    is_root = os.geteuid() == 0
    if user == "root" and not is_root:
        pytest.skip("it takes root")
    prefix = []
    if user == "ordinary" and is_root:
        prefix = [need("setpriv"), "--reuid=nobody", f"--regid={pwd.getpwnam('nobody').pw_gid}", "--clear-groups"]
    if subprocess.run([*prefix, need("unshare"), "--map-current-user", "--ipc", "true"]).returncode:
        unavailable("IPC namespaces cannot be made here")

    traces = Traces()
    with tempfile.TemporaryDirectory(dir=loadproof.temp) as folder:
        if prefix:
            shutil.chown(folder, "nobody")
        Path(folder).chmod(0o711)
        script = [*prefix, "sh", shutil.copy(DJANGO / "postgres.sh", folder)]
        options = {"cwd": folder, "env": loadproof.env | {"PGDATA": f"{folder}/data", "PORT": str(free_port())}}
        subprocess.run([*script, "init"], check=True, **options)
        with subprocess.Popen([*script, "run"], **options) as server:
            try:
                wait_for(lambda: subprocess.run([*script, "ready"], **options).returncode == 0)
            finally:
                traces.note(server.pid)
                for process in traces.running():
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
        wait_for(lambda: not traces.running())
    assert set(traces.processes.values()) == {"postgres"}
    assert not traces.shared_memory()
