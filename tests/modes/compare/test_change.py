"""The statistics of a comparison, on seeded simulations."""

import math
import random
from collections import Counter

import pytest

from loadproof.judge.change import Change, answer_to, paired_change, unpaired_change
from loadproof.judge.student import t_bound
from loadproof.modes.compare.section import Compare

TRIALS = 10_000
PAIRS = Compare(baseline={}).pairs


def interleaved(slowdown, noise=0.1, more_is_better=False):
    """The share of each answer, with the second round that follows "cannot tell"."""
    draw = random.Random(1)
    factor = 1 / (1 + slowdown) if more_is_better else 1 + slowdown
    answers = Counter()
    for _ in range(TRIALS):
        before, after = ([level * draw.gauss(1, noise) for _ in range(2 * PAIRS)] for level in (1, factor))
        answer = answer_to(paired_change(before[:PAIRS], after[:PAIRS]), more_is_better)
        if answer == "cannot tell":
            answer = answer_to(paired_change(before, after), more_is_better)
        answers[answer] += 1
    return Counter({answer: count / TRIALS for answer, count in answers.items()})


def stored(slowdown, runs):
    draw = random.Random(1)
    sides = ([[level * draw.gauss(1, 0.1) for _ in range(runs)] for level in (1, 1 + slowdown)] for _ in range(TRIALS))
    answers = Counter(answer_to(unpaired_change(*each), False) for each in sides)
    return Counter({answer: count / TRIALS for answer, count in answers.items()})


@pytest.mark.parametrize(("freedom", "bound"), [(1, 31.821), (2, 6.965), (5, 3.365), (11, 2.718), (60, 2.390)])
def test_the_bounds_are_those_of_the_tables(freedom, bound):
    assert t_bound(0.98, freedom) == pytest.approx(bound, abs=0.0005)


@pytest.mark.parametrize("more_is_better", [False, True])
def test_a_build_compared_with_itself_is_a_regression_at_most_2_percent_of_the_time(more_is_better):
    shares = interleaved(0, more_is_better=more_is_better)
    assert shares["regression"] <= 0.02
    assert shares["improvement"] <= 0.02
    assert shares["no regression"] >= 0.95


@pytest.mark.parametrize("more_is_better", [False, True])
def test_a_build_30_percent_slower_is_a_regression(more_is_better):
    assert interleaved(0.3, more_is_better=more_is_better)["regression"] >= 0.99


@pytest.mark.parametrize("runs", [2, 3, 6])
def test_stored_runs_raise_as_few_false_alarms_and_hardly_ever_pass_a_slowdown(runs):
    assert stored(0, runs)["regression"] <= 0.02
    assert stored(0.3, runs)["no regression"] <= 0.01


def test_the_interval_holds_the_true_change_when_one_side_is_noisier():
    draw = random.Random(1)
    sides = (
        ([draw.lognormvariate(0, 0.02) for _ in range(6)], [draw.lognormvariate(0.2, 0.3) for _ in range(4)])
        for _ in range(TRIALS)
    )
    changes = [unpaired_change(*each) for each in sides]
    assert 0.97 <= sum(each.low < math.expm1(0.2) < each.high for each in changes) / TRIALS <= 0.99


def test_pairs_cancel_what_the_machine_did_to_both():
    before = [10, 20, 40, 15, 30, 60]
    after = [each * 1.3 for each in before]
    assert answer_to(paired_change(before, after), False) == "regression"
    assert answer_to(unpaired_change(before, after), False) == "cannot tell"


@pytest.mark.parametrize(
    ("change", "if_less_is_better", "if_more_is_better"),
    [
        (Change(0.3, 0.2, 0.4), "regression", "improvement"),
        (Change(-0.3, -0.4, -0.2), "improvement", "regression"),
        (Change(0.05, 0.04, 0.06), "no regression", "no regression"),
        (Change(0.08, -0.1, 0.3), "cannot tell", "no regression"),
        (Change(-0.05, -0.22, 0.15), "no regression", "cannot tell"),
        (Change(0.0, -1.0, 1e30), "cannot tell", "cannot tell"),
    ],
)
def test_the_answer_minds_the_direction(change, if_less_is_better, if_more_is_better):
    assert (answer_to(change, False), answer_to(change, True)) == (if_less_is_better, if_more_is_better)


def test_brackets_that_touch_show_no_regression():
    stepped_down = unpaired_change([98, 98], [80, 80])
    assert answer_to(stepped_down, more_is_better=True) == "regression"
    assert answer_to(stepped_down.widened(120 / 98, 98 / 80), more_is_better=True) == "cannot tell"
