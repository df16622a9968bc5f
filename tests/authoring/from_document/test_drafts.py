import json
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadproof import PlanError
from loadproof.authoring.from_document import reasons
from tests.authoring.from_document.documents import (
    TEXT,
    WHOLE,
    content,
    imported,
    lines,
    operation,
    parameter,
    record,
    steps,
)

PET = record(id=WHOLE, name=TEXT)
PETS = {"type": "array", "items": PET}
EASY = {"/easy": {"get": operation()}}
LINK = {"links": {"read": {"operationId": "read", "parameters": {"petId": "$response.body#/made/0/no"}}}}


@pytest.mark.parametrize(
    ("collection", "save"),
    [
        ({"post": operation(201, PET)}, "$.id"),
        ({"post": operation(201, record(data=PET, meta=TEXT))}, "$.data.id"),
        ({"post": operation(201, PET, reply=LINK)}, "$.made[0].no"),
        (
            {"post": operation(201, reply={"headers": {"Location": {}}})},
            {"header": "Location", "regex": "([^/?#]+)/?(?:[?#]|$)", "decode": True},
        ),
        ({"get": operation(200, record(results=PETS, count=WHOLE))}, "$.results[0].id"),
    ],
)
def test_a_read_follows_what_creates_or_lists_its_thing(tmp_path, collection, save):
    draft = imported(tmp_path, {"/pets": collection, "/pets/{petId}": {"get": operation(200, PET, operationId="read")}})
    first, read = steps(draft)[-2:]
    assert first["save"] == {"pet_id": save}
    assert read == {
        "get": "/pets/{{pet_id}}",
        "expect": {"status": 200, "has": ["$.name"], "json": {"$.id": "{{pet_id}}"}},
    }


@pytest.mark.parametrize("ending", ["", ".json", "/status"])
def test_the_id_in_a_location_is_taken_without_what_follows_it(tmp_path, ending):
    create = {"post": operation(202, reply={"headers": {"Location": {}}})}
    first, read = steps(imported(tmp_path, {"/jobs": create, "/jobs/{id}" + ending: {"get": operation()}}))
    assert read["get"] == "/jobs/{{job_id}}" + ending
    for location in (f"/jobs/a.7{ending}", f"http://jobs/v1/jobs/a.7{ending}/?from=/x", "a.7"):
        assert re.search(first["save"]["job_id"]["regex"], location)[1] == "a.7"


@pytest.mark.parametrize(
    ("origin", "pointer", "is_changed"),
    [
        ("/orders", "/pet/id", False),
        ("/orders", "/pet_id", False),
        ("/pets", "/parent_id", False),
        ("/pets", "/number", True),
        ("/adoptions", "/id", True),
    ],
)
def test_what_a_link_leads_to_is_changed_only_if_the_journey_created_it(tmp_path, origin, pointer, is_changed):
    link = {"links": {"pet": {"operationId": "read", "parameters": {"id": f"$response.body#{pointer}"}}}}
    item = {"get": operation(200, PET, operationId="read"), "put": operation(200, takes=record(name=TEXT))}
    draft = imported(tmp_path, {origin: {"post": operation(201, reply=link)}, "/pets/{id}": item})
    assert "get /pets/{{pet_id}}" in lines(steps(draft))
    assert ("put /pets/{{pet_id}}" in lines(steps(draft))) == is_changed


def test_parents_and_things_that_a_body_names_are_created_first(tmp_path):
    paths = {
        "/shops/{id}": {"put": operation(201)},
        "/owners": {"post": operation(201, PET)},
        "/owners/{id}": {"delete": operation(204)},
        "/shops/{shop}/pets": {"post": operation(201, PET, record(owner_id=WHOLE))},
        "/shops/{shop}/pets/{id}": {"patch": operation()},
    }
    draft = imported(tmp_path, paths)
    journey = draft.sections["journeys"]["write-pet"]["steps"]
    pets = "/shops/{{new-shop}}/pets"
    assert lines(journey) == ["put /shops/{{new-shop}}", "post /owners", f"post {pets}", f"patch {pets}/{{{{pet_id}}}}"]
    assert journey[2]["json"] == {"owner_id": "{{owner_id}}"}
    assert lines(steps(draft, on=False)) == ["post /owners", "delete /owners/{{owner_id}}"]


def test_a_name_that_the_request_chose_is_read_back(tmp_path):
    paths = {"/users": {"post": operation(takes=record(username=TEXT))}, "/users/{username}": {"get": operation()}}
    create, read = steps(imported(tmp_path, paths))
    assert read["get"] == "/users/" + create["json"]["username"] == "/users/load{{serial}}"


def test_what_a_list_found_is_never_changed(tmp_path):
    paths = {
        "/pets": {"get": operation(200, PETS)},
        "/pets/{id}": {"put": operation()},
        "/pets/{id}/feed": {"post": operation()},
    }
    assert lines(steps(imported(tmp_path, paths))) == ["get /pets"]


CONFLICTS = {"responses": {"201": {}, "409": {}}}


@pytest.mark.parametrize(
    ("path", "method", "given", "reason"),
    [
        ("/pets", "delete", operation(), reasons.DESTRUCTIVE),
        ("/cache/flush", "get", operation(), reasons.DESTRUCTIVE),
        ("/jobs", "post", operation(operationId="purgeJobs"), reasons.DESTRUCTIVE),
        ("/jobs", "post", operation(takes=record(action={"enum": ["wipe"]})), reasons.DESTRUCTIVE),
        ("/settings", "put", operation(), reasons.OVERWRITES),
        ("/refunds", "post", operation(), reasons.OUTWARD),
        ("/go", "get", operation(parameters=[parameter("url", required=True)]), reasons.ADDRESS),
        ("/hooks", "post", operation(takes=record(callbackUrl=TEXT)), reasons.ADDRESS),
        ("/login", "post", operation(takes=record(password=TEXT)), reasons.CREDENTIAL),
        ("/pets/{id}", "get", operation(parameters=[parameter("id", WHOLE, "path", example=7)]), reasons.UNKNOWN_ID),
        ("/pets", "post", operation(takes=record(owner_id=WHOLE)), reasons.UNKNOWN_ID),
        ("/pets", "post", operation(takes=record(sku=TEXT | {"maxLength": 3})) | CONFLICTS, reasons.REPEATED),
        ("/pets", "post", operation(takes={"$ref": "missing.json"}), reasons.UNREAD),
        ("/pets", "post", operation(requestBody=content(PET, "application/xml")), reasons.OPAQUE_BODY),
        ("/events", "get", operation(reply=content(TEXT, "text/event-stream")), reasons.WAITS),
        ("/gone", "get", operation(410), reasons.NO_SUCCESS),
        ("/me", "get", operation(security=[{"undefined": []}]), reasons.UNKNOWN_AUTH),
    ],
)
def test_what_is_risky_or_unpredictable_is_off_and_explained(tmp_path, path, method, given, reason):
    draft = imported(tmp_path, EASY | {path: {method: given}})
    assert lines(steps(draft)) == ["get /easy"]
    assert f"Off: {reason}." in draft.comments.values()
    assert draft.summary == "OpenAPI 3.1.0 with 2 operations: 1 in 1 journey, 1 switched off, 0 left out."


def test_a_documented_redirect_is_expected_and_so_not_followed(tmp_path):
    get = {"responses": {"200": content(PET), "302": {}, "304": {}, "404": {}}}
    assert steps(imported(tmp_path, {"/a": {"get": get}}))[0]["expect"] == {"status": [200, 302]}


def test_a_list_gets_its_hard_requests(tmp_path):
    given = [parameter("q"), parameter("pageSize", WHOLE | {"maximum": 250}), parameter("page", WHOLE)]
    offered = content(record(items=PETS, total_pages=WHOLE))["content"] | {"text/csv": {}}
    easy, wide, empty, last, export = steps(
        imported(tmp_path, {"/pets": {"get": operation(reply={"content": offered}, parameters=given)}})
    )
    assert (wide["query"], empty["query"]) == ({"pageSize": 250, "q": "e"}, {"q": "zqxnomatch"})
    assert (easy["save"], last["query"]) == ({"list_end": "$.total_pages"}, {"page": "{{list_end}}"})
    assert (easy["headers"], export["headers"]) == ({"Accept": "application/json"}, {"Accept": "text/csv"})
    assert export["expect"] == {"status": 200, "headers": {"Content-Type": "text/csv"}}


@pytest.mark.parametrize(
    ("scheme", "sent"),
    [
        ({"type": "oauth2"}, {"auth": {"bearer": "{{env.API_TOKEN}}"}}),
        (
            {"type": "http", "scheme": "Basic"},
            {"auth": {"basic": {"user": "{{env.API_USER}}", "password": "{{env.API_PASSWORD}}"}}},
        ),
        ({"type": "apiKey", "in": "header", "name": "X-API-Key"}, {"headers": {"X-API-Key": "{{env.API_KEY}}"}}),
        ({"type": "apiKey", "in": "query", "name": "HOME"}, {"query": {"HOME": "{{env.API_HOME}}"}}),
        ({"type": "apiKey", "in": "cookie", "name": "sid"}, {"headers": {"Cookie": "sid={{env.API_SID}}"}}),
    ],
)
def test_credentials_come_from_the_environment(tmp_path, scheme, sent):
    draft = imported(tmp_path, EASY, security=[{"own": []}], components={"securitySchemes": {"own": scheme}})
    assert sent.items() <= steps(draft)[0].items()


def test_the_host_is_dropped_and_what_is_left_out_is_counted(tmp_path):
    paths = EASY | {"/old": {"get": operation(deprecated=True), "trace": operation()}, "/healthz": {"get": operation()}}
    draft = imported(tmp_path, paths, servers=[{"url": "https://api.shop.example/v1"}])
    assert lines(steps(draft)) == ["get /v1/easy"]
    assert "shop.example" not in repr(draft)
    assert list(draft.skipped.values()) == [1, 1, 1]


def test_a_document_without_operations_is_refused(tmp_path):
    with pytest.raises(PlanError, match="it has no operations"):
        imported(tmp_path, {})


def test_a_large_document_gives_a_plan_within_the_limits(tmp_path):
    wide = record(**{f"field{n}": TEXT | {"minLength": 50} for n in range(20)})
    paths = {}
    for n in range(300):
        paths[f"/things{n}"] = {"post": operation(201, PET, wide), "get": operation(200, PETS)}
        paths[f"/things{n}/{{id}}"] = {"get": operation(), "delete": operation()}
    draft = imported(tmp_path, paths)
    assert len(draft.sections["journeys"]) <= 60 and (tmp_path / "plan.yaml").stat().st_size < 200_000
    assert f"{draft.skipped.total():,} left out" in draft.summary


def test_schemas_that_would_take_for_ever_are_left_out(tmp_path):
    def ref(n):
        return {"$ref": f"#/components/schemas/{n}"}

    schemas = {f"b{n}": record(**dict.fromkeys("abcdefgh", ref(f"b{n + 1}"))) for n in range(10)}
    schemas |= {f"a{n}": {"allOf": [ref(f"a{n + 1}")] * 9} for n in range(30)} | {"a30": PET, "b10": TEXT}
    slow = TEXT | {"pattern": "^(a|aa)+$", "example": "a" * 200 + "!", "minLength": 10**9}
    bodies = [ref("a0"), ref("b0"), record(a=slow), record(a=TEXT | {"pattern": "((a{999}){999}){999}"})]
    paths = EASY | {f"/{n}": {"post": operation(takes=body)} for n, body in enumerate(bodies)}
    draft = imported(tmp_path, paths, components={"schemas": schemas})
    assert (lines(steps(draft)), draft.skipped.total()) == (["get /easy"], 4)


WHOLE_DOCUMENT = {
    "servers": [{"url": "/v1"}],
    "security": [{"key": []}],
    "components": {
        "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "Key"}},
        "schemas": {"Pet": record(id=WHOLE, name=TEXT | {"pattern": "a+", "example": "a"}, kind={"enum": ["a"]})},
    },
    "paths": {
        "/pets": {
            "post": operation(201, PET, {"oneOf": [{"$ref": "#/components/schemas/Pet"}]}, reply=LINK),
            "get": operation(200, PETS, parameters=[parameter("limit", WHOLE | {"maximum": 5}, required=True)]),
        },
        "/pets/{petId}": {
            "get": operation(200, PET, operationId="read", parameters=[parameter("h", PET, "header", required=True)]),
            "put": operation(requestBody=content(PET, "multipart/form-data"), tags=["pets"]),
        },
    },
}
WORDS = st.sampled_from(
    [
        *("$ref", "#", "#/paths", "type", "items", "allOf", "enum", "default", "example", "required", "minimum"),
        *("multipleOf", "pattern", "properties", "minItems", "array", "object", "path", "query", "cookie", "200"),
        *("{{", "{{env.HOME}}", "/{a}{b}", "/a/{", "/{{a}}", "//x", "\ud800", "\n", "\x00", "é", "(", "", "a b"),
    ]
)
JUNK = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


@settings(max_examples=100)
@given(st.randoms(use_true_random=True), st.lists(st.tuples(WORDS, JUNK), min_size=2, max_size=8))
def test_a_damaged_document_gives_a_valid_plan_or_a_clear_error(tmp_path, random, changes):
    document = json.loads(json.dumps(WHOLE_DOCUMENT))
    for word, junk in changes:
        node, key = random.choice(list(places(document)))
        if isinstance(node, list) or random.random() < 0.3:
            node[key] = junk
        else:
            node[word] = junk if random.random() < 0.6 else node[key]
    with suppress(PlanError):
        draft = imported(tmp_path, document.pop("paths"), **document)
        assert all(name.startswith("API_") for name in draft.variables)


@pytest.mark.parametrize(
    ("method", "path", "more", "is_on"),
    [
        ("post", "/admin/deleteall", {}, False),
        ("get", "/cache/clearall", {}, False),
        ("post", "/users/bulk", {"operationId": "bulkDeleteUsers"}, False),
        ("post", "/rpc", {"operationId": "Users_PurgeAll"}, False),
        ("post", "/db", {"summary": "Permanently deletes all data"}, False),
        ("post", "/users/bulk-update", {}, False),
        ("post", "/settings", {"operationId": "updateSettings"}, False),
        ("post", "/places", {"operationId": "Places_CreateBusStop", "summary": "Add a stop"}, True),
        ("get", "/deleted", {"operationId": "listDeleted"}, True),
        ("get", "/clearance", {}, True),
    ],
)
def test_a_harmful_verb_is_seen_wherever_a_name_has_it(tmp_path, method, path, more, is_on):
    draft = imported(tmp_path, EASY | {path: {method: operation(**more)}})
    assert f"{method} {path}" in lines(steps(draft, on=is_on))
