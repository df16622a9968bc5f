"""Each rule of the search for leaks, held by seeded simulations."""

from collections import Counter
from random import Random

import pytest

from loadproof.evidence.topics.limits import Limited, LimitsUsed
from tests.leaks.simulating import KIB, MIB, busy, cache_of, leak, sawtooth, search, settling, stairs

LIMIT = "leak_per_request < 400B"
NO_FD_LEAK = "fd_leak == 0"
SEEDS = range(200)


def outcomes(service, criterion=LIMIT, **more):
    """How often each outcome came, and each severity. `service` makes the parts from a random source."""
    counts = Counter()
    for seed in SEEDS:
        parts = service(Random(seed))
        holdings = {"descriptors": parts} if criterion == NO_FD_LEAK else {}
        judged = search(*([] if holdings else parts), require=[criterion], seed=seed, **holdings, **more)
        counts.update([judged.outcome, *judged.severities.values()])
    return counts


def some_teeth(random, shortest=300, longest=30_000):
    period = shortest * (longest / shortest) ** random.random()
    return sawtooth(random.uniform(2, 20) * MIB, period, random.random())


def test_a_flat_service_passes():
    assert outcomes(lambda random: []) == {"pass": 200}


@pytest.mark.parametrize("rate", [100, 500])
def test_a_leak_of_a_kibibyte_is_high_within_twenty_seconds(rate):
    assert outcomes(lambda random: [leak(KIB)], rate=rate) == {"fail": 200, "high": 200}


def test_a_leak_is_measured_without_the_cache_beside_it():
    judged = search(leak(KIB), cache_of(4 * KIB, 10**6), require=[LIMIT])
    assert judged.outcome == "fail"
    assert judged.metrics["leak_per_request"] == pytest.approx(KIB, rel=0.1)


def test_a_bounded_cache_is_never_high_and_never_fails():
    counts = outcomes(lambda random: [cache_of(random.uniform(0.5, 20) * KIB, random.uniform(100, 30_000))])
    assert (counts["high"], counts["fail"]) == (0, 0)
    assert counts["medium"] > 100


def test_a_bounded_cache_passes_once_it_is_seen_flat():
    assert outcomes(lambda random: [cache_of(random.uniform(0.5, 20) * KIB, random.uniform(100, 4500))]) == {
        "pass": 200
    }


def test_a_cache_that_is_still_filling_is_said_to_grow_with_distinct_inputs():
    judged = search(cache_of(KIB, 10**6), require=[LIMIT])
    assert judged.verdict == "INCONCLUSIVE"
    assert "grows with distinct inputs" in judged.reasons[LIMIT]


def test_a_heap_that_settles_is_not_high_and_passes_when_it_has():
    assert outcomes(lambda random: [settling(random.uniform(4, 60) * MIB, random.uniform(100, 2000))])["high"] == 0
    assert outcomes(lambda random: [settling(random.uniform(4, 60) * MIB, random.uniform(100, 400))]) == {"pass": 200}


def test_a_sawtooth_whose_fall_is_seen_is_never_high():
    assert outcomes(lambda random: [some_teeth(random, longest=9000)])["high"] == 0


def test_no_sawtooth_is_high_in_a_runtime_that_collects_late():
    counts = outcomes(lambda random: [some_teeth(random, longest=300_000)], runtime="Java")
    assert (counts["high"], counts["fail"]) == (0, 0)


def test_a_quick_sawtooth_with_level_troughs_passes():
    counts = outcomes(lambda random: [sawtooth(6 * MIB, random.uniform(2000, 4000), random.random())], seconds=120)
    assert counts == {"pass": 200}


def test_a_leak_under_a_sawtooth_never_passes_and_is_high_in_a_longer_run():
    assert outcomes(lambda random: [leak(KIB), some_teeth(random)])["pass"] == 0
    counts = outcomes(lambda random: [leak(KIB), sawtooth(4 * MIB, random.uniform(1000, 3000))], seconds=120)
    assert counts["high"] >= 190


def test_a_leak_in_a_runtime_that_collects_late_is_high_only_after_minutes():
    judged = search(leak(KIB), runtime="Node.js", require=[LIMIT])
    assert (judged.outcome, judged.severities) == ("unknown", {"memory-leak": "medium"})
    assert "cannot be told from garbage that Node.js has yet to collect" in judged.reasons[LIMIT]
    assert search(leak(KIB), runtime="Node.js", rate=200, seconds=360).severities == {"memory-leak": "high"}


def test_a_leak_that_comes_in_steps_never_passes_once_a_step_is_seen():
    def service(random):
        period = random.uniform(500, 8000)
        return [stairs(KIB * period, period)]

    assert outcomes(service)["pass"] == 0


def test_a_leak_that_first_refills_freed_memory_does_not_pass():
    def service(random):
        start = random.uniform(0, 8000)
        return [lambda now: KIB * max(now.requests - start, 0)]

    assert outcomes(service)["pass"] == 0


def test_buffers_that_come_and_go_neither_hide_a_leak_nor_make_one():
    def spikes(random):
        return busy(lambda now: 30 * MIB * (random.random() < 0.3))

    assert outcomes(lambda random: [spikes(random)])["pass"] >= 195
    assert outcomes(lambda random: [spikes(random), leak(KIB)])["pass"] == 0


def test_a_replaced_worker_neither_hides_a_leak_nor_makes_one():
    for every in (600, 1500, 3000, 7000):
        assert search(leak(KIB), require=[LIMIT], replaced_every=every).outcome != "pass"
        assert "high" not in search(settling(20 * MIB, 100), replaced_every=every).severities.values()
    assert "replaced" in search(leak(KIB), require=[LIMIT], replaced_every=1500).reasons[LIMIT]
    assert search(settling(20 * MIB, 50), require=[LIMIT], replaced_every=8000).outcome == "pass"


def test_a_queue_is_not_a_leak():
    assert search(leak(KIB), served=0.8).severities == {"memory-leak": "medium"}
    assert search(busy(leak(KIB))).severities == {"memory-leak": "medium"}


def test_growth_that_cannot_be_replayed_is_unknown():
    judged = search(leak(KIB), require=[LIMIT], can_replay=False)
    assert (judged.outcome, judged.severities) == ("unknown", {"memory-leak": "medium"})


def test_a_load_of_one_input_is_its_own_replay():
    assert search(leak(KIB), can_replay=False, inputs_vary=False).severities == {"memory-leak": "high"}
    assert search(leak(KIB), can_replay=False, inputs_vary=False, only_reads=False).verdict == "INCONCLUSIVE"


def test_a_run_too_short_to_see_the_limit_is_unknown():
    judged = search(require=["leak_per_request < 100B"], noise=0)
    assert judged.outcome == "unknown"
    assert judged.metrics["smallest_leak"] == pytest.approx(2 * MIB / 9400, rel=0.03)
    assert "it takes 20,972" in judged.reason
    assert search(seconds=3).verdict == search(rate=50).verdict == "INCONCLUSIVE"
    assert search().verdict == "PASS"


def test_a_step_makes_the_smallest_visible_leak_larger():
    judged = search(lambda now: 16 * MIB * (now.requests > 2000), require=[LIMIT])
    assert judged.outcome == "unknown"
    assert judged.metrics["smallest_leak"] == pytest.approx(16 * MIB / 9400, rel=0.03)


def test_a_leak_within_the_stated_limit_is_named_and_passes():
    judged = search(leak(KIB), require=["leak_per_request < 2KiB"])
    assert (judged.verdict, judged.severities) == ("PASS", {"memory-leak": "medium"})


def test_a_service_that_dies_in_the_replay_fails_and_is_said_to_have_ended_there():
    judged = search(leak(KIB), require=[LIMIT], dies_in_replay=True)
    assert (judged.verdict, "a process ended in the replay" in judged.reasons[LIMIT]) == ("FAIL", True)


def test_the_time_to_the_limit():
    judged = search(leak(KIB), before=[Limited(service="app", memory_bytes=100 * MIB)])
    assert judged.metrics["time_to_limit"] == pytest.approx(70 * MIB / (500 * KIB) * 1000 - 20_000, rel=0.05)
    assert search().metrics["time_to_limit"] is None


def test_pages_that_workers_share_count_once_towards_the_limit():
    limits = [Limited(service="app", memory_bytes=32 * MIB), LimitsUsed(service="app", memory_peak_bytes=22 * MIB)]
    judged = search(leak(KIB), before=limits)
    assert judged.metrics["time_to_limit"] == pytest.approx(10 * MIB / (500 * KIB) * 1000, rel=0.05)


@pytest.mark.parametrize(("limit", "shut"), [("2KiB", ["leaks-ruled-out"]), ("4KiB", [])])
def test_acceptance_needs_the_limit_times_the_requests_to_reach_the_size(limit, shut):
    judged = search(require=[f"leak_per_request < {limit}"], acceptance=True)
    assert (judged.outcome, judged.shut) == ("pass", shut)
    assert (judged.metrics["leak_coverage"] < 1) == bool(shut)
    assert search(require=[f"leak_per_request < {limit}"]).shut == []


def connections(random):
    """A client's pool, which grows at each stall and is closed at the end."""
    stalls = sorted(random.uniform(0, 10_000) for _ in range(random.randrange(20)))
    return busy(lambda now: 40 * sum(each < now.requests for each in stalls) + random.randrange(3))


def test_connections_and_a_pool_that_has_filled_are_no_descriptor_leak():
    def service(random):
        return [connections(random), cache_of(1, random.randrange(100))]

    counts = outcomes(service, NO_FD_LEAK)
    assert (counts["high"], counts["fail"]) == (0, 0)
    assert counts["pass"] >= 195


@pytest.mark.parametrize("inputs_vary", [True, False])
def test_a_descriptor_leak_is_high(inputs_vary):
    def service(random):
        return [busy(lambda now: 200 + random.randrange(3)), leak(random.uniform(0.004, 0.09))]

    assert outcomes(service, NO_FD_LEAK, inputs_vary=inputs_vary) == {"fail": 200, "high": 200}


def test_a_descriptor_leak_among_connections_never_passes():
    assert outcomes(lambda random: [connections(random), leak(random.uniform(0.004, 0.09))], NO_FD_LEAK)["pass"] == 0


def test_a_cache_of_open_files_is_never_high():
    counts = outcomes(lambda random: [cache_of(0.05, random.uniform(100, 30_000))], NO_FD_LEAK)
    assert (counts["high"], counts["fail"]) == (0, 0)


def test_a_pool_that_grows_once_and_late_passes_only_where_no_limit_is_stated():
    pool = [lambda now: 6 * (now.requests > 8000)]
    assert search(descriptors=pool).verdict == "PASS"
    assert search(descriptors=pool, require=[NO_FD_LEAK]).outcome == "unknown"
    assert search(descriptors=pool, require=["fd_leak < 10"]).outcome == "pass"
