import base64
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.evidence.secrets import Masker

SECRET = 'pa ss/wörd"&<42'


@pytest.mark.parametrize("form", [SECRET, quote(SECRET, safe=""), quote_plus(SECRET), json.dumps(SECRET)[1:-1]])
def test_a_known_secret_is_masked_in_its_escaped_forms(form):
    assert Masker([SECRET]).mask(f"before {form} after") == "before *** after"


@given(st.binary(max_size=8), st.binary(max_size=8))
def test_a_known_secret_is_masked_within_base64(before, after):
    encoded = base64.b64encode(before + SECRET.encode() + after).decode()
    assert len(Masker([SECRET]).mask(encoded).replace("***", "")) <= len(encoded) - len(SECRET.encode())


@pytest.mark.parametrize(
    "text",
    [
        "Authorization: Digest hush1234",
        "{'cookie': 'a=hush1234'}",
        "Set-Cookie: id=hush1234; Path=/",
        "got Bearer hush1234",
        "postgres://app:hush1234@db/shop",
        "GET /?api_key=hush1234&x=1",
        '{"access_token": "hush1234"}',
        "X-Auth-Token: hush1234",
        "server --db-password hush1234",
        "key sk-" + "hush1234" * 3,
        "eyJhush1234x.hush1234xx.hush1234",
        "-----BEGIN RSA PRIVATE KEY-----\nhush1234\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_an_unknown_secret_is_masked_by_its_shape(text):
    assert "hush1234" not in Masker().mask(text)


@pytest.mark.parametrize(
    "text", ["Authorization: Bearer {{token}}", "/a?token={{token}}", "Basic authentication failed", "max_tokens=50"]
)
def test_ordinary_text_is_left_alone(text):
    assert Masker(["1", "on"]).mask(text) == text


def test_the_latest_of_endless_secrets_are_masked():
    masker = Masker([SECRET])
    for number in range(50_000):
        masker.learn(f"session-{number:08}")
    assert masker.mask(f"{SECRET} session-00000001 session-00049999") == "*** *** ***"


def test_shortening_leaves_no_half_of_a_secret():
    assert Masker([SECRET]).line("x" * 10 + SECRET + "y" * 50, limit=20) == "x" * 10 + "***yyyy..."
