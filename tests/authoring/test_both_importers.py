"""A request means the same, whether a log or a recording has it."""

import json

import pytest

from tests.authoring.from_recording.recordings import entry, from_har, steps
from tests.authoring.test_from_log import captured, drafted, step, weights
from tests.formats.captures import reply, request


def is_off_in_a_capture(folder, line, body=None, headers=None):
    sent = request(2, line, headers, json.dumps(body) if body else "")
    draft = captured(folder, request(1, "GET /"), reply(1, 200), sent, reply(2, 200))
    assert len(weights(draft)) == 2
    return 0 in weights(draft).values()


@pytest.mark.parametrize(
    ("line", "body", "headers", "is_off"),
    [
        ("POST /orders/7/refund", None, None, True),
        ("GET /orders/7/cancel", None, None, True),
        ("GET /delete.php?id=7", None, None, True),
        ("GET /deleteall", None, None, True),
        ("POST /users", {"action": "delete_selected"}, None, True),
        ("POST /items/7", None, {"X-HTTP-Method-Override": "DELETE"}, True),
        ("POST /graphql", {"query": "mutation { deleteUser(id: 7) { ok } }"}, None, True),
        ("PUT /me", {"old_password": "a1b2c3", "new_password": "d4e5f6"}, None, True),
        ("POST /graphql", {"query": "{ deletedUsers { id } }"}, None, False),
        ("POST /notes", {"text": "delete me"}, None, False),
        ("GET /blog/how-to-cancel-a-flight", None, None, False),
        ("GET /search?q=delete", None, None, False),
    ],
)
def test_the_same_requests_are_switched_off(tmp_path, line, body, headers, is_off):
    assert is_off_in_a_capture(tmp_path, line, body, headers) == is_off
    recorded = from_har(tmp_path, entry("GET /"), entry(line, body=body, sent=headers))
    assert ("destructive" in recorded.sections["journeys"]) == is_off


def test_a_captured_login_stays_on_and_a_logout_does_not(tmp_path):
    assert not is_off_in_a_capture(tmp_path, "POST /login", {"user": "ann", "password": "a1b2c3"})
    assert is_off_in_a_capture(tmp_path, "GET /index.php?action=logout")


@pytest.mark.parametrize("name", ["X-Auth-Key", "X-Session", "X-Hmac", "X-Functions-Key", "X-CSRF"])
def test_the_same_headers_are_credentials(tmp_path, name):
    assert "hunter2" not in repr(captured(tmp_path, request(1, "GET /", {name: "hunter2"})))
    assert "hunter2" not in repr(from_har(tmp_path, entry("GET /", sent={name: "hunter2"})))


@pytest.mark.parametrize("name", ["PHPSESSID", "hmac", "sig", "csrf"])
def test_the_same_parameters_are_credentials(tmp_path, name):
    assert "hunter2" not in repr(captured(tmp_path, request(1, f"GET /?{name}=hunter2")))
    assert "hunter2" not in repr(from_har(tmp_path, entry(f"GET /?{name}=hunter2")))


def test_a_pin_in_xml_is_kept_by_neither(tmp_path):
    body = "<card><pin>hunter2</pin></card>"
    assert "hunter2" not in repr(captured(tmp_path, request(1, "GET /"), request(2, "POST /pay", None, body)))
    assert "hunter2" not in repr(from_har(tmp_path, entry("POST /pay", body={"xml": body})))


def test_a_forms_token_is_not_the_bearer_token(tmp_path):
    draft = captured(tmp_path, request(1, "POST /notes", {"Authorization": "Bearer a1b2c3"}, "_token=d4e5f6"))
    written = step(draft, "POST /notes")
    assert (written["auth"], written["form"]) == ({"bearer": "{{env.TOKEN}}"}, {"_token": "{{env.CSRF_TOKEN}}"})
    assert any("CSRF" in line for line in draft.advice)


def test_a_session_in_a_logged_path_is_no_part_of_the_route(tmp_path):
    draft = drafted(tmp_path, *((f"GET /cart;jsessionid=A1B2C3D4E5{n}?a=1", 200, 1) for n in range(30)))
    assert step(draft, "GET /cart?a")["get"] == "/cart"


def test_a_logged_400_may_be_answered_since_its_cause_is_not_repeated(tmp_path):
    draft = drafted(tmp_path, ("GET /", 200, 50), (r"GET /s?q=caf\xc3\xa9", 400, 50))
    assert step(draft, "GET /s?q 400")["expect"] == {"status": [400, "2xx"]}


def test_a_logged_401_may_be_answered_once_auth_is_added(tmp_path):
    draft = drafted(tmp_path, ("GET /", 200, 50), ("GET /private", 401, 50))
    assert step(draft, "GET /private 401")["expect"] == {"status": [401, "2xx"]}


def test_a_logged_route_that_also_got_401s_is_said_to_need_auth(tmp_path):
    draft = drafted(tmp_path, ("GET /", 200, 50), ("GET /private", 200, 50), ("GET /private", 401, 50))
    assert [keys for keys, text in draft.comments.items() if "needs auth" in text] == [("journeys", "GET /private")]


@pytest.mark.parametrize("path", ["/verify-email/hunter2f0123456789abc", "/phones/4158675309"])
def test_what_the_word_before_it_gives_away_is_kept_by_neither(tmp_path, path):
    private = path.rpartition("/")[2]
    assert private not in repr(captured(tmp_path, request(1, f"GET {path}")))
    assert private not in repr(from_har(tmp_path, entry(f"GET {path}")))


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("postgres://ann:hunter2@db/shop", "postgres://ann:{{env.SECRET}}@db/shop"),
        ("*** Bearer hunter2abc *** Bearer hunter2abc", "*** Bearer {{env.SECRET}} *** Bearer {{env.SECRET}}"),
        ("-----BEGIN PRIVATE KEY-----\nhunter2\n-----END", "-----BEGIN PRIVATE KEY-----{{env.SECRET}}-----END"),
        ("Basic Information ******", "Basic Information ******"),
    ],
)
def test_a_credential_within_a_value_is_kept_by_neither(tmp_path, text, written):
    assert "hunter2" not in repr(captured(tmp_path, request(1, "POST /a", None, json.dumps({"text": text}))))
    assert steps(from_har(tmp_path, entry("POST /a", body={"text": text})))[0]["json"] == {"text": written}
