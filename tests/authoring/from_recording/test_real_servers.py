"""From a recording to a passing run, through the command line, with no edit but credentials."""

import json
import sqlite3
from contextlib import closing
from urllib.request import urlopen

from tests.authoring.from_recording.browsing import django_admin, edit_a_user, gunicorn, recording
from tests.authoring.from_recording.test_postman import item, keyed
from tests.running import python_with_httpbin

KINTO = """
import kinto
application = kinto.main({}, **{
    "multiauth.policies": "basicauth", "kinto.userid_hmac_secret": "test",
    "kinto.bucket_create_principals": "system.Authenticated",
    "kinto.storage_backend": "kinto.core.storage.memory", "kinto.cache_backend": "kinto.core.cache.memory",
    "kinto.permission_backend": "kinto.core.permission.memory", "kinto.includes": "kinto.plugins.default_bucket",
})
"""


def init_and_run(loadproof, file, url, seconds, **credentials):
    loadproof("init", "--from", file, "--target", url, "--output", f"{file}.yaml").ended(0)
    loadproof.env |= credentials
    shorter = [f"load.duration={seconds}s", "load.warmup=0", "load.rate=4/s", "provisional=null"]
    return loadproof("run", f"{file}.yaml", *(word for each in shorter for word in ("--set", each)))


def stripped(har):
    for entry in har["log"]["entries"]:
        entry["response"]["content"].pop("text", None)
        for message in entry["request"], entry["response"]:
            message["cookies"] = []
            message["headers"] = [each for each in message["headers"] if "cookie" not in each["name"].lower()]
    return har


def test_chromiums_recording_of_the_django_admin_runs_against_a_fresh_one(loadproof, tmp_path):
    with django_admin(tmp_path / "recorded", "first pass&word") as recorded, recording(tmp_path / "whole.har") as page:
        edit_a_user(page, recorded, "first pass&word")
    har = json.loads((tmp_path / "whole.har").read_text())
    cookies = {cookie["value"] for entry in har["log"]["entries"] for cookie in entry["request"]["cookies"]}
    (tmp_path / "stripped.har").write_text(json.dumps(stripped(har)))

    with django_admin(tmp_path / "fresh", "second one") as url:
        for file in ("whole.har", "stripped.har"):
            with closing(sqlite3.connect(tmp_path / "fresh/site.db")) as database, database:
                database.execute("UPDATE auth_user SET first_name = ''")
            ran = init_and_run(loadproof, file, url, 1, LOGIN_USER="alice", LOGIN_PASSWORD="second one").ended(0)
            assert ran.part(step="submit user change")["good"] == 4
            with closing(sqlite3.connect(tmp_path / "fresh/site.db")) as database:
                name, email = database.execute("SELECT first_name, email FROM auth_user WHERE id = 2").fetchone()
            assert (name, email.partition("@")[2]) == ("Robert {{x}}", "example.com")
            plan = (tmp_path / f"{file}.yaml").read_text()
            assert [each for each in (*cookies, "first pass", "alice", "robert.smith", recorded) if each in plan] == []

        loadproof.env["LOGIN_PASSWORD"] = "a wrong one"
        refused = loadproof("run", "whole.har.yaml")
        assert refused.code != 0
        assert 'the login step "log in" failed' in refused.out


def test_curl_commands_run_against_httpbin(loadproof, tmp_path):
    (tmp_path / "commands.sh").write_text(r"""
curl -u ann:open-sesame https://api.shop.test/basic-auth/ann/open-sesame
curl 'https://api.shop.test/bearer' -H 'Authorization: Bearer abc123def456'
ID=$(curl -s https://api.shop.test/uuid | jq -r .uuid)
curl -X PUT "https://api.shop.test/anything/$ID" \
  --json '{"note": "{{braces}}"}'
curl -F title=Me -F photo=@me.png https://api.shop.test/post
""")
    with gunicorn("httpbin:app", tmp_path / "server", python=python_with_httpbin()) as url:
        credentials = {"BASIC_USER": "ann", "BASIC_PASSWORD": "another-word", "TOKEN": "other-token"}
        ran = init_and_run(loadproof, "commands.sh", url, 1, **credentials).ended(0)
    assert ran.metrics["good"] == 20
    assert "open-sesame" not in (tmp_path / "commands.sh.yaml").read_text()


def test_a_postman_collection_runs_against_kinto(loadproof, tmp_path):
    def status(code):
        return f'pm.test("status", function () {{ pm.response.to.have.status({code}); }});'

    records = "{{baseUrl}}/buckets/default/collections/notes/records"
    save = ["var json = pm.response.json();", 'pm.collectionVariables.set("noteId", json.data.id);']
    notes = [
        item(
            "Create",
            "POST",
            records,
            [status(201), *save],
            body={"mode": "raw", "raw": '{"data": {"key": "{{$guid}}"}}'},
        ),
        item("Read", "GET", records + "/{{noteId}}", examples=[{"code": 200, "body": '{"data": {}}'}]),
        item("Delete", "DELETE", records + "/{{noteId}}", [status(200)]),
        item("Gone", "GET", records + "/{{noteId}}", [status(404)]),
        item("Delete everything", "DELETE", "{{baseUrl}}/buckets"),
    ]
    collection = {
        "info": {"name": "Notes", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"},
        "variable": keyed(baseUrl="https://notes.test/v1"),
        "auth": {"type": "basic", "basic": keyed(username="ann", password="open-sesame")},
        "item": [{"name": "Notes", "item": notes}],
    }
    (tmp_path / "notes.json").write_text(json.dumps(collection))
    (tmp_path / "server").mkdir()
    (tmp_path / "server/notes.py").write_text(KINTO)
    with gunicorn("notes:application", tmp_path / "server") as url:
        urlopen(f"{url}/v1/").close()
        ran = init_and_run(loadproof, "notes.json", url, 1, BASIC_USER="carol", BASIC_PASSWORD="any-word").ended(0)
    assert [ran.part(step=name)["good"] for name in ("Create", "Read", "Delete", "Gone")] == [4] * 4
    assert ran.metrics["requests"] == 16
