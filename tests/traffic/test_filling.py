import html
import json
from collections import Counter
from contextlib import suppress
from random import Random
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.traffic import filling
from loadproof.traffic.checks import same_json
from loadproof.traffic.data import OutOfDataError, make_draw, write_rows, zipf
from loadproof.traffic.workload import SourceSpec

texts = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from('/?&#%"\\\r\n<{}'))
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**60), 2**60) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)


def filled(compile_pieces, value, is_constant):
    """A value gives the same bytes whether it is known before the run or only during it."""
    scope = {"v": value}
    return filling.as_fill(filling.joined(compile_pieces(scope if is_constant else {})))(scope).decode()


@given(texts, st.booleans())
def test_a_value_stays_one_part_of_a_url(value, is_constant):
    url = filled(
        lambda known: filling.pieces_of("/a%20/{{v}}?b", known, filling.for_url, str.encode), value, is_constant
    )
    part = url.removeprefix("/a%20/").removesuffix("?b")
    assert unquote(part) == value
    assert not set(part) & set("/?&#= \r\n")


@given(values, texts, st.booleans())
def test_a_value_keeps_its_type_and_its_place_in_json(value, text, is_constant):
    assert json.loads(filled(lambda known: filling.json_pieces({"a": ["{{v}}", "5%"]}, known), value, is_constant)) == {
        "a": [value, "5%"]
    }
    document = json.loads(filled(lambda known: filling.json_pieces({"{{v}}": "<{{v}}>"}, known), text, is_constant))
    assert document == {text: f"<{text}>"}


@given(texts.filter(lambda text: not text[-1:].isdigit()), st.booleans())
def test_a_value_cannot_add_a_field_to_json_that_was_written_as_text(value, is_constant):
    body = filled(lambda known: filling.json_strings_pieces('{"a\\"": "{{v}}", "b": {{v}}}', known), value, is_constant)
    assert json.loads(body) == {'a"': value, "b": value}


@given(texts)
def test_a_value_cannot_end_a_header_or_open_a_tag(value):
    assert not set(filling.for_header(value)) & set(b"\r\n\0")
    assert b"<" not in filling.for_markup(value)
    assert html.unescape(filling.for_markup(value).decode()) == value


@pytest.mark.parametrize(
    ("found", "expected", "from_text", "same"),
    [
        (1, 1.0, False, True),
        (1, True, False, False),
        ([0], [False], False, False),
        (7, "7", False, False),
        (7, "7", True, True),
        ("7", 7, True, False),
        ({"a": 1, "b": 2}, {"a": 1}, False, False),
    ],
)
def test_json_is_compared_by_its_own_types(found, expected, from_text, same):
    assert same_json(found, expected, from_text) is same


@given(st.integers(1, 50), st.integers(1, 7))
def test_unique_values_are_split_between_workers_with_none_lost_or_repeated(size, workers):
    drawn = []
    for worker in range(workers):
        draw = make_draw("id", SourceSpec("unique", size, lowest=10), 1, worker, workers)
        with suppress(OutOfDataError):
            while True:
                drawn.append(draw())
    assert sorted(drawn) == list(range(10, 10 + size))


def test_rows_cycle_from_a_file(tmp_path):
    file, size = write_rows(iter([{"a": "ö"}, {"a": [1]}, 3]), tmp_path / "data")
    draw = make_draw("row", SourceSpec("cycle", size, file=file), 1, 0, 1)
    assert [draw() for _ in range(4)] == [{"a": "ö"}, {"a": [1]}, 3, {"a": "ö"}]


@pytest.mark.parametrize("skew", [0.5, 1.0, 2.0])
def test_zipf_follows_its_law(skew):
    draw = zipf(20, skew, Random(1))
    counts = Counter(draw() for _ in range(40_000))
    total = sum(rank**-skew for rank in range(1, 21))
    assert set(counts) == set(range(20))
    for position in (0, 1, 5):
        assert counts[position] / 40_000 == pytest.approx((position + 1) ** -skew / total, rel=0.08)
