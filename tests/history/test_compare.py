"""`loadproof compare`, on stored runs."""

import json
import shutil

import pytest

from loadproof.evidence import events
from loadproof.history.comparing import Request, compare_stored
from loadproof.language.problems import PlanError
from tests.history.storing import snapshot, steady, store_run
from tests.judge.histories import evenly, history
from tests.modes.capacity import searches
from tests.running import ROOT, plan_for

STORED = ROOT / "tests/evidence/stored"


def three_runs(store, ms, **more):
    for factor in (1, 1.01, 0.99):
        store_run(store, steady(ms * factor), **more)


def compare(store, baseline="1,2,3", candidate="4,5,6", metric=None, require=()):
    return compare_stored(Request(baseline, candidate, store, metric, require, "loadproof compare"))


def test_a_regression_comes_with_what_differed_and_nothing_is_written(loadproof, store):
    three_runs(store, 20, plan="load: {rate: 10/s}\nservices: {app: {run: old}}", revision="abc", started="1")
    three_runs(store, 26, plan="load: {rate: 10/s}\nservices: {app: {run: '[red]new'}}", revision="def", started="2")
    before = snapshot(store)
    shown = loadproof("compare", "1,2,3", f"4,0005-shop,{store}/0006-shop").ended(1).out
    assert "regression: mean +30%" in shown
    assert ["plan:", "services.app.run", "old", "[red]new"] in map(str.split, shown.splitlines())

    result = json.loads(
        loadproof("compare", "1,2,3", "4,5,6", "--json", "--metric", "p95", "--out", store).ended(1).out
    )
    assert result["metrics"]["change_low"] < 0.3 < result["metrics"]["change_high"]
    assert [each["id"] for each in result["findings"]] == ["regression:p95"]
    assert [each["key"] for each in result["differences"]] == ["services.app.run", "revision"]
    assert "improvement" in loadproof("compare", "4,5,6", "1,2,3", "--require", "change < -15%").ended(0).out
    assert snapshot(store) == before


def test_real_repeats_are_the_samples_of_a_side(loadproof, server):
    for seconds in (0.1, 0.3):
        loadproof.run(plan_for(server.url, {"name": "a", "get": f"/delay?for={seconds}"}, repeats=3))
    shown = loadproof("compare", 1, 2, "--metric", "p50").ended(1).out
    assert "3 runs against 3" in shown
    assert "the runs were given different work (journeys.main.steps[0].get)" in shown


@pytest.mark.parametrize(
    ("baseline", "candidate", "why"),
    [
        ("1", "4", "one run of a build"),
        ("1,2,3", "4", "one run of a build"),
        ("1,1,0001-shop", "4,4,4", "one run of a build"),
        ("1,2,3", "3,4,5", "0003-shop is on both sides"),
    ],
)
def test_without_repeats_it_cannot_tell(store, baseline, candidate, why):
    three_runs(store, 20)
    three_runs(store, 200)
    result = compare(store, baseline, candidate).result
    assert (result.verdict, result.metrics["change"]) == ("INCONCLUSIVE", None)
    assert f"cannot tell: {why}" in result.reason


@pytest.mark.parametrize(
    ("evidence", "ending", "why"),
    [
        (steady(50), [], "killed"),
        ([], [], "killed"),
        (steady(50), [events.Interrupted(signal="SIGINT"), events.Finished()], "interrupted"),
        (steady(50)[:1], [events.Blocked(reason="app never became ready"), events.Finished()], "never became ready"),
        (history(evenly([50] * 100, ending="bad_status")), None, "errors < 0.1% is broken"),
    ],
)
def test_an_untrustworthy_run_is_no_baseline_and_no_passing_candidate(store, evidence, ending, why):
    three_runs(store, 50)
    three_runs(store, 20)
    store_run(store, evidence, ending=ending, reported=False)
    assert compare(store).result.verdict == "PASS"
    spoilt = compare(store, baseline="1,2,3,7").result
    assert (spoilt.verdict, spoilt.metrics["change"]) == ("INCONCLUSIVE", None)
    assert why in spoilt.criteria[0].reason
    assert compare(store, candidate="4,5,6,7").result.verdict != "PASS"


def test_tests_are_matched_by_name(store):
    def repeated(**tests):
        return {f"{name} ({n} of 3)": steady(ms + n / 5) for name, ms in tests.items() for n in (1, 2, 3)}

    store_run(store, repeated(read=20, write=40, old=5))
    store_run(store, repeated(write=60, read=20))
    result = compare(store, "1", "2").result
    assert {test.name: test.verdict for test in result.tests} == {"read": "PASS", "write": "FAIL"}
    assert (result.verdict, result.not_tested) == ("FAIL", ["old: only the baseline has this test."])
    store_run(store, repeated(other=20, more=20))
    assert compare(store, "1", "3").result.verdict == "INCONCLUSIVE"


def test_capacities_are_no_surer_than_their_brackets(store, monkeypatch):
    judge, recorded = searches.judge, []
    monkeypatch.setattr(searches, "judge", lambda *given: recorded.append(given) or judge(*given))
    for rate in (100, 100, 100, 100, 70, 70):
        searches.Searched(searches.queue(rate))
        terms, evidence, _ = recorded[-1]
        store_run(store, evidence, healthy=terms.healthy, mode="capacity", reported=False)
    same = compare(store, "1,2", "3,4").result
    assert (same.verdict, same.metrics["change"]) == ("PASS", 0)
    assert compare(store, "1,2", "3,4", require=["change > -0.1%"]).result.verdict == "INCONCLUSIVE"
    worse = compare(store, "1,2", "5,6").result
    assert (worse.verdict, [each.id for each in worse.findings]) == ("FAIL", ["regression:capacity"])
    assert worse.metrics["change_low"] < -0.3 < worse.metrics["change_high"]


def test_runs_that_differ_within_a_side_are_shown(store):
    three_runs(store, 20, plan="load: {rate: 10/s}")
    three_runs(store, 20, plan="load: {rate: 10/s}")
    store_run(store, steady(20), plan="load: {users: 5}")
    found = {each.key: (each.baseline, each.candidate) for each in compare(store, candidate="4,5,7").differences}
    assert found == {"load.rate": (["10/s"], ["10/s", None]), "load.users": ([None], [None, "5"])}


@pytest.mark.parametrize(
    "metric", ["p95(step=nope)", "p95(fault=nope)", "cpu(service=nope)", "journey_p50(journey=no)"]
)
def test_a_metric_that_the_runs_lack_cannot_tell(store, metric):
    three_runs(store, 20)
    three_runs(store, 20)
    assert "was not measured" in compare(store, metric=metric).result.reason


def test_mistakes_are_named(store):
    three_runs(store, 20)
    running = store_run(store, steady(20), reported=False)
    (store / "0003-shop/evidence.jsonl").write_text("{\n")
    for arguments, message in (
        (("1", "9"), 'no run is named "9"'),
        (("1", "x" * 300), "no run is named"),
        ((",", "1"), "BASELINE: it names no run"),
        (("1", "3"), "the evidence is damaged"),
        (("1", "2", "p59x"), "--metric: no metric"),
        (("1", "2", None, ["p99 < 1s"]), "--require: no metric"),
        (("1", "2", None, ["change < -100%"]), "cannot fall by 100%"),
        (("1", "2", ""), "--metric: it is empty"),
        (("1", __file__), "this file is not a stored run"),
    ):
        with pytest.raises(PlanError, match=message):
            compare(store, *arguments)
    with running.recording(), pytest.raises(PlanError, match="still going on"):
        compare(store, "1", "4")


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.iterdir()))
def test_a_run_of_an_earlier_release_is_compared_and_listed(loadproof, store, name):
    for number in (1, 2):
        shutil.copytree(STORED / name, store / f"000{number}-stored")
    result = json.loads(loadproof("compare", 1, 2, "--json").out)
    for test in result["tests"] or [result]:
        assert "cannot tell" in test["criteria"][0]["reason"]
        assert test["metrics"]["requests"] > 0
    verdict = json.loads((STORED / name / "result.json").read_text())["verdict"]
    assert [run["verdict"] for run in json.loads(loadproof("history", "--json").ended(0).out)["runs"]] == [verdict] * 2
