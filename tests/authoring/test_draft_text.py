from hypothesis import example, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from loadproof.authoring.draft import Draft
from loadproof.authoring.writing import draft_text
from loadproof.plan.parsing import parse_value
from loadproof.plan.tree import Plain

AWKWARD = [*"#:-?,[]{}&*!|>'\"%@`\\ \t\n\r\x85\u2028\ufeff\x1a\0~=.0a", "<<", "null", "true", "1e3", "0x1", "---", "{{"]
TEXT = st.text(max_size=20) | st.lists(st.sampled_from(AWKWARD), max_size=5).map("".join)
SCALARS = TEXT | st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(SCALARS, lambda below: st.lists(below, max_size=3) | st.dictionaries(TEXT, below, max_size=3))


def typed(node):
    if isinstance(node, dict):
        return {key: typed(value) for key, value in node.items()}
    if isinstance(node, list):
        return [typed(value) for value in node]
    return node.typed() if isinstance(node, Plain) else node


def places(node, keys=()):
    yield keys
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield from places(value, (*keys, key))


@settings(max_examples=200)
@given(st.dictionaries(TEXT, VALUES, min_size=1, max_size=3), TEXT, st.integers(1, 4))
@example({"a": [{"k" * 2000: {"b": ["0123", "1.10", "no", "12:30", "2024-01-01"]}}], "k" * 2000: 1}, "x\ny: 1", 1)
def test_any_values_read_back_the_same_whatever_their_comments(sections, comment, every):
    text = draft_text(Draft(sections, dict.fromkeys(list(places(sections))[every - 1 :: every], comment)))
    root, problems = parse_value(text, "plan")
    assert (repr(typed(root)), problems) == (repr(sections), [])
    assert YAML(typ="safe", pure=True).load(text) == sections


def test_comments_stand_with_what_they_explain():
    steps = [{"get": "/a/{{id}}", "expect": {"status": 200}}, {"post": "/a", "body": 'say "hi"'}]
    comments = {(): "Top", ("load",): "Light", ("journeys", "a", "steps", 1): "Writes", ("gone", 3): "Unseen"}
    assert draft_text(Draft({"journeys": {"a": {"steps": steps}}, "load": {"rate": "1/s"}}, comments)) == (
        "# Top\n\njourneys:\n  a:\n    steps:\n"
        "      - get: /a/{{id}}\n        expect: {status: 200}\n"
        '      # Writes\n      - post: /a\n        body: say "hi"\n'
        "\nload: {rate: 1/s}   # Light\n"
    )
