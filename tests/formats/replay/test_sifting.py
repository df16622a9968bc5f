import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.formats.exchanges import Exchange, Reply
from loadproof.formats.log_fields import path_and_query
from loadproof.formats.replay.sifting import sift

EVERYTHING = ("writes", "destructive", "assets", "monitoring")
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.c2lnbmF0dXJl"


@pytest.mark.parametrize(
    ("exchange", "switch"),
    [
        (Exchange("POST", "/orders"), "writes"),
        (Exchange("GET", "/orders", (("X-HTTP-Method-Override", "PUT"),)), "writes"),
        (Exchange("DELETE", "/orders/1"), "destructive"),
        (Exchange("GET", "/cache/flush"), "destructive"),
        (Exchange("POST", "/orders/1", (("X-HTTP-Method-Override", "delete"),)), "destructive"),
        (Exchange("POST", "/orders/1", body=b"_method=DELETE"), "destructive"),
        (Exchange("POST", "/graphql", body=b'{"query": "mutation { deleteUser(id: 1) }"}'), "destructive"),
        (Exchange("GET", "/app.css"), "assets"),
        (Exchange("GET", "/healthz"), "monitoring"),
    ],
)
def test_only_its_own_switch_lets_a_request_through(exchange, switch):
    assert f'"{switch}"' in sift(exchange, set(EVERYTHING) - {switch})
    assert sift(exchange, {switch}).path == exchange.url


@pytest.mark.parametrize(
    "exchange",
    [
        Exchange("GET", "/reset/9f8e7d6c5b4a39281706f5e4"),
        Exchange("GET", f"/as/{JWT}"),
        Exchange("GET", "/a/../../b.css"),
        Exchange("GET", "/a/..;/admin"),
        Exchange("GET", "/api_key/9f8e7d6c5b4a39281706f5e4/orders"),
        Exchange("GET", "/socket", reply=Reply(101)),
        Exchange("POST", "/login", body=b"name=ann&password=hunter2"),
        Exchange("POST", "/login", body=b'{"user": {"password": "hunter2"}}'),
        Exchange("POST", "/upload", body=b"\0\1"),
    ],
)
def test_no_switch_lets_these_through(exchange):
    assert isinstance(sift(exchange, EVERYTHING), str)


def test_credentials_go_and_the_rest_of_a_query_stays_as_written():
    url = f"/find;jsessionid=AB12?q=a+b%2F&api_key=hunter2&flag&page_token=p2&t={JWT}&next=%2Fa%3Ftoken%3Dhunter2"
    found = sift(Exchange("GET", url), ())
    assert (found.path, found.query, found.lost_credential) == ("/find", "q=a+b%2F&flag&page_token=p2", True)


@pytest.mark.parametrize(
    "value",
    ["%252Fa%253Ftoken%253Dhunter2", "%2Fa%3Fpwd%3Dhunter2", "%2Freset%2F9f8e7d6c5b4a39281706f5e4", "1;pwd=hunter2"],
)
def test_a_credential_within_a_value_goes_too(value):
    kept = "back=%2Forders%2F7%3Fpage%3D2"
    assert sift(Exchange("GET", f"/a;v=1?next={value}&{kept}"), ()).query == kept


def test_an_address_before_a_formats_ending_is_replaced():
    assert sift(Exchange("GET", "/users/ann%40corp.test.json"), ()).path.endswith("%40example.com.json")


def test_only_headers_that_shape_a_reply_stay():
    gone = ("Host", "Cookie", "Authorization", "X-Api-Key", "X-Hub-Signature-256", "X-Forwarded-For", "Referer")
    gone += ("X-Host", "X-Rewrite-URL", "X-Remote-Addr", "X-Upstream", "X-MS-Client-Principal")
    kept = (("Accept", "text/csv"), ("X-Tenant", "7"))
    assert sift(Exchange("GET", "/", (*((name, "abc") for name in gone), *kept)), ()).headers == kept


def test_personal_data_becomes_the_same_synthetic_value_everywhere():
    body = json.dumps({"to": "ann@corp.test", "card": "4539148803436467", "n": 2}).encode()
    found = sift(Exchange("POST", "/users/ann@corp.test/phones/2125551234?to=ann%40corp.test", body=body), EVERYTHING)
    sent = json.loads(found.body)
    assert sent["to"].endswith("@example.com") and sent["n"] == 2
    assert sent["to"] in found.path and sent["to"].replace("@", "%40") in found.query
    assert not [real for real in ("corp.test", "4539148803436467", "2125551234") if real in repr(found)]


@given(st.text(), st.text(), st.text(), st.binary() | st.text().map(lambda text: json.dumps([text]).encode()))
def test_nothing_recorded_can_break_out_of_its_place_in_a_request(target, name, value, body):
    found = sift(Exchange("PUT", path_and_query(f"/{target}"), ((f"X-{name}", value),), body), EVERYTHING)
    if not isinstance(found, str):
        assert all("!" <= each <= "~" for each in found.path + found.query)
        assert all(" " <= each <= "~" for header in found.headers for each in "".join(header))
