import json
import re
from urllib.parse import parse_qs, quote, unquote, urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadproof.formats.scrubbing import synthetic, synthetic_field

PERSONAL = {
    "jane.doe+shop@mail.co.uk": r"user[0-9a-f]{12}@example\.com",
    "zoë@web.de": r"user[0-9a-f]{12}@example\.com",
    "+14155552671": r"\+1\d{3}55501\d\d",
    "+1 (415) 867-5309": r"\+1 \(\d{3}\) 555-01\d\d",
    "(415) 867-5309": r"\(\d{3}\) 555-01\d\d",
    "415-867-5309": r"\d{3}-555-01\d\d",
    "+44 7911 123456": r"\+44 7700 900\d{3}",
    "+49 30 12345678": r"\+1\d{3}55501\d\d",
    "4539578763621486": r"40000000\d{8}",
    "5425 2334 3010 9903": r"5555 5500 \d{4} \d{4}",
    "3742-454554-00126": r"3782-820\d{3}-\d{5}",
}


@pytest.mark.parametrize(("value", "shape"), PERSONAL.items())
def test_a_value_becomes_the_same_synthetic_one_however_it_is_escaped(value, shape):
    new = synthetic(value)
    assert re.fullmatch(shape, new)
    assert synthetic(new) == new
    assert synthetic(f"Reach me: {value}. Thanks") == f"Reach me: {new}. Thanks"
    assert unquote(synthetic(quote(f"/to/{value}/x y {value}"))) == f"/to/{new}/x y {new}"
    assert parse_qs(synthetic(urlencode({"a": value, "b": "7"}))) == {"a": [new], "b": ["7"]}
    assert unquote(unquote(synthetic(quote(quote(f"a={value}"))))) == f"a={new}"
    assert json.loads(synthetic(json.dumps([f"\n{value}"], ensure_ascii=False))) == [f"\n{new}"]
    assert json.loads(synthetic(json.dumps([value]))) == [new]


@pytest.mark.parametrize(
    "text",
    [
        "/orders/4155552671?since=1735138691&ms=1735138691123&us=1735138691123456&at=20241225145811",
        "2024-12-25T14:58:11+01:00 2024-12-25T14%3A58%3A11%2B01%3A00 25/Dec/2024:14:58:11 +0100 200 1234567",
        "45395787-6362-1486-8000-453957876362 a4539578763621486f 0.4539578763621486",
        "4539578763621487",
        'order_id=4539578763621486 {"orderId": 4539578763621486}',
        "v1.20.3 10.200.300.4000.1 192.168.100.200 +37.77492951,+122.41941551 978-3-16-148410-0",
        "/img/logo@2x.png /npm/react@18.2.0/index.js /@alice/posts postgres://app:pw@db.internal/shop",
        "q=order+14155552671&hotel=12345678&sku=AB-415-867-5309",
    ],
)
def test_ids_times_and_versions_stay(text):
    assert synthetic(text) == text


def test_a_bare_number_is_a_phone_number_by_its_name():
    new = synthetic("415-867-5309").replace("-", "")
    assert synthetic("phone=4158675309&id=4158675309") == f"phone={new}&id=4158675309"
    assert synthetic('{"mobileNumber": 4158675309}') == f'{{"mobileNumber": {new}}}'
    assert synthetic_field("user[phone]", "4158675309") == new
    assert synthetic_field("id", "4158675309") == "4158675309"
    assert re.fullmatch(r"07700 900\d{3}", synthetic_field("tel", "07911 123456"))


def test_a_synthetic_card_has_a_right_check_digit():
    digits = [int(digit) for digit in reversed(synthetic("4539578763621486"))]
    assert (sum(digits[::2]) + sum(2 * digit - 9 * (digit > 4) for digit in digits[1::2])) % 10 == 0


def test_different_addresses_stay_different():
    assert len({synthetic(f"person{number}@mail.org") for number in range(2000)}) == 2000


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*PERSONAL, *'%+@.-( )"=09a\ud800é', "%40", "%2B", "phone=", "555"])).map("".join))
def test_no_mixture_keeps_an_address_that_stands_apart(text):
    assert "jane@mail.org" not in synthetic(f"{text} jane@mail.org {text}")


def test_an_address_that_names_a_page_keeps_only_its_ending():
    assert synthetic("/users/ann@corp.test.json") == f"/users/{synthetic('ann@corp.test')}.json"
    assert synthetic("/packages/left-pad@1.3.0.json") == "/packages/left-pad@1.3.0.json"
