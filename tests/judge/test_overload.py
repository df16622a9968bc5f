"""Whether and when a service comes back from an overload, on written-out histories."""

import pytest
from msgspec.structs import replace

from loadproof.evidence.traffic import Stage
from tests.judge.histories import Judged, history
from tests.judge.test_recovery import HEALTHY, at_a_rate, down


def judged(what, *require, recovers=True, later=1, healthy=HEALTHY, seconds=30, rate=100, shape=""):
    stages = [
        Stage(0, 5, 1, 1, "baseline"),
        Stage(5, 7, 2, 2, "overload", recovers),
        Stage(7, 10, 3, 3, "overload", recovers),
        Stage(10, seconds, later, later, "after"),
    ]
    planned, *rest = history(at_a_rate(what, rate, seconds), stages=stages, seconds=seconds)
    return Judged([replace(planned, shape=shape), *rest], *require, healthy=healthy)


@pytest.mark.parametrize("took", [0, 2, 9])
def test_recovery_runs_from_the_end_of_the_overload(took):
    run = judged(down(7, 10 + took), "recovery < 5s")
    assert run.metrics["recovery"] == run.part(phase="overload")["recovery"] == took * 1000
    assert run.verdict == ("FAIL" if took > 5 else "PASS"), run.reason
    requests = [run.part(phase=phase)["requests"] for phase in ("baseline", "overload", "recovery", "after")]
    assert requests == [500, 500, took * 100, 2000 - took * 100]


@pytest.mark.parametrize("recovers", [True, False])
@pytest.mark.parametrize("ill", [(1, "bad_status"), 3000])
def test_staying_down_is_a_high_finding_with_no_criterion(ill, recovers):
    run = judged(lambda due: ill if due >= 7 else 5, healthy=(), recovers=recovers)
    assert run.metrics["recovery"] is None
    assert [each.severity for each in run.judgement.findings if each.kind == "stays-down"] == ["high"]


def test_ill_health_at_a_higher_load_or_from_the_start_is_not_staying_down():
    assert "stays-down" not in judged(lambda due: 3000 if due >= 7 else 5, later=1.5).findings
    never_well = judged(lambda due: 3000)
    assert (never_well.outcomes["p99 < 200ms (in the baseline)"], "stays-down" in never_well.findings) == (
        "fail",
        False,
    )


def test_too_little_time_after_the_overload_is_unknown():
    assert judged(down(7, 11), seconds=13).outcomes["health comes back"] == "unknown"


def test_stages_that_do_not_ask_for_a_recovery_keep_it_in_the_phase_after():
    run = judged(down(7, 12), "errors(phase=after) < 1%", recovers=False, healthy=())
    assert (run.verdict, run.part(phase="after")["requests"], run.metrics["recovery"]) == ("FAIL", 2000, 2000)


def test_a_stress_names_the_step_that_broke_or_says_that_none_did():
    [remarks] = [each for each in judged(down(7, 10), shape="stress").judgement.blocks if hasattr(each, "remarks")]
    assert remarks.remarks[0].text.startswith("At 3/s it broke errors < 1%")
    untested = judged(down(0, 0), shape="stress").judgement.not_tested
    assert "What happens past the limit: the service was still healthy at 3/s." in untested


def test_a_late_recovery_in_a_long_run_is_timed_to_a_fiftieth():
    assert judged(down(7, 3010), seconds=10_000, rate=2).metrics["recovery"] == pytest.approx(3_000_000, rel=0.02)
