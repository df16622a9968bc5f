"""Health, phases and recovery, on written-out experiments."""

from random import Random

import pytest
from msgspec.structs import replace

from loadproof.evidence import events
from loadproof.evidence.traffic import Stage
from loadproof.modes.load.judging import judge_loads
from tests.judge.histories import Fault, Judged, Sample, experiment, looping, terms

HEALTHY = ("p99 < 200ms", "errors < 1%")
CRASH = Fault("crash", 5, 7)


def at_a_rate(what, rate=100, seconds=20):
    """`what` gives the latency, or the latency and ending, of a request that is due at a time."""
    answers = ((index / rate, what(index / rate)) for index in range(round(rate * seconds)))
    return [Sample(due, *answer) if isinstance(answer, tuple) else Sample(due, answer) for due, answer in answers]


def down(start, end):
    return lambda due: (1, "failed") if start <= due < end else 5


def judged(samples, *require, faults=(CRASH,), healthy=HEALTHY, **more):
    return Judged(experiment(samples, *faults, healthy=healthy, **more), *require, healthy=healthy)


@pytest.mark.parametrize("rate", [10, 100, 2000])
@pytest.mark.parametrize("took", [0, 0.25, 1.5, 7.2])
def test_recovery_runs_from_the_faults_end_until_health_is_back(took, rate):
    run = judged(at_a_rate(down(5, 7 + took), rate), "recovery(fault=crash) < 5s")
    assert run.metrics["recovery"] == pytest.approx(took * 1000, abs=101)
    assert run.verdict == ("FAIL" if took > 5 else "PASS"), run.reason


def test_each_request_is_in_exactly_one_phase_and_each_phase_has_its_time():
    run = judged(at_a_rate(down(5, 9)))
    parts = {phase: run.part(phase=phase) for phase in ("baseline", "fault", "recovery", "after")}
    assert [part["requests"] for part in parts.values()] == [500, 200, 200, 1100]
    assert [part["errors"] for part in parts.values()] == [0, 1, 1, 0]
    assert [part["throughput"] for part in parts.values()] == [100, 0, 0, 100]
    assert run.part(fault="crash")["requests"] == run.part(step="a", phase="fault")["requests"] + 200
    assert (
        run.faults["crash"].summary == "for 4 s, 400 of 400 requests got no reply; health was back 2 s after it ended"
    )


def test_a_request_in_flight_when_the_fault_begins_is_not_the_baselines():
    run = judged(at_a_rate(lambda due: (7 - due) * 1000 if 4.98 <= due < 7 else 50), "max(phase=baseline) < 60ms")
    assert (run.verdict, run.part(phase="baseline")["requests"]) == ("PASS", 495)
    assert run.findings == []


@pytest.mark.parametrize("healthy", [HEALTHY, (), ("p99 < 200ms",)], ids=["stated", "derived", "half stated"])
def test_never_recovering_fails_with_no_criterion(healthy):
    run = judged(at_a_rate(down(5, 99)), healthy=healthy)
    assert (run.verdict, run.outcomes["health comes back"], run.metrics["recovery"]) == ("FAIL", "fail", None)


def test_never_recovering_breaks_a_limit_that_is_longer_than_the_run():
    assert judged(at_a_rate(down(5, 99)), "recovery < 1h").outcome == "fail"


def test_health_is_derived_from_the_baseline_and_shown():
    run = judged(at_a_rate(lambda due: 400 if 5 <= due < 10 else 80), healthy=())
    assert run.metrics["recovery"] == 3000
    assert run.judgement.gates[0].reason.startswith("p95 < 240ms (derived), errors < 1% (derived)")


def test_a_relapse_counts_since_health_must_stay():
    run = judged(at_a_rate(lambda due: (1, "failed") if 5 <= due < 8 or 12 <= due < 13 else 5))
    assert (run.metrics["recovery"], run.verdict) == (6000, "PASS")


@pytest.mark.parametrize(("fault_end", "back_at"), [(18, 18), (18, 99), (7, 18.5)])
def test_too_little_traffic_after_the_undo_is_unknown(fault_end, back_at):
    run = judged(at_a_rate(down(5, back_at)), faults=[Fault("crash", 5, fault_end)])
    assert (run.verdict, run.outcomes["health comes back"]) == ("INCONCLUSIVE", "unknown")


def test_too_few_requests_after_the_undo_is_unknown():
    assert judged(at_a_rate(down(5, 7), rate=1.2)).outcomes["health comes back"] == "unknown"


def test_a_recovery_cut_short_by_the_next_fault_is_a_lower_bound():
    faults = [Fault("one", 3, 4), Fault("two", 8, 9)]
    limits = [f"recovery(fault=one) < {limit}" for limit in ("3s", "5s", "7s")]
    run = judged(at_a_rate(down(3, 10)), *limits, faults=faults)
    assert [run.outcomes[limit] for limit in limits] == ["fail", "unknown", "pass"]
    assert (run.faults["one"].recovery, run.faults["two"].recovery, run.metrics["recovery"]) == (4000, 1000, 4000)


def test_overlapping_faults_are_one_phase_and_share_a_recovery():
    faults = [Fault("one", 3, 6), Fault("two", 5, 8)]
    run = judged(at_a_rate(down(3, 9)), "recovery(fault=one) < 4s", "recovery(fault=two) < 1.5s", faults=faults)
    assert run.verdict == "PASS"
    assert [
        run.part(phase="fault")["requests"],
        run.part(
            fault="one",
        )["failed"],
    ] == [500, 400]


def test_requests_that_hang_into_the_next_fault_keep_the_first_from_having_recovered():
    def some_hang(due):
        return (12 - due) * 1000 if 3 <= due < 10 and round(due * 100) % 10 == 0 else 5

    run = judged(at_a_rate(some_hang), "recovery(fault=one) < 1s", faults=[Fault("one", 3, 4), Fault("two", 10, 12)])
    assert run.outcome == "fail"


def test_an_unhealthy_baseline_is_inconclusive_whatever_else_broke():
    run = judged(at_a_rate(lambda due: (1, "bad_status")), "p99 < 1us")
    assert (run.verdict, run.faults, run.shut[0]) == ("INCONCLUSIVE", {}, "steady-state")
    assert "errors < 1% (it was 100%" in run.reason


def test_a_service_that_hung_just_before_the_first_fault_is_not_healthy():
    run = judged(at_a_rate(lambda due: (9000, "timed_out") if due > 4.2 else 5))
    assert run.shut[0] == "steady-state"


def test_a_baseline_of_next_to_nothing_proves_no_health():
    assert "only 2 requests" in judged(at_a_rate(down(5, 7), rate=0.4)).reason


def test_a_fault_that_touched_nothing_is_inconclusive_and_has_no_recovery():
    run = judged(at_a_rate(down(0, 0)), "recovery < 1s", faults=[Fault("idle", 5, 7, touched=False)])
    assert (run.verdict, run.shut, run.outcome) == ("INCONCLUSIVE", ["faults-took-effect"], "unknown")
    assert run.metrics["recovery"] is None


def test_a_wrong_reply_fails_even_in_a_fault_unless_a_criterion_speaks_for_it():
    samples = at_a_rate(lambda due: (5, "wrong") if 5 <= due < 6 or 12 <= due < 13 else 5)
    faults = [CRASH, Fault("two", 12, 13)]
    assert judged(samples, faults=faults).outcomes["wrong == 0"] == "fail"
    assert judged(samples, "wrong(fault=crash) <= 100", faults=faults).outcomes["wrong == 0"] == "fail"
    assert judged(samples, "wrong(phase=fault) <= 200", faults=faults).verdict == "PASS"
    assert judged(samples, "wrong(fault=crash) <= 100", "wrong(fault=two) <= 100", faults=faults).verdict == "PASS"


def test_a_limit_on_a_recovery_that_took_no_time_holds():
    assert judged(at_a_rate(down(5, 7)), "errors(phase=recovery) < 1%", "p99(phase=recovery) < 1s").verdict == "PASS"
    assert judged(at_a_rate(down(5, 8)), "errors(phase=recovery) < 1%").verdict == "FAIL"


def test_the_last_errors_of_an_outage_belong_to_it_though_healthy_allows_them():
    run = judged(at_a_rate(down(5, 8.01)), healthy=["errors < 20%"])
    assert (run.verdict, run.part(phase="after")["errors"]) == ("PASS", 0)


@pytest.mark.parametrize(
    ("healthy", "ill"),
    [("mean < 50ms", 90), ("max < 1s", 1500), ("p50 < 20ms", 30), ("timed_out == 0", (50, "timed_out"))],
)
def test_any_kind_of_ceiling_can_define_health(healthy, ill):
    run = judged(at_a_rate(lambda due: ill if 5 <= due < 10 else 5), healthy=[healthy, "errors <= 100%"])
    assert run.metrics["recovery"] == pytest.approx(3000, abs=100)


def test_throughput_can_define_health_under_looping_users():
    samples = looping(4, 20, lambda due: 80 if 5 <= due < 10 else 10)
    run = judged(samples, healthy=["throughput > 300/s"], users=4)
    assert (run.verdict, run.metrics["recovery"]) == ("PASS", pytest.approx(3000, abs=200))


def test_looping_users_who_all_wait_do_not_hide_a_slow_recovery():
    samples = looping(5, 20, lambda due: (11 - due) * 1000 + 5 if 4.99 <= due < 11 else 5)
    run = judged(samples, "recovery < 2s", "p99(phase=baseline) < 50ms", users=5)
    assert (run.outcome, run.metrics["recovery"]) == ("fail", pytest.approx(4000, abs=100))
    assert run.outcomes["p99(phase=baseline) < 50ms"] == "pass"


def test_looping_users_who_wait_until_the_end_never_recovered():
    samples = [
        each._replace(ending="timed_out") if each.ms > 5 else each
        for each in looping(3, 20, lambda due: 30_000 if due > 4.99 else 5)
    ]
    assert judged(samples, users=3).outcomes["health comes back"] == "fail"


def test_an_overload_after_a_fault_is_not_part_of_its_recovery():
    spans = ((0, 12, "baseline"), (12, 15, "overload"), (15, 20, "after"))
    samples = at_a_rate(lambda due: (1, "failed") if 5 <= due < 8 or 12 <= due < 15 else 5)
    run = judged(samples, stages=[Stage(start, end, 1, 1, phase) for start, end, phase in spans])
    assert (run.verdict, run.metrics["recovery"], run.part(phase="overload")["requests"]) == ("PASS", 1000, 300)


def test_a_ramp_names_the_first_step_that_broke_health():
    ramp = Fault("slow", 4, 12, levels=("100 ms", "150 ms", "250 ms", "500 ms"))
    run = judged(at_a_rate(lambda due: (100, 150, 250, 500)[int(due - 4) // 2] if 4 <= due < 12 else 5), faults=[ramp])
    steps = run.faults["slow"].ramp
    assert [(step.outcome, step.metrics["requests"]) for step in steps] == [("pass", 200)] * 2 + [("fail", 200)] * 2
    assert "health first broke at step 3 of 4 (250 ms)" in run.faults["slow"].summary


def test_links_that_were_lost_or_at_their_limit_void_a_failure():
    evidence = experiment(at_a_rate(down(5, 99)), CRASH, healthy=HEALTHY)
    for share, verdict in ((0.3, "FAIL"), (0.97, "INCONCLUSIVE")):
        usage = [events.LinksUsage(at=at, cpu_seconds=at * share) for at in range(20)]
        assert Judged([*evidence, *usage]).verdict == verdict
    assert Judged([*evidence, events.LinksLost()]).shut == ["links-kept-up"]


def test_the_pieces_of_a_long_run_stay_few():
    evidence = experiment(at_a_rate(down(5, 7), rate=1, seconds=20_000), CRASH, seconds=20_000)
    [(tally, _)] = judge_loads(terms(), evidence, "")
    assert len(tally.pieces) < 800


def simulate(seed, rate, slow, failing, back_at=8.0, lasting=0.0):
    """Each request is slow or fails by chance. After `back_at`, a `lasting` share fails besides."""
    random = Random(seed)

    def what(due):
        if 5 <= due < back_at or random.random() < failing + lasting * (due > 5):
            return 1, "failed"
        return 400 if random.random() < slow else 20

    return judged(
        at_a_rate(what, rate, seconds=30), "errors(phase=baseline) < 50%", "errors(phase=after) < 50%", seconds=30
    )


@pytest.mark.parametrize("rate", [20, 100])
def test_a_sound_but_noisy_service_is_seldom_blamed(rate):
    runs = [simulate(seed, rate, slow=0.003, failing=0.002) for seed in range(100)]
    assert sum(run.verdict == "FAIL" for run in runs) <= 1
    assert sum(run.verdict == "PASS" for run in runs) >= 95
    assert sum(abs((run.metrics["recovery"] or 0) - 1000) <= 1000 for run in runs) >= 90


@pytest.mark.parametrize(("lasting", "least_failed"), [(0.02, 30), (0.1, 48)])
def test_a_service_that_stays_a_little_unwell_does_not_pass(lasting, least_failed):
    runs = [simulate(seed, 100, slow=0, failing=0, lasting=lasting) for seed in range(50)]
    assert sum(run.verdict == "PASS" for run in runs) <= 1
    assert sum(run.verdict == "FAIL" for run in runs) >= least_failed


def test_a_restart_that_cures_an_earlier_fault_does_not_make_a_pass():
    faults = (Fault("slow", 2, 3), Fault("crash", 12, 13))
    run = judged(at_a_rate(down(2, 13)), faults=faults)
    assert run.verdict == "INCONCLUSIVE"
    assert "health was not back 9 s later" in run.faults["slow"].summary
    assert (
        judged(at_a_rate(lambda due: down(2, 3)(due) if due < 10 else down(12, 13)(due)), faults=faults).verdict
        == "PASS"
    )


def test_never_recovering_fails_though_an_overload_comes_between():
    stages = [Stage(0, 8, 1, 1, "baseline"), Stage(8, 10, 1, 1, "overload"), Stage(10, 20, 1, 1, "after")]
    assert judged(at_a_rate(lambda due: 1000 if due >= 5 else 5), stages=stages).verdict == "FAIL"


@pytest.mark.parametrize("floor", ["throughput(phase=recovery) > 1000/s", "requests(phase=recovery) > 100"])
def test_a_floor_on_a_recovery_that_took_no_time_is_unknown(floor):
    assert judged(at_a_rate(down(5, 7)), floor).outcome == "unknown"


@pytest.mark.parametrize(("wrong_from", "verdict"), [(2, "PASS"), (12, "FAIL")])
def test_a_fault_that_rewrites_replies_excuses_only_its_own(wrong_from, verdict):
    samples = at_a_rate(lambda due: (5, "wrong") if wrong_from + 0.1 < due < wrong_from + 0.9 else 5)
    plan, *rest = experiment(samples, Fault("rewrite", 2, 3), Fault("crash", 12, 13), healthy=HEALTHY)
    plan.faults[0] = replace(plan.faults[0], alters_replies=True)
    assert Judged([plan, *rest], healthy=HEALTHY).verdict == verdict
