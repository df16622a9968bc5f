import sys

import pytest

from loadproof import PlanError, read_plan
from loadproof.evidence import events
from loadproof.evidence.display import Table
from loadproof.evidence.topics.growth import GrowthPlanned
from loadproof.evidence.topics.limits import Limited, LimitsUsed
from loadproof.evidence.topics.tables import TablesCounted
from loadproof.judge.verdict import decide
from loadproof.modes.growth.judging import judge
from tests.judge.histories import evenly, history, terms
from tests.running import ROOT

SIZES = [1000, 10_000, 100_000]
LEDGER = [sys.executable, str(ROOT / "tests/programs/ledger.py"), "{{run.scratch}}/ledger.db"]


def plan_of(route, **more):
    return {
        "services": {"app": {"setup": [*LEDGER, "setup", "{{run.size}}"], "run": [*LEDGER, "serve"]}},
        "databases": {"main": {"sqlite": LEDGER[-1]}},
        "data": {"id": {"int": [1, 1_000_000]}},
        "journeys": {"main": {"steps": [{"name": "find", "get": f"/{route}/{{{{id}}}}"}]}},
        "load": {"rate": "20/s", "duration": "1s"},
        "growth": {"sizes": [200, 2000, 20_000], "bounds": "id"},
        "require": ["latency_growth < 0.3", "rows_growth < 0.3", "memory_growth < 0.5", "p50 < 300ms"],
    } | more


class Grown:
    def __init__(self, load_at, *require, run=SIZES):
        evidence = [GrowthPlanned(sizes=SIZES), *(event for size in run for event in load_at(size))]
        self.judgement = judgement = judge(terms(*require), evidence, "loadproof run")
        self.verdict, self.reason = decide(judgement.criteria, judgement.gates, None)
        self.outcomes = [each.outcome for each in judgement.criteria if not each.implied]


def taking(ms_at, requests=100):
    return lambda size: history(evenly([ms_at(size)] * requests))


@pytest.mark.parametrize(
    ("ms_at", "exponent", "shape"),
    [
        (lambda size: 5, 0, "flat"),
        (lambda size: size / 200_000, 0, "flat"),  # Under a millisecond, a ratio is noise.
        (lambda size: size**0.5, 0.5, "less than linear"),
        (lambda size: size / 100, 1, "linear"),
        (lambda size: 20 + size / 500, 0.74, "linear"),
        (lambda size: 2 * (size / 1000) ** 2, 2, "quadratic or worse"),
    ],
)
def test_the_exponent_of_latency_is_fitted_and_named(ms_at, exponent, shape):
    grown = Grown(taking(ms_at), "latency_growth < 0.3")
    assert grown.judgement.metrics["latency_growth"] == exponent
    assert grown.judgement.criteria[0].reason.startswith(f"{shape}, with")
    assert grown.verdict == ("FAIL" if exponent else "PASS")


def test_a_rare_step_that_grows_does_not_hide_among_flat_ones():
    def load_at(size):
        return history(evenly([5] * 500) + evenly([size / 100] * 20, step=1), steps=("a", "b"))

    assert Grown(load_at, "latency_growth < 0.3", "latency_growth(step=a) < 0.3").outcomes == ["fail", "pass"]


@pytest.mark.parametrize(("bytes_each", "outcome"), [(0, "pass"), (10_000, "fail")])
def test_memory_that_follows_the_data_is_found(bytes_each, outcome):
    def load_at(size):
        held = {"rss_bytes": 2**24 + size * bytes_each, "descriptors": 9, "threads": 1, "children": 0}
        return [
            *history(evenly([5] * 100), processes=["app"]),
            events.Usage(at=5, service="app", cpu_seconds=1, **held),
        ]

    assert Grown(load_at, "memory_growth < 0.3").outcomes == [outcome]


def test_an_exponent_within_noise_of_its_limit_is_unknown():
    assert Grown(taking(lambda size: size**0.33), "latency_growth < 0.3").outcomes == ["unknown"]


def test_the_generators_lag_is_no_growth():
    grown = Grown(lambda size: history(evenly([5 + size / 1000] * 100, lag_ms=size / 1000)), "latency_growth < 0.3")
    assert grown.outcomes == ["pass"]


def test_too_few_requests_give_no_exponent():
    assert Grown(taking(lambda size: 5, requests=4), "latency_growth < 0.3").outcomes == ["unknown"]


def test_ordinary_criteria_are_judged_at_each_size():
    assert Grown(taking(lambda size: size / 100), "p50 < 200ms").outcomes == ["pass", "pass", "fail"]


def test_errors_at_any_size_fail():
    grown = Grown(lambda size: history(evenly([5] * 100) + evenly([5] * 5 * (size == 10_000), ending="bad_status")))
    assert (grown.verdict, "at size 10,000" in grown.reason) == ("FAIL", True)


def test_a_size_that_was_not_run_leaves_it_inconclusive():
    grown = Grown(taking(lambda size: 5), "latency_growth < 0.3", run=SIZES[:2])
    assert (grown.verdict, grown.outcomes) == ("INCONCLUSIVE", ["unknown"])


@pytest.mark.parametrize(("rows_at", "verdict"), [(lambda size: size, "PASS"), (lambda size: 50, "INCONCLUSIVE")])
def test_flat_proves_nothing_unless_the_data_grew(rows_at, verdict):
    def load_at(size):
        return [*history(evenly([5] * 100)), TablesCounted(database="main", rows={"t": rows_at(size)}, small={})]

    grown = Grown(load_at, "latency_growth < 0.3")
    assert grown.verdict == verdict
    assert "really grew" not in " ".join(grown.judgement.not_tested)


def test_data_that_was_never_counted_is_not_said_to_have_grown():
    assert "That the data really grew" in " ".join(Grown(taking(lambda size: 5)).judgement.not_tested)


def test_the_limits_are_shown_with_the_throttling_at_each_size():
    def load_at(size):
        used = LimitsUsed(service="app", periods=100, throttled_periods=size // 1000)
        return [*history(evenly([5] * 100), processes=["app"]), Limited(service="app", cpus=0.5), used]

    tables = {each.title: each for each in Grown(load_at).judgement.blocks if isinstance(each, Table)}
    assert [row.cells[-1] for row in tables["The load at each size"].rows] == ["1%", "10%", "100%"]
    assert (tables["Limits"].columns[0], "0.5" in tables["Limits"].rows[0].cells) == ("limits at size 100,000", True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("growth.sizes=[1000]", "Give 2 to 10"),
        ("growth.sizes=[1000, 1500]", "too close"),
        ("growth.bounds=di", 'no data is named "di"'),
        ("data.id={int: [500, 900]}", "above the size 200"),
        ("data.id={int: null, uuid: true}", "has no highest value"),
        ("services.app.setup=null", "nothing uses {{run.size}}"),
        ("load=null", "Say what to repeat"),
        ("databases=null", "Declare the service's databases"),
        ("require=[latency_growth > 1]", "is an exponent"),
        ("require=['latency_growth(step=nope) < 1']", 'no step is named "nope"'),
    ],
)
def test_a_mistake_is_named(loadproof, change, message):
    loadproof.write(plan_of("by-id"))
    with pytest.raises(PlanError) as raised:
        read_plan(loadproof.folder / "loadproof.yaml", overrides=[change])
    assert message in str(raised.value)


def test_the_size_may_be_used_by_the_seeder_alone(loadproof):
    loadproof.write(plan_of("by-id"))
    changes = ["services.app.setup=null", "databases.main.seed='{{run.size}}'"]
    assert read_plan(loadproof.folder / "loadproof.yaml", overrides=changes).growth.sizes == (200, 2000, 20_000)


def test_a_scan_is_seen_to_be_linear(loadproof):
    ran = loadproof.run(plan_of("by-code")).ended(1)
    assert [each["outcome"] for each in ran.result["criteria"][:6]] == ["fail", "fail", "pass", "pass", "pass", "fail"]
    assert ran.metrics["rows_growth"] == pytest.approx(1, abs=0.1)
    assert ran.metrics["latency_growth"] == pytest.approx(0.85, abs=0.2)
    assert ran.part(size="2000")["rows_scanned"] == pytest.approx(2000, rel=0.2)


def test_a_lookup_by_key_is_seen_to_be_flat(loadproof):
    ran = loadproof.run(plan_of("by-id")).ended(0)
    assert (ran.metrics["rows_growth"], ran.gate("data-grew")["outcome"]) == (0, "pass")
    assert "flat, with an exponent" in ran.out + ran.err
