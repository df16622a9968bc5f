import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, FormatChecker

from loadproof.language.templates import parse_template, render, whole_field
from tests.authoring.from_document.documents import TEXT, WHOLE, imported, operation, parameter, record, steps

DRAWN = {"uuid": "0e0f8d0c-1111-4222-8333-444455556666", "serial": 999999999999, "number": 100000000}
NAMED = {
    "Cat": record(kind=TEXT, lives=WHOLE),
    "Dog": record(kind=TEXT, bark=TEXT),
    "Tree": record(children={"type": "array", "items": {"$ref": "#/components/schemas/Tree"}}),
    "List": record(next={"oneOf": [{"$ref": "#/components/schemas/List"}, {"type": "null"}]}),
}
CAT, DOG, TREE, LIST = ({"$ref": f"#/components/schemas/{name}"} for name in NAMED)


def filled(value):
    if isinstance(value, dict):
        return {filled(key): filled(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(filled, value))
    if not isinstance(value, str):
        return value
    field = whole_field(parse_template(value))
    return field.lookup(DRAWN) if field else render(value, DRAWN)


def body(folder, schema):
    draft = imported(folder, {"/a": {"post": operation(takes=schema)}}, components={"schemas": NAMED})
    return filled((steps(draft) or steps(draft, on=False))[0]["json"])


def assert_valid(folder, schema):
    whole = schema | {"components": {"schemas": NAMED}}
    Draft202012Validator(whole, format_checker=FormatChecker()).validate(body(folder, schema))


@pytest.mark.parametrize(
    "schema",
    [
        *({"type": "string", "format": form} for form in ("date", "date-time", "email", "uuid", "ipv4", "ipv6")),
        *(
            {"type": "string", "pattern": pattern}
            for pattern in (r"^[A-Z]{3}-\d{4}$", r"^(ab|cd)+\.x?$", r"^[^a-z]\w+$", r"^(?=.*[A-Z])(?=.*\d).{8,}$")
        ),
        {"type": "string", "pattern": "^[a-f]+$", "minLength": 20, "maxLength": 20},
        {"type": "string", "pattern": r"^\d+$"},
        {"type": "string", "maxLength": 2, "example": "too long"},
        {"type": "string", "example": "{{env.HOME}} {{{"},
        {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 7, "default": 3},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.5},
        {"type": "integer", "maximum": -5},
        {"type": "array", "items": {"enum": ["a", "b", "c"]}, "minItems": 3, "uniqueItems": True},
        {"type": "array", "prefixItems": [WHOLE, TEXT], "items": False},
        {"allOf": [CAT, {"properties": {"lives": {"minimum": 9}}}, record(age=WHOLE)]},
        {"oneOf": [{"type": "integer"}, {"type": "integer", "maximum": 2}]},
        {"anyOf": [{"type": "null"}, DOG]},
        {"type": "string", "not": {"const": "sample"}},
        {"type": "object", "minProperties": 1, "additionalProperties": WHOLE},
        {"const": {"a": [1, "{{"]}},
        TREE,
        LIST,
    ],
    ids=json.dumps,
)
@pytest.mark.parametrize("name", ["field", "name"])
def test_a_value_is_valid(tmp_path, name, schema):
    assert_valid(tmp_path, record(**{name: schema}))


SATISFIABLE = st.recursive(
    st.builds(lambda a, b: TEXT | {"minLength": a, "maxLength": a + b}, st.integers(0, 50), st.integers(0, 50))
    | st.builds(
        lambda low, step: WHOLE | {"minimum": low, "maximum": low + step, "multipleOf": step},
        st.integers(-99, 99),
        st.integers(1, 9),
    )
    | st.builds(lambda texts: {"enum": texts}, st.lists(st.text("a{}1 "), min_size=1, max_size=3)),
    lambda inner: (
        st.builds(lambda item, count: {"type": "array", "items": item, "minItems": count}, inner, st.integers(0, 2))
        | st.builds(lambda parts: record(**parts), st.dictionaries(st.sampled_from(["a", "name", "id", "url"]), inner))
        | st.builds(lambda one, other: {"anyOf": [one, other]}, inner, inner)
    ),
    max_leaves=5,
)


@given(SATISFIABLE)
def test_any_schema_that_can_be_met_is_met(tmp_path, schema):
    assert_valid(tmp_path, record(field=schema))


def test_examples_lead_and_read_only_fields_stay_out(tmp_path):
    schema = record(id=WHOLE | {"readOnly": True}, size=WHOLE | {"default": 5}, colour={"enum": ["red", "blue"]})
    schema["properties"] |= {"note": TEXT | {"example": "hello"}, "unshown": TEXT}
    schema["example"] = {"id": 7, "colour": "blue"}
    assert body(tmp_path, schema) == {"size": 5, "colour": "blue", "note": "hello"}


def test_a_read_only_field_may_be_required_by_another_part(tmp_path):
    schema = {
        "allOf": [{"properties": {"id": WHOLE | {"readOnly": True}, "size": WHOLE}}, {"required": ["id", "size"]}]
    }
    assert body(tmp_path, schema) == {"size": 1}


def test_a_discriminator_gets_the_value_of_its_branch(tmp_path):
    schema = {"oneOf": [CAT, DOG], "discriminator": {"propertyName": "kind", "mapping": {"feline": CAT["$ref"]}}}
    assert body(tmp_path, schema) == {"kind": "feline", "lives": 1}


def test_examples_are_scrubbed(tmp_path):
    private = {
        "contact": "ada@lovelace.org",
        "phone": "4159871234",
        "card": "4012 8888 8888 1881",
        "password": "hunter2hunter2",
        "note": "ghp_abcdefghijklmnopqrstuvwxyz",
        "picture": "https://cdn.lovelace.org/a.png",
    }
    for schema in (record(**dict.fromkeys(private, TEXT)), {"type": "object"}):
        sent = body(tmp_path, schema | {"example": private})
        assert sent["contact"].endswith("@example.com")
        assert not [text for text in private.values() if text in (tmp_path / "plan.yaml").read_text()]


LIST_OF_TWO = {"type": "array", "items": WHOLE, "minItems": 2, "uniqueItems": True}
PAIR = record(x=WHOLE, y={"const": "a/b"})


@pytest.mark.parametrize(
    ("place", "schema", "style", "explode", "expected"),
    [
        ("query", LIST_OF_TWO, "form", True, {"query": {"p": ["1", "2"]}}),
        ("query", LIST_OF_TWO, "form", False, {"query": {"p": "1,2"}}),
        ("query", LIST_OF_TWO, "pipeDelimited", False, {"query": {"p": "1|2"}}),
        ("query", PAIR, "deepObject", True, {"query": {"p[x]": "1", "p[y]": "a/b"}}),
        ("query", PAIR, "form", True, {"query": {"x": "1", "y": "a/b"}}),
        ("header", PAIR, "simple", True, {"headers": {"p": "x=1,y=a/b"}}),
        ("cookie", WHOLE, "form", False, {"headers": {"Cookie": "p=1"}}),
        ("path", PAIR, "simple", False, {"get": "/a/x,1,y,a%2Fb"}),
        ("path", LIST_OF_TWO, "label", True, {"get": "/a/.1.2"}),
        ("path", LIST_OF_TWO, "matrix", True, {"get": "/a/;p=1;p=2"}),
    ],
)
def test_parameters_are_written_in_their_style(tmp_path, place, schema, style, explode, expected):
    get = operation(parameters=[parameter("p", schema, place, style=style, explode=explode, required=True)])
    draft = imported(tmp_path, {"/a/{p}" if place == "path" else "/a": {"get": get}})
    assert expected.items() <= (steps(draft) or steps(draft, on=False))[0].items()
