from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.evidence.histogram import Histogram
from loadproof.judge.latency import binomial_tail
from tests.judge.histories import Judged, Sample, evenly, history, looping, overloaded, stalling

P99 = "p99 < 100ms"


def test_one_sample_gives_figures_in_order():
    metrics = Judged(history([Sample(1, 596)])).metrics
    assert [metrics[name] for name in ("min", "mean", "p50", "p99", "max")] == [596] * 5


@given(st.lists(st.tuples(st.floats(0.01, 5000), st.sampled_from(["good", "bad_status", "timed_out"])), min_size=1))
def test_figures_are_always_in_order_and_every_request_ends_in_one_way(pairs):
    metrics = Judged(history([Sample(1, ms, ending) for ms, ending in pairs])).metrics
    figures = [metrics[name] for name in ("min", "p50", "p90", "p95", "p99", "p99.9", "max")]
    assert figures == sorted(figures)
    assert metrics["good"] + metrics["bad_status"] + metrics["timed_out"] == metrics["requests"] == len(pairs)


@given(st.lists(st.floats(0.01, 1e5), min_size=1))
def test_folding_gives_the_histogram_that_recording_one_by_one_gives(times_ms):
    metrics, histogram = Judged(history([Sample(0, ms) for ms in times_ms])).metrics, Histogram.of(times_ms)
    assert (metrics["p90"], metrics["mean"]) == pytest.approx((histogram.quantile(0.9), histogram.mean), rel=0.006)


def test_fast_errors_never_improve_a_percentile():
    samples = evenly([300] * 100) + evenly([1] * 900, ending="bad_status")
    assert Judged(history(samples)).metrics["p50"] == 300


def test_slow_errors_never_hide():
    samples = evenly([5] * 900) + evenly([900] * 100, ending="failed")
    assert Judged(history(samples), P99, "errors < 50%").outcome == "fail"


def test_errors_alone_prove_no_latency():
    assert Judged(history(evenly([1] * 900, ending="bad_status")), P99).outcome == "unknown"


@pytest.mark.parametrize(
    ("count", "over", "outcome"),
    [
        (99, 0, "unknown"),
        (100, 0, "pass"),
        (100, 1, "unknown"),
        (100, 3, "unknown"),
        (100, 5, "fail"),
        (3, 3, "fail"),
        (499, 1, "unknown"),
        (500, 5, "pass"),
        (500, 6, "fail"),
        (1, 1, "unknown"),
    ],
)
def test_few_samples_decide_only_what_they_can(count, over, outcome):
    judged = Judged(history(evenly([101] * over + [90] * (count - over))), P99)
    assert (judged.outcome, "enough-samples" in judged.shut) == (outcome, outcome == "unknown")


def test_with_few_samples_a_bad_service_seldom_passes_and_a_sound_one_seldom_fails():
    random = Random(1)

    def outcomes(share_over):
        runs = (evenly([101 if random.random() < share_over else 90 for _ in range(100)]) for _ in range(300))
        return [Judged(history(samples), P99).outcome for samples in runs]

    assert outcomes(0.02).count("pass") / 300 < 0.2  # Reading the percentile off would pass 40%.
    assert outcomes(0.008).count("fail") / 300 < 0.02


def test_the_binomial_tail():
    assert binomial_tail(2, 3, 0.5) == pytest.approx(0.5)
    assert binomial_tail(5, 100, 0.01) == pytest.approx(0.003432, rel=1e-3)


@pytest.mark.parametrize(("timeouts", "outcome"), [(5, "pass"), (50, "unknown")])
def test_timeouts_that_could_break_a_limit_cannot_prove_it(timeouts, outcome):
    samples = evenly([5] * 1000) + evenly([50] * timeouts, ending="timed_out")
    assert Judged(history(samples), P99, "errors < 50%").outcome == outcome


@pytest.mark.parametrize(
    ("ms", "lag_ms", "verdict"), [(90, 85, "PASS"), (150, 145, "INCONCLUSIVE"), (150, 0, "FAIL"), (300, 145, "FAIL")]
)
def test_the_generators_lag_voids_only_what_it_decides(ms, lag_ms, verdict):
    judged = Judged(history(evenly([5] * 900) + evenly([ms] * 100, lag_ms=lag_ms)), P99)
    assert (judged.verdict, judged.shut) == (verdict, ["generator-kept-up"] * (verdict == "INCONCLUSIVE"))


def test_a_pause_of_the_generator_is_not_a_stall_of_the_service():
    evidence = history(looping(50, 10, stalling(3, 2, usual_ms=50)), users=50, pauses=[(3, 5)])
    judged = Judged(evidence, "max < 500ms")
    assert (judged.outcome, judged.shut, judged.findings) == ("unknown", ["generator-kept-up"], [])


def test_a_stall_that_looping_users_hide_is_named():
    judged = Judged(history(looping(5, 9, stalling(3, 2)), users=5, seconds=9), P99)
    assert judged.metrics["p99"] < 3
    assert (judged.verdict, judged.shut, judged.findings) == ("INCONCLUSIVE", ["no-hidden-stall"], ["stall"])
    assert "a stall of 2 s that began 3 s in" in judged.reason


@pytest.mark.parametrize(
    ("users", "think", "latency", "criterion"),
    [
        pytest.param(5, 0, lambda due: 2, P99, id="no stall"),
        pytest.param(5, 0, stalling(3, 2), "p99 < 3s", id="a limit that the stall cannot break"),
        pytest.param(5, 0, stalling(3, 0.15), P99, id="a hiccup"),
        pytest.param(1, 0, lambda due: 400, "p50 < 450ms", id="slow and steady"),
        pytest.param(900, 9, stalling(3, 0.15), P99, id="users who think keep arriving"),
        pytest.param(20, 0, lambda due: 400 if Random(due).random() < 0.004 else 5, P99, id="rare slow requests"),
    ],
)
def test_sound_services_pass_under_looping_users(users, think, latency, criterion):
    assert Judged(history(looping(users, 10, latency, think), users=users), criterion).verdict == "PASS"


@pytest.mark.parametrize(
    ("first_step", "outcome"),
    [
        pytest.param(stalling(3, 2), "unknown", id="a stall"),
        pytest.param(lambda due: 300, "pass", id="always slow"),
        pytest.param(lambda due: 500 if Random(due).random() < 0.05 else 2, "pass", id="a tail of its own"),
    ],
)
def test_a_later_step_is_doubted_only_when_a_stall_held_its_journeys_up(first_step, outcome):
    firsts = [Sample(index / 100, first_step(index / 100)) for index in range(1000)]
    seconds = [Sample(first.end, 5, step=1) for first in firsts]
    judged = Judged(history(firsts + seconds, steps=("a", "b")), "p99(step=b) < 100ms")
    assert (judged.outcome, "stall" in judged.judgement.criteria[0].reason) == (outcome, outcome == "unknown")


@pytest.mark.parametrize(("slow_ms", "lag_ms", "found"), [(85, 0, ["long-tail:a"]), (75, 0, []), (85, 60, [])])
def test_a_p99_over_eight_times_the_p50_is_a_low_finding(slow_ms, lag_ms, found):
    judged = Judged(history(evenly([10] * 970) + evenly([slow_ms] * 30, lag_ms=lag_ms)))
    assert (judged.findings, judged.verdict) == (found, "PASS")


@pytest.mark.parametrize(("seconds", "verdict"), [(2, "INCONCLUSIVE"), (0.4, "PASS")])
def test_with_no_limit_on_latency_only_a_long_hidden_stall_shuts_the_gate(seconds, verdict):
    assert Judged(history(looping(5, 9, stalling(3, seconds)), users=5, seconds=9)).verdict == verdict


@pytest.mark.parametrize(
    ("require", "verdict"), [([], "INCONCLUSIVE"), (["errors < 5%"], "INCONCLUSIVE"), (["errors < 90%"], "PASS")]
)
def test_a_hang_is_not_outvoted_by_the_requests_that_looping_users_sent_before_it(require, verdict):
    samples = looping(5, 2, lambda due: 1) + [Sample(2, 10_000, "timed_out")] * 5
    judged = Judged(history(samples, users=5, seconds=9), *require, "p10 < 1s")
    assert judged.metrics["errors"] < 0.001
    assert (judged.verdict, judged.shut) == (verdict, ["no-hidden-stall"] * (verdict != "PASS"))


@pytest.mark.parametrize(("seconds", "outcome"), [(3, "unknown"), (0.9, "pass")])
def test_a_stall_counts_in_a_later_phase_only_if_it_reaches_it(seconds, outcome):
    closed = history(looping(5, 10, stalling(3, seconds)), users=5, stages=overloaded(5))
    assert Judged(closed, "p99(phase=after) < 100ms").outcome == outcome
    firsts = [Sample(index / 100, stalling(3, seconds)(index / 100)) for index in range(1000)]
    at_a_rate = history(
        firsts + [Sample(first.end, 5, step=1) for first in firsts], steps=("a", "b"), stages=overloaded(100)
    )
    assert Judged(at_a_rate, "p99(step=b phase=after) < 100ms").outcome == outcome


def test_users_who_hang_from_an_overload_on_do_not_pass_the_phase_after_it():
    hang = looping(5, 3, lambda due: 1) + [Sample(3, 10_000, "timed_out")] * 5
    judged = Judged(history(hang, users=5, stages=overloaded(5)))
    assert (judged.verdict, judged.shut) == ("INCONCLUSIVE", ["load-delivered"])
    assert 'nothing was sent in the phase "after"' in judged.reason
    assert Judged(history(looping(5, 10, lambda due: 1), users=5, stages=overloaded(5))).verdict == "PASS"
