"""Interleaved comparisons, on written-out evidence."""

import pytest
from msgspec.structs import replace

from loadproof.evidence.events import Finished, Interrupted
from loadproof.evidence.topics.compare import ComparisonPlanned, SideBegan
from loadproof.judge import verdict
from loadproof.modes.compare.judging import Pairs, judge
from tests.judge.histories import Fault, evenly, experiment, history, looping, terms

JITTER = (1.0, 1.02, 0.99, 1.01, 0.98, 1.0)
NOISE = (1.0, 1.6, 0.7, 1.4, 0.6, 1.1)


def runs(ms, factors=(1,) * 6):
    return [history(evenly([ms * factor] * 100)) for factor in factors]


def failing(ms, errors):
    return [history(evenly([ms] * (100 - errors)) + evenly([1] * errors, ending="bad_status")) for _ in range(6)]


class Compared:
    def __init__(self, baseline, candidate, *require, metric="mean", accept=None, healthy=(), overrides=(), end=None):
        own = replace(terms(*require, healthy=healthy), accept=accept or {})
        planned = ComparisonPlanned(
            metric=metric, pairs=6, overrides=dict(overrides), baseline_require=[*require], baseline_healthy=[*healthy]
        )
        self.pairs, stream = Pairs(own, planned, ""), [own, planned]
        for pair, both in enumerate(zip(baseline, candidate, strict=True), 1):
            for side, evidence in zip(("baseline", "candidate"), both, strict=True):
                stream += [began := SideBegan(pair=pair, side=side, seed=pair), *evidence]
                self.pairs.add(began, evidence)
        self.judgement = judged = judge(own, stream + ([Finished()] if end is None else end), "loadproof run")
        findings = verdict.with_acceptances(judged.findings, own.accept)
        criteria = [*judged.criteria, verdict.no_serious_findings(findings)]
        self.verdict, self.reason = verdict.decide(criteria, judged.gates, None)
        self.said = judged.criteria[0].reason
        self.change = judged.metrics["change"]
        self.findings = {each.id: each.severity for each in findings}


def test_a_slower_build_is_a_regression_and_its_twin_passes():
    slower, same = Compared(runs(20), runs(26, JITTER)), Compared(runs(20), runs(20, JITTER))
    assert (slower.verdict, slower.findings) == ("FAIL", {"regression:mean": "high"})
    assert slower.change == pytest.approx(0.3, abs=0.01)
    assert (same.verdict, same.findings, same.pairs.is_undecided) == ("PASS", {}, False)


def test_noise_cannot_tell_and_asks_for_more_pairs():
    noisy = Compared(runs(20), runs(20, NOISE))
    assert (noisy.verdict, noisy.pairs.is_undecided) == ("INCONCLUSIVE", True)
    assert noisy.said.startswith("cannot tell")


def test_an_improvement_is_shown_and_the_baselines_faults_are_its_own():
    unindexed = [history(evenly([100] * 97 + [2000] * 3)) for _ in range(6)]
    compared = Compared(unindexed, runs(5, JITTER), "change < -20%", "p50 < 50ms")
    assert (compared.verdict, compared.findings) == ("PASS", {})
    assert compared.said.startswith("improvement")
    assert "long-tail" in str(compared.judgement.blocks)


@pytest.mark.parametrize(
    ("criterion", "expected"), [("change < 5%", "PASS"), ("change < 0", "INCONCLUSIVE"), ("change < -20%", "FAIL")]
)
def test_a_criterion_must_hold_over_the_whole_interval(criterion, expected):
    assert Compared(runs(20), runs(20, JITTER), criterion).verdict == expected


def test_a_regression_can_be_allowed_or_accepted():
    allowed = Compared(runs(20), runs(26, JITTER), "change < 50%")
    assert (allowed.verdict, allowed.findings) == ("PASS", {"regression:mean": "medium"})
    assert Compared(runs(20), runs(26, JITTER), accept={"regression": "the price of audits"}).verdict == "PASS"
    assert Compared(runs(20), runs(26, JITTER), "change > -50%").verdict == "FAIL"


def test_less_throughput_is_the_regression():
    def served(ms):
        return [history(looping(2, 2, lambda due, ms=ms * each: ms), users=2, seconds=2) for each in JITTER]

    slower = Compared(served(20), served(26), metric="throughput")
    assert (slower.verdict, slower.findings) == ("FAIL", {"regression:throughput": "high"})
    assert slower.change == pytest.approx(1 / 1.3 - 1, abs=0.02)
    assert Compared(served(26), served(20), "change > 10%", metric="throughput").verdict == "PASS"


def test_one_runs_broken_criterion_fails_the_candidate():
    compared = Compared(runs(40), runs(20, (1, 1, 1.2, 1, 1, 1)), "p50 < 22ms")
    assert compared.verdict == "FAIL"
    assert "in 1 of 6 runs; in pair 3" in compared.reason


@pytest.mark.parametrize(
    "broken", [failing(50, 10)[0], history(evenly([50] * 50), last=False, clock=5.0)], ids=["errors", "cut short"]
)
def test_a_broken_baseline_gives_no_comparison(broken):
    compared = Compared([*runs(50)[:5], broken], runs(20, JITTER), "change < 0")
    assert (compared.verdict, compared.change, compared.pairs.is_spoilt) == ("INCONCLUSIVE", None, True)
    assert "the baseline is broken in pair 6" in compared.reason


def test_a_candidate_that_is_fast_because_it_fails_does_not_pass():
    assert Compared(runs(20), failing(5, 40)).verdict == "FAIL"
    excused = Compared(runs(20), failing(5, 40), "errors < 50%")
    assert (excused.verdict, excused.change) == ("INCONCLUSIVE", None)
    assert "did not do the same work" in excused.said
    assert Compared(failing(20, 40), failing(5, 40), "errors < 50%").verdict == "PASS"


@pytest.mark.parametrize(
    ("candidate", "metric", "why"),
    [
        (runs(20), "cpu_per_request", "was not measured"),
        (runs(20), "p99.9", "too few to tell"),
        ([history(evenly([20] * 199) + evenly([900], ending="timed_out"))] * 6, "mean", "only a lower bound"),
    ],
)
def test_a_figure_in_doubt_cannot_tell(candidate, metric, why):
    compared = Compared(runs(20), candidate, "errors < 1%", metric=metric)
    assert (compared.verdict, compared.change) == ("INCONCLUSIVE", None)
    assert why in compared.said


def test_too_few_pairs_never_pass():
    assert "only 4 of 6 pairs ran" in Compared(runs(20)[:4], runs(20)[:4]).reason


def test_a_worse_figure_that_does_not_decide_is_named():
    compared = Compared(runs(20), [history(evenly([20] * 90 + [60] * 10)) for _ in range(6)], metric="p50")
    assert compared.verdict == "PASS"
    assert "p95 (+200%)" in compared.judgement.not_tested[0]


def down_for(seconds):
    """A fault in the sixth second, from whose start every request fails for this long."""
    samples = evenly([20] * 800, seconds=20)
    return [
        experiment(
            [each._replace(ending="failed") if 5 <= each.due < 5 + seconds * factor else each for each in samples],
            Fault("crash", 5, 6),
            healthy=["errors < 1%"],
        )
        for factor in JITTER
    ]


@pytest.mark.parametrize(
    ("metric", "longer", "shorter"),
    [
        ("recovery", "FAIL", "PASS"),
        ("throughput", "FAIL", "PASS"),
        ("p50(phase=baseline)", "PASS", "PASS"),
        ("p50", "INCONCLUSIVE", "INCONCLUSIVE"),
    ],
)
def test_errors_under_a_fault_void_only_a_figure_that_they_could_flatter(metric, longer, shorter):
    settings = {"metric": metric, "healthy": ["errors < 1%"]}
    assert Compared(down_for(3), down_for(8), **settings).verdict == longer
    assert Compared(down_for(8), down_for(3), **settings).verdict == shorter


@pytest.mark.parametrize("end", [[Interrupted(signal="SIGINT"), Finished()], []], ids=["interrupted", "killed"])
def test_a_run_that_was_cut_short_is_not_blamed_on_its_build(end):
    stopped = Compared(runs(20)[:2], [runs(20)[0], runs(20)[0][:1]], end=end)
    assert (stopped.change, stopped.said) == (None, "cannot tell: only 1 of 6 pairs ran")
    assert Compared(runs(20)[:2], [runs(20)[0], failing(20, 40)[0]], end=end).verdict == "FAIL"


def test_a_run_with_no_details_promises_none():
    assert "are of the candidate" not in str(Compared(runs(20)[:1], [runs(20)[0][:1]]).judgement.blocks)
    assert "are of the candidate" in str(Compared(runs(20)[:1], failing(20, 40)[:1]).judgement.blocks)


def test_what_was_not_tested_names_unlike_work_and_allows_for_the_change():
    judged = Compared(runs(20), runs(20, JITTER), overrides={"load.rate": "9/s", "services.app.run": "old"}).judgement
    assert judged.not_tested[0] == "The build by itself: the runs were given different work (load.rate)."
    assert judged.not_tested[1].startswith("Latency, except for its change: no criterion")
    assert "each of the candidate's" in judged.subject
