"""`expect.numbers`."""

import pytest

from loadproof.language.comparisons import compile_comparison
from loadproof.traffic.checks import compile_checks
from loadproof.traffic.workload import Expectations


def cause(body, comparison, path="$.a"):
    inspect = compile_checks(Expectations(frozenset({200}), numbers=((path, comparison),)), {}, print)
    wrong = inspect(None, body.encode(), {}, {})
    return wrong and wrong.cause


@pytest.mark.parametrize(
    ("comparison", "meets", "breaks"),
    [
        ("< 0.8", "0.79", "0.8"),
        ("<=.8", "0.8", "1"),
        ("> -1", "0", "-1.0"),
        (">= 1e3", "1000", "999.9"),
        ("== 9007199254740993", "9007199254740993", "9007199254740992"),
        ("!= 0", "0.1", "0.0"),
    ],
)
def test_a_number_is_compared(comparison, meets, breaks):
    assert cause(f'{{"a": {meets}}}', comparison) is None
    assert cause(f'{{"a": {breaks}}}', comparison) == f"$.a is not {comparison}"


@pytest.mark.parametrize("value", ['"0.5"', "null", "true", "[0.5]", "{}", "NaN", "-Infinity"])
def test_what_is_no_number_is_wrong(value):
    assert cause(f'{{"a": {value}}}', "!= 7") == "$.a is not a number"


def test_a_missing_number_is_wrong_and_every_match_must_hold():
    assert cause("{}", "< 1") == "$.a is missing"
    assert cause("[]", "< 1", "$[*]") == "$[*] is missing"
    assert cause("ok", "< 1") == "the body is not JSON"
    assert (cause("[0, 0.5]", "< 1", "$[*]"), cause("[0, 5]", "< 1", "$[*]")) == (None, "$[*] is not < 1")


@pytest.mark.parametrize("text", ["0.8", "< 80%", "< 100ms", "= 1", "<", "< nan", "> 1 < 2", "< {{limit}}", "< 1,000"])
def test_anything_but_an_operator_and_a_plain_number_is_refused(text):
    with pytest.raises(ValueError, match=r'"< 0\.8"'):
        compile_comparison(text)
