"""The short forms of stages, and what `--set` does to a plan of the grade acceptance."""

import pytest

from loadproof.experiment.shape import stages_of

PLAN = "target: http://127.0.0.1:1\njourneys: {browse: {steps: [{get: /}]}}\n"


def stages(checked):
    return [(each.start, each.end, each.last, each.phase) for each in stages_of(checked.plan.load)]


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        ("rate: 10/s, duration: 60s, spike: 5x", [(0, 15, 10), (15, 25, 50), (25, 60, 10)]),
        ("rate: 10/s, duration: 9s, spike: {to: 90/s, at: 1s, duration: 2s}", [(0, 1, 10), (1, 3, 90), (3, 9, 10)]),
        (
            "users: 10, duration: 60s, stress: {to: 50, steps: 2}",
            [(0, 10, 10), (10, 25, 30), (25, 40, 50), (40, 60, 10)],
        ),
        ("rate: 10/s, soak: 1h", [(0, 3600, 10)]),
    ],
)
def test_a_short_form_is_its_stages(read, load, expected):
    found = stages(read(f"{PLAN}load: {{{load}}}"))
    assert [stage[:3] for stage in found] == expected
    assert [stage[3] == "overload" for stage in found] == [level > 10 for _, _, level in expected]


@pytest.mark.parametrize(
    ("load", "message"),
    [
        ("rate: 10/s, duration: 60s, spike: 500", "the load has a rate, so write one"),
        ("users: 10, duration: 60s, spike: 500/s", "the load has users"),
        ("rate: 10/s, duration: 60s, spike: lots", '"lots" is not a level'),
        ("rate: 10/s, duration: 60s, stress: 5/s", "must be above the normal load"),
        ("rate: 10/s, duration: 60s, spike: {to: 2x, duration: 45s}", "it would end at 60 s"),
        ("rate: 10/s, duration: 60s, spike: {to: 2x, at: 1.5s}", "Use whole seconds"),
        ("rate: 10/s, duration: 60s, spike: 2x, stress: 2x", "spike and stress exclude each other"),
        ("rate: 10/s, duration: 60s, soak: 1h", "soak says how long"),
        ("stages: [{rate: 5/s, duration: 5s, overload: true, recovers: true}]", "that normal load follows"),
    ],
)
def test_a_mistake_in_a_shape_is_named_once(problems, load, message):
    [problem] = problems(f"{PLAN}load: {{{load}}}")
    assert message in problem


def test_shapes_replace_one_another_and_a_new_duration_shortens_a_soak(read):
    plan = PLAN + "load: {rate: 10/s, duration: 60s, spike: 2x}\ntests: {a: null, b: {load: {soak: 1h}}}"
    assert [len(stages(run)) for run in read(plan).runs] == [3, 1]
    assert [stages(run)[-1][1] for run in read(plan, overrides=["load.duration=12s"]).runs] == [12, 12]
    assert stages(read(plan, overrides=["load.stages=[{users: 2, duration: 1s}]"]).runs[0]) == [(0, 1, 2, "baseline")]


def test_an_error_budget_needs_an_objective_that_leaves_one(problems):
    plan = PLAN + "load: {rate: 10/s, duration: 60s}\n"
    assert "burn_rate needs an objective" in problems(plan + "require: [burn_rate < 1]")[0]
    assert "leaves a budget" in problems(plan + "slo: {objective: 100%}")[0]


RELEASE = f"""{PLAN}grade: acceptance
load: {{rate: 10/s, duration: 60s}}
require: [p99 < 1s]
tests: {{usual: null, busy: {{load: {{rate: 50/s}}}}}}
"""


@pytest.mark.parametrize(
    ("setting", "eased"),
    [
        ("target=http://127.0.0.1:2", ()),
        ("load.duration=5m", ()),
        ("load.warmup=1s", ()),
        ("require=[p99 < 1s, p50 < 5ms]", ()),
        ("load.rate=20/s", ("load.rate",)),  # For the test named busy.
        ("load.duration=5s", ("load.duration",)),
        ("require=[p99 < 9s]", ("require",)),
        ("require=null", ("require",)),
        ("grade=quick", ("grade",)),
        ("tests.busy=null", ("tests.busy",)),
        ("accept.stall=it is fine", ("accept.stall",)),
        ("journeys.browse.steps[0].get=/easy", ("journeys.browse.steps",)),
    ],
)
def test_a_setting_that_may_ease_an_acceptance_run_is_noted(read, setting, eased):
    checked = read(RELEASE, overrides=[setting])
    assert (checked.plan.grade, checked.eased) == ("acceptance", eased)


def test_only_the_file_can_waive_the_gate_on_settings(read):
    assert read(RELEASE, overrides=["waive.as-planned=in a hurry"]).plan.waive == {}
    assert read(RELEASE + "waive: {as-planned: CI shortens it}", overrides=["load.duration=5s"]).plan.waive


def test_the_grade_belongs_to_the_whole_plan(problems):
    assert "Move it up" in problems(RELEASE.replace("usual: null", "usual: {grade: quick}"))[0]
