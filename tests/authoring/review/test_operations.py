import json

import pytest

from loadproof.language.problems import PlanError

ANSWER = {"responses": {"200": {"description": "fine"}}}


@pytest.fixture
def document(tmp_path):
    def write(*operations, name="api.json", base="/"):
        paths = {}
        for method, path in map(str.split, operations):
            paths.setdefault(path, {})[method.lower()] = ANSWER
        whole = {"info": {"title": "a", "version": "1"}, "servers": [{"url": base}], "paths": paths, "openapi": "3.0.3"}
        (tmp_path / name).write_text(json.dumps(whole))
        return tmp_path / name

    return write


def test_an_operation_that_no_step_calls_is_advice_until_some_test_calls_it(reviewed, document):
    document("GET /orders/{id}", "GET /orders/new", "DELETE /orders/{id}")
    review = reviewed()
    assert (review.verdict, [each.rule for each in review.remarks]) == ("AUTHORED", ["uncovered-operations"])
    assert sorted(review.operations.uncovered) == ["DELETE /orders/{id}", "GET /orders/new"]
    more = "tests: {a: {}, b: {teardown: [{delete: /orders/3}, {get: '/orders/new/?draft=1'}]}}"
    assert reviewed(more).remarks == []


def test_a_request_covers_only_the_operation_that_it_is_routed_to(reviewed, document):
    document("GET /{page}", "GET /login", "GET /orders/{id}")
    assert reviewed("login: [{get: /login}]").operations.uncovered == ["GET /{page}"]


@pytest.mark.parametrize(("target", "covered"), [("http://localhost/v1", 1), ("{{env.URL}}", 1), ("app", 0)])
def test_the_base_path_can_be_in_the_target(target, covered, reviewed, document):
    document("GET /orders/{id}", base="/v1")
    assert len(reviewed(f"target: '{target}'").operations.covered) == covered


def test_among_several_documents_one_must_be_named(reviewed, document):
    document("GET /a")
    other = document("GET /b", name="other.json")
    review = reviewed()
    assert review.operations is None
    assert "api.json, other.json" in review.not_reviewed[-1]
    assert reviewed(openapi=other).operations.uncovered == ["GET /b"]


def test_a_broken_document_is_an_error_only_if_it_was_named(reviewed, tmp_path):
    (broken := tmp_path / "api.yaml").write_text("openapi: 3.0.0\npaths: [{")
    assert "api.yaml" in reviewed().not_reviewed[-1]
    for path in (broken, tmp_path / "absent.yaml"):
        with pytest.raises(PlanError, match=path.name):
            reviewed(openapi=path)
