"""Requests that the YAML does not show draw no remark, and are said to be unreviewed."""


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


def test_a_replay_draws_no_remark_on_the_journeys_that_it_replaces(reviewed, tmp_path):
    (tmp_path / "access.log").write_text('::1 - - [25/Dec/2025:10:00:30 +0000] "GET /orders/1 HTTP/1.1" 200 2\n' * 99)
    changes = "load: {replay: access.log, warmup: 0.1s}\nrequire: [p99.99 < 1s]"
    for journeys in ("journeys: null", "journeys: {hot: {steps: [{get: /orders/1}]}}"):
        review = reviewed(changes, journeys)
        assert (review.verdict, review.remarks) == ("AUTHORED", [])
        assert "replayed traffic" in review.not_reviewed[0]
        assert not review.gates[0].possible
