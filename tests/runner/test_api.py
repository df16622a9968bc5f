"""The public Python API, as a user's script meets it."""

import asyncio
import json
import re
import signal
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

import loadproof as package
from loadproof import PlanError, read_plan, testing
from tests.running import ROOT, plan_for

NOWHERE = "http://127.0.0.1:1"


def test_the_exports_are_these():
    assert package.__all__ == ["Plan", "PlanError", "Result", "Session", "read_plan", "run"]
    assert testing.__all__ == ["Fault", "Link", "LinkTo", "Rig", "Service", "open_link", "open_rig"]
    for module, page in ((package, "python.md"), (testing, "pytest.md")):
        for name in module.__all__:
            assert getattr(module, name).__name__ == name
            assert f"`{name}" in (ROOT / "docs" / page).read_text()


@pytest.mark.parametrize("call", [read_plan, package.run])
def test_mistakes_in_a_dict_read_as_those_in_a_file(tmp_path, call):
    plan = plan_for("app", "/{{id}}", load={"rate": 50, "durration": "1s"}, require=["p59x < 1s"]) | {"target": "ap"}
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    found = []
    for source in (plan, tmp_path / "plan.json"):
        with pytest.raises(PlanError) as caught:
            call(source)
        found.append({(problem.key, problem.message) for problem in caught.value.problems})
    assert found[0] == found[1]
    assert len(found[0]) == 5


def test_a_dict_takes_paths_times_and_sections(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ids.csv").write_text("id\n7\n")
    load = {"rate": "5/s", "duration": timedelta(minutes=1.5)}
    plan = read_plan(plan_for(NOWHERE, "/{{row.id}}", data={"row": {"file": Path("ids.csv")}}, load=load))
    assert plan.load.duration == 90
    assert read_plan(plan_for(NOWHERE, "/", load=plan.load)).load == plan.load


def test_a_dict_that_holds_itself_is_refused():
    plan = plan_for(NOWHERE, "/")
    plan["tests"] = {"again": plan}
    with pytest.raises(PlanError, match="holds itself"):
        read_plan(plan)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/datasette/*.yaml")), ids=lambda path: path.name)
def test_a_plan_is_varied_and_keeps_the_rest_and_its_folder(path):
    plan = read_plan(path)
    assert read_plan(plan) == plan
    assert read_plan(plan, overrides="name=other") == plan.model_copy(update={"name": "other"})


def test_the_docs_build_a_plan_and_read_its_result(loadproof):
    example = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text())[1]
    output = subprocess.check_output([sys.executable, "-c", example], cwd=loadproof.folder, env=loadproof.env)
    assert output.startswith(b"pass max(step=index) < 5s")
    assert b"20 requests; p50 is " in output


def test_a_run_leaves_the_callers_loop_in_its_place(tmp_path):
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    try:
        result = package.run(plan_for("app", "/", services={"app": {"run": "exit 1"}}), out=tmp_path)
        assert (result.verdict, asyncio.get_event_loop()) == ("ENVIRONMENT-BLOCKED", loop)
    finally:
        asyncio.set_event_loop(None)
        loop.close()


def test_a_run_works_where_a_loop_is_running_and_heeds_ctrl_c(loadproof):
    plan = plan_for("app", "/", load={"rate": "5/s", "duration": "60s"})
    script = f"""
import asyncio, loadproof
async def cell():
    print(loadproof.run({plan!r}).exit_code)
asyncio.new_event_loop().run_until_complete(cell())
"""
    options = {"cwd": loadproof.folder, "env": loadproof.env, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **options) as process:
        loadproof.await_evidence("LoadStarted")
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[0] == b"130\n"
