"""`loadproof history`."""

import json
import shutil
import subprocess
import sys

import pytest

from loadproof.evidence import events
from loadproof.history.listing import read_history
from tests.history.storing import snapshot, steady, store_run
from tests.judge.histories import evenly, history


def tailed():
    return history(evenly([5] * 97 + [90] * 3))


def statuses(store):
    return {each.id: each.status for each in read_history(store, None).findings}


def test_a_finding_is_new_then_known_then_gone_and_can_come_back(store):
    seen = []
    for evidence in (steady(5), tailed(), tailed(), steady(5), steady(5), tailed()):
        store_run(store, evidence)
        seen.append(statuses(store).get("long-tail:a"))
    assert seen == [None, "new", "known", "gone", "gone", "new"]
    assert read_history(store, None).findings[0].note == "it is back, after it was gone in 0004-shop"


def test_a_rare_step_that_was_drawn_a_little_less_often_does_not_keep_a_finding(store):
    def mixed(ms, rare):
        return history([*evenly([5] * 200), *evenly([ms] * rare, step=1)], steps=("a", "b"))

    store_run(store, mixed(90, 52))
    assert statuses(store)["long-tail"] == "new"
    store_run(store, mixed(5, 40))
    assert statuses(store)["long-tail"] == "gone"


@pytest.mark.parametrize(
    ("evidence", "more", "why"),
    [
        (steady(5, count=90), {}, "less load"),
        (steady(5, steps=("b",)), {}, "it had no step a"),
        (steady(5), {"ending": []}, "cannot be trusted"),
        (history(evenly([5] * 100, ending="bad_status")), {}, "fewer good replies"),
    ],
)
def test_a_finding_is_not_gone_if_the_later_run_could_not_have_seen_it(store, evidence, more, why):
    store_run(store, tailed())
    store_run(store, evidence, **more)
    [finding] = read_history(store, None).findings
    assert finding.status == "known"
    assert why in finding.note
    store_run(store, steady(5))
    assert statuses(store) == {"long-tail:a": "gone"}


def test_a_leak_is_not_gone_in_a_run_that_did_not_look_for_one(store):
    def with_result(**changes):
        path = store_run(store, steady(5)).path / "result.json"
        result = json.loads(path.read_text())
        path.write_text(json.dumps(result | changes | {"metrics": result["metrics"] | changes.get("metrics", {})}))

    leak = {"id": "leak", "kind": "memory-leak", "severity": "high", "basis": "EXECUTED", "title": "", "next": ""}
    with_result(findings=[leak | {"reproduce": ""}], metrics={"leak_per_request": 1024})
    with_result()
    assert statuses(store) == {"leak": "known"}
    with_result(metrics={"leak_per_request": 0})
    assert statuses(store) == {"leak": "gone"}


def test_plans_and_tests_are_followed_apart(store):
    store_run(store, {"read (1 of 2)": steady(5), "read (2 of 2)": tailed(), "write": steady(9)})
    store_run(store, {"write": steady(18)})
    store_run(store, steady(5), name="other")
    found = read_history(store, None)
    assert [(each.test, each.status) for each in found.findings] == [("read", "new")]
    assert {(each.name, each.test) for each in found.trends} == {("shop", "write")}
    assert [entry.id for entry in read_history(store, "other").runs] == ["0003-other"]


def test_every_kind_of_folder_is_listed_and_none_is_changed(loadproof, store):
    store_run(store, steady(20), plan="load:\n  rate: 10/s", revision="abc")
    store_run(store, steady(900), ending=[], reported=False)
    store_run(store, steady(900), ending=[])
    store_run(store, steady(900), ending=[events.Interrupted(signal="SIGINT"), events.Finished()])
    store_run(store, steady(20)).write("result.json", '{"id": ')
    store_run(store, steady(20)).write("run.json", '{"format": 99}')
    (store / "0007-empty").mkdir()
    (store / "0008-a-file").touch()
    store_run(store, steady(30), plan="load:\n  rate: 20/s")
    with store_run(store, steady(20), reported=False).recording():
        before = snapshot(store)
        listed = json.loads(loadproof("history", "--json").ended(0).out)
        shown = loadproof("history").ended(0).out
        assert snapshot(store) == before
    states = ["finished", "killed", "killed", "interrupted", "damaged", "damaged", "damaged", "finished", "running"]
    assert [run["state"] for run in listed["runs"]] == states
    assert next(each["values"] for each in listed["trends"] if each["metric"] == "p95") == [20, 30]
    for text in ("+50%", "The load changed in 0008-shop", "Upgrade loadproof", "abc"):
        assert text in shown


def test_only_the_last_runs_are_shown_and_no_evidence_is_read(loadproof, store):
    first = store_run(store, tailed()).path
    (first / "evidence.jsonl").write_text("{\n")
    for number in range(2, 31):
        shutil.copytree(first, store / f"{number:04}-shop")
    shown = loadproof("history", "--last", 5).ended(0).out
    assert "25 earlier runs not shown" in shown
    assert "seen in 0001-shop, and last in 0030-shop" in shown
    assert "0025-shop" not in shown


def test_an_empty_store_and_an_unknown_plan_are_said_so(loadproof, store):
    assert "There are no runs" in loadproof("history").ended(0).out
    store_run(store, steady(5))
    assert 'Did you mean "shop"' in loadproof("history", "shoq").ended(2).err


def test_the_command_line_imports_neither_command_until_it_runs():
    code = "import sys, loadproof.cli; print([name for name in sys.modules if 'history' in name or name == 'rich'])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
