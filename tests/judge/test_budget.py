"""Burn rates and error budgets, on written-out histories whose sums can be done by hand."""

import pytest
from msgspec.structs import replace

from loadproof.evidence.events import Objective
from loadproof.evidence.traffic import Stage
from loadproof.modes.load.judging import judge
from tests.judge.histories import Fault, Sample, experiment, history, looping, terms
from tests.judge.test_recovery import at_a_rate, down

HOURLY = Objective(0.99, 3600)  # Its budget is 36 s of outage.


def judged(evidence, *require, slo=HOURLY):
    return judge(replace(terms(*require), slo=slo), evidence, "")


def serious(judgement):
    return [each.id for each in judgement.findings if each.severity == "high"]


def test_the_burn_rate_is_the_share_of_errors_over_the_share_allowed():
    run = judged(history(at_a_rate(down(0, 0.6)), seconds=20), "burn_rate < 2", "budget_spent < 2%")
    assert (run.metrics["burn_rate"], run.metrics["budget_spent"]) == pytest.approx((3, 0.6 / 36))
    assert ([each.outcome for each in run.criteria[:2]], serious(run)) == (["fail", "pass"], [])


def test_a_fault_that_costs_over_a_fifth_of_the_budget_calls_for_a_postmortem():
    samples = at_a_rate(lambda due: down(2, 4)(due) if due < 10 else down(10, 18)(due), seconds=25)
    run = judged(experiment(samples, Fault("blip", 2, 4), Fault("crash", 10, 12), seconds=25))
    spent = {part.filters["fault"]: part.metrics["budget_spent"] for part in run.breakdown if "fault" in part.filters}
    assert spent == pytest.approx({"blip": 2 / 36, "crash": 8 / 36})
    assert serious(run) == ["error-budget:crash"]
    assert [each for each in run.findings if "postmortem" in each.next and "top priority" in each.next]


def test_slow_replies_spend_the_budget_only_if_the_objective_limits_latency():
    evidence = history(at_a_rate(lambda due: 900 if due < 10 else 5), seconds=20)
    assert judged(evidence).metrics["budget_spent"] == 0
    assert serious(judged(evidence, slo=Objective(0.99, 3600, 500))) == ["error-budget"]


def test_a_spike_counts_by_its_requests():
    stages = [Stage(0, 10, 10, 10, "baseline"), Stage(10, 12, 100, 100, "overload")]
    samples = [*at_a_rate(down(0, 0), 10, 10), *(Sample(10 + n / 100, 1, "bad_status") for n in range(200))]
    assert judged(history(samples, stages=stages, seconds=12)).metrics["budget_spent"] == pytest.approx(20 / 36)


def test_an_outage_counts_by_its_time_though_looping_users_send_next_to_nothing():
    samples = [
        each._replace(ending="timed_out") if each.ms > 1000 else each
        for each in looping(5, 20, lambda due: 8000 if 5 <= due < 13 else 10)
    ]
    run = judged(experiment(samples, Fault("hang", 5.005, 13.005), users=5))
    assert run.metrics["errors"] < 0.01
    assert serious(run) == ["error-budget:hang"]


def test_with_no_requests_there_is_no_burn_rate():
    run = judged(history([]), "burn_rate < 1")
    assert (run.criteria[0].outcome, run.metrics["burn_rate"]) == ("unknown", None)
