"""Installed away from the checkout, with none of the development packages, the demo passes."""

import json

import pytest

from tests.installing import call, git_url, installed, wheel


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_passes(loadproof, tmp_path, tmp_path_factory, package):
    command = installed(tmp_path_factory.getbasetemp(), package).with_name("loadproof")
    env = loadproof.env | {"PATH": "/usr/bin:/bin"}
    result = json.loads(call(command, "demo", "--json", cwd=tmp_path, env=env))
    assert (result["verdict"], [fault["touched"] for fault in result["faults"]]) == ("PASS", [True, True])
    errors = {
        part["filters"]["phase"]: part["metrics"]["errors"]
        for part in result["breakdown"]
        if [*part["filters"]] == ["phase"]
    }
    assert errors["baseline"] == errors["after"] == 0 < errors["fault"]
    assert result["metrics"]["requests"] > 1500
    assert (tmp_path / result["path"] / "report.html").stat().st_size > 10_000
