"""Any input gives a plan that passes its checks, or a refusal of the file."""

import copy

from hypothesis import given
from hypothesis import strategies as st

from loadproof.language.problems import PlanError
from tests.authoring.from_recording.recordings import drafted, entry
from tests.authoring.from_recording.test_har import BEARER, LOGIN
from tests.authoring.from_recording.test_postman import item, keyed

PIECES = [
    *"'\"\\^$`{}()[]<>;&|#%=@:/?, \n\t\0\xe9\ufdd0",
    *("{{", "}}", "{{a}}", "$'", "\\x", "\\ud800", "%ff", "%EF%B7%90", "$A", "A=", "http://", "shop.test", "/1", "a=1"),
    *(" -H ", " -d ", " -F ", " -u ", " -b ", " -X ", " -G ", " -T ", " --json ", "\ncurl ", "password", '{"a":1}'),
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
VALUES = st.one_of(
    TEXT, TEXT, st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | TEXT, st.lists, max_leaves=3)
)
HAR = {
    "log": {
        "entries": [
            entry("GET /", 302, headers={"Location": "/a", "Set-Cookie": "sid=1"}, at=0),
            entry("GET /a", reply='<input type="hidden" name="csrf" value="x">', sent={"Cookie": "a=1"}, at=1),
            LOGIN,
            entry("POST /users/7?a=1", form={"csrf": "x"}, sent=BEARER, at=2),
        ]
    }
}
URL = {"raw": "{{a}}/b?c=1", "host": ["{{a}}"], "path": [":b"], "query": keyed(c="1"), "variable": keyed(b="1")}
COLLECTION = {
    "variable": keyed(a="shop.test"),
    "auth": {"type": "basic", "basic": keyed(username="a", password="b")},
    "item": [
        {"name": "F", "item": [item("A", "POST", URL, ["pm.globals.set('x', pm.response.json().x)"])]},
        item(
            "B",
            "PUT",
            "{{a}}/{{x}}",
            [],
            [{"code": 200, "body": "{}"}],
            header=keyed(a="1"),
            body={"mode": "raw", "raw": "{}"},
        ),
        item("C", "PUT", "{{a}}", body={"mode": "formdata", "formdata": keyed(a="1")}),
    ],
}


def places(value):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield value, key
        yield from places(child)


@st.composite
def damaged(draw, document):
    document = copy.deepcopy(document)
    for _ in range(draw(st.integers(1, 4))):
        every = list(places(document))
        holder, key = every[draw(st.randoms(use_true_random=True)).randrange(len(every))]
        value = draw(VALUES)
        both_text = isinstance(value, str) and isinstance(holder[key], str) and draw(st.booleans())
        holder[key] = holder[key] + value if both_text else value
    return document


def plan_or_refusal(factory, kind, content):
    try:
        assert drafted(factory.mktemp("fuzz"), kind, content).sections["journeys"]
    except PlanError as error:
        assert [problem for problem in error.problems if problem.source == "plan"] == []


@given(document=damaged(HAR))
def test_har(tmp_path_factory, document):
    plan_or_refusal(tmp_path_factory, "har", document)


@given(document=damaged(COLLECTION))
def test_postman(tmp_path_factory, document):
    plan_or_refusal(tmp_path_factory, "postman", document)


@given(start=st.sampled_from(["curl ", "curl shop.test/", 'curl ^"shop.test^" ']), rest=TEXT)
def test_curl(tmp_path_factory, start, rest):
    plan_or_refusal(tmp_path_factory, "curl", start + rest)
