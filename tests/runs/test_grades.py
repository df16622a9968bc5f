"""Shapes, objectives, repeats and grades, through the command line."""

import json
from xml.etree import ElementTree

import pytest

from loadproof.judge.acceptance import ACCEPTANCE_GATES
from tests.running import plan_for


def test_a_stress_finds_the_step_that_breaks_and_times_the_way_back(loadproof):
    load = {"rate": "10/s", "duration": "16s", "stress": {"to": "130/s", "steps": 2, "step_duration": "2s"}}
    slo = {"objective": "99.9%", "period": "30d", "latency": "500ms"}
    plan = plan_for("app", "/queue?rate=75", load=load, healthy=["p50 < 250ms"], slo=slo)
    ran = loadproof.run(plan).ended(0)
    assert "At 130/s it broke p50 < 250ms" in ran.out
    assert 1000 <= ran.metrics["recovery"] <= 4000  # The backlog of 110 takes 1.7 s to clear.
    assert ran.metrics["burn_rate"] > 100 > ran.part(phase="baseline")["burn_rate"]
    assert "99.9% good within 500 ms over 30 days" in ran.out


def test_a_service_that_a_spike_leaves_behind_for_good_stays_down(loadproof):
    load = {"rate": "20/s", "duration": "9s", "timeout": "1s", "spike": {"to": "30x", "at": "2s"}}
    ran = loadproof.run(plan_for("app", "/queue?rate=40", load=load)).ended(1)
    assert [each["severity"] for each in ran.result["findings"] if each["kind"] == "stays-down"] == ["high"]


def test_a_quick_run_says_what_it_does_not_prove_and_repeats_are_runs_of_their_own(loadproof):
    ran = loadproof.run(plan_for("app", "/delay?for=0.2", repeats=2, name="shop")).ended(0)
    assert [test["name"] for test in ran.result["tests"]] == ["shop (1 of 2)", "shop (2 of 2)"]
    assert (ran.result["grade"], ran.gate("repeats-agree")["outcome"]) == ("quick", "pass")
    assert ran.out.count("a run of the grade quick does not prove it") == 1


@pytest.mark.parametrize("tests", [{}, {"one": None, "two": None}], ids=["alone", "with tests"])
def test_missing_evidence_blocks_acceptance_unless_a_reason_is_written_and_printed(loadproof, tests):
    plan = plan_for("app", "/", grade="acceptance", require=["max < 5s"], tests=tests)
    ran = loadproof.run(plan).ended(3)
    lacking = [gate["name"] for gate in ran.result["gates"] if gate["outcome"] != "pass"]
    assert set(ACCEPTANCE_GATES) - set(lacking) >= {"long-baseline", "criteria-settled", "as-planned"}
    assert ElementTree.parse(ran.folder / "junit.xml").getroot().get("errors") == str(len(lacking))

    ran = loadproof.run(plan | {"waive": dict.fromkeys(lacking, "it is a toy")}).ended(0)
    for text in (ran.out, *((ran.folder / name).read_text() for name in ("report.html", "report.md"))):
        assert (text.count("Waived: it is a toy"), "at the grade acceptance" in text) == (len(lacking), True)
    assert json.loads(loadproof("report", "--json").out) == ran.result

    words = ("--only", "one") if tests else ("--set", "provisional=[p50 < 1s]", "--set", "load.rate=10/s")
    shut = [gate["name"] for gate in loadproof("run", *words).ended(3).result["gates"] if gate["outcome"] != "pass"]
    assert shut[len(lacking) :] == ["criteria-settled"] * (not tests) + ["as-planned"]


def test_the_repeats_of_a_smoke_gate_are_no_repeats_of_a_load(loadproof):
    ran = loadproof.run(plan_for("app", "/", grade="acceptance", smoke={}, repeats=3)).ended(3)
    assert (ran.gate("repeats-agree")["outcome"], ran.gate("repeated")["outcome"]) == ("pass", "fail")


@pytest.mark.parametrize(
    ("tests", "words"),
    [
        ({}, ["--set", "tests.new.require=[p50 < 9s]"]),
        ({"one": None, "two": None}, ["--only", "one", "--set", "waive.as-planned=in a hurry"]),
        ({"one": None}, ["--set", "tests.new={}", "--only", "new", "--set", "waive.as-planned=in a hurry"]),
    ],
    ids=["a test in the plan's place", "a waiver", "a waiver and a new test"],
)
def test_the_command_line_cannot_get_round_the_gate_that_watches_it(loadproof, tests, words):
    plan = plan_for("app", "/", grade="acceptance", require=["max < 5s"], tests=tests)
    ran = loadproof.run(plan, *words).ended(3)
    assert ran.gate("as-planned")["outcome"] == "fail"
    assert "Waived" not in ran.out


def test_a_switch_is_no_reason_for_a_waiver(loadproof):
    ran = loadproof.run(plan_for("app", "/", grade="acceptance", waive={"warmed-up": False})).ended(2)
    assert 'waive.warmed-up: "false" is no reason' in ran.err
