from random import Random

import pytest

from loadproof.modes.capacity.climbing import climb
from tests.judge.histories import Judged, Sample, history, stalling
from tests.modes.capacity.searches import dues, queued


def climb_in(samples, seconds, **more):
    evidence = history(samples, seconds=seconds, **more)
    return climb(evidence[0], evidence)


def poisson(rate, seconds, random):
    due = 0.0
    while (due := due + random.expovariate(rate)) < seconds:
        yield due


def test_a_server_of_190_a_second_looks_healthy_for_two_seconds_at_200_and_is_seen_to_climb():
    samples = queued(190, dues(200, 2))
    assert Judged(history(samples, seconds=2), healthy=["p99 < 200ms"]).verdict == "PASS"
    assert "latency was still climbing" in climb_in(samples, 2)


@pytest.mark.parametrize("seconds", [2, 3, 10])
@pytest.mark.parametrize(("rate", "climbs"), [(100, False), (189, False), (190, False), (193, True), (400, True)])
def test_a_queue_climbs_only_past_its_rate(rate, climbs, seconds):
    assert bool(climb_in(queued(190, dues(rate, seconds)), seconds)) == climbs


@pytest.mark.parametrize("start", range(10))
def test_one_stall_is_no_climb(start):
    latency_ms = stalling(start, 1.5)
    assert not climb_in([Sample(due, latency_ms(due)) for due in dues(100, 10)], 10)


def test_a_climb_that_begins_late_is_seen():
    assert climb_in([Sample(due, 5 + 50 * max(0, due - 6.5)) for due in dues(100, 10)], 10)


def test_a_queue_behind_one_step_is_seen_and_named_among_many_quick_requests():
    slow = [each._replace(step=1) for each in queued(19, dues(20, 10))]
    assert climb_in([Sample(due, 2) for due in dues(500, 10)] + slow, 10, steps=("a", "b")).startswith("b: ")


def test_a_queue_that_most_requests_bypass_is_seen():
    assert "p90" in climb_in([Sample(due, 2) for due in dues(160, 10)] + queued(38, dues(40, 10)), 10)


def test_a_backlog_is_seen_where_the_last_requests_get_quicker():
    samples = [Sample(due, 5 + 1000 * min(due, 0.4 * (10 - due) + 4)) for due in dues(200, 10)]
    assert "backlog" in climb_in([each._replace(ms=min(each.ms, 5000)) for each in samples], 10)


def test_the_generators_own_growing_lag_is_no_climb():
    assert not climb_in([Sample(due, 5 + 10 * due, lag_ms=10 * due) for due in dues(200, 10)], 10)


def test_a_slow_and_noisy_service_is_hardly_ever_said_to_climb():
    random = Random(1)
    runs = ([Sample(due, random.lognormvariate(5.7, 0.6)) for due in dues(20, 10)] for _ in range(200))
    assert sum(bool(climb_in(samples, 10)) for samples in runs) <= 2


@pytest.mark.parametrize(("rate", "least", "most"), [(160, 0, 2), (209, 48, 50)])
def test_under_random_arrivals_a_climb_follows_the_overload(rate, least, most):
    random = Random(2)
    assert least <= sum(bool(climb_in(queued(190, poisson(rate, 10, random)), 10)) for _ in range(50)) <= most
