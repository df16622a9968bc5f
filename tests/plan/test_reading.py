import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadproof import PlanError, read_plan
from loadproof.plan.parsing import parse_value
from loadproof.plan.writing import plan_text
from tests.running import ROOT

PLAN = """\
target: http://127.0.0.1:1
journeys:
  browse:
    steps:
      - name: checkout
        get: /
load: {rate: 5/s, duration: 1s}
"""


def test_a_message_has_file_line_key_cause_and_fix(problems):
    assert problems(PLAN + "require:\n  - p99(step=chekout) < 1s\n") == [
        'p.yaml:9: require[0]: no step is named "chekout". Did you mean "checkout"? Steps: checkout.'
    ]


def test_problems_of_every_kind_come_at_once_and_none_causes_another(problems):
    found = problems("""\
services:
  app:
    rnu: server
    needs: [db]
data:
  id: {int: [1, 5]}
  people: {file: nobody.csv}
journeys:
  browse:
    steps:
      - get: /{{idd}}
        expct: {status: okay}
      - {get: /a, post: /b}
      - get: http://example.test/
load: {rate: 200, duration: 1s}
require:
  - p99(step=nope) < 1s
  - errors < 1
colour: blue
""")
    expected = [
        ("3", 'Did you mean "run"'),
        ("4", 'no service is named "db"'),
        ("7", "nobody.csv"),
        ("11", 'Did you mean "id"'),
        ("12", 'Did you mean "expect"'),
        ("12", '"okay" is not a status'),
        ("13", "get and post exclude each other"),
        ("14", "--allow example.test"),
        ("15", "needs a unit, such as 200/s"),
        ("17", 'no step is named "nope"'),
        ("18", "needs a unit, such as 1%"),
        ("19", 'no key is named "colour"'),
    ]
    assert len(found) == len(expected), "\n".join(found)
    for text, (line, words) in zip(found, expected, strict=True):
        assert text.startswith(f"p.yaml:{line}: ")
        assert words in text


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("load: {users: 1}", '"load" is already set on line 7'),
        ("services: {a: {run: x, needs: b}, b: {run: x, needs: a}}", "so none can start"),
        ("services: {a: {ready: /}}", '"run" is missing'),
        ("services: {a: {run: 'x {{services.b.port}}'}}", 'no service is named "b"'),
        ("http: {headers: {X: '{{env.NO_SUCH_VARIABLE}}'}}", "NO_SUCH_VARIABLE is not set"),
        ("http: {headers: {Content-Length: 5}}", "frames the body itself"),
        ("http: {tls: {ca: none.pem}}", "cannot be read"),
        ("teardown: [{delete: '/{{id}}'}]", "save it in an earlier step"),
        ("data: {id: {int: [5, 1]}}", "Swap them"),
        ("data: {env: {uuid: true}}", "built in"),
        ("require: ['p99(phase=fault) < 1s']", 'no phase is named "fault"'),
        ("require: ['rss_peak < 1GiB']", "Add services"),
        ("require: ['errors < 1% for 5s']", "belongs to abort_if"),
        ("abort_if: ['unsent > 5']", "known only at the end"),
        ("waive: {run-completed: hurry}", "no gate"),
        ("waive: {cleaned-up: ''}", "Say why"),
        ("accept: {long-tale: fine}", 'Did you mean "long-tail"'),
        ("environment: production", "--approve"),
        ("name: !!python/object/apply:os.getcwd x", "means nothing in a plan"),
        ("---\nname: second", "a second document"),
        ("name: x\n\tallow: y", "no tab"),
    ],
)
def test_a_mistake_gives_one_problem(problems, addition, message):
    [problem] = problems(PLAN + addition)
    assert message in problem
    assert problem.startswith(("p.yaml:8: ", "p.yaml:9: "))


@pytest.mark.parametrize("value", ["{{path}}", "{{base}}/orders"])
def test_an_unquoted_template_is_shown_quoted(problems, value):
    [problem] = problems(PLAN.replace("get: /", f"get: {value}"))
    assert problem.startswith("p.yaml:6: ")
    assert problem.endswith(f'get: "{value}"')


def test_text_keeps_its_source_and_json_gets_its_types(read):
    step = """post: /
        headers: {A: 0123456, B: 1.10, C: no, D: true}
        json: [1.10, no, '7', 007, null, true]"""
    checked = read(PLAN.replace("get: /", step))
    for plan in (checked.plan, read(plan_text(checked.tree)).plan):
        [step] = plan.journeys["browse"].steps
        assert step.headers == {"A": "0123456", "B": "1.10", "C": "no", "D": "true"}
        assert step.document == [1.1, "no", "7", "007", None, True]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: "---\n# note\n" + text + "\n\n...\n",
        lambda text: json.dumps(parse_value(text, "p")[0], indent="\t"),
    ],
)
def test_a_plan_as_editors_save_it_is_the_same_plan(read, save):
    text = PLAN + "name: Größe\n"
    assert read(save(text)).plan == read(text).plan


def test_anchors_and_merges_work(read):
    plan = read(PLAN.replace("browse:", "browse: &b").replace("load:", "  more: {<<: *b, weight: 2}\nload:")).plan
    assert (plan.journeys["more"].weight, plan.journeys["more"].steps) == (2, plan.journeys["browse"].steps)


LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAN + "#" * 2**20, "over the limit of 1 MiB"),
        ("a: " + "[" * 200_000, "deeper than 40"),
        (LAUGHS, "50,000 values"),
        ("a: &a x\nb: [" + "*a, " * 600 + "]", "more than 500 aliases"),
        ("a: &a [*a]", "no finished anchor"),
        ("a0: &a0 x\n" + "".join(f"a{n}: &a{n} [[*a{n - 1}]]\n" for n in range(1, 200)), "deeper than 40"),
    ],
    ids=["size", "depth", "expansion", "aliases", "circle", "depth by aliases"],
)
def test_a_plan_past_a_limit_is_refused(problems, content, message):
    [problem] = problems(content)
    assert message in problem


def test_overrides_merge_maps_replace_lists_and_remove_with_null(read):
    plan = read(
        PLAN + "require: [p99 < 1s, p50 < 1s]\nhttp: {headers: {A: a, B: b}}\n",
        overrides=[
            "load.users=3",
            "require=[max < 1s]",
            "http.headers.A=null",
            "http.headers.C=a: #1",
            "journeys.browse.steps[0].get=/other",
        ],
    ).plan
    assert (plan.load.users, plan.load.rate, plan.load.duration) == (3, None, 1)
    assert (plan.require, plan.http.headers) == (("max < 1s",), {"B": "b", "C": "a: #1"})
    assert (plan.journeys["browse"].steps[0].name, plan.journeys["browse"].steps[0].get) == ("checkout", "/other")


def test_a_mistake_in_a_flag_is_blamed_on_the_flag(problems):
    found = problems(PLAN, overrides=["load.rat=5/s", "nonsense"], require=["p99 < 5"], only=["x"], allow=["*"])
    assert sorted(text.partition(":")[0] for text in found) == ["--allow", "--only", "--require", "--set", "--set"]


@pytest.mark.parametrize(
    "tests",
    [
        "tests:\n  calm:\n  steep: {load: {stages: [{users: 2, duration: 3s}]}}",
        "tests:\n  - name: calm\n  - {name: steep, load: {stages: [{users: 2, duration: 3s}]}}",
    ],
)
def test_each_test_is_a_whole_plan_and_flags_win_over_it(read, tests):
    calm, steep = (each.plan for each in read(PLAN + tests, overrides=["load.timeout=2s"], require=["max < 9s"]).tests)
    assert (calm.name, calm.load.rate, calm.load.timeout) == ("calm", 5, 2)
    assert (steep.load.rate, steep.load.duration, steep.load.stages[0].users) == (None, None, 2)
    assert calm.require == steep.require == ("max < 9s",)


def test_a_mistake_in_one_test_names_it(problems):
    [problem] = problems(PLAN + "tests:\n  calm:\n  steep:\n    load: {rate: fast}\n")
    assert problem.startswith("p.yaml:11: load.rate: ")
    assert problem.endswith("(In tests: steep.)")


def test_reading_alone_does_not_ask_for_leave(tmp_path):
    (tmp_path / "p.yaml").write_text(PLAN.replace("127.0.0.1:1", "example.test"))
    assert read_plan(tmp_path / "p.yaml").target == "http://example.test"


def places(node, keys=()):
    items = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in items:
        yield (*keys, key)
        yield from places(child, (*keys, key))


DEMO = json.dumps(parse_value((ROOT / "src/loadproof/demo/plan.yaml").read_text(), "demo")[0])
junk = st.recursive(
    st.sampled_from([None, True, -1, 1e300, "", "x", "{{", "{{x.y}}", "1s", "$[", "http://[", "\0", "unix:"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["x", "get", "file", "json"]), inner),
    max_leaves=3,
)


@settings(max_examples=250)
@given(st.sampled_from(list(places(json.loads(DEMO)))), junk)
def test_any_damage_to_a_plan_gives_a_plan_or_problems_with_lines(read, keys, value):
    node = plan = json.loads(DEMO)
    for key in keys[:-1]:
        node = node[key]
    node[keys[-1]] = value
    try:
        assert read(json.dumps(plan)).plan.load
    except PlanError as error:
        assert all(problem.message.endswith((".", "?")) and problem.source == "p.yaml" for problem in error.problems)
