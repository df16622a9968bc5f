"""The product, installed away from the checkout."""

import shutil
import subprocess
import sys
from functools import cache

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


def install(python, *words):
    call(python, "-m", "pip", "install", "--constraint", ROOT / "constraints.txt", *words)


@cache
def installed(base, package):
    """The Python of an environment with none of the development packages. Tests share it, so add none to it."""
    folder = base / f"installed-{package.__name__}"
    source, python = folder / "source", folder / "a venv/bin/python"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    call(sys.executable, "-m", "venv", folder / "a venv")
    install(python, package(source))
    shutil.rmtree(source)
    return python
