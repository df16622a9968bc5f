"""docs/tutorial.md, followed step by step with shorter loads."""

import json
import shutil

from tests.running import ROOT
from tests.test_docs import TUTORIAL

PLAN, TESTS = TUTORIAL
SHORT = ("--seed", 1, "--set", "load.duration=3s", "--set", "load.warmup=0")


def advice(loadproof):
    return sorted(each["rule"] for each in json.loads(loadproof("review", "--json").ended(0).out)["remarks"])


def test_the_tutorial_goes_as_it_says(loadproof):
    shutil.copytree(ROOT / "examples/tutorial", loadproof.folder, dirs_exist_ok=True)
    loadproof("init", "--from", "curl.txt").ended(0)
    loadproof("run", *SHORT).ended(0)
    assert advice(loadproof) == ["hot-key", "no-body-check", "no-unhappy-path"]

    assert "no index serves orders (customer)" in loadproof.run(PLAN, *SHORT).ended(1).out
    assert advice(loadproof) == []
    shop = loadproof.folder / "shop.py"
    shop.write_text(shop.read_text().replace("-- CREATE INDEX", "CREATE INDEX"))
    loadproof("run", *SHORT).ended(0)
    findings = json.loads(loadproof("history", "--json").out)["findings"]
    assert [each["status"] for each in findings if each["kind"] == "table-scan"] == ["gone"]

    assert "health was back" in loadproof.run(PLAN + TESTS, "--only", "crash").ended(0).out
    search = "tests.limit.capacity={min: 20/s, max: 20/s, demand: 20/s, repeats: 1}"
    assert loadproof("run", "--only", "limit", "--set", search).ended(0).result["tests"][0]["metrics"]["headroom"] == 1
