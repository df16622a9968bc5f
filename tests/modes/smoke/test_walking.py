"""What a smoke gate sends, as the service received it."""

import shutil
import signal
from collections import Counter

from tests.modes.smoke.plans import decided, gate
from tests.running import ROOT

LOGIN = {"post": "/login", "form": {"name": "{{identity.name}}", "password": "open-sesame"}, "save": {"key": "$.key"}}
CREATE = {"post": "/things", "expect": {"status": 201}, "save": {"thing": "$.id"}}


def me(name):
    return {"get": "/me", "expect": {"json": {"$.user": name}}}


def test_a_write_is_sent_again_only_if_that_is_safe(loadproof, release):
    wrong = {"expect": {"has": "$.missing"}}
    journeys = [
        {"post": "/refused?status=503,200"},
        {"put": "/put?status=504,200"},
        {"post": "/keyed?status=504,200", "headers": {"Idempotency-Key": "one"}},
        {"post": "/allowed?status=504,200"},
        {"post": "/gateway?status=504"},
        {"post": "/late?delay=5", "timeout": "0.2s"},
        {"post": "/accepted", **wrong},
        {"delete": "/deleted", **wrong},
        {"post": "/redirected?status=303&to=/landing%3Fstatus%3D500"},
        "/forbidden?status=500",
    ]
    ran = loadproof.run(gate(release.url, *journeys, resend={"POST /allowed": True, "GET /forbidden": False}))
    counts = Counter(line.partition("/")[2] for line in release.state()["seen"])
    assert [path for path, count in counts.items() if count > 1] == ["refused", "put", "keyed", "allowed"]
    assert (len(counts), decided(ran, "HOLD").out.count("not sent again")) == (11, 6)


def test_users_log_in_take_turns_and_remove_what_they_made_in_each_round(loadproof, server):
    more = {"identities": {"ann": {}, "ben": {}}, "login": [LOGIN], "teardown": [{"delete": "/things/{{thing}}"}]}
    journeys = ([me("ann"), CREATE], [me("ben"), CREATE, "/things/{{thing}}"], [me("ann"), "/echo/{{n}}/{{key}}"])
    more["data"] = {"n": {"int": [1, 9], "order": "unique"}}
    ran = decided(loadproof.run(gate(server.url, *journeys, every="10ms", rounds=3, more=more)), "PROMOTE")
    state = server.state()
    assert [each["target"].split("/")[2] for each in state["seen"]] == ["1", "2", "3"]
    assert (state["counts"]["/things"], state["things"]) == (6, {})
    assert ran.gate("cleaned-up")["reason"] == "the teardown made 6 requests, and all were good"
    assert [line.split()[1:4] for line in ran.err.splitlines()] == [["round", f"{n}:", "PROMOTE,"] for n in (1, 2, 3)]


def test_an_expired_login_is_made_again_and_its_secrets_are_masked(loadproof, server):
    login = LOGIN | {"post": "/login?life=1"}
    steps = [{"think": "1.1s"}, me("ann"), "/echo/{{key}}?status=500"]
    ran = loadproof.run(gate(server.url, steps, more={"identities": {"ann": {}}, "login": [login]})).ended(1)
    assert (ran.part(step="GET /me")["errors"], len(tokens := server.state()["tokens"])) == (0, 2)
    assert not [path for path, text in ran.stored_text().items() for token in tokens if token in text]


def test_what_the_teardown_leaves_and_data_that_runs_out_both_hold(loadproof, release):
    more = {"teardown": [{"post": "/clean?status=500,200"}], "data": {"n": {"int": [1, 1], "order": "unique"}}}
    ran = decided(loadproof.run(gate(release.url, "/a/{{n}}", every="10ms", rounds=2, more=more)), "HOLD")
    assert "POST /clean: status 500" in ran.gate("cleaned-up")["reason"]
    assert ran.gate("load-delivered")["reason"] == 'data "n" ran out after its 1 unique values, in round 2'


def test_the_revision_can_be_a_header_or_the_whole_body_and_is_masked_if_it_is_from_the_environment(loadproof, release):
    source = {"get": "/version?is=1.10", "header": "X-Build", "regex": r"build (\S+)"}
    decided(loadproof.run(gate(release.url, "/a", revision_from=source), "--set", "smoke.revision=1.10"), "PROMOTE")
    loadproof.env["SHA"] = "release-seven"
    plan = gate(release.url, "/a", revision="{{env.SHA}}", revision_from="/version?body=release-seven%0A")
    assert "at revision ***" in decided(loadproof.run(plan), "PROMOTE").out


def test_a_synthetic_check_goes_on_past_a_bad_round_until_it_is_interrupted(loadproof, release):
    process = loadproof.begin_saying(gate(release.url, "/a?status=200,500,500,200", every="50ms"), "round 4")
    process.send_signal(signal.SIGINT)
    ran = loadproof.finish(process).ended(130)
    assert [line.split()[3] for line in ran.err.splitlines()[:3]] == ["PROMOTE,", "ROLLBACK,", "PROMOTE,"]
    assert ran.result["decision"] == "ROLLBACK"
    assert ran.result["reason"].endswith("GET /a (status 500), in round 2")


def test_abort_if_ends_a_synthetic_check_but_not_for_a_flaky_check(loadproof, release):
    plan = gate(release.url, "/a?status=500,200,500", every="10ms", more={"abort_if": "errors > 10%"})
    assert (
        decided(loadproof.run(plan), "ROLLBACK")
        .result["reason"]
        .startswith("abort_if errors > 10% fired: it reached 100% in round 2")
    )


def test_a_long_synthetic_check_counts_every_round_and_stores_few(loadproof, server):
    plan = gate(server.url, "/a", "/b", every="1ms", rounds=600, more={"teardown": [{"post": "/clean"}]})
    ran = decided(loadproof.run(plan, "--require", "p99 < 5s"), "PROMOTE")
    assert (ran.metrics["rounds"], ran.metrics["checks"], ran.metrics["requests"]) == (600, 1200, 1200)
    assert server.state()["counts"] == {"/a": 600, "/b": 600, "/clean": 600}
    evidence = (ran.folder / "evidence.jsonl").read_text()
    assert evidence.count('"SmokeRound"') < 150
    assert evidence.count('"TornDown"') == 100


def test_the_template_promotes_its_service_and_rolls_back_a_full_pool(loadproof):
    plan = ROOT / "examples/smoke/loadproof.yaml"
    usage = shutil.disk_usage(loadproof.temp)
    disk = ("--set", "journeys.disk.weight=0") * (usage.free < usage.used / 8)  # On a full disk it rightly fails.
    ran = decided(loadproof("run", plan, *disk, "--set", "smoke.revision=4f2a9c1"), "PROMOTE")
    assert 8 <= ran.metrics["checks"] <= 15
    assert ran.gate("cleaned-up")["outcome"] == "pass"
    full = loadproof("run", plan, *disk, "--set", "services.app.env.CONNECTIONS_HELD=4")
    assert [error["cause"] for error in decided(full, "ROLLBACK").result["errors"]] == ["$.used_share is not < 0.8"]


def test_a_pause_at_the_end_of_a_journey_delays_the_next_and_an_slo_is_said_to_be_unjudged(loadproof, release):
    more = {"slo": {"objective": "99%", "period": "30d"}}
    ran = decided(loadproof.run(gate(release.url, ["/a", {"think": "1h"}], "/b", budget="0.5s", more=more)), "HOLD")
    assert release.state()["seen"] == ["GET /a"]
    assert "Anything under load, such as slo" in ran.out
    paced = {"load": {"users": 5, "duration": "1s", "think": "1h"}}
    decided(loadproof.run(gate(release.url, "/a", ["/b", {"think": "1h"}], budget="20s", more=paced)), "PROMOTE")
