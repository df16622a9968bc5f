"""The acceptance grade: a written-out release that passes every gate, and one lack at a time."""

from itertools import accumulate

import pytest
from msgspec.structs import replace

from loadproof.evidence import events
from loadproof.evidence.result import Breakdown, CriterionResult, Gate, Result
from loadproof.evidence.topics.compare import SideBegan
from loadproof.evidence.topics.limits import Limited, OomKilled
from loadproof.evidence.topics.queries import QueriesRecorded, Statement
from loadproof.evidence.topics.tables import TablesCounted
from loadproof.evidence.traffic import Cell, Requests, Stage
from loadproof.judge.acceptance import ACCEPTANCE_GATES, Run, acceptance_gates
from loadproof.judge.agreement import agreement
from loadproof.judge.coverage import Coverage
from loadproof.runner.easing import eased_keys

RESULT = Result(id="1", name="usual", path="", mode="load", verdict="PASS", reason="", seed=1, reproduce="")
SOUND = {
    "warmup": 300,
    "warm_requests": 1,
    "stages": [Stage(0, 1000, 1000, 1000, "baseline"), Stage(1000, 1001, 2000, 2000, "overload")],
    "good": 1000,
    "closed": True,
    "fault_at": 900,
    "limits": [Limited(service="app", memory_bytes=2**29, cpus=1)],
    "kills": [OomKilled(service="app", count=1, fault="squeeze")],
    "tables": [TablesCounted(database="db", rows={"orders": 100_000, "states": 5}, small={"states": "a look-up"})],
    "recorded": [QueriesRecorded(database="db", statements=[Statement("SELECT ?", 2)])],
    "metrics": {},
    "overload": {"recovery": 0.0, "errors": 0.0},
    "criteria": [CriterionResult("p99 < 1s", "pass", 5, "ms", "")],
    "gates": [],
    "repeats": 3,
    "left_out": [],
    "eased": [],
}


def staged(*parts):
    """Each is seconds, users and phase."""
    ends = accumulate(seconds for seconds, _, _ in parts)
    stages = [
        Stage(end - seconds, end, users, users, phase) for end, (seconds, users, phase) in zip(ends, parts, strict=True)
    ]
    return {"stages": stages}


def evidence_of(facts):
    planned = events.LoadPlanned(
        target="app",
        closed=facts["closed"],
        stages=[Stage(-facts["warmup"], 0, 1, 1, "warmup"), *facts["stages"]],
        steps=[events.StepName("main", "order")],
        journeys=["main"],
        processes=["app"],
        workers=1,
        faults=[events.PlannedFault("crash", "kill", "app", facts["fault_at"], 1, [""])],
    )
    cells = [Cell(0, -1, "warmup", Requests({"good": 1}))] * facts["warm_requests"]
    cells.append(Cell(0, 0, facts["stages"][0].phase, Requests({"good": facts["good"]})))
    tick = events.Tick(worker=0, number=0, clock=1, cells=cells)
    return [planned, *facts["limits"], *facts["tables"], tick, *facts["kills"], *facts["recorded"]]


def run_of(facts, evidence=None):
    coverage = Coverage()
    list(coverage.follow(evidence or evidence_of(facts)))
    breakdown = [Breakdown({"phase": "overload"}, facts["overload"])]
    return Run(
        replace(RESULT, breakdown=breakdown, **{k: facts[k] for k in ("metrics", "criteria", "gates")}), coverage
    )


def shut(*others, **lacks):
    facts = SOUND | lacks
    gates = acceptance_gates([run_of(facts), *others], facts["repeats"], facts["left_out"], facts["eased"])
    return [gate.name for gate in gates if gate.blocks]


LACKS = [
    ("warmed-up", {"warmup": 299}),
    ("warmed-up", {"warm_requests": 0}),
    ("repeated", {"repeats": 2}),
    ("limits-enforced", {"limits": [Limited(service="app", memory_bytes=2**29)]}),
    ("no-oom", {"kills": [OomKilled(service="app", count=1)]}),
    ("data-volume", {"tables": []}),
    ("data-volume", {"tables": [TablesCounted(database="db", rows={"orders": 99_999}, small={}, min_rows=10)]}),
    ("data-volume", {"tables": [TablesCounted(database="db", rows={"orders": 10**5}, small={}, min_rows=10**6)]}),
    ("query-evidence", {"recorded": []}),
    ("query-evidence", {"recorded": [replace(SOUND["recorded"][0], problem="a report is missing")]}),
    ("query-evidence", {"tables": [*SOUND["tables"], TablesCounted("unrecorded", {"orders": 10**5}, {})]}),
    ("query-evidence", {"tables": [*SOUND["tables"], TablesCounted("misplaced", {}, {})]}),
    ("thousand-users", staged((1000, 999, "baseline"), (1, 2000, "overload"))),
    ("thousand-users", staged((0.001, 1000, "baseline"), (1000, 10, "baseline"), (1, 2000, "overload"))),
    ("thousand-users", staged((1, 2000, "overload"), (1000, 10, "baseline")) | {"fault_at": 901}),
    ("thousand-users", {"good": 999}),
    ("thousand-users", {"metrics": {"capacity": 640}}),
    ("thousand-users", {"closed": False}),
    ("overload-recovery", {"overload": {"recovery": None}}),
    ("overload-recovery", staged((1000, 1000, "baseline"), (60, 1001, "overload"))),
    ("overload-recovery", staged((1000, 1000, "baseline"), (0.001, 9000, "overload"))),
    ("long-baseline", staged((1, 1000, "baseline"), (1000, 0, "baseline"), (1, 2000, "overload"))),
    ("long-baseline", staged((1, 1000, "baseline"), (1, 2000, "overload"), (1000, 1000, "after"))),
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
    lesser = {"good": 0, "overload": {}, "recorded": []}
    assert shut(run_of(SOUND), **lesser) == []
    assert shut(run_of(SOUND), warmup=1) == ["warmed-up"]
    smoke = run_of(SOUND | lesser | {"warmup": 0})
    assert shut(smoke._replace(result=replace(smoke.result, mode="smoke"))) == []


@pytest.mark.parametrize("harm", [{"recovery": 2000.0}, {"recovery": 0.0, "errors": 0.2}])
def test_a_slight_overload_counts_if_it_hurt(harm):
    assert shut(**staged((1000, 1000, "baseline"), (60, 1200, "overload")), overload=harm) == []


def test_the_baseline_of_a_comparison_counts_neither_for_nor_against():
    def compared(baseline, candidate):
        evidence = [SideBegan(1, "baseline", 1), *evidence_of(SOUND | baseline)]
        evidence += [SideBegan(1, "candidate", 1), *evidence_of(SOUND | candidate)]
        return [gate.name for gate in acceptance_gates([run_of(SOUND, evidence)], 3, [], []) if gate.blocks]

    assert compared({}, {"limits": [], "warmup": 1}) == ["warmed-up", "limits-enforced", "no-oom"]
    assert compared({"kills": [OomKilled(service="app", count=1)]}, {}) == []


@pytest.mark.parametrize(
    ("written", "changes", "eased"),
    [
        ({}, {"load": {"duration": "1h"}, "http": {"headers": {"Host": "staging"}}}, []),
        ({"faults": [{"type": "kill"}]}, {"load": {"duration": "1h"}}, ["load.duration"]),
        ({}, {"http": {"redirects": 0}}, ["http.redirects"]),
        ({"load": "to do"}, {"load": {"spike": "5x", "duration": "1m"}}, ["load", "load.duration"]),
    ],
)
def test_more_time_eases_a_load_with_faults_and_so_may_a_rule_of_http(written, changes, eased):
    plan = {"load": {"duration": "1m"}} | written
    assert list(eased_keys(plan, plan | changes)) == eased


def test_a_search_that_confirmed_its_answer_three_times_counts_as_repeated():
    search = {"repeats": 0, "metrics": {"repeats": 3, "capacity": 1000}}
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
