"""Each rule catches a planted defect, and clears its sound twin."""

import pytest

from loadproof.authoring.review import rules
from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import Requests, Timings
from loadproof.judge.latency import Circumstances, judge_latency
from loadproof.judge.metrics import METRICS
from loadproof.language.criteria import parse_criterion
from tests.running import ROOT


def step(text):
    return f"journeys: {{browse: {{steps: [{{name: order, {text}}}]}}}}"


def read(url, more=""):
    return step(f'get: "{url}", expect: {{has: $.id}}, {more}')


FAULT = "faults: [{name: freeze, type: pause, service: app, at: 5s, duration: 2s}]\n"
HEALTHY, ABORT = "healthy: [p95 < 1s]\n", "abort_if: [errors > 50% for 5s]\n"
FAULTED = FAULT + HEALTHY + ABORT
SPIKE = "load: {rate: 10/s, spike: {to: 5x, at: 5s, duration: 4s}}\n"
CROWD = "load: {users: 10, think: 1s}\n"
RAMP = "load: {stages: [{rate: 100/s, duration: 10s, ramp: true}]}\n"
SEARCH = "capacity: {min: 5/s, max: 10/s}\nhealthy: [p95 < 1s]\n"
RARE = "journeys: {rare: {weight: %s, steps: [{name: rare, get: /, expect: {contains: a}}]}}\n"

TWINS = [
    ("means-only", "require: [mean < 1s]", "require: [mean < 1s, p95 < 2s]"),
    ("means-only", "require: [journey_mean < 1s, min < 1s]", "require: [journey_mean < 1s]\nhealthy: [max < 2s]"),
    ("means-only", "require: mean < 1s", "require: mean < 1s\nslo: {objective: 99%, latency: 1s}"),
    ("no-latency-limit", "require: [errors < 1%]", "require: null\nprovisional: [p95 < 1s]"),
    ("no-latency-limit", "require: null", "require: null\ncompare: {baseline: {}}"),
    ("no-warmup", "load: {warmup: null}", "load: {warmup: null}\nsmoke: {}\nrequire: null"),
    ("no-warmup", "load: {warmup: 0}", SEARCH + "load: {warmup: 0}"),
    ("no-body-check", step("get: /, expect: {status: 200}"), step("get: /, save: {a: $.a}")),
    ("no-body-check", step("post: /"), step("post: /, expect: {status: 204}")),
    ("closed-load", "load: {users: 10}", CROWD),
    ("closed-load", "load: {users: 10}", "load: {users: 10}\ncompare: {baseline: {}, metric: throughput}"),
    ("closed-load", CROWD + "require: [p50 < 1s, throughput > 5/s]", "require: [p50 < 1s, throughput > 5/s]"),
    ("closed-load", "capacity: {max: 50}\n" + HEALTHY, "capacity: {max: 50/s}\n" + HEALTHY),
    ("hot-key", read("/orders/42"), read("/v2/orders")),
    ("hot-key", read("/orders/0b5c6a52-6f3e-4c57-9d58-3f1a3d5b7e11.json"), read("/shops/1/orders/{{id}}")),
    ("hot-key", read("/orders?user_id=7"), read("/orders?limit=7")),
    ("hot-key", read("/orders", "query: {userId: 7}"), read("/orders", 'query: {userId: "{{id}}"}')),
    ("hot-key", "data: {id: {int: [7, 7]}}", "data: {id: {int: [7, 8]}}"),
    ("hot-key", "data: {id: {int: null, choice: [1, 1, 1, 2]}}", "data: {id: {int: null, choice: [1, 2, 3]}}"),
    ("hot-key", "data: {id: {skew: 3}}", "data: {id: {order: zipf}}"),
    ("hot-key", "data: {id: {int: null, file: one.jsonl}}", "data: {id: {int: null, file: three.jsonl}}"),
    ("no-unhappy-path", "journeys: {lost: null}", "journeys: {browse: {weight: 4}}"),
    ("no-unhappy-path", "journeys: {lost: {weight: 0}}", "journeys: {lost: {weight: 2}}"),
    ("no-unhappy-path", "journeys: {browse: {weight: 9}}", "journeys: {browse: {weight: 9}}\nsmoke: {}\nrequire: null"),
    ("faults-without-healthy", FAULT + ABORT, FAULTED),
    ("faults-without-abort", FAULT + HEALTHY, FAULTED),
    ("secret-in-plan", "http: {auth: {bearer: abcd1234}}", 'http: {auth: {bearer: "{{env.TOKEN}}"}}'),
    ("secret-in-plan", "services: {app: {run: ./serve --token abc}}", "services: {app: {run: ./serve --token $T}}"),
    ("secret-in-plan", "services: {app: {env: {DB: 'pg://a:pw@b/c'}}}", "services: {app: {env: {USE_AUTH: true}}}"),
    (
        "secret-in-plan",
        "login: [{post: /in, json: {password: wrong}}]",
        "login: [{post: /in, json: {password: wrong}, expect: {status: 401}}]",
    ),
    ("never-measured", RARE % 0 + "require: [max(step=rare) < 1s]", RARE % 1 + "require: [max(step=rare) < 1s]"),
    ("never-measured", RARE % 0 + "require: [p50(journey=rare) < 1s]", RARE % 0),
    *(
        ("too-few-samples", f"{setting}{section}: ['{short} < 1s']", f"{setting}{section}: ['{enough} < 1s']")
        for setting, section, short, enough in (
            ("", "require", "p99.99", "p99.95"),  # 2,000 requests, of which the warm-up adds none.
            ("", "healthy", "p99.96", "p99.95"),
            ("", "provisional", "p99.9(step=missing)", "p99.9(step=order)"),
            ("", "require", "journey_p99.9(journey=lost)", "journey_p99.8(journey=lost)"),
            (RAMP, "require", "p99.9", "p99.8"),
            (FAULTED, "require", "p99.9(phase=baseline)", "p99.8(phase=baseline)"),
            (FAULTED, "require", "p99.6(phase=fault)", "p99.5(phase=fault)"),
            (FAULTED, "require", "p99.6(fault=freeze phase=fault)", "p99.6(fault=freeze)"),
            (FAULTED, "require", "p99.93(phase=after)", "p99.92(phase=after)"),
            (SPIKE, "require", "p99.6(phase=overload)", "p99.5(phase=overload)"),
            (SPIKE, "healthy", "p99", "p98"),
            (CROWD, "require", "p99.6", "p99.5"),
            (SEARCH, "require", "p99.9", "p99.8"),
            (SEARCH, "require", "cold_p99", "cold_p98"),
        )
    ),
    ("too-few-samples", "healthy: [p99.99 < 1s]", FAULT + ABORT + "healthy: [p99.99 < 1s]"),
]


@pytest.mark.parametrize(("rule", "defect", "twin"), TWINS, ids=[each[0] for each in TWINS])
def test_a_rule_catches_its_defect_and_clears_its_twin(rule, defect, twin, reviewed, tmp_path):
    (tmp_path / "one.jsonl").write_text("7\n7\n")
    (tmp_path / "three.jsonl").write_text("7\n8\n9\n")
    review = reviewed(defect)
    [remark] = review.remarks
    assert (remark.rule, remark.basis, remark.file) == (rule, "STATIC", str(tmp_path / "loadproof.yaml"))
    assert remark.line
    blocks = rule in ("means-only", "too-few-samples", "never-measured")
    assert review.verdict == ("NEEDS_WORK" if blocks else "AUTHORED")
    assert reviewed(twin).remarks == []


def test_every_rule_has_twins_and_is_in_the_docs():
    names = {each.name for each in vars(rules).values() if isinstance(each, rules.Rule)}
    assert names == {rule.name for rule in rules.RULES}
    assert names - {each[0] for each in TWINS} == {
        "gate-out-of-reach",
        "uncovered-operations",
    }  # In files of their own.
    assert [name for name in names if f"| `{name}` |" not in (ROOT / "docs/review.md").read_text()] == []


@pytest.mark.parametrize("count", [99, 100])
def test_samples_are_too_few_exactly_when_the_judge_says_so(count, reviewed):
    quick = Histogram()
    quick.add(1.0, count)
    requests = Requests({"good": count}, Timings(good=quick), Timings(good=quick))
    ruling = judge_latency(parse_criterion("p99 < 1s", METRICS), requests, Circumstances(Histogram()))
    review = reviewed(f"load: {{rate: 1/s, duration: {count}s}}\nrequire: [p99 < 1s]")
    assert (review.verdict == "AUTHORED") == (ruling.outcome == "pass") == (count == 100)


def test_what_tests_share_is_said_once_and_the_rest_names_its_tests(reviewed):
    tests = "tests: {a: {}, b: {load: {warmup: 1s}}, c: {repeats: 2}}"
    review = reviewed("load: {warmup: null}\njourneys: {lost: null}", tests)
    assert [(each.rule, each.tests) for each in review.remarks] == [("no-warmup", ("a", "c")), ("no-unhappy-path", ())]
    assert [(each.text, each.outcome, each.tests) for each in review.criteria] == [("p95 < 200ms", "NOT RUN", ())]


def test_samples_that_depend_on_the_service_are_said_to_be_uncounted(reviewed):
    review = reviewed("load: {users: 1}\nrequire: [p99.99 < 1s]")
    assert review.verdict == "AUTHORED"
    assert any("enough samples" in text and "p99.99" in text for text in review.not_reviewed)
