"""Real projects, whose first plan passes as it was written. Only the length of the run is cut."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.authoring.project.projects import FACTORY, FLASK, NODE, write

SHORT = ("--set", "load.duration=2s", "--set", "load.warmup=1s", "--seed", "1")


def steps_of(ran):
    return {each["filters"]["step"] for each in ran.result["breakdown"] if list(each["filters"]) == ["step"]}


def test_a_new_django_project_with_hosts_of_its_own_passes(loadproof):
    subprocess.run([sys.executable, "-m", "django", "startproject", "shop", loadproof.folder], check=True)
    with (loadproof.folder / "shop/settings.py").open("a") as settings:
        settings.write("DEBUG = False\nALLOWED_HOSTS = ['shop.test']\n")
    write(loadproof.folder, {"requirements.txt": "Django\ngunicorn\n"})
    assert loadproof("init").ended(0).out.endswith("nothing was started or sent\nNext: loadproof run\n")
    assert steps_of(loadproof("run", *SHORT).ended(0)) == {"GET /admin/login/", "not found"}


def test_a_procfile_passes_from_another_folder_and_fails_once_a_page_is_wrong(loadproof):
    write(loadproof.folder, {"app.py": FLASK, "Procfile": "web: gunicorn -b 0.0.0.0:8000 app:app\r\n"})
    loadproof("init", "--output", "load tests/first.yaml").ended(0)
    assert "0.0.0.0" not in (loadproof.folder / "load tests/first.yaml").read_text()
    assert steps_of(loadproof("run", "load tests/first.yaml", *SHORT).ended(0)) == {"GET /", "GET /health", "not found"}
    write(loadproof.folder, {"app.py": FLASK.replace("is open", "has shut")})
    assert loadproof("run", "load tests/first.yaml", *SHORT).ended(1).metrics["wrong"] > 0


def test_the_smoke_gate_of_a_flask_factory_promotes_it(loadproof):
    write(loadproof.folder, {"notes/__init__.py": FACTORY})
    loadproof("init", "--mode", "smoke").ended(0)
    ran = loadproof("run").ended(0)
    assert (ran.result["decision"], ran.metrics["checks"]) == ("PROMOTE", 2)


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_a_node_project_passes(loadproof):
    write(loadproof.folder, {"package.json": json.dumps({"scripts": {"start": "node web.js"}}), "web.js": NODE})
    loadproof("init").ended(0)
    assert steps_of(loadproof("run", *SHORT).ended(0)) == {"GET /", "not found"}
