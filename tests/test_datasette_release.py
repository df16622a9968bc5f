"""Short forms of examples/datasette/release.yaml, against real Datasette with and without its index."""

from tests.release_plans import by, run_short
from tests.running import ROOT, need

PLAN = ROOT / "examples/datasette/release.yaml"


def run_release(loadproof, *changes, only):
    need("datasette")
    return run_short(loadproof, PLAN, ("load.warmup=1s", *changes), only)


def by_name(ran):
    return by("name", ran.result["tests"])


def test_the_missing_index_is_named_and_the_build_that_has_it_passes(loadproof):
    short = "tests.usual={repeats: 1, load: {duration: 4s}}"
    without = run_release(loadproof, short, "services.app.env.INDEX=no", only=["usual"]).ended(1)
    [scan] = [each for each in by_name(without)["usual"]["findings"] if each["severity"] == "high"]
    assert scan["id"] == "table-scan:shop:orders:email"
    assert "CREATE INDEX" in scan["next"]
    assert "orders (email)" in without.out

    indexed = by_name(run_release(loadproof, short, only=["usual"]).ended(0))["usual"]
    assert "table-scan" not in [each["kind"] for each in indexed["findings"]]
    assert 0 < indexed["metrics"]["rows_scanned"] < by_name(without)["usual"]["metrics"]["rows_scanned"] / 100


def test_the_build_with_the_index_is_an_improvement(loadproof):
    ran = run_release(loadproof, "tests.index={load: {duration: 3s}, compare: {pairs: 4}}", only=["index"]).ended(0)
    compared = by_name(ran)["index"]
    assert compared["metrics"]["change_high"] < 0
    assert compared["criteria"][0]["reason"].startswith("improvement: p50(step=search)")


def test_the_crowd_the_spike_the_soak_and_the_search_give_one_report(loadproof):
    ran = run_release(
        loadproof,
        "tests.crowd.load={users: 100, think: [3s, 6s], duration: 6s}",
        "tests.spike.load={duration: 16s, spike: {to: 5x, at: 4s, duration: 1s}}",
        "tests.soak.load.soak=8s",
        "tests.capacity.capacity={min: 10/s, max: 20/s, demand: 10/s, step_duration: 3s, repeats: 1}",
        only=["crowd", "spike", "soak", "capacity"],
    )
    tests = by_name(ran)
    assert [tests[name]["verdict"] for name in ("crowd", "spike", "capacity")] == ["PASS"] * 3, ran
    assert tests["soak"]["verdict"] in ("PASS", "INCONCLUSIVE"), ran  # So short a soak may not tell.
    assert tests["soak"]["metrics"]["fd_leak"] == 0
    assert tests["capacity"]["metrics"]["headroom"] == 2
    page = (ran.folder / "report.html").read_text()
    assert all(name in page for name in tests)
