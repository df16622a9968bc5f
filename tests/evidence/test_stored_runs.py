"""Every release opens the run folders of every earlier one. Add to `stored/`, and change nothing in it."""

import json
import shutil

import pytest

from tests.running import ROOT

STORED = ROOT / "tests/evidence/stored"


def substance(result):
    """What must not change. The wording may, and later releases may add figures, criteria and gates."""
    facts = {("verdict",): result["verdict"]}
    facts |= {("metric", name): value for name, value in result["metrics"].items()}
    facts |= {("criterion", each["text"]): (each["outcome"], each["observed"]) for each in result["criteria"]}
    facts |= {("gate", each["name"]): each["outcome"] for each in result["gates"]}
    facts |= {("error", each["step"], each["cause"]): each["count"] for each in result["errors"]}
    facts |= {("redirect", each["step"], each["destination"]): each["count"] for each in result["redirects"]}
    for part in result["breakdown"]:
        facts |= {(*part["filters"].items(), name): value for name, value in part["metrics"].items()}
    for test in result["tests"]:
        facts |= {(test["name"], *key): value for key, value in substance(test).items()}
    return facts


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.iterdir()))
def test_a_stored_run_opens_whole(loadproof, name):
    shutil.copytree(STORED / name, loadproof.folder / name)
    then = substance(json.loads((STORED / name / "result.json").read_text()))
    now = substance(json.loads(loadproof("report", name, "--json").out))
    assert len(then) > 100
    assert {key: now.get(key, "missing") for key in then} == then
