import math
from random import Random

import msgspec
import pytest
from hdrh.histogram import HdrHistogram
from hypothesis import given
from hypothesis import strategies as st

from loadproof.evidence.histogram import Histogram

times = st.lists(st.floats(0.001, 1e7), max_size=60)


def essence(histogram):
    return histogram.buckets, histogram.count, histogram.least, histogram.most, pytest.approx(histogram.total)


@given(times, times, times)
def test_merging_in_any_order_equals_recording_everything_in_one(first, second, third):
    a, b, c = map(Histogram.of, (first, second, third))
    whole = essence(Histogram.of(first + second + third))
    assert essence((a + b) + c)[:4] == essence(c + (b + a))[:4] == whole[:4]
    assert (a + b + c).total == whole[4]


@given(times.filter(bool), st.floats(0.01, 1))
def test_a_quantile_is_never_understated_and_at_most_a_bucket_over(values, quantile):
    exact = sorted(values)[math.ceil(round(quantile * len(values), 6)) - 1]
    assert exact * (1 - 1e-12) <= Histogram.of(values).quantile(quantile) <= exact * 1.0055


@given(times)
def test_it_survives_being_stored(values):
    histogram = Histogram.of(values)
    assert msgspec.json.decode(msgspec.json.encode(histogram), type=Histogram) == histogram


def test_no_samples_is_no_figure():
    assert (Histogram().quantile(0.5), Histogram().mean) == (None, None)


def test_it_agrees_with_hdrhistogram():
    random = Random(1)
    micros = [round(random.lognormvariate(9, 1.5)) + 1 for _ in range(20_000)]
    theirs = HdrHistogram(1, 10**10, 3)
    for value in micros:
        theirs.record_value(value)
    ours = Histogram.of(value / 1000 for value in micros)
    for percentile in (50, 90, 99, 99.9):
        assert ours.quantile(percentile / 100) * 1000 == pytest.approx(
            theirs.get_value_at_percentile(percentile), 0.007
        )
