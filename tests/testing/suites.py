"""A user's own pytest suite, in the folder of the `loadproof` fixture, which checks that nothing is left behind."""

import subprocess
import sys
import textwrap
from xml.etree import ElementTree

from tests.running import SERVICE

RIG = {"services": {"app": SERVICE}, "links": {"front": {"to": "app", "protocol": "http"}}}
PRELUDE = """\
import os, pathlib, time, urllib.request
import pytest
def get(url, timeout=20):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=timeout) as reply:
        return reply.status
"""


def write_tests(loadproof, text):
    """Their first line is line 6."""
    loadproof.write(PRELUDE + textwrap.dedent(text).lstrip("\n"), "test_it.py")


def start_pytest(loadproof, *words, python=sys.executable, prefix=()):
    own = ["-p", "no:cacheprovider", "--strict-markers", "-W", "error", "--junitxml", "junit.xml"]
    if python == sys.executable:  # The other plugins here take a second to import.
        own += ["--disable-plugin-autoload", "-p", "loadproof"]
    process = subprocess.Popen(
        [*prefix, python, "-m", "pytest", *own, *words],
        cwd=loadproof.folder,
        env=loadproof.env,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    loadproof._started.append(process)
    return process


class Tested:
    """`troubles` has each test's failures and errors as one text, which is empty if it passed."""

    __test__ = False

    def __init__(self, loadproof, process):
        self.out = process.communicate(timeout=120)[0]
        self.code = process.returncode
        self.troubles, self.kinds = {}, {}
        for case in ElementTree.parse(loadproof.folder / "junit.xml").iter("testcase"):
            found = [each for each in case if each.tag in ("failure", "error", "skipped")]
            if name := case.get("name"):
                self.troubles[name] = self.troubles.get(name, "") + "".join(each.text or "" for each in found)
                self.kinds[name] = found[0].tag if found else "passed"

    def ended(self, code):
        assert self.code == code, self.out
        return self


def run_pytest(loadproof, *words, **options):
    return Tested(loadproof, start_pytest(loadproof, *words, **options))
