"""A real interpreter with the hook in it, which a test gives orders to and asks questions.

LOADPROOF_TEST_PYTHON names another interpreter to try.
"""

import asyncio
import json
import os
import shutil
import sys
from textwrap import dedent

from loadproof.faults.inside.hook import Hook
from loadproof.faults.inside.sightings import Sightings
from loadproof.rig.commands import Invocation
from tests.running import ROOT, wait_for

PYTHON = os.environ.get("LOADPROOF_TEST_PYTHON", sys.executable)
PROMPT = str(ROOT / "tests" / "programs" / "prompt.py")


class Host:
    def __init__(self, folder):
        self.folder = folder
        self.hook_folder = folder / "hook"
        self._runner = asyncio.Runner()
        self._hook = Hook(self.hook_folder, None)
        self.board = self._hook.switchboard
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self.process:
            if self.process.returncode is None:
                self.process.kill()
            self._runner.run(self.process.communicate())
        self._runner.close()

    def install(self, *kinds):
        for kind in kinds:
            self._hook.install(kind if "." in kind else f"faults.{kind}")
        self._runner.run(self.board.open())
        return self

    def start(self, source="None", python=PYTHON, **env):
        env = self._hook(Invocation((), os.environ | env, self.folder)).env
        pipe = asyncio.subprocess.PIPE
        starting = asyncio.create_subprocess_exec(python, PROMPT, stdin=pipe, stdout=pipe, env=env, cwd=self.folder)
        self.process = self._runner.run(starting)
        assert self(f"{dedent(source)}\n'defined'") == "defined"
        return self

    def __call__(self, source):
        self.process.stdin.write(json.dumps(dedent(source)).encode() + b"\n")
        return json.loads(self._runner.run(asyncio.wait_for(self.process.stdout.readline(), 30)))

    def order(self, order, name="fault"):
        self.board.order(name, order)
        assert self.late(name, 20) == []

    def late(self, name, seconds, **options):
        return self._runner.run(self.board.await_obedience(name, seconds, **options))

    def lift(self, name="fault"):
        self.order(None, name)
        return self.seen(name)

    def seen(self, name="fault"):
        self._runner.run(asyncio.sleep(0.01))
        return Sightings(self.board.reports(name))

    def await_count(self, what, least=1, name="fault"):
        wait_for(lambda: self.seen(name).count(what) >= least)

    def hang_up(self):
        shutil.rmtree(self.hook_folder)


def error_in(function, **more):
    order = {"kind": "faults.functions", "function": function, "probability": 1, "seed": 1}
    return order | {"error": "KeyError", "message": "planted"} | more


def delay_in(function, delay, **more):
    order = {"kind": "faults.functions", "function": function, "probability": 1, "seed": 1}
    return order | {"delay": delay, "jitter": 0} | more


def hold(*names, count=None):
    return {"kind": "faults.holding", "names": names, "count": count, "noun": "pool"}


def skew(seconds):
    return {"kind": "faults.clock", "skew": seconds}
