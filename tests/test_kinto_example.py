"""Short forms of examples/kinto, against real Kinto and PostgreSQL."""

from tests.release_plans import by, run_short
from tests.running import ROOT, need
from tests.test_fault_examples import DJANGO, need_postgresql

KINTO = ROOT / "examples/kinto"
SHORT = ["databases.storage.min_rows=5000", "data.note.int=[1, 5000]", "load.warmup=2s"]


def run_kinto(loadproof, *changes, only):
    need_postgresql()
    need("kinto")
    loadproof.env["WRITER_PASSWORD"] = "any pass&word"
    return run_short(loadproof, KINTO / "loadproof.yaml", (*SHORT, *changes), only)


def test_the_usual_load_and_a_spike_find_the_seeded_records(loadproof):
    spike = "tests.spike.load={duration: 18s, spike: {to: 5x, at: 4s, duration: 1s}}"
    usual = "tests.usual={repeats: 1, load: {duration: 6s}}"
    ran = run_kinto(loadproof, usual, spike, only=["usual", "spike"]).ended(0)
    tests = by("name", ran.result["tests"])
    assert "storage: seeded 10,000 rows into 2 tables" in ran.err
    for test in tests.values():
        assert by("name", test["gates"])["enough-rows"]["outcome"] == "pass"
        assert test["metrics"]["errors"] == 0 and test["metrics"]["oom_kills"] == 0
    assert tests["usual"]["metrics"]["queries"] > 2
    assert by("text", tests["usual"]["criteria"])["rows_scanned < 1000"]["observed"] > 0
    assert by("text", tests["spike"]["criteria"])["recovery < 30s"]["outcome"] == "pass"


def test_the_soak_and_the_search_for_capacity_give_their_figures(loadproof):
    search = "tests.capacity.capacity={min: 10/s, max: 20/s, demand: 10/s, step_duration: 3s, repeats: 1}"
    ran = run_kinto(loadproof, "tests.soak.load.soak=8s", search, only=["soak", "capacity"])
    tests = by("name", ran.result["tests"])
    assert tests["capacity"]["verdict"] == "PASS", ran
    assert (tests["capacity"]["metrics"]["capacity"], tests["capacity"]["metrics"]["headroom"]) == (20, 2)
    assert tests["soak"]["verdict"] in ("PASS", "INCONCLUSIVE"), ran  # So short a soak may not tell.
    assert by("text", tests["soak"]["criteria"])["fd_leak(service=kinto) < 0.01"]["outcome"] != "fail"
    assert tests["soak"]["metrics"]["good"] == tests["soak"]["metrics"]["requests"] > 150


def test_its_script_for_postgresql_is_the_one_that_the_other_example_tests():
    assert (KINTO / "postgres.sh").read_bytes() == (DJANGO / "postgres.sh").read_bytes()
