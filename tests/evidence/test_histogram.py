import math
from random import Random

import msgspec
import numpy as np
import pytest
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


def test_it_agrees_with_numpys_exact_quantiles():
    random = Random(1)
    values = [random.lognormvariate(2, 1.5) for _ in range(20_000)]
    ours = Histogram.of(values)
    for quantile in (0.5, 0.9, 0.99, 0.999):
        assert ours.quantile(quantile) == pytest.approx(np.quantile(values, quantile, method="inverted_cdf"), 0.0055)
