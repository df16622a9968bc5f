"""Running loadproof as a user would, and the real server that tests aim it at."""

import json
import os
import secrets
import select
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parent.parent
SERVER = str(ROOT / "tests" / "programs" / "server.py")
SERVICE = {"run": [sys.executable, SERVER]}


def unavailable(reason):
    """Under CI, everything that a test needs must be there."""
    (pytest.fail if os.environ.get("LOADPROOF_TESTS_NEED_EVERYTHING") else pytest.skip)(reason)


def need(program):
    return shutil.which(program) or unavailable(f"{program} is not installed")


def python_with_httpbin():
    python = ROOT / ".venv/httpbin/bin/python"
    return str(python) if python.exists() else unavailable("httpbin is not installed; make test installs it")


def in_a_namespace(setup):
    """The words that run a command in a new network namespace, which has only loopback."""
    script = f'{need("ip")} link set lo up && {setup} && exec "$@"'
    prefix = [need("unshare"), "--map-root-user", "--net", "sh", "-c", script, "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        unavailable("network namespaces cannot be made here")
    return prefix


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def plan_for(target, *steps, **more):
    """A plan with one journey. A step may be just a path."""
    steps = [{"get": step} if isinstance(step, str) else step for step in steps]
    plan = {"target": target, "journeys": {"main": {"steps": steps}}, "load": {"rate": "50/s", "duration": "0.4s"}}
    return plan | ({"services": {"app": SERVICE}} if target == "app" else {}) | more


class Server:
    def __init__(self, process):
        self.process = process
        self.port = int(process.stdout.readline())
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._discard_output, daemon=True).start()

    def _discard_output(self):
        with suppress(ValueError, OSError):
            while os.read(self.process.stdout.fileno(), 65536):
                pass

    def state(self):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=20)) as connection:
            connection.request("GET", "/state")
            return json.load(connection.getresponse())

    def count(self, path=None):
        counts = self.state()["counts"]
        return counts.get(path, 0) if path else sum(counts.values())


def _no_constant(name):
    raise AssertionError(f"{name} in JSON")


class Ran:
    def __init__(self, process, folder, heard=""):
        self.out, rest = process.communicate(timeout=180)
        self.err = heard + rest
        self.code = process.returncode
        assert "Traceback" not in self.err, self.err
        runs = sorted(folder.glob(".loadproof/runs/*"))
        self.folder = runs[-1] if runs else None

    def __repr__(self):
        return f"exit {self.code}\n{self.err}\n{self.out}"

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_text(), parse_constant=_no_constant)

    @property
    def metrics(self):
        return self.result["metrics"]

    def criterion(self, text):
        return next(each for each in self.result["criteria"] if each["text"] == text)

    def gate(self, name):
        return next(each for each in self.result["gates"] if each["name"] == name)

    def part(self, **filters):
        return next(each["metrics"] for each in self.result["breakdown"] if each["filters"] == filters)

    def stored_text(self):
        return {path: path.read_text() for path in self.folder.rglob("*") if path.is_file()}

    def ended(self, code):
        assert self.code == code, repr(self)
        return self


class Loadproof:
    def __init__(self, folder):
        self.folder = folder
        self.temp = Path(tempfile.mkdtemp(prefix="lp"))  # Short, for the sake of Unix sockets.
        self.temp.chmod(0o711)
        self._mark = secrets.token_hex(8)
        self.env = os.environ | {"TMPDIR": str(self.temp), "TEST_MARK": self._mark}
        self.env.pop("FORCE_COLOR", None)
        self._started = []
        self._heard = {}

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self._started:
            with process:
                process.kill()
        try:
            wait_for(lambda: not self.processes() and not list(self.temp.iterdir()), seconds=15)
        finally:
            for process in self.processes():
                process.kill()
            shutil.rmtree(self.temp)

    def processes(self):
        """Everything that descends from a command of this test, wherever it has moved to."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TEST_MARK") == self._mark:
                    found.append(process)
        return found

    def workers(self):
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                found += [process] * ("loadproof.traffic.worker" in process.cmdline())
        return found

    def stopped(self):
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                found += [process] * (process.status() == psutil.STATUS_STOPPED)
        return found

    def await_stopped(self):
        return wait_for(self.stopped)

    def write(self, plan, name="loadproof.yaml"):
        (self.folder / name).write_text(plan if isinstance(plan, str) else json.dumps(plan, indent=1))

    def start(self, *words, prefix=(), **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [*prefix, sys.executable, "-m", "loadproof", *map(str, words)]
        self._started.append(subprocess.Popen(command, cwd=self.folder, env=self.env, text=True, **pipes))
        return self._started[-1]

    def finish(self, process):
        return Ran(process, self.folder, self._heard.get(process, b"").decode(errors="replace"))

    def __call__(self, *words, **options):
        return self.finish(self.start(*words, **options))

    def run(self, plan, *words, **options):
        self.write(plan)
        return self("run", *words, **options)

    def begin(self, plan, *words, until):
        """Start a plan, and wait until its evidence holds this text."""
        self.write(plan)
        process = self.start("run", *words)
        self.await_evidence(until)
        return process

    def begin_saying(self, plan, text):
        """Start a plan, and wait until its progress holds this text."""
        self.write(plan)
        process = self.start("run")
        self._heard[process] = b""

        def has_said():
            if select.select([process.stderr], [], [], 0)[0]:
                self._heard[process] += os.read(process.stderr.fileno(), 65536)
            return text.encode() in self._heard[process]

        wait_for(has_said)
        return process

    def await_evidence(self, text):
        wait_for(lambda: any(text in path.read_text() for path in self.folder.rglob("evidence.jsonl")))
