"""Requests that the YAML does not show draw no remark, and are said to be unreviewed."""

from loadproof.authoring.review.forecasts import Whole, forecasts
from loadproof.authoring.review.reviewing import _OF_EACH_TEST, _unseen
from loadproof.authoring.review.subject import Subject
from loadproof.runner.reading import read_plan


def test_a_python_journey_is_not_imported_and_draws_no_remark(reviewed, tmp_path):
    marker = tmp_path / "imported"
    (tmp_path / "shop.py").write_text(f"open({str(marker)!r}, 'w').close()\nasync def buy(session): ...\n")
    (tmp_path / "api.yaml").write_text("openapi: 3.0.0\npaths: {/cart: {get: {responses: {}}}}")
    review = reviewed(
        "journeys: {lost: null, coded: {python: 'shop.py:buy'}}\nload: {users: 5}\nrequire: [p99.99(step=pay) < 1s]"
    )
    assert (review.verdict, review.remarks, marker.exists()) == ("AUTHORED", [], False)
    journeys, samples, operations = review.not_reviewed
    assert ("coded" in journeys, "step=pay" in samples, "GET /cart" in operations) == (True, True, True)


def test_a_plan_without_journeys(plan_with, tmp_path):
    plan = read_plan(plan_with("require: [p99.99 < 1s]"))
    load = plan.load.model_copy(update={"rate": None, "duration": None})
    subject = Subject(plan.model_copy(update={"journeys": {}, "load": load}), tmp_path)
    assert [each for rule in _OF_EACH_TEST for each in rule(subject)] == []
    assert "replayed traffic" in next(_unseen([subject]))
    assert not forecasts(Whole([subject], ()), {})[0].possible
