import pytest

from loadproof.authoring.review.forecasts import FORECASTS
from loadproof.judge.acceptance import ACCEPTANCE_GATES

READY = """
grade: acceptance
services: {app: {limits: {memory: 1GiB, cpus: 1}}}
databases: {shop: {sqlite: "{{run.scratch}}/shop.db"}}
load: {warmup: 5m}
healthy: [p95 < 1s]
abort_if: [errors > 50% for 5s]
tests:
  usual: {repeats: 3}
  crowd: {load: {users: 1000, think: 5s}}
  spike: {load: {spike: 2x}}
  crash: {load: {duration: 16m}, faults: [{type: kill, service: app, at: 15m, duration: 1s}]}
"""
LACKS = [
    ("warmed-up", "tests: {crowd: {load: {warmup: 299s}}}"),
    ("repeated", "tests: {usual: {repeats: 2}}"),
    ("limits-enforced", "services: {app: {limits: {cpus: null}}}"),
    ("limits-enforced no-oom", "services: {app: {limits: {memory: null}}}"),
    ("limits-enforced no-oom", "watch: {other: {pidfile: other.pid}}"),
    ("data-volume query-evidence", "databases: null"),
    ("data-volume", "databases: {shop: {small_tables: {'*': all are look-up tables}}}"),
    ("query-evidence", "databases: {shop: {record_queries: false}}"),
    ("thousand-users", "tests: {crowd: {load: {users: 999}}}"),
    ("thousand-users", "tests: {crowd: {load: {stages: [{users: 1000, duration: 1m, ramp: true}]}}}"),
    ("overload-recovery", "tests: {spike: null}"),
    ("long-baseline", "tests: {crash: {faults: [{type: kill, service: app, at: 899s, duration: 1s}]}}"),
    ("long-baseline", "tests: {crash: {load: {spike: {to: 2x, at: 10s, duration: 5s}}}}"),
    ("criteria-settled", "provisional: [p50 < 1s]"),
    ("criteria-settled", "require: null\nhealthy: null"),
]


def lacking(review):
    return " ".join(gate.name for gate in review.gates if not gate.possible)


def test_every_acceptance_gate_has_a_forecast():
    assert tuple(FORECASTS) == ACCEPTANCE_GATES


def test_a_plan_that_could_supply_all_evidence_is_authored_and_passes_no_gate(reviewed):
    review = reviewed(READY)
    assert (review.verdict, review.remarks) == ("AUTHORED", [])
    assert [(gate.name, gate.possible, gate.outcome) for gate in review.gates] == [
        (name, True, "NOT RUN") for name in ACCEPTANCE_GATES
    ]


@pytest.mark.parametrize(("gates", "change"), LACKS)
def test_missing_evidence_blocks_only_at_the_grade_acceptance_and_unless_waived(gates, change, reviewed):
    review = reviewed(READY, change)
    assert (review.verdict, lacking(review)) == ("NEEDS_WORK", gates)
    assert [each.message.partition(":")[0] for each in review.remarks if each.blocks] == gates.split()
    waive = "waive: {" + ", ".join(f"{name}: it is an internal tool" for name in gates.split()) + "}"
    for excuse in ("grade: quick", waive):
        review = reviewed(READY, change, excuse)
        assert (review.verdict, lacking(review)) == ("AUTHORED", gates)


def test_a_search_for_users_can_supply_repeats_and_a_crowd(reviewed):
    search = "tests: {usual: null, crowd: {capacity: {max: %s}}}"
    assert lacking(reviewed(READY, search % 1000)) == ""
    assert lacking(reviewed(READY, search % 999)) == "thousand-users"


def test_a_smoke_gate_needs_no_warm_up_and_supplies_no_repeats(reviewed):
    smoke = "tests: {usual: {smoke: {}, load: {warmup: 0}, require: [max < 1s]}}"
    assert lacking(reviewed(READY, smoke)) == "repeated"


@pytest.mark.parametrize(("grade", "verdict"), [("quick", "AUTHORED"), ("acceptance", "NEEDS_WORK")])
def test_a_setting_that_eases_the_plan_is_foreseen(grade, verdict, reviewed):
    review = reviewed(READY, f"grade: {grade}", overrides=["require=[p95 < 9s]"])
    assert (review.verdict, lacking(review)) == (verdict, "as-planned")
    assert lacking(reviewed(READY, f"grade: {grade}", overrides=["load.warmup=6m"])) == ""
