"""The rules, on written-out rounds."""

from random import Random

import pytest

from loadproof.evidence import events
from loadproof.evidence.topics.smoke import Attempt, Baseline, Check, SmokePlanned, SmokeRound, SmokeStarted, Told
from loadproof.evidence.traffic import Stage
from loadproof.judge import verdict
from loadproof.modes.smoke import SMOKE
from loadproof.modes.smoke.revisions import is_same
from loadproof.modes.smoke.rounds import RETIMINGS, limit_ms

GOOD, BAD, OPEN = Attempt(1.0), Attempt(1.0, "bad_status", "status 500"), Attempt(9.0, "unfinished", "still open")
RIGHT, WRONG, SILENT = Told("right", "v2"), Told("wrong", "v1"), Told("silent", "status 500")


def judged(*rounds, steps=1, require=(), waive=(), baseline=None, **smoke):
    """The decision, as the runner would give it."""
    terms = events.Terms(name="t", require=list(require), healthy=[], abort_if=[], accept={}, waive={})
    names = [events.StepName(f"j{index}", f"s{index}") for index in range(steps)]
    stages, journeys = [Stage(0, 180, 1, 1, "baseline")], [each.journey for each in names]
    stream = [
        SmokePlanned(budget_seconds=180, rounds=len(rounds) or 1, baseline=baseline and Baseline(baseline), **smoke),
        events.LoadPlanned("app", True, stages, names, journeys, processes=[], workers=1),
        SmokeStarted(),
        *(SmokeRound(number=number, **fields) for number, fields in enumerate(rounds, 1)),
    ]
    judgement = SMOKE.judge(terms, stream, "")
    gates = verdict.with_waivers(judgement.gates, dict.fromkeys(waive, "known"))
    decided, _ = verdict.decide(judgement.criteria, gates, None)
    decision = verdict.decision_under(decided, judgement.decision)
    assert decision == {"PASS": "PROMOTE", "FAIL": "ROLLBACK", "INCONCLUSIVE": "HOLD"}[decided]
    return decision


def tried(*attempts, **more):
    return {"checks": [Check(0, list(attempts))], **more}


def timed(first, *again, step=0):
    return Check(step, [Attempt(first)], [Attempt(ms) for ms in again])


@pytest.mark.parametrize(
    ("check", "decision"),
    [
        (timed(100), "PROMOTE"),
        (timed(101, 101, 101, 101, 101), "ROLLBACK"),
        (timed(900, 900, 50, 50, 50), "PROMOTE"),
        (timed(900, 900, 900, 900, 50), "HOLD"),
        (timed(900), "HOLD"),  # Not safe to send again.
        (timed(900, 900), "HOLD"),
        (Check(0, [Attempt(900)], [Attempt(50), Attempt(50), BAD]), "HOLD"),
    ],
)
def test_slowness_rolls_back_only_when_every_timing_shows_it(check, decision):
    assert judged({"checks": [timed(1, step=1), check]}, steps=2, baseline=50) == decision


def test_a_few_milliseconds_are_no_slowdown():
    assert judged({"checks": [timed(9)]}, baseline=1) == "PROMOTE"
    assert judged({"checks": [timed(12, 12, 12, 12, 12)]}, baseline=1) == "ROLLBACK"


def simulated(seed, usual_ms, slowdown):
    """Twelve checks beside a baseline of their own. One request in 20 is held up by 30 ms on average."""
    random = Random(seed)

    def took(factor):
        return usual_ms * factor * random.lognormvariate(0, 0.25) + (random.random() < 0.05) * random.expovariate(
            1 / 30
        )

    baseline = max(took(1) for _ in range(12))
    firsts = [took(slowdown) for _ in range(12)]
    checks = [
        timed(ms, *(took(slowdown) for _ in range(RETIMINGS) if ms > limit_ms(Baseline(baseline))), step=step)
        for step, ms in enumerate(firsts)
    ]
    return judged({"checks": checks}, steps=12, baseline=baseline), max(firsts) > 2 * baseline


def test_noise_rolls_no_sound_build_back_though_the_plain_rule_would():
    decisions, plain = zip(*(simulated(seed, 3, 1) for seed in range(300)), strict=True)
    assert (decisions.count("ROLLBACK"), decisions.count("HOLD") <= 3, sum(plain) > 60) == (0, True, True)


def test_a_build_five_times_slower_is_rolled_back_through_the_same_noise():
    decisions = [simulated(seed, 50, 5)[0] for seed in range(300)]
    assert decisions.count("ROLLBACK") >= 270


@pytest.mark.parametrize(
    ("fields", "decision"),
    [
        (tried(GOOD), "PROMOTE"),
        (tried(BAD, BAD), "ROLLBACK"),
        (tried(BAD, BAD, cut_by="budget"), "ROLLBACK"),
        (tried(BAD, GOOD), "HOLD"),
        (tried(BAD), "HOLD"),
        (tried(BAD, OPEN, cut_by="budget"), "HOLD"),
        (tried(OPEN, cut_by="budget"), "HOLD"),
        ({"cut_by": "budget"}, "HOLD"),
    ],
)
@pytest.mark.parametrize("require", [(), ("errors == 0", "good >= 1", "checks == 1")])
def test_only_a_second_failure_rolls_back(fields, decision, require):
    assert judged(fields, require=require) == decision


def test_no_round_is_no_evidence():
    assert judged() == judged(waive=SMOKE.gates) == judged({"cut_by": "budget"}, waive=SMOKE.gates) == "HOLD"


def test_a_waiver_can_let_a_flaky_check_through_but_not_a_failed_one():
    assert judged(tried(BAD, GOOD), waive=["no-flaky-check"]) == "PROMOTE"
    assert judged(tried(BAD, BAD, revisions=[WRONG, WRONG]), revision="v2", waive=SMOKE.gates) == "HOLD"


def test_a_broken_criterion_rolls_back():
    assert judged({"checks": [timed(30)]}, require=["max(step=s0) < 20ms"]) == "ROLLBACK"


def test_the_worst_round_decides_and_a_round_at_another_revision_cannot_fail():
    sound, other = tried(GOOD, revisions=[RIGHT, RIGHT]), tried(BAD, BAD, revisions=[WRONG, RIGHT])
    settings = {"revision": "v2", "require": ["errors == 0"]}
    assert judged(sound, sound, **settings) == "PROMOTE"
    assert judged(other, sound, **settings) == "HOLD"
    assert judged(tried(GOOD, revisions=[RIGHT, SILENT]), sound, **settings) == "HOLD"
    assert judged(other, tried(BAD, BAD, revisions=[RIGHT, RIGHT]), sound, **settings) == "ROLLBACK"


def test_only_a_hash_may_be_cut_short():
    same = [("4f2a9c1", "4F2A9C1d7e"), ("4f2a9c1d7e", "4f2a9c1"), ("1.2", "1.2")]
    different = [
        ("4f2a9c", "4f2a9c1d"),
        ("1.2", "1.2.3"),
        ("2026010", "20260101"),
        ("4f2a9c1-dirty", "4f2a9c1"),
        ("", "a"),
    ]
    assert [pair for pair in same + different if is_same(*pair)] == same
