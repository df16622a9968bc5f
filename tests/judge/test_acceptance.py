"""The acceptance grade: a written-out release that passes every gate, and one lack at a time."""

import pytest
from msgspec.structs import replace

from loadproof.evidence import events
from loadproof.evidence.result import Breakdown, CriterionResult, Gate, Result
from loadproof.evidence.topics.limits import Limited, OomKilled
from loadproof.evidence.topics.tables import TablesCounted
from loadproof.evidence.traffic import Stage
from loadproof.judge.acceptance import ACCEPTANCE_GATES, Run, acceptance_gates
from loadproof.judge.agreement import agreement
from loadproof.judge.coverage import Coverage

RESULT = Result(id="1", name="usual", path="", mode="load", verdict="PASS", reason="", seed=1, reproduce="")
SOUND = {
    "warmup": 300,
    "users": 1000,
    "closed": True,
    "fault_at": 900,
    "limits": [Limited(service="app", memory_bytes=2**29, cpus=1)],
    "kills": [OomKilled(service="app", count=1, fault="squeeze")],
    "tables": [TablesCounted(database="db", rows={"orders": 100_000, "states": 5}, small={"states": "a look-up"})],
    "metrics": {"queries": 2.0},
    "recovery": 1000.0,
    "criteria": [CriterionResult("p99 < 1s", "pass", 5, "ms", "")],
    "gates": [],
    "repeats": 3,
    "left_out": [],
    "eased": [],
}


def run_of(facts):
    users = facts["users"]
    stages = [Stage(-facts["warmup"], 0, users, users, "warmup"), Stage(0, 2000, users, users, "baseline")]
    faults = [events.PlannedFault("crash", "kill", "app", facts["fault_at"], 1, [""])]
    planned = events.LoadPlanned(
        target="app", closed=facts["closed"], stages=stages, steps=[], journeys=[], processes=["app"], workers=1
    )
    evidence = [replace(planned, faults=faults), *facts["limits"], *facts["tables"]]
    coverage = Coverage()
    list(coverage.follow([*evidence, events.LoadStarted(warmup_seconds=facts["warmup"]), *facts["kills"]]))
    breakdown = [Breakdown({"phase": "overload"}, {"recovery": facts["recovery"]})]
    return Run(
        replace(RESULT, breakdown=breakdown, **{k: facts[k] for k in ("metrics", "criteria", "gates")}), coverage
    )


def shut(*others, **lacks):
    facts = SOUND | lacks
    gates = acceptance_gates([run_of(facts), *others], facts["repeats"], facts["left_out"], facts["eased"])
    return [gate.name for gate in gates if gate.blocks]


LACKS = [
    ("warmed-up", {"warmup": 299}),
    ("repeated", {"repeats": 2}),
    ("limits-enforced", {"limits": [Limited(service="app", memory_bytes=2**29)]}),
    ("no-oom", {"kills": [OomKilled(service="app", count=1)]}),
    ("data-volume", {"tables": []}),
    ("data-volume", {"tables": [TablesCounted(database="db", rows={"orders": 99_999}, small={}, min_rows=10)]}),
    ("data-volume", {"tables": [TablesCounted(database="db", rows={"orders": 10**5}, small={}, min_rows=10**6)]}),
    ("query-evidence", {"metrics": {"queries": None}}),
    ("thousand-users", {"users": 999}),
    ("thousand-users", {"closed": False}),
    ("overload-recovery", {"recovery": None}),
    ("long-baseline", {"fault_at": 899}),
    ("criteria-settled", {"criteria": [CriterionResult("p99 < 1s", "pass", 5, "ms", "", provisional=True)]}),
    ("criteria-settled", {"criteria": [CriterionResult("errors < 0.1%", "pass", 0, "fraction", "", implied=True)]}),
    ("as-planned", {"left_out": ["soak"]}),
    ("as-planned", {"eased": ["load.rate"]}),
]


def test_a_release_with_all_the_evidence_passes_and_each_gate_has_a_lack_below():
    assert shut() == []
    assert {gate for gate, _ in LACKS} == set(ACCEPTANCE_GATES)


@pytest.mark.parametrize(("gate", "lack"), LACKS)
def test_each_lack_shuts_its_own_gate(gate, lack):
    assert shut(**lack) == [gate]


def test_no_oom_cannot_be_known_without_a_limit():
    assert shut(limits=[]) == ["limits-enforced", "no-oom"]


def test_some_evidence_may_come_from_any_test_but_each_load_must_be_warm():
    lesser = {"users": 5, "recovery": None, "metrics": {}}
    assert shut(run_of(SOUND), **lesser) == []
    assert shut(run_of(SOUND), warmup=1) == ["warmed-up"]
    smoke = run_of(SOUND | lesser | {"warmup": 0})
    assert shut(smoke._replace(result=replace(smoke.result, mode="smoke"))) == []


def test_a_search_that_confirmed_its_answer_three_times_counts_as_repeated():
    search = {"repeats": 0, "metrics": {"queries": 1, "repeats": 3}}
    assert shut(**search, gates=[Gate("repeats-agree", "pass", "")]) == []
    assert shut(**search, gates=[Gate("repeats-agree", "fail", "", waived="noisy")]) == ["repeated"]


@pytest.mark.parametrize(
    ("changes", "outcome"),
    [
        ({"metrics": {"p95": 120, "p50": 8}}, "pass"),
        ({"metrics": {"p95": 130, "p50": 2}}, "fail"),
        ({"metrics": {"p95": 100, "p50": 2}, "verdict": "FAIL"}, "fail"),
    ],
)
def test_repeats_agree_on_the_verdict_and_within_a_quarter(changes, outcome):
    usual = replace(RESULT, metrics={"p95": 100, "p50": 2})
    assert agreement({"usual": [usual, usual, replace(usual, **changes)]}).outcome == outcome
