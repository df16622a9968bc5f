import json
import os
import subprocess
import sys

import pytest

from loadproof.authoring.review import review_plan
from loadproof.authoring.review.showing import review_text
from tests.running import ROOT

EXAMPLES = [*sorted(ROOT.glob("examples/*/*.yaml")), ROOT / "src/loadproof/demo/plan.yaml"]
WATCHED = """
import sys
from loadproof.cli import main

def refuse(event, arguments):
    if event.startswith(("socket.get", "socket.connect", "socket.send", "subprocess.", "os.exec", "os.fork")):
        print("forbidden:", event, file=sys.stderr)
        raise SystemExit(9)

sys.addaudithook(refuse)
main(["review"])
"""


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_examples_are_authored_with_little_advice(path):
    review = review_plan(path)
    assert review.verdict == "AUTHORED"
    assert len({each.rule for each in review.remarks}) <= 2


@pytest.mark.parametrize("path", ["kinto/loadproof.yaml", "datasette/release.yaml"])
def test_the_release_plans_can_reach_acceptance_once_warmed_up(path):
    assert review_plan(ROOT / "examples" / path, overrides=["grade=acceptance"]).verdict == "NEEDS_WORK"
    assert review_plan(ROOT / "examples" / path, overrides=["grade=acceptance", "load.warmup=5m"]).verdict == "AUTHORED"


def test_the_exit_codes_and_the_line_of_a_remark(loadproof, plan_with):
    path = plan_with()
    assert "NOT RUN  p95 < 200ms" in loadproof("review").ended(0).out
    assert "load.rat" in loadproof("review", "--set", "load.rat=1/s").ended(2).err
    line = plan_with("require: [errors < 1%, mean < 1s]").read_text().splitlines().index("  - mean < 1s") + 1
    assert f"loadproof.yaml:{line}: require[1]: " in loadproof("review").ended(1).out
    review = json.loads(loadproof("review", path, "--json").ended(1).out)
    assert (review["verdict"], review["remarks"][0]["line"]) == ("NEEDS_WORK", line)
    assert {each["outcome"] for each in review["criteria"] + review["gates"]} == {"NOT RUN"}


def test_nothing_is_started_sent_resolved_or_written(plan_with, tmp_path):
    plan_with("target: http://localhost:1\nservices: {app: {setup: touch started}}\nlinks: {db: localhost:2}")
    ran = subprocess.run([sys.executable, "-c", WATCHED], cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert [each.name for each in tmp_path.iterdir()] == ["loadproof.yaml"]


@pytest.mark.parametrize(
    "change",
    [
        'target: "{{env.A}}"',
        'target: "{{env.A}}:{{env.B}}/v1"',
        'target: "https://{{env.A}}:{{env.B}}"',
        'links: {a: "{{env.A}}", b: {to: "{{env.B}}:{{env.C}}"}, c: {to: "{{env.D}}"}}',
        'teardown: [{delete: "{{env.A}}/orders", query: {"{{env.B}}": 1}}]',
        "services: {app: {files: [app.conf]}}",
        'databases: {shop: {postgres: "{{env.A}}", min_rows: "{{env.B}}"}}',
        'smoke: {revision: "{{env.A}}", revision_from: /version}\nrequire: null',
        "faults: [{type: unset_env, service: app, variable: A, at: 5s, duration: 2s}]",
    ],
)
def test_no_variable_need_be_set_and_none_is_changed(change, reviewed, tmp_path, monkeypatch):
    (tmp_path / "app.conf").write_text("key {{env.A}}")
    monkeypatch.delenv("A", raising=False)
    monkeypatch.setenv("B", "its own")
    before = dict(os.environ)
    assert reviewed(change).verdict == "AUTHORED"
    assert dict(os.environ) == before


def test_secrets_are_found_in_tests_too_and_never_printed(reviewed):
    key = "ghp_" + "a1" * 10
    review = reviewed(
        "http: {headers: {X-Api-Key: k3y-of-mine}}",
        f"journeys: {{browse: {{steps: [{{get: /k3y-of-mine/7}}, {{get: '/{key}/7'}}]}}}}",
        "tests: {a: {}, b: {http: {auth: {basic: {user: u, password: test}}}}}",
        overrides=["http.headers.X-Token=fromflag"],
    )
    assert [each.key for each in review.remarks if each.rule == "secret-in-plan"] == [
        "journeys.browse.steps[1].get",
        "http.headers.X-Api-Key",
        "tests.b.http.auth.basic.password",
    ]
    for output in (review_text(review), review.to_json()):
        assert [secret for secret in (key, "k3y-of-mine", "fromflag") if secret in output] == []
        assert "no test holds" in output
