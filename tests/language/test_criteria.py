import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.judge.metrics import METRICS
from loadproof.language.criteria import Metric, parse_criterion, quantile_of


def parse(text):
    return parse_criterion(text, METRICS)


def test_k6s_spelling_means_the_same():
    criterion = parse("p(99.9)(step=order, phase=baseline)<1.5s")
    assert (criterion.metric, quantile_of(criterion.metric), criterion.limit) == ("p99.9", 0.999, 1500)
    assert criterion.filters == {"step": "order", "phase": "baseline"}


def test_a_count_of_requests_can_be_limited_as_a_number_or_a_share():
    assert (parse("wrong < 5").unit, parse("wrong < 5%").unit, parse("wrong < 5%").limit) == ("count", "fraction", 0.05)


def test_an_abort_condition_has_a_span():
    assert parse("errors > 50% for 5s").for_seconds == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("erors < 1%", 'Did you mean "errors"'),
        ("p99 < 200", "needs a unit"),
        ("errors < 0.01", "needs a unit"),
        ("p99 < 5%", "not a time"),
        ("p99 = 5ms", "not an operator"),
        ("p99 == 5ms", "never exact"),
        ("p99(stepp=a) < 5ms", 'Did you mean "step"'),
        ("p99(step=a step=b) < 5ms", "given twice"),
        ("unsent(step=a) < 5", "takes no filters"),
        ("p100 < 5ms", "no metric"),
        ("p0 < 5ms", "no metric"),
        ("fast please", "not a criterion"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        parse(text)


@given(
    percentile=st.integers(1, 99),
    name=st.text(st.characters(exclude_characters='"', exclude_categories=["Cs"]), max_size=20),
    sign=st.sampled_from(["<", "<=", ">", ">="]),
    limit=st.integers(0, 10**6),
    space=st.sampled_from(["", " ", "  "]),
)
def test_a_written_criterion_reads_back_and_compares_as_written(percentile, name, sign, limit, space):
    criterion = parse(f'p{percentile}(step="{name}"){space}{sign}{space}{limit}ms')
    assert (quantile_of(criterion.metric), criterion.filters) == (percentile / 100, {"step": name})
    outcomes = [criterion.holds(limit + offset) for offset in (-1, 0, 1)]
    assert outcomes == ["<" in sign, "=" in sign, ">" in sign]


@given(st.lists(st.sampled_from(["p99", "errors", "(", ")", "step", "=", '"', "<", " ", "5", "ms", "%", " for "])))
def test_any_text_is_a_criterion_or_a_clear_error(pieces):
    try:
        assert parse("".join(pieces)).limit >= 0
    except ValueError as error:
        assert str(error).endswith(".")


def test_only_a_signed_metric_takes_a_negative_limit():
    signed = {"change": Metric("fraction", is_signed=True)}
    assert [parse_criterion(text, signed).limit for text in ("change < -20%", "change<-20%")] == [-0.2, -0.2]
    with pytest.raises(ValueError, match="never exact"):
        parse_criterion("change == 0", signed)
    with pytest.raises(ValueError, match="not a share"):
        parse("errors < -1%")
