"""The plans in examples/, against the real programs. They run shorter here, and are otherwise unchanged."""

from tests.running import ROOT, need


def test_datasette_behind_nginx(loadproof):
    need("nginx")
    ran = loadproof("run", ROOT / "examples/datasette/loadproof.yaml", "--set", "load.duration=5s").ended(0)
    assert ran.metrics["journeys"] == 150
    assert ran.part(service="app")["cpu"] > ran.part(service="nginx")["cpu"]
    assert ran.part(step="detail")["good"] > 10


def test_the_django_admin_with_csrf_and_two_users(loadproof):
    loadproof.env["ADMIN_PASSWORD"] = "any pass&word"
    plan = ROOT / "examples/django-admin/loadproof.yaml"
    ran = loadproof("run", plan, "--set", "load.duration=7s", "--seed", 1).ended(0)
    assert ran.part(step="save")["good"] > 3
    assert not [path for path, text in ran.stored_text().items() if "any pass" in text]

    without_csrf = "journeys.add-group.steps[1].form.csrfmiddlewaretoken=null"
    refused = loadproof("run", plan, "--set", "load.duration=2s", "--set", without_csrf, "--seed", 1).ended(1)
    assert [error["cause"] for error in refused.result["errors"]] == ["status 403"]
