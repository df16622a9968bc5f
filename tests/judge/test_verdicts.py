import pytest

from loadproof.evidence import events
from loadproof.evidence.histogram import Histogram
from loadproof.evidence.result import CriterionResult, Finding, Gate
from loadproof.evidence.traffic import HindranceCount, Stage
from loadproof.judge.aborting import AbortWatch
from loadproof.judge.metrics import METRICS
from loadproof.judge.verdict import decide, no_serious_findings, with_acceptances, with_waivers
from loadproof.language.criteria import parse_criterion
from tests.judge.histories import Judged, Sample, evenly, history, overloaded

GOOD = evenly([5] * 1000)


@pytest.mark.parametrize(
    ("outcome", "gate", "blocked", "verdict"),
    [
        ("fail", "fail", "no", "FAIL"),
        ("unknown", "fail", "no", "ENVIRONMENT-BLOCKED"),
        ("unknown", "pass", None, "INCONCLUSIVE"),
        ("pass", "fail", None, "INCONCLUSIVE"),
        ("pass", "pass", None, "PASS"),
    ],
)
def test_the_first_rule_that_applies_wins(outcome, gate, blocked, verdict):
    assert decide([CriterionResult("c", outcome, 1, "ms", "")], [Gate("g", gate, "")], blocked)[0] == verdict


def test_nothing_judged_is_no_pass():
    assert decide([], [], None)[0] == "INCONCLUSIVE"


def test_a_waiver_lifts_its_gate_and_no_unknown_criterion():
    gates = with_waivers([Gate("g", "fail", "")], {"g": "known"})
    verdicts = [decide([CriterionResult("c", each, 1, "ms", "")], gates, None)[0] for each in ("pass", "unknown")]
    assert verdicts == ["PASS", "INCONCLUSIVE"]


@pytest.mark.parametrize(
    ("severity", "basis", "accept", "outcome"),
    [
        ("high", "EXECUTED", {}, "fail"),
        ("critical", "STATIC", {}, "fail"),
        ("high", "INFERRED", {}, "pass"),
        ("medium", "EXECUTED", {}, "pass"),
        ("high", "EXECUTED", {"kind": "known"}, "pass"),
        ("high", "EXECUTED", {"kind:one": "known"}, "pass"),
        ("high", "EXECUTED", {"kind:other": "known"}, "fail"),
    ],
)
def test_only_serious_observed_unaccepted_findings_fail(severity, basis, accept, outcome):
    findings = with_acceptances([Finding("kind:one", "kind", severity, basis, "title", "", "")], accept)
    assert no_serious_findings(findings).outcome == outcome


@pytest.mark.parametrize(
    ("require", "verdict"),
    [([], "FAIL"), (["errors < 5%"], "PASS"), (["errors(step=b) < 9%"], "PASS"), (["errors(step=a) < 9%"], "FAIL")],
)
def test_implied_errors_cover_what_no_criterion_does(require, verdict):
    samples = GOOD + evenly([5] * 950, step=1) + evenly([5] * 50, step=1, ending="bad_status")
    assert Judged(history(samples, steps=("a", "b")), *require).verdict == verdict


def test_one_wrong_reply_fails_unless_the_plan_says_otherwise():
    evidence = history([*GOOD, *GOOD, Sample(1, 5, "wrong")])
    assert [Judged(evidence, text).verdict for text in ("errors < 5%", "wrong < 1%")] == ["FAIL", "PASS"]


def test_allowing_errors_does_not_excuse_a_step_that_never_works():
    judged = Judged(history([*GOOD, Sample(1, 5, "bad_status", step=1)], steps=("a", "b")), "errors < 50%")
    assert judged.outcomes["every step has a good request"] == "fail"


def test_healthy_counts_as_required():
    assert Judged(history(GOOD), healthy=["p50 < 1ms"]).verdict == "FAIL"


def test_the_warm_up_and_the_overload_stay_out_of_implied_criteria():
    stages = [Stage(-2, 0, 1, 1, "warmup"), Stage(0, 2.5, 1, 1, "baseline"), Stage(2.5, 5, 9, 9, "overload")]
    samples = [Sample(-0.001, 900, "failed"), Sample(0, 5), Sample(2.499, 5), Sample(2.5, 5, "failed")]
    judged = Judged(history(samples, stages=stages), "requests(phase=overload) == 1")
    assert (judged.verdict, judged.metrics["requests"], judged.metrics["max"]) == ("PASS", 3, 5)


def test_an_overload_says_what_it_leaves_untested():
    def untested(stages, *require):
        return [text.partition(":")[0] for text in Judged(history(GOOD, stages=stages), *require).judgement.not_tested]

    both = {"Errors under overload", "Whether the service comes back"}
    assert both <= set(untested(overloaded(1)[:2], "errors(phase=baseline) < 1%"))
    assert both.isdisjoint(untested(overloaded(1), "errors(phase=overload) < 50%"))


def test_throughput_is_what_came_back_in_time_and_not_what_was_asked():
    backlog = [Sample(index / 200, 10 + index * 5) for index in range(2000)]  # It serves 100 a second.
    assert Judged(history(backlog)).metrics["throughput"] == pytest.approx(100, rel=0.01)
    assert Judged(history(evenly([1500] * 2000))).metrics["throughput"] == 200


def test_jitter_in_the_last_replies_does_not_cost_a_sound_service_its_rate():
    assert Judged(history(evenly([1, 40] * 5000)), "throughput >= 1000/s").verdict == "PASS"
    falling_behind = evenly([1 + index / 20 for index in range(10_000)])
    assert Judged(history(falling_behind), "throughput >= 960/s").verdict == "FAIL"


def test_too_little_throughput_is_not_the_services_failure_if_the_load_was_not_sent():
    unsent = [HindranceCount("late", "behind", 500)]
    assert Judged(history(GOOD), "throughput > 140/s").verdict == "FAIL"
    assert Judged(history(GOOD, hindrances=unsent), "throughput > 140/s").verdict == "INCONCLUSIVE"
    assert Judged(history(GOOD, users=8, cpu_share=1.0), "throughput > 140/s").verdict == "INCONCLUSIVE"
    assert Judged(history(GOOD, users=8, cpu_share=1.0), "throughput > 90/s").verdict == "PASS"


def test_running_out_of_descriptors_does_not_void_the_timeouts_already_seen():
    short = [HindranceCount("descriptors", "too many open files", 500)]
    assert Judged(history(GOOD + evenly([1000] * 200, ending="timed_out"), hindrances=short)).verdict == "FAIL"


def test_a_generator_that_is_far_behind_all_along_did_not_send_the_planned_rate():
    firsts = evenly([605] * 1000, lag_ms=600)
    later = [Sample(first.end, 5, step=step) for first in firsts for step in (1, 2)]
    assert Judged(history(firsts + later, steps="abc")).shut == ["generator-kept-up"]


def test_requests_that_were_open_when_the_record_ends_count():
    judged = Judged(history(GOOD, last=False, clock=4.0, waiting={0: Histogram.of([2000] * 30)}))
    assert (judged.verdict, judged.metrics["unfinished"], judged.metrics["max"]) == ("INCONCLUSIVE", 30, 2000)


def test_a_load_that_was_stopped_in_its_drain_is_no_pass():
    judged = Judged([*history(GOOD), events.LoadStopped(clock=10.1)])
    assert (judged.verdict, judged.shut) == ("INCONCLUSIVE", ["load-delivered"])
    assert "its last replies" in judged.reason


def test_a_missing_tick_is_no_pass():
    evidence = history(GOOD)
    evidence[-1].number = 1
    assert Judged(evidence).shut == ["load-delivered"]


def usage(service, at, cpu, rss):
    return events.Usage(at=at, service=service, cpu_seconds=cpu, rss_bytes=rss, descriptors=5, threads=1, children=0)


def test_figures_of_services_leave_out_the_warm_up_and_are_the_worst_ones():
    stages = [Stage(-2, 0, 1, 1, "warmup"), Stage(0, 10, 1, 1, "baseline")]
    evidence = history(GOOD, stages=stages, processes=["app", "db"])
    for at, cpu, rss in [(0, 0, 900), (2, 2, 100), (7, 4.5, 300), (12, 7, 200)]:
        evidence += [usage("app", at, cpu, rss), usage("db", at, cpu / 5, rss // 2)]
    judged = Judged(evidence, "rss_peak < 200B", "rss_peak(service=db) < 200B")
    assert [judged.metrics[name] for name in ("rss_peak", "cpu", "cpu_per_request")] == [300, 0.5, 5]
    assert list(judged.outcomes.values())[:2] == ["fail", "pass"]


def test_a_backlog_costs_its_requests_but_does_not_raise_the_share_of_a_core():
    evidence = [*history(GOOD, processes=["app"]), *(usage("app", at, at, 100) for at in (0, 9, 11, 20))]
    assert [Judged(evidence).metrics[name] for name in ("cpu", "cpu_per_request")] == [1, 20]


def test_the_share_of_a_core_ends_where_the_load_was_stopped():
    stopped = [usage("app", 0, 0, 100), usage("app", 4, 4, 100), events.LoadStopped(clock=4), usage("app", 6, 4, 100)]
    assert Judged([*history(GOOD, processes=["app"]), *stopped]).metrics["cpu"] == 1


def test_figures_of_services_leave_out_the_teardown():
    samples = [usage("app", 0, 0, 100), usage("app", 10, 1, 100), events.TearingDown(), usage("app", 30, 21, 900)]
    judged = Judged([*history(GOOD, processes=["app"]), *samples])
    assert [judged.metrics[name] for name in ("rss_peak", "cpu", "cpu_per_request")] == [100, 0.1, 1]


def test_a_service_that_was_never_sampled_proves_nothing():
    evidence = [*history(GOOD, processes=["app", "db"]), usage("app", 1, 1, 1)]
    assert Judged(evidence, "rss_peak < 1GiB").outcome == "unknown"


def aborts_at(condition, endings, waiting=None):
    """The second in which it fires, given how each second's requests ended."""
    watch = AbortWatch([parse_criterion(condition, METRICS)], history([], seconds=99)[0])
    for second, ending in enumerate(endings, 1):
        samples = [Sample(second - 1, 5, ending)] * 10 if ending else []
        if watch.take(history(samples, seconds=99, last=False, clock=second, waiting=waiting or {})[-1]):
            return second
    return None


def test_abort_needs_its_condition_to_hold_for_the_whole_span():
    bad, good = "failed", "good"
    assert aborts_at("errors > 50% for 3s", [bad, bad, good, bad, bad, good]) is None
    assert aborts_at("errors > 50% for 3s", [good, bad, None, bad, bad]) == 4
    assert aborts_at("errors > 50%", [good, bad]) == 2


def test_abort_adds_counts_up_and_sees_a_hang():
    assert aborts_at("failed > 25", ["failed", "good", "failed", "failed"]) == 4
    assert aborts_at("p99 > 1s for 2s", [None] * 3, waiting={0: Histogram.of([1500] * 9)}) == 2
    assert aborts_at("p99 > 1s for 2s", [None] * 3, waiting={0: Histogram.of([500] * 9)}) is None
