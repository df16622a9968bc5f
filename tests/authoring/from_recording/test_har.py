import base64
import json

import pytest

from loadproof.authoring.from_recording import draft_from_recording
from loadproof.language.problems import PlanError
from tests.authoring.from_recording.recordings import HOST, entry, from_har, paths, steps

TOKEN = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NSJ9.c2lnbmF0dXJlMTIz"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
LOGIN = entry(
    "POST /api/login",
    body={"email": "ann@mail.test", "password": "hunter2!"},
    reply={"user": {"id": 7}, "token": TOKEN},
)


def test_only_what_the_user_did_on_the_service_is_kept_and_the_rest_is_counted(tmp_path):
    draft = from_har(
        tmp_path,
        entry("GET /", sent={"Accept": "text/html,*/*"}, reply="<title>Shop</title>"),
        entry("GET /app.js?v=1"),
        entry("GET /avatar/1", headers={"Content-Type": "image/png"}),
        entry("OPTIONS /api/items", 204),
        *[entry("POST https://tracker.example/hit")] * 5,
        entry("GET wss://shop.test/live", 101),
        entry("GET /api/me", 401),
        entry("GET /api/slow", 0),
        entry("GET /api/items", 304, sent={"If-None-Match": '"1"', "Origin": HOST, "Referer": f"{HOST}/"}),
    )
    assert paths(draft) == ["get /", "get /api/items"]
    assert steps(draft)[1] == {"name": "items", "get": "/api/items", "expect": {"status": 200}}
    assert sorted(draft.skipped.values()) == [1, 1, 1, 1, 2, 5]
    assert "shop.test" not in repr(draft)


def test_pauses_run_from_the_end_of_a_step_and_redirects_are_part_of_it(tmp_path):
    draft = from_har(
        tmp_path,
        entry("GET /cart", at=2.5),
        entry("GET /old", 301, headers={"Location": "/new"}, at=0),
        entry("GET /new", reply="<title>New things | Shop</title>", at=0.4),
        entry("GET /prices", at=2.55),
        entry("GET /later", at=500),
    )
    assert paths(draft) == ["get /old", "think 2s", "get /cart", "get /prices", "think 30s", "get /later"]
    assert steps(draft)[0]["expect"] == {"status": 200, "contains": "New things"}


def test_a_login_gives_its_token_to_every_request(tmp_path):
    refused = entry("POST /api/login", body={"email": "ann@mail.test", "password": "hunter3!"}, reply={"error": "no"})
    later = entry("GET /api/users/7?contact=ann@mail.test", sent=BEARER)
    draft = from_har(tmp_path, refused, LOGIN, later, entry("POST /api/logout", sent=BEARER))
    [login] = draft.sections["login"]
    assert login["json"] == {"email": "{{env.LOGIN_USER}}", "password": "{{env.LOGIN_PASSWORD}}"}
    assert login["save"] == {"user_id": "$.user.id", "token": "$.token"}
    assert draft.sections["http"] == {"auth": {"bearer": "{{token}}"}}
    assert paths(draft) == ["get /api/users/{{user_id}}"]
    assert steps(draft)[0]["query"] == {"contact": "{{env.LOGIN_USER}}"}
    assert not [secret for secret in (TOKEN, "hunter", "ann@") if secret in repr(draft)]


def test_a_sanitised_export_gets_its_bearer_back(tmp_path):
    draft = from_har(tmp_path, LOGIN, entry("GET /api/items"))
    assert draft.sections["http"] == {"auth": {"bearer": "{{token}}"}}


def test_short_values_are_saved_only_where_the_names_agree(tmp_path):
    draft = from_har(
        tmp_path,
        entry("GET /products", reply={"items": [{"id": 1, "stock": 3}, {"id": 2, "stock": 9}]}),
        entry("GET /products/2?page=2"),
        entry("GET /shelves/2"),
        entry(
            "POST /orders", 201, body={"productId": 2, "quantity": 2, "shelf_id": 1}, headers={"Location": "/orders/3"}
        ),
        entry("GET /orders/3"),
    )
    assert paths(draft)[1:] == [
        "get /products/{{product_id}}",
        "get /shelves/2",
        "post /orders",
        "get /orders/{{order_id}}",
    ]
    assert steps(draft)[0]["save"] == {"product_id": "$.items[1].id"}
    assert steps(draft)[1]["query"] == {"page": "2"}
    assert steps(draft)[3]["json"] == {"productId": "{{product_id}}", "quantity": 2, "shelf_id": 1}
    assert steps(draft)[3]["save"] == {"order_id": {"header": "Location", "regex": "/orders/([^/?#]+)"}}


def test_a_value_that_the_client_sent_first_is_its_own(tmp_path):
    echo = entry("GET /find?code2=SUMMER-2024", reply={"echo": "SUMMER-2024"})
    assert "save" not in repr(from_har(tmp_path, echo, entry("GET /offers/SUMMER-2024")).sections)


@pytest.mark.parametrize(
    ("page", "headers", "source"),
    [
        ("<p>", {"Set-Cookie": "a=b\nXSRF-TOKEN=Zx81kq0PLm3n4b5v6; Path=/"}, {"cookie": "XSRF-TOKEN"}),
        ("<meta content='Zx81kq0PLm3n4b5v6' name='csrf'>", {}, {"regex": "content='([^']*)'[^>]*?name='csrf'"}),
        ('<script>x = {guard: "Zx81kq0PLm3n4b5v6"}</script>', {}, {"regex": r'\bguard: "([\w.~+/-]{16,}=*)'}),
    ],
)
def test_a_csrf_token_is_saved_from_where_it_was(tmp_path, page, headers, source):
    post = entry("POST /notes", sent={"X-XSRF-TOKEN": "Zx81kq0PLm3n4b5v6"}, body={})
    first, second = steps(from_har(tmp_path, entry("GET /", reply=page, headers=headers), post))
    assert first["save"] == {"csrf_token": source}
    assert second["headers"] == {"X-XSRF-TOKEN": "{{csrf_token}}"}


def test_a_csrf_token_that_its_cookie_has_escaped_is_decoded(tmp_path):
    cookie = "XSRF-TOKEN=Zx81kq0PLm3n4b5v6%3D"
    post = entry("POST /notes", sent={"X-XSRF-TOKEN": "Zx81kq0PLm3n4b5v6=", "Cookie": cookie}, body={})
    first, _ = steps(from_har(tmp_path, entry("GET /", reply="<p>", headers={"Set-Cookie": cookie}), post))
    assert first["save"] == {"csrf_token": {"cookie": "XSRF-TOKEN", "decode": True}}


def test_a_redirect_that_alone_gives_an_id_is_not_followed(tmp_path):
    draft = from_har(
        tmp_path,
        entry("POST /notes", 303, form={"text": "hi"}, headers={"Location": f"{HOST}/notes/41"}),
        entry("GET /notes/41", reply="<title>hi | Notes</title>"),
        entry("POST /notes/41", form={"_method": "delete"}),
    )
    assert paths(draft) == ["post /notes", "get /notes/{{note_id}}", "post /notes/{{note_id}}"]
    assert [step["expect"] for step in steps(draft)[:2]] == [{"status": 303}, {"status": 200, "contains": "Notes"}]


@pytest.mark.parametrize(
    "last",
    [
        entry("DELETE /notes/5"),
        entry("DELETE /notes"),
        entry("DELETE /users/7"),
        entry("DELETE /folders/8"),
        entry("POST /notes/5/delete"),
        entry("GET /index.php?action=purge"),
        entry("POST /notes", form={"action": "delete_selected", "all": "1"}),
        entry("POST /graphql", body={"query": "mutation { deleteNote(id: 5) { id } }"}),
        entry("PUT /me", body={"newPassword": "other-one"}),
    ],
)
def test_destroying_is_off_unless_the_journey_made_the_thing(tmp_path, last):
    draft = from_har(
        tmp_path,
        LOGIN,
        entry("GET /notes", reply=[{"id": 5}], sent=BEARER),
        entry("POST /notes", 201, body={"text": "hi"}, reply={"id": 6, "folder": {"id": 8}}),
        entry("DELETE /notes/6", 204),
        entry("GET /blog/how-to-remove-stains"),
        last,
    )
    assert [path.split()[0] for path in paths(draft)] == ["get", "post", "delete", "get"]
    assert draft.sections["journeys"]["destructive"]["weight"] == 0
    assert paths(draft, "destructive")[-1].startswith(last["request"]["method"].lower())


def test_no_credential_or_personal_data_stays(tmp_path):
    secrets = ["s3ss10n-abcdef123456", "k3y-0987654321", "open sesame", "in-xml-77", "sk_live_abcdefgh12345678abcd"]
    personal = ["ann@mail.test", "4242 4242 4242 4242", "212-867-5309", "GA1.2.3"]
    basic = base64.b64encode(b"ann:open sesame").decode()
    xml = entry("POST /soap")
    xml["request"]["postData"] = {"mimeType": "text/xml", "text": "<a><ns:Secret>in-xml-77</ns:Secret></a>"}
    draft = from_har(
        tmp_path,
        entry("GET /a?apiKey=k3y-0987654321", sent={"Cookie": "_ga=GA1.2.3; sid=s3ss10n-abcdef123456"}),
        entry("GET /b;jsessionid=s3ss10n-abcdef123456", sent={"Authorization": f"Basic {basic}"}),
        entry("POST /c", body={"note": f"use {secrets[4]}", "to": personal[:3], "back": f"{HOST}/d", "{{k}}": "{{v}}"}),
        entry("GET /people/ann%40mail.test", reply="<title>ann@mail.test</title>"),
        xml,
    )
    assert [each for each in (*secrets, *personal, basic, "mail.test", "shop.test") if each in repr(draft)] == []
    assert set(draft.variables) == {"API_KEY", "COOKIE_SID", "BASIC_USER", "BASIC_PASSWORD", "TOKEN", "SECRET"}
    body = steps(draft)[2]["json"]
    assert (body["back"], body['{{"{{"}}k}}']) == ("/d", '{{"{{"}}v}}')
    assert steps(draft)[3]["get"] == f"/people/{body['to'][0]}"


def test_bodies_given_as_params_and_replies_in_base64_are_read(tmp_path):
    upload, form = entry("POST /photos"), entry("POST /tags")
    params = [{"name": "title", "value": "Me"}, {"name": "photo", "fileName": "ann.png", "contentType": "image/png"}]
    upload["request"]["postData"] = {"mimeType": "multipart/form-data; boundary=x", "params": params}
    upload["response"]["content"] = {"encoding": "base64", "text": base64.b64encode(b'{"id": 4}').decode()}
    params = [{"name": "photo_id", "value": "4"}, {"name": "tag", "value": "a&b"}, {"name": "tag", "value": "c"}]
    form["request"]["postData"] = {"mimeType": "application/x-www-form-urlencoded", "params": params}
    first, second = steps(from_har(tmp_path, upload, form))
    assert first["multipart"] == {"title": "Me", "photo": {"file": "uploads/image-1.png", "content_type": "image/png"}}
    assert second["form"] == {"photo_id": "{{photo_id}}", "tag": ["a&b", "c"]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_of_the_file_changes_nothing(tmp_path, encoding):
    har = {"log": {"entries": [entry("GET /caf\xe9")]}}
    (tmp_path / "a.har").write_text(json.dumps(har, ensure_ascii=False, indent=1), encoding, newline="\r\n")
    assert paths(draft_from_recording(tmp_path / "a.har", "har")) == ["get /caf\xe9"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"log":\n {"entries": [', r"a.har:2: it is not JSON .* export it again"),
        ('{"log": {}}', "no list at log.entries"),
        (json.dumps({"log": {"entries": [entry("GET /a.css")]}}), r"no request that can become a step \(1 static"),
        (json.dumps({"log": {"entries": [entry("DELETE /a")]}}), "all of its requests are destructive"),
        (json.dumps({"log": {"entries": [entry("GET /")] * 2001}}), "2,001 requests .* the limit is 2,000"),
    ],
    ids=range(5),
)
def test_a_file_that_gives_no_plan_is_refused_with_the_reason(tmp_path, content, message):
    (tmp_path / "a.har").write_text(content)
    with pytest.raises(PlanError, match=message):
        draft_from_recording(tmp_path / "a.har", "har")


@pytest.mark.parametrize(("kind", "mebibytes"), [("har", 256), ("postman", 32), ("curl", 4)])
def test_a_file_past_the_limit_is_refused_unread(tmp_path, kind, mebibytes):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(mebibytes * 2**20 + 1)
    with pytest.raises(PlanError, match=f"the limit is {mebibytes} MiB"):
        draft_from_recording(tmp_path / "big", kind)


def test_a_cookie_that_a_redirect_set_is_left_to_the_jar(tmp_path):
    cookie = "session=abcdef123456"
    draft = from_har(
        tmp_path,
        entry("GET /", 302, headers={"Location": "/start", "Set-Cookie": cookie}),
        entry("GET /start", sent={"Cookie": cookie}),
        entry("GET /cart", sent={"Cookie": cookie}),
    )
    assert (draft.variables, "abcdef" in repr(draft)) == ({}, False)


def test_the_csrf_cookie_of_an_older_session_is_given_with_it(tmp_path):
    sent = {"Cookie": "csrftoken=Zx81kq0PLm3n4b5v6", "X-CSRFToken": "Zx81kq0PLm3n4b5v6"}
    draft = from_har(tmp_path, entry("GET /a", sent=sent), entry("POST /b", sent=sent))
    token = "{{env.COOKIE_CSRFTOKEN}}"
    assert draft.sections["http"]["headers"] == {"X-CSRFToken": token, "Cookie": f"csrftoken={token}"}
