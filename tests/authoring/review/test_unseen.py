"""Requests that the YAML does not show draw no remark, and are said to be unreviewed."""

from loadproof.authoring.review.forecasts import Whole, forecasts
from loadproof.authoring.review.reviewing import _OF_EACH_TEST, _unseen
from loadproof.authoring.review.subject import Subject
from loadproof.plan.steps import Journey
from loadproof.runner.reading import read_plan


def remarks_on(subject):
    return [each for rule in _OF_EACH_TEST for each in rule(subject)]


def test_a_journey_without_steps(plan_with, tmp_path):
    plan = read_plan(plan_with("load: {users: 5}\nrequire: [p99.99 < 1s]"))
    subject = Subject(plan.model_copy(update={"journeys": {"coded": Journey()}}), tmp_path)
    assert remarks_on(subject) == []
    assert "Python journeys, whose code is not read: coded." in next(_unseen([subject]))


def test_a_plan_without_journeys(plan_with, tmp_path):
    plan = read_plan(plan_with("require: [p99.99 < 1s]"))
    load = plan.load.model_copy(update={"rate": None, "duration": None})
    subject = Subject(plan.model_copy(update={"journeys": {}, "load": load}), tmp_path)
    assert remarks_on(subject) == []
    assert "replayed traffic" in next(_unseen([subject]))
    assert not forecasts(Whole([subject], ()), {})[0].possible
