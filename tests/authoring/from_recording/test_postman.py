import pytest

from loadproof.formats.postman_scripts import read_script
from loadproof.language.problems import PlanError
from tests.authoring.from_recording.recordings import drafted, paths, steps


def item(name, method, url, tests=(), examples=(), **request):
    event = [{"listen": "test", "script": {"exec": list(tests)}}]
    return {"name": name, "request": {"method": method, "url": url} | request, "event": event, "response": examples}


def keyed(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def from_items(folder, *items, **collection):
    return drafted(folder, "postman", {"info": {"name": "Shop"}, "item": items} | collection)


@pytest.mark.parametrize("settings", [keyed(token="{{jwt}}"), {"token": "{{jwt}}"}], ids=["2.1", "2.0"])
def test_folders_become_journeys_that_inherit_auth_and_variables(tmp_path, settings):
    login = item(
        "Sign in",
        "POST",
        "{{base}}/login",
        ["pm.environment.set('jwt', pm.response.json().token);", "console.log(1)"],
        auth={"type": "noauth"},
        body={"mode": "urlencoded", "urlencoded": keyed(user="{{who}}", password="{{password}}")},
    )
    raw = '{"size": {{size}}, // a comment\n "a": "{{$guid}}", "b": "{{$guid}}"}'
    create = item(
        "Add (new)",
        "POST",
        "{{base}}/notes",
        ['pm.globals.set("noteId", pm.response.json().id)'],
        body={"mode": "raw", "raw": raw},
    )
    url = {"host": ["{{base}}"], "path": ["notes", ":id"], "variable": keyed(id="{{noteId}}")}
    url["query"] = [*keyed(shop="{{shopName}}"), {"key": "off", "value": "1", "disabled": True}]
    draft = from_items(
        tmp_path,
        login,
        {"name": "Write notes", "item": [create]},
        {"name": "Browse", "item": [{"name": "Inner", "item": [item("List", "GET", "{{base}}/notes")]}]},
        {"name": "Read", "item": [item("Read", "GET", url)]},
        auth={"type": "bearer", "bearer": settings},
        variable=keyed(base="https://{{host}}/v1", host="shop.test", size=3, who="ann", password="hunter2"),
    )
    assert draft.sections["login"][0]["form"] == {"user": "{{env.LOGIN_USER}}", "password": "{{env.PASSWORD}}"}
    assert draft.sections["http"] == {"auth": {"bearer": "{{jwt}}"}}
    assert list(draft.sections["journeys"]) == ["write-notes", "browse"]
    assert paths(draft, "write-notes") == ["post /v1/notes", "get /v1/notes/{{note_id}}"]
    add, read = steps(draft, "write-notes")
    assert (add["name"], add["json"]) == ("Add new", {"size": 3, "a": "{{any-uuid}}", "b": "{{any-uuid_2}}"})
    assert read["query"] == {"shop": "{{env.SHOP_NAME}}"}
    assert list(draft.skipped.values()) == [1]
    assert "hunter2" not in repr(draft)


@pytest.mark.parametrize(
    ("request_keys", "expected"),
    [
        (
            {
                "body": {
                    "mode": "formdata",
                    "formdata": [*keyed(a="1"), {"key": "f", "type": "file", "src": "/x/me.pdf"}],
                }
            },
            {"multipart": {"a": "1", "f": {"file": "uploads/file-1.pdf"}}},
        ),
        (
            {"body": {"mode": "graphql", "graphql": {"query": "{ me { id }}", "variables": '{"n": 1}'}}},
            {"json": {"query": "{ me { id }}", "variables": {"n": 1}}},
        ),
        (
            {"body": {"mode": "raw", "raw": "<a/>", "options": {"raw": {"language": "xml"}}}},
            {"headers": {"Content-Type": "application/xml"}, "body": "<a/>"},
        ),
        (
            {"body": {"mode": "raw", "raw": '{"n": {{count}}}'}},
            {"headers": {"Content-Type": "application/json"}, "body": '{"n": {{env.COUNT}}}'},
        ),
        (
            {"auth": {"type": "apikey", "apikey": keyed(key="X-Shop", value="abc")}},
            {"headers": {"X-Shop": "{{env.API_KEY}}"}},
        ),
        (
            {"auth": {"type": "apikey", "apikey": keyed(key="X-Shop", value="{{shop}}")}},
            {"headers": {"X-Shop": "{{env.API_KEY}}"}},
        ),
    ],
)
def test_bodies_and_keys(tmp_path, request_keys, expected):
    draft = from_items(tmp_path, item("A", "POST", "shop.test/a", **request_keys), variable=keyed(shop="abc"))
    assert steps(draft) == [{"name": "A", "post": "/a"} | expected]


def test_the_example_of_a_success_gives_the_checks(tmp_path):
    examples = [{"code": 404, "body": '{"error": 1}'}, {"code": "200", "body": '{"id": 1}'}]
    draft = from_items(tmp_path, item("A", "GET", "shop.test/a", examples=examples))
    assert steps(draft)[0]["expect"] == {"status": 200, "has": "$.id"}


@pytest.mark.parametrize(
    ("source", "statuses"),
    [
        ('pm.test("is 200; really", function () {\n  pm.response.to.have.status(201);\n});', [201]),
        ("pm.test('ok', () => pm.expect(pm.response.code).to.be.oneOf([200, 204]));", [200, 204]),
        ('tests["Status code is 200"] = responseCode.code === 202;', [202]),
        ("pm.response.to.be.success // pm.response.to.have.status(500)", ["2xx"]),
    ],
)
def test_status_tests(source, statuses):
    script = read_script(source)
    assert (script.statuses, script.skipped_lines) == (statuses, 0)


def test_lines_that_set_variables():
    script = read_script("""
        var data = JSON.parse(responseBody); const first = data.items[0]
        postman.setEnvironmentVariable("a", first["the id"]);
        pm.collectionVariables.set("b", pm.response.headers.get("Location"));
        pm.variables.set("c", data.items.length); pm.variables.set("d", "fixed")
    """)
    assert script.saves == {"a": {"json": '$.items[0]["the id"]'}, "b": {"header": "Location"}}
    assert (script.constants, script.skipped_lines) == ({"d": "fixed"}, 1)


def test_variables_that_hold_one_another_cannot_grow_without_end(tmp_path):
    doubling = keyed(**{f"v{n}": f"{{{{v{n + 1}}}}}" * 10 for n in range(20)})
    with pytest.raises(PlanError, match="expand to too much text"):
        from_items(tmp_path, item("A", "GET", "shop.test/{{v0}}"), variable=doubling)
