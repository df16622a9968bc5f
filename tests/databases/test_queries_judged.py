"""Judging queries on written-out evidence. Each load has 100 requests of each step."""

import pytest

from loadproof.databases.statements import MOST_STORED, for_evidence
from loadproof.evidence.secrets import Masker
from loadproof.evidence.topics.queries import QueriesRecorded, QueriesWatched, Statement, StepTraced, Walk
from loadproof.evidence.traffic import WARMUP, Stage
from tests.judge.histories import Judged, Sample, evenly, history

BY_EMAIL = Walk("orders", ["email"])


def read(calls, rows=1, returned=1, walk=None, key="k", **more):
    total = None if rows is None else rows * calls
    return Statement(f"SELECT {key}", calls, total, returned * calls, walk=walk, key=key, **{"is_read": True} | more)


def load(*statements, steps=("a",), traces=(), problem="", early=(), **more):
    samples = [*early, *(each for step in range(len(steps)) for each in evenly([2] * 100, step=step))]
    traced = [StepTraced(database="shop", step=step, shares=shares) for step, shares in dict(traces).items()]
    recorded = QueriesRecorded(database="shop", statements=list(statements), problem=problem)
    return [*history(samples, steps=steps, **more), QueriesWatched(databases=["shop"]), recorded, *traced]


def found(*statements, **more):
    return [(each.kind, each.severity) for each in Judged(load(*statements, **more)).judgement.findings]


def test_a_load_without_databases_says_nothing_of_queries():
    judged = Judged(history(evenly([2] * 100)))
    assert "queries" not in judged.metrics
    assert "queries-recorded" not in [gate.name for gate in judged.judgement.gates]


def test_figures_are_for_each_request_and_nested_statements_add_only_rows():
    judged = Judged(load(read(300, rows=10), read(100, rows=5, key="n", is_nested=True)), "queries <= 3")
    assert judged.part(database="shop")["queries"] == judged.part(step="a")["queries"] == 3
    assert (judged.metrics["queries"], judged.metrics["rows_scanned"], judged.verdict) == (3, 35, "PASS")
    assert Judged(load(read(300, rows=10)), "rows_scanned(database=shop) < 30").verdict == "FAIL"


@pytest.mark.parametrize(
    "evidence",
    [load(), load(read(100), problem="the hook is missing"), load(read(100))[:-1]],
    ids=["none", "gap", "cut"],
)
def test_no_statements_a_gap_or_no_end_is_inconclusive_and_never_zero(evidence):
    judged = Judged(evidence, "queries < 5")
    assert (judged.verdict, judged.outcome, judged.shut) == ("INCONCLUSIVE", "unknown", ["queries-recorded"])
    assert judged.metrics["queries"] is judged.metrics["rows_scanned"] is None


def test_rows_that_could_not_be_measured_can_break_a_limit_but_not_meet_one():
    evidence = load(read(100, rows=50), read(100, rows=None, key="u"))
    assert [Judged(evidence, f"rows_scanned < {limit}").outcome for limit in (10, 100)] == ["fail", "unknown"]


def test_a_limit_within_the_error_of_a_sample_is_unknown():
    evidence = load(read(510, variance=100))
    assert [Judged(evidence, f"queries <= {limit}").outcome for limit in (4, 5, 6)] == ["fail", "unknown", "pass"]


def test_a_request_that_straddles_the_end_of_the_warm_up_breaks_no_exact_limit():
    stages = [Stage(-1, 0, 10, 10, WARMUP), Stage(0, 10, 10, 10, "baseline")]
    assert Judged(load(read(202), stages=stages), "queries <= 2").outcome == "pass"
    assert Judged(load(read(220), stages=stages), "queries <= 2").outcome == "fail"
    assert Judged(load(read(202)), "queries <= 2").outcome == "fail"
    for ms, outcome in ((2, "fail"), (3000, "pass")):
        early = [Sample(-0.5, ms)] * 4
        assert Judged(load(read(208), stages=stages, early=early), "queries <= 2").outcome == outcome


@pytest.mark.parametrize(
    ("statement", "severity"),
    [
        (read(100, 100_000, 20, BY_EMAIL), "high"),
        (read(100, 2_000, 20, BY_EMAIL), "medium"),
        (read(2, 100_000, 20, BY_EMAIL), "medium"),
        (read(100, 100_000, 1, Walk("orders", [])), "medium"),
        (read(100, 500, 1, BY_EMAIL), None),
        (read(100, 100_000, 90_000, BY_EMAIL), None),
        (read(100, 101, 101, Walk("orders", []), plan=["SCAN orders"]), None),
    ],
    ids=["firm", "small table", "rare", "no filter", "look-up table", "export", "ORDER BY id LIMIT 101"],
)
def test_rows_visited_decide_what_is_a_table_scan(statement, severity):
    assert found(statement) == [("table-scan", severity)] * bool(severity)


def test_one_missing_index_is_one_finding():
    statements = read(100, 50_000, 1, BY_EMAIL), read(2, 5_000_000, 1, BY_EMAIL, key="rare")
    (finding,) = Judged(load(*statements)).judgement.findings
    assert (finding.id, finding.severity) == ("table-scan:shop:orders:email", "high")
    assert finding.next.endswith("CREATE INDEX orders_by_email ON orders (email)")


def test_only_the_services_own_reads_in_a_loop_are_n_plus_one():
    assert found(read(1000)) == [("n-plus-one", "medium")]
    assert found(read(300)) == found(read(1000, is_nested=True)) == found(read(1000, is_read=False)) == []


def test_a_loop_in_one_step_is_seen_only_once_it_is_laid_to_that_step():
    steps = ("a", "b", "c")
    assert found(read(1200), steps=steps) == []
    traces = {0: {}, 1: {"k": (12, 12)}, 2: {}}
    judged = Judged(load(read(1200), steps=steps, traces=traces), "queries(step=a) == 0")
    assert "12 times for each request of b" in judged.judgement.findings[0].title
    assert (judged.outcome, judged.part(step="b")["queries"]) == ("pass", 12)


@pytest.mark.parametrize("traces", [{}, {0: {"k": (1, 1)}, 1: {"k": (1, 1)}}], ids=["untraced", "cached by then"])
def test_what_no_step_is_known_to_cause_could_be_any_steps(traces):
    evidence = load(read(800), steps=("a", "b"), traces=traces)
    assert [Judged(evidence, f"queries(step=a) < {limit}").outcome for limit in (3, 9)] == ["unknown", "pass"]
    assert Judged(evidence).part(step="a")["queries"] is None


def test_what_is_stored_is_masked_and_bounded_and_keeps_its_totals():
    statements = [Statement(f"SELECT a{n} FROM hunter22 WHERE {'b AND ' * 500}c", n, n * 2.0) for n in range(1, 201)]
    stored = for_evidence(statements * 2, Masker(["hunter22"]))
    assert len(stored) == MOST_STORED + 1
    assert (sum(each.calls for each in stored), sum(each.rows for each in stored)) == (40_200, 80_400)
    assert all(len(each.text) <= 500 and "hunter22" not in each.text for each in stored)
