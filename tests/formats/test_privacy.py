"""What is kept of a logged request's fields."""

import pytest

from loadproof.formats.privacy import is_secret, scrubbed_value


@pytest.mark.parametrize("name", ["page_access_token", "sync_secret", "next_password", "SAMLResponse"])
def test_a_credential_is_known_even_if_its_name_speaks_of_paging(name):
    assert is_secret(name, "abc123")


@pytest.mark.parametrize("name", ["pageToken", "next_page_token", "continuation-token", "syncToken"])
def test_a_token_for_paging_is_no_credential(name):
    assert not is_secret(name, "abc123")


def test_a_password_inside_a_json_string_is_not_kept():
    kept = scrubbed_value("", {"query": 'mutation { login(name: "a", password: "hunter-two") { id } }'})
    assert "hunter-two" not in kept["query"] and 'login(name: "a"' in kept["query"]
