"""`compare:` through the command line, against real builds."""

import json
import signal
import sys

import pytest

from tests.running import ROOT, plan_for


def comparing(baseline, candidate, *, more=None, **settings):
    def build(name, env):
        return {"app": {"env": {"BUILD": name, "DIARY": "diary", **env}}}

    services = build("candidate", candidate)
    services["app"]["run"] = [sys.executable, str(ROOT / "tests/programs/build.py")]
    compare = {"baseline": {"services": build("baseline", baseline)}, "metric": "p50", **settings}
    plan = plan_for("app", "/{{id}}", services=services, data={"id": {"int": [1, 10**9]}}, compare=compare)
    return plan | (more or {})


def diary(loadproof):
    """Each start of a build, with the paths that it was asked for."""
    lines = [line.split() for line in (loadproof.folder / "diary").read_text().splitlines() if line]
    return [(name, set(paths)) for name, *paths in lines]


def test_a_build_30_percent_slower_is_a_regression(loadproof):
    ran = loadproof.run(comparing({"DELAY": 0.2}, {"DELAY": 0.26})).ended(1)
    assert [(each["kind"], each["severity"]) for each in ran.result["findings"]] == [("regression", "high")]
    assert ran.metrics["change_low"] < ran.metrics["change"] < ran.metrics["change_high"]
    assert ran.metrics["change"] == pytest.approx(0.3, abs=0.05)
    assert ran.part(metric="cpu_per_request").keys() >= {"baseline", "candidate", "change"}
    assert "services.app.env.DELAY: 0.2" in ran.out

    builds, paths = zip(*diary(loadproof), strict=True)
    assert builds == ("baseline", "candidate", "candidate", "baseline") * 3
    assert paths[0::2] == paths[1::2]
    assert len(set(map(frozenset, paths))) == 6
    assert json.loads(loadproof("report", "--json").out) == ran.result


def test_a_faster_build_passes_though_the_baseline_breaks_its_criteria(loadproof):
    plan = comparing({"DELAY": 0.5}, {"DELAY": 0.1}, pairs=3, more={"require": ["change < -20%", "p50 < 400ms"]})
    assert loadproof.run(plan).ended(0).criterion("change < -20%")["reason"].startswith("improvement")


def test_twice_the_pairs_run_if_it_cannot_tell(loadproof):
    plan = comparing({"DELAY": 0.02}, {"DELAY": 0.02}, pairs=2)
    # Each side's runs take turns at being slow, which no number of pairs can settle.
    plan["services"]["app"]["run"] = [
        "sh",
        "-c",
        'DELAY=0.$((1 + $(cat diary | wc -l) % 2 * 2)) exec "$@"',
        "sh",
        *plan["services"]["app"]["run"],
    ]
    ran = loadproof.run(plan).ended(3)
    assert (ran.metrics["pairs"], len(diary(loadproof))) == (4, 8)
    assert "cannot tell" in ran.result["reason"]


@pytest.mark.parametrize(("broken", "code"), [("baseline", 3), ("candidate", 1)])
def test_a_side_that_fails_ends_the_comparison(loadproof, broken, code):
    envs = ({"DELAY": 0.02, "FAIL_EVERY": 2 * (side == broken)} for side in ("baseline", "candidate"))
    ran = loadproof.run(comparing(*envs)).ended(code)
    assert (ran.metrics["change"], len(diary(loadproof))) == (None, 2)
    assert f"the {broken} is broken in pair 1: errors < 0.1% is broken" in ran.out


def test_a_baseline_that_does_not_start_is_named_and_its_secrets_are_masked(loadproof):
    ran = loadproof.run(comparing({"DELAY": "no", "API_TOKEN": "old-secret-value"}, {"DELAY": 0.02})).ended(4)
    assert ran.result["reason"].startswith("in the baseline, ")
    assert [path for path, text in ran.stored_text().items() if "old-secret-value" in text] == []


def test_an_interrupted_comparison_gives_no_change(loadproof):
    process = loadproof.begin(comparing({"DELAY": 0.02}, {"DELAY": 0.02}), until='"pair":2')
    process.send_signal(signal.SIGINT)
    ran = loadproof.finish(process).ended(130)
    assert (ran.result["verdict"], ran.metrics["change"]) == ("INCONCLUSIVE", None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["compare.metric=errors"], "compare.metric: errors cannot decide"),
        (["compare.metric=p95(step=nope)"], 'compare.metric: no step is named "nope"'),
        (["compare.metric=p95 < 5ms"], "is not a metric"),
        (["compare.metric="], "compare.metric: it is empty"),
        (["compare.baseline.require=change < 5%"], "change < 5% is of the whole comparison"),
        (["compare.pairs=1"], "compare.pairs"),
        (["compare.baseline=null"], '"baseline" is missing'),
        (["compare.baseline.target=nope"], "(Under compare.baseline.)"),
        (["compare.baseline.repeats=2"], "Move it up"),
        (["require=change < -100%"], "cannot fall by 100%"),
        (["compare=null", "require=change < 0"], 'no metric is named "change"'),
    ],
)
def test_a_mistake_in_the_plan_is_named(loadproof, settings, message):
    flags = [word for setting in settings for word in ("--set", setting)]
    assert message in loadproof.run(comparing({}, {}), *flags).ended(2).err
