"""From a wheel in a fresh environment, the docs' tests pass, and a user's scripts are typed."""

import re
import subprocess
import sys

from tests.installing import install, installed, wheel
from tests.running import ROOT
from tests.testing.suites import run_pytest

MISTYPED = """\
import loadproof
from loadproof.testing import Link
verdict: int = loadproof.run("loadproof.yaml").verdict
def test(link: Link) -> None:
    link.latency(200)
    link.reset(direction="sideways")
"""


def examples(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs" / page).read_text())


def test_the_plugin_and_the_types_work_from_a_wheel(loadproof, tmp_path_factory):
    python, beside = installed(tmp_path_factory.getbasetemp(), wheel), tmp_path_factory.mktemp("pytest")
    install(python, "--no-compile", "--target", beside, "pytest")
    loadproof.env["PYTHONPATH"] = str(beside)
    site = {"run": [str(python), "-m", "http.server", "$PORT", "--bind", "127.0.0.1"]}
    journeys = {"browse": {"steps": [{"get": "/"}]}}
    loadproof.write({"services": {"site": site}, "journeys": journeys, "load": {"rate": "20/s", "duration": "0.5s"}})
    loadproof.write(re.findall(r"(?ms)^```toml\n(.*?)^```", (ROOT / "docs/pytest.md").read_text())[0], "pyproject.toml")
    scripts = dict(zip(["test_first.py", "test_shared.py"], examples("pytest.md"), strict=True))
    scripts |= dict(zip(["read.py", "build.py"], examples("python.md"), strict=True)) | {"mistyped.py": MISTYPED}
    for name, text in scripts.items():
        loadproof.write(text, name)
    loadproof.env["no_proxy"] = "*"
    assert list(run_pytest(loadproof, python=python).ended(0).kinds.values()) == ["passed"] * 4

    mypy = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", "/dev/null", "--python-executable", python]
    typed = [name for name in scripts if name != "test_first.py"]
    said = subprocess.run(
        [*mypy, *typed], cwd=loadproof.folder, env=loadproof.env, capture_output=True, text=True
    ).stdout
    assert re.findall(r"(?m)^(\S+): error", said) == ["mistyped.py:3", "mistyped.py:5", "mistyped.py:6"], said
