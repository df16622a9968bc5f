"""Plans as pytest items."""

import signal
import subprocess
import sys

from tests.running import plan_for
from tests.testing.suites import Tested, run_pytest, start_pytest, write_tests


def collected(loadproof, *words):
    out = run_pytest(loadproof, "--collect-only", "-q", *words).out
    return [line for line in out.splitlines() if "::" in line]


def test_a_plain_pytest_sends_nothing_and_imports_nothing_heavy(loadproof, server):
    for name in ("loadproof.yaml", "test_orders.yaml", "orders.loadproof.yaml"):
        loadproof.write(plan_for(server.url, "/"), name)
    write_tests(
        loadproof,
        """
        import sys
        def test_modules():
            assert {name for name in sys.modules if "loadproof" in name} == {"loadproof", "loadproof.pytest_plugin"}
        """,
    )
    assert run_pytest(loadproof).ended(0).kinds == {"test_modules": "passed"}
    assert server.count() == 0


def test_the_plugin_imports_no_module_that_pytest_has_not():
    code = "import sys, pytest; had = {*sys.modules}; import loadproof.pytest_plugin; print(*{*sys.modules} - had)"
    more = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert sorted(more) == ["loadproof", "loadproof.pytest_plugin"]


def test_plans_are_collected_by_the_setting_or_by_name(loadproof, server):
    plan = plan_for(server.url, "/", tests={"calm": None, "busy day": {"load": {"rate": "60/s"}}})
    (loadproof.folder / "load").mkdir()
    loadproof.write(plan, "load/orders.yaml")
    loadproof.write(plan | {"grade": "acceptance"}, "load/release.yaml")
    (loadproof.folder / "windows.yml").write_text("journeys: {}", encoding="utf-16")
    loadproof.write("stages: []", "test_of_another_plugin.yaml")
    assert collected(loadproof, "-o", "loadproof_plans=load/*.yaml", "-m", "loadproof") == [
        "load/orders.yaml::calm",
        "load/orders.yaml::busy day",
        "load/release.yaml::plan",
    ]
    assert collected(loadproof, "windows.yml", "load/orders.yaml::calm") == [
        "windows.yml::plan",
        "load/orders.yaml::calm",
    ]
    assert "not found" in run_pytest(loadproof, "test_of_another_plugin.yaml").ended(4).out
    assert server.count() == 0


def test_only_a_pass_passes_and_a_mistake_stops_no_other_test(loadproof, server):
    tests = {
        "sound": None,
        "broken": {"require": "max < 0.001ms"},
        "unproven": {"require": "p99.9 < 5s"},
        "blocked": {"services": {"app": {"run": "exit 3"}}},
        "slip": {"require": "p59x < 1s"},
    }
    loadproof.write(plan_for(server.url, "/", tests=tests))
    loadproof.write("journeys: [", "torn.yaml")
    flags = ["--loadproof-set", "load.rate=25/s", "--loadproof-seed", "7", "--loadproof-require", "requests == 10"]
    tested = run_pytest(loadproof, "loadproof.yaml", "torn.yaml", *flags).ended(1)
    assert list(tested.kinds.values()) == ["passed", "failure", "failure", "failure", "error", "error"], tested.out
    troubles = tested.troubles
    assert troubles["unproven"].startswith("INCONCLUSIVE: ")
    assert troubles["blocked"].startswith("ENVIRONMENT-BLOCKED: blocked: app exited with code 3")
    assert troubles["slip"].startswith("loadproof.yaml:")
    assert troubles["plan"].startswith("torn.yaml:1: this is not YAML")
    report = f".loadproof/runs/0002-{loadproof.folder.name}/report.html"
    assert (loadproof.folder / report).exists()
    for text in ("FAIL  max < 0.001ms", "PASS  requests == 10", report, "--only broken --seed 7"):
        assert text in troubles["broken"]
    assert "PASS  loadproof.yaml::sound   report: .loadproof/runs/0001-" in tested.out


def test_ctrl_c_ends_the_run_in_good_order_and_stops_pytest(loadproof):
    loadproof.write(plan_for("app", "/", load={"rate": "5/s", "duration": "60s"}, tests={"one": None, "two": None}))
    process = start_pytest(loadproof, "loadproof.yaml")
    loadproof.await_evidence("LoadStarted")
    process.send_signal(signal.SIGINT)
    assert Tested(loadproof, process).ended(2).kinds == {"one": "failure"}
    assert '"interrupted": true' in next(loadproof.folder.glob(".loadproof/runs/*/result.json")).read_text()
