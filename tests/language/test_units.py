import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.language.units import (
    exact_text,
    parse_bytes,
    parse_figure,
    parse_rate,
    parse_seconds,
    parse_share,
    parse_signed_share,
    show,
    show_change,
)


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (parse_seconds, "200ms", 0.2),
        (parse_seconds, "1m30s", 90),
        (parse_seconds, "1.5 h", 5400),
        (parse_seconds, "5min", 300),
        (parse_seconds, "250us", 0.00025),
        (parse_seconds, "0", 0),
        (parse_bytes, "512MiB", 512 * 2**20),
        (parse_bytes, "64kB", 64000),
        (parse_rate, "200/s", 200),
        (parse_rate, "30/min", 0.5),
        (parse_rate, "5/10s", 0.5),
        (parse_rate, "10_000/s", 10000),
        (parse_share, "0.1%", 0.001),
    ],
)
def test_quantities_are_read_exactly(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(("parse", "fix"), [(parse_seconds, "30s"), (parse_rate, "30/s"), (parse_share, "30%")])
def test_a_bare_number_is_refused_with_its_likely_unit(parse, fix):
    with pytest.raises(ValueError, match=f"needs a unit, such as {fix}"):
        parse("30")


@pytest.mark.parametrize("text", ["", "-1s", "nans", "infs", "1e9s", "1,5s", "5 parsecs", "s", "1" * 500 + "s"])
def test_nonsense_is_no_time(text):
    with pytest.raises(ValueError, match="not a time"):
        parse_seconds(text)


@given(st.integers(0, 999), st.integers(0, 59), st.integers(0, 59), st.integers(0, 999))
def test_the_parts_of_a_time_add_up(hours, minutes, seconds, ms):
    assert (
        parse_figure(f"{hours}h{minutes}m{seconds}s{ms}ms", "ms") == ((hours * 60 + minutes) * 60 + seconds) * 1000 + ms
    )


@given(st.floats(1e-6, 1e9))
def test_a_written_quantity_reads_back_the_same(number):
    assert parse_seconds(exact_text(number) + "s") == parse_rate(exact_text(number) + "/s") == number


@given(st.floats(0.001, 1e9), st.sampled_from(["ms", "/s", "fraction"]))
def test_a_shown_figure_is_within_half_a_percent(number, unit):
    assert parse_figure(show(number, unit).replace(",", ""), unit) == pytest.approx(number, rel=0.005)


@given(st.text("0123456789._ /%smhdinBMKe-", max_size=12), st.sampled_from(["ms", "bytes", "/s", "fraction", "count"]))
def test_any_text_is_a_quantity_or_a_message_that_quotes_it(text, unit):
    try:
        assert parse_figure(text, unit) >= 0
    except ValueError as error:
        assert text.strip() in str(error)


@pytest.mark.parametrize(
    ("text", "share"), [("-20%", -0.2), ("\N{MINUS SIGN} 0.5 %", -0.005), ("+5%", 0.05), ("130%", 1.3), ("0", 0)]
)
def test_a_change_has_a_sign(text, share):
    assert parse_signed_share(text) == share


@pytest.mark.parametrize(
    ("text", "message"), [("-20", "such as -20%"), ("--5%", "not a change"), ("5ms", "not a change")]
)
def test_a_mistaken_change_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        parse_signed_share(text)


def test_a_change_is_shown_with_its_sign():
    assert list(map(show_change, (0.3012, -0.97, -0.0004, 12.5))) == ["+30.1%", "-97%", "0%", "+1,250%"]
