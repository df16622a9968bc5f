import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof import Plan
from loadproof.experiment.shape import stages_of, worker_count
from loadproof.plan.load import Load
from loadproof.traffic.schedule import arrivals, peak_users, shifts


def stages(*planned, **more):
    return stages_of(Load.model_validate({"stages": planned, **more}))


def schedule(planned, weights=(1,), poisson=False, seed=1, worker=0, workers=1):
    blocks = arrivals(planned, weights, poisson=poisson, seed=seed, worker=worker, workers=workers)
    return [pair for times, picks in blocks for pair in zip(times.tolist(), picks.tolist(), strict=True)]


def shapes(key, unit, most):
    stage = st.fixed_dictionaries(
        {
            key: st.integers(0, most).map(f"{{}}{unit}".format),
            "duration": st.integers(1, 4000).map("{}ms".format),
            "ramp": st.booleans(),
        }
    )
    return st.lists(stage, min_size=1, max_size=4).map(lambda each: stages(*each)).filter(peak_users)


@given(shapes("rate", "/s", 1500), st.booleans(), st.integers(1, 7), st.integers(0, 99))
def test_workers_share_out_exactly_the_one_schedule(planned, poisson, workers, seed):
    shares = [schedule(planned, (3, 1), poisson, seed, worker, workers) for worker in range(workers)]
    assert sorted(pair for share in shares for pair in share) == sorted(schedule(planned, (3, 1), poisson, seed))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@given(shapes("rate", "/s", 1500))
def test_each_stage_gets_the_area_under_its_rate(planned):
    times = [due for due, _ in schedule(planned)]
    assert times == sorted(times)
    for stage in planned:
        area = (stage.first + stage.last) / 2 * (stage.end - stage.start)
        assert abs(sum(stage.start <= due < stage.end for due in times) - area) <= 1


def test_an_even_rate_does_not_drift():
    times = [due for due, _ in schedule(stages({"rate": "100/s", "duration": "1h"}))]
    assert (len(times), times[0], times[-1]) == (360_000, 0, pytest.approx(3599.99, abs=1e-9))


def test_a_ramp_from_nothing_sends_a_quarter_in_its_first_half():
    times = [due for due, _ in schedule(stages({"rate": "200/s", "duration": "10s", "ramp": True}))]
    assert (len(times), sum(due < 5 for due in times)) == (1000, 250)


def test_poisson_gaps_are_exponential_and_follow_the_seed():
    planned = stages({"rate": "1000/s", "duration": "50s"})
    gaps = np.diff([due for due, _ in schedule(planned, poisson=True)])
    assert (gaps.mean(), gaps.std()) == (pytest.approx(0.001, rel=0.02), pytest.approx(0.001, rel=0.03))
    assert (gaps > 0.002).mean() == pytest.approx(math.exp(-2), rel=0.05)
    assert schedule(planned, poisson=True, seed=2) == schedule(planned, poisson=True, seed=2)
    assert schedule(planned, poisson=True, seed=2) != schedule(planned, poisson=True, seed=3)


def test_journeys_follow_their_weights():
    picks = [pick for _, pick in schedule(stages({"rate": "1000/s", "duration": "20s"}), weights=(0, 3, 0, 1, 0))]
    assert set(picks) == {1, 3}
    assert picks.count(1) / len(picks) == pytest.approx(0.75, abs=0.01)


@given(shapes("users", "", 40), st.floats(0.15, 0.99))
def test_as_many_users_work_as_the_level_says(planned, position):
    spans = [span for user in range(peak_users(planned)) for span in shifts(planned, user)]
    for stage in planned:
        clock = stage.start + position * (stage.end - stage.start)
        level = stage.first + position * (stage.last - stage.first)
        assert level - 1e-6 <= sum(start <= clock < end for start, end in spans) <= level + 1


@pytest.mark.parametrize(
    ("load", "cores", "workers"),
    [
        ({"rate": "200/s"}, 16, 1),
        ({"rate": "35000/s"}, 16, 4),
        ({"rate": "900000/s"}, 16, 8),
        ({"rate": "900000/s"}, 1, 1),
        ({"users": 1000, "think": "1s"}, 16, 1),
        ({"users": 256}, 16, 4),
    ],
)
def test_workers_are_as_many_as_the_load_needs_within_half_the_cores(load, cores, workers):
    plan = Plan.model_validate({"journeys": {"a": {"steps": [{"get": "/"}]}}, "load": load | {"duration": "1s"}})
    assert worker_count(plan, stages_of(plan.load), None, cores) == workers
