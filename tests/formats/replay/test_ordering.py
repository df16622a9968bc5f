from hypothesis import given
from hypothesis import strategies as st

from loadproof.formats.replay.ordering import MOST_HELD_BYTES, in_order


def ordered(times, *, whole, held=100):
    timed = ((at, MOST_HELD_BYTES // held, number) for number, at in enumerate(times))
    return list(in_order(timed, has_whole_seconds=whole))


def test_each_seconds_requests_are_spread_over_it():
    assert ordered([7, 7, 9, 7, 9, 7], whole=True) == [(7, 0), (7.25, 1), (7.5, 3), (7.75, 5), (9, 2), (9.5, 4)]


def test_a_duration_taken_off_a_whole_second_makes_no_burst():
    assert ordered([6.997, 6.998, 4.9], whole=True) == [(5, 2), (7, 0), (7.5, 1)]


def test_exact_times_are_only_sorted():
    assert ordered([1.5, 1.0, 1.0], whole=False) == [(1.0, 1), (1.0, 2), (1.5, 0)]


def test_one_too_late_for_its_place_follows_at_once_unless_it_is_very_late():
    found = ordered([1000.5, 1001.5, 1002.5, 999.5, 3.5], whole=False, held=1)
    assert found == [(1000.5, 0), (1001.5, 1), (1001.5, 3), (1001.5, None), (1002.5, 2)]


def test_it_reads_only_a_bounded_way_ahead():
    read = []
    endless = ((read.append(number) or number, MOST_HELD_BYTES // 10, number) for number in range(10**9))
    assert next(in_order(endless, has_whole_seconds=True)) == (0, 0)
    assert len(read) == 11


@given(st.lists(st.integers(0, 200)), st.booleans(), st.integers(1, 10))
def test_times_never_fall_and_nothing_is_lost(times, whole, held):
    found = ordered(times, whole=whole, held=held)
    assert [at for at, _ in found] == sorted(at for at, _ in found)
    assert sorted(number for _, number in found) == list(range(len(times)))
