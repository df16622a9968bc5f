import json

import pytest
from jsonschema import Draft202012Validator

from loadproof import PlanError
from loadproof.formats.openapi import read_api


def read(folder, document):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "api.json").write_text(json.dumps(document))
    return read_api(folder / "api.json")


def posting(schema, **more):
    body = {"content": {"application/json": {"schema": schema}}}
    return {"openapi": "3.0.3", "paths": {"/a": {"post": {"requestBody": body}}}} | more


def validator(api):
    return Draft202012Validator(api.standalone(api.operations[0].body.media[0].schema))


def test_swagger_and_openapi_give_the_same_operation(tmp_path):
    ids, pet = {"type": "array", "items": {"type": "integer"}}, {"type": "object", "required": ["name"]}
    old = {
        "parameters": [
            {"name": "ids", "in": "query", "collectionFormat": "pipes", **ids},
            {"name": "pet", "in": "body", "required": True, "schema": pet},
        ],
        "responses": {"201": {"schema": pet}},
    }
    new = {
        "parameters": [{"name": "ids", "in": "query", "style": "pipeDelimited", "schema": ids}],
        "requestBody": {"required": True, "content": {"application/json; charset=utf-8": {"schema": pet}}},
        "responses": {"201": {"content": {"application/json": {"schema": pet}}}},
    }
    one = read(tmp_path, {"swagger": 2.0, "basePath": "/v1/", "paths": {"/pets/{id}": {"put": old}}})
    other = read(tmp_path, {"openapi": "3.1.0", "servers": [{"url": "/v1"}], "paths": {"/pets/{id}": {"put": new}}})
    assert one.operations == other.operations
    assert (one.operations[0].method, one.operations[0].path) == ("PUT", "/v1/pets/{id}")


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("https://u:p@api.example.com:8443/v1/", "/v1/a"),
        ("{scheme}://{host}/{base}", "/v2/a"),
        ("//api.example.com", "/a"),
        ("api.example.com/v1", "/v1/a"),
        ("localhost:8000", "/a"),
        ("./v1.2", "/v1.2/a"),
    ],
)
def test_a_server_gives_its_path_and_never_its_host(tmp_path, url, path):
    server = {"url": url, "variables": {"base": {"default": "v2"}, "host": {"default": "api.example.com"}}}
    api = read(tmp_path, posting({}, servers=[server]))
    assert api.operations[0].path == path
    assert "example.com" not in repr(api)


def test_circular_schemas_of_3_0_become_valid_json_schema(tmp_path):
    size = {"type": "integer", "minimum": "0", "exclusiveMinimum": True, "nullable": True, "required": True}
    node = {"properties": {"size": size, "next": {"$ref": "#/components/schemas/Node"}}}
    check = validator(read(tmp_path, posting(node["properties"]["next"], components={"schemas": {"Node": node}})))
    Draft202012Validator.check_schema(check.schema)
    assert check.is_valid({"next": {"size": None, "next": {"size": 1}}})
    assert not check.is_valid({"next": {"next": {"size": 0}}})


def test_references_reach_other_files_of_the_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "common").mkdir()
    (tmp_path / "common/a b.yaml").write_text("Pet: {properties: {age: {$ref: 'age.yml'}}}")
    (tmp_path / "common/age.yml").write_text("type: integer")
    check = validator(read(tmp_path / "spec", posting({"$ref": "../common/a%20b.yaml#/Pet"})))
    assert check.is_valid({"age": 1}) and not check.is_valid({"age": "old"})


@pytest.mark.parametrize("reference", ["../out.json", "{outside}", "link.json", ".hid/a.json", "a.txt", "file:a.json"])
def test_references_reach_no_other_file(tmp_path, reference):
    spec = tmp_path / "spec"
    (spec / ".hid").mkdir(parents=True)
    for file in (tmp_path / "out.json", spec / ".hid/a.json", spec / "a.txt", spec / "a.json"):
        file.write_text('{"default": "private"}')
    (spec / "link.json").symlink_to(tmp_path / "out.json")
    api = read(spec, posting({"$ref": reference.format(outside=tmp_path / "out.json")}))
    assert "private" not in repr(api.schemas)
    assert sum(api.unread.values()) == 1


def test_a_remote_reference_is_not_fetched(tmp_path, server):
    api = read(tmp_path, posting({"$ref": f"{server.url}/pet.json"}))
    assert "never fetched" in next(iter(api.unread))
    assert server.count("/pet.json") == 0


def test_a_loop_of_references_is_noted(tmp_path):
    api = read(tmp_path, {"openapi": "3.0.0", "paths": {"/a": {"$ref": "#/paths/~1a"}, "/b": {"get": {}}}})
    assert [each.path for each in api.operations] == ["/b"]
    assert api.unread == {"a $ref that leads only to other $refs": 1}


def test_references_cannot_multiply_a_document(tmp_path):
    item = {"get": {"tags": ["a"] * 2000}}
    with pytest.raises(PlanError, match="over the limit of 500,000"):
        read(tmp_path, {"openapi": "3.0.0", "x": item, "paths": {f"/{n}": {"$ref": "#/x"} for n in range(1000)}})


@pytest.mark.parametrize(("document", "message"), [([], "not an API document"), ({"swagger": "1.2"}, "not supported")])
def test_other_documents_are_refused(tmp_path, document, message):
    with pytest.raises(PlanError, match=message):
        read(tmp_path, document)


def test_form_fields_of_swagger_become_a_body(tmp_path):
    post = {"parameters": [{"name": "photo", "in": "formData", "type": "file", "required": True}]}
    (media,) = read(tmp_path, {"swagger": "2.0", "paths": {"/a": {"post": post}}}).operations[0].body.media
    assert (media.type, media.schema["required"]) == ("multipart/form-data", ["photo"])
