"""The guard is tested as a function. Nothing here opens a socket."""

import pytest

from loadproof.language.guard import parse_allowance, permits
from loadproof.language.urls import Origin, follow, parse_url


def allows(url, *allowed):
    return permits(parse_url(url).origin, allowed)


@pytest.mark.parametrize(
    "url",
    ["http://127.0.0.1", "http://127.9.9.9:1", "https://LOCALHOST.", "http://a.localhost", "http://[::1]:1", "unix:/a"],
)
def test_loopback_needs_no_leave(url):
    assert allows(url)


@pytest.mark.parametrize(
    "host",
    [
        "example.test",
        "localhost.example.test",
        "127.0.0.1.example.test",
        "127.0.0.1@example.test",
        "notlocalhost",
        "203.0.113.7",
        "0.0.0.0",
        "[::]",
        "[::ffff:203.0.113.7]",
        "[2001:db8::1]",
        "3405803783",
        "0xcb007107",
    ],
)
def test_anything_else_is_refused(host):
    assert not allows(f"http://{host}/")


def test_leave_covers_one_host_and_a_port_if_it_names_one():
    assert allows("https://Shop.example.test/a", "shop.example.test")
    assert allows("http://[2001:db8::1]:81", "2001:db8::1")
    assert allows("https://shop.example.test:8443", "shop.example.test:8443")
    assert not allows("https://shop.example.test", "shop.example.test:8443")
    assert not allows("https://a.shop.example.test", "shop.example.test")


@pytest.mark.parametrize("entry", ["*", "*.example.test", "https://example.test", "203.0.113.0/24", ""])
def test_leave_is_never_a_pattern(entry):
    with pytest.raises(ValueError, match="is not a host"):
        parse_allowance(entry)


@pytest.mark.parametrize("link", ["unix:/run/other.sock", "file:///etc/hosts", "javascript:alert(1)"])
def test_a_link_leads_only_to_http(link):
    with pytest.raises(ValueError, match="not an HTTP URL"):
        follow(Origin("http", "127.0.0.1", 80), "/", link)
