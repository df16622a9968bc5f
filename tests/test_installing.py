"""Installed away from the checkout, with none of the development packages, the demo passes."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.running import ROOT, need


def call(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(source):
    call(sys.executable, "-m", "build", "--outdir", source / "dist", source)  # By way of the source package.
    return next(source.glob("dist/*.whl"))


def git_url(source):
    git = [need("git"), "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        call(*git, *words)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_passes(loadproof, tmp_path, package):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    call(sys.executable, "-m", "venv", tmp_path / "a venv")
    call(
        tmp_path / "a venv/bin/python",
        "-m",
        "pip",
        "install",
        "--constraint",
        ROOT / "constraints.txt",
        package(source),
    )
    shutil.rmtree(source)
    env = loadproof.env | {"PATH": "/usr/bin:/bin"}
    result = json.loads(call(tmp_path / "a venv/bin/loadproof", "demo", "--json", cwd=tmp_path, env=env))
    assert (result["verdict"], [fault["touched"] for fault in result["faults"]]) == ("PASS", [True, True])
    errors = {
        part["filters"]["phase"]: part["metrics"]["errors"]
        for part in result["breakdown"]
        if [*part["filters"]] == ["phase"]
    }
    assert errors["baseline"] == errors["after"] == 0 < errors["fault"]
    assert result["metrics"]["requests"] > 1500
    assert (tmp_path / result["path"] / "report.html").stat().st_size > 10_000
