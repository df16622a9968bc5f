"""What journeys send, as the server received it."""

import base64
import email
import json
import sys
import uuid
from collections import Counter
from urllib.parse import parse_qsl

import pytest
import trustme

from tests.running import SERVER, need, plan_for

ONCE = {"rate": "1/s", "duration": "0.1s"}
AWKWARD = 'a/b?c&d=e #"\\ö\r\nX-Injected: 1'
LOGIN = [{"post": "/login", "form": {"name": "{{identity.name}}", "password": "open-sesame"}, "save": {"key": "$.key"}}]
PEOPLE = {"ann": {}, "ben": {}}
ME = {"get": "/me", "expect": {"json": {"$.user": "{{identity.name}}"}}}


def test_a_value_stays_a_value_wherever_it_lands(loadproof, server):
    (loadproof.folder / "logo.png").write_bytes(b"\x89\0{{x}}\r\n")
    steps = [
        {"get": "/echo/{{v}}?a={{v}}", "query": {"b": "{{v}}"}, "headers": {"X-Note": "{{v}}"}},
        {"post": "/echo", "json": {"text": "<{{v}}>", "number": "{{n}}"}},
        {"put": "/echo", "form": {"text": "{{v}}", "many": [1, 2]}},
        {"patch": "/echo", "multipart": {"text": "{{v}}", "logo": {"file": "logo.png"}}},
        {"post": "/echo", "headers": {"Content-Type": "application/json"}, "body": '{"a": "{{v}}", "n": {{n}}}'},
        {"post": "/echo", "body": {"file": "logo.png"}, "auth": {"basic": {"user": "ö", "password": "{{n}}:x"}}},
    ]
    loadproof.run(
        plan_for(server.url, *steps, data={"v": {"choice": [AWKWARD]}, "n": {"int": [7, 7]}}, load=ONCE)
    ).ended(0)
    url, document, form, multipart, text, file = server.state()["seen"]
    assert (url["query"], url["target"].count("/"), "x-injected" in url["headers"]) == (
        {"a": AWKWARD, "b": AWKWARD},
        2,
        False,
    )
    assert json.loads(document["body"].encode("latin-1")) == {"text": f"<{AWKWARD}>", "number": 7}
    assert parse_qsl(form["body"]) == [("text", AWKWARD), ("many", "1"), ("many", "2")]
    raw = f"Content-Type: {multipart['headers']['content-type']}\r\n\r\n{multipart['body']}".encode("latin-1")
    parts = [
        (part.get_filename(), part.get_payload(decode=True)) for part in email.message_from_bytes(raw).get_payload()
    ]
    assert parts == [(None, AWKWARD.encode()), ("logo.png", b"\x89\0{{x}}\r\n")]
    assert json.loads(text["body"].encode("latin-1")) == {"a": AWKWARD, "n": 7}
    assert file["body"] == "\x89\0{{x}}\r\n"
    assert file["headers"]["authorization"] == "Basic " + base64.b64encode("ö:7:x".encode()).decode()


def test_saved_values_reach_later_steps(loadproof, server):
    saves = {
        "typed": "$.id",
        "filtered": "$[?@ == 41]",
        "digit": {"regex": r'"id": (\d)'},
        "length": {"header": "Content-Length"},
    }
    steps = [
        {"get": "/orders/41", "save": saves},
        {"get": "/visit", "save": {"visit": {"cookie": "visit"}}},
        {"get": "/redirect?to=/echo%3Ffrom=link", "expect": {"status": 302}, "save": {"link": {"header": "Location"}}},
        {
            "post": "{{link}}",
            "query": {"b": 1},
            "json": ["{{typed}}", "{{filtered}}", "{{digit}}", "{{length}}", "{{visit}}"],
        },
    ]
    loadproof.run(plan_for(server.url, *steps, load=ONCE)).ended(0)
    last = server.state()["seen"][-1]
    assert (last["target"], json.loads(last["body"])) == ("/echo?from=link&b=1", [41, 41, "4", "10", "visit-number-1"])


def test_each_expectation_catches_its_own_defect_and_a_bad_step_ends_its_journey(loadproof, server):
    sound = {
        "status": ["2xx"],
        "json": {"$.id": 5},
        "has": "$.id",
        "contains": '"id"',
        "headers": {"content-length": "9"},
    }
    broken = {
        "status 200": {"expect": {"status": 404}},
        "$.id has another value": {"expect": {"json": {"$.id": "5"}}},
        "$.name is missing": {"expect": {"has": "$.name"}},
        'the body lacks "name"': {"expect": {"contains": "name"}},
        "the header ETag is missing": {"expect": {"headers": {"ETag": ""}}},
        "x cannot be saved: nothing matches $.x": {"save": {"x": "$.x"}},
    }
    journeys = {
        cause: {
            "steps": [
                {"name": "sound", "get": "/orders/5", "expect": sound},
                {"get": "/orders/5", **keys},
                {"get": "/never"},
            ]
        }
        for cause, keys in broken.items()
    }
    ran = loadproof.run(
        {"target": server.url, "journeys": journeys, "load": {"rate": "300/s", "duration": "0.4s"}}, "--seed", 1
    )
    assert {error["cause"] for error in ran.ended(1).result["errors"]} == set(broken)
    assert (ran.part(step="sound")["errors"], server.count("/never")) == (0, 0)


def test_data_is_drawn_once_for_each_journey_and_replays_from_the_seed(loadproof, server):
    data = {"id": {"uuid": True}, "hot": {"int": [1, 1000], "order": "zipf", "skew": 1.5}}
    plan = plan_for(server.url, "/echo?id={{id}}&hot={{hot}}", "/echo?id={{id}}&hot={{hot}}", data=data)
    for _ in range(2):
        loadproof.run(plan | {"load": {"rate": "250/s", "duration": "0.4s"}}, "--seed", 3).ended(0)
    queries = [request["query"] for request in server.state()["seen"]]
    assert set(Counter(uuid.UUID(query["id"]) for query in queries).values()) == {4}
    assert Counter(query["hot"] for query in queries).most_common(1)[0][0] == "1"


@pytest.mark.parametrize(("load", "jars"), [({"users": 3, "think": "50ms"}, 3), ({"rate": "50/s"}, 20)])
def test_each_user_has_a_jar_and_each_arrival_is_a_new_user(loadproof, server, load, jars):
    loadproof.run(plan_for(server.url, "/visit", "/echo", load=load | {"duration": "0.4s"})).ended(0)
    seen = server.state()["seen"]
    assert sum("cookie" not in request["headers"] for request in seen) == jars
    sent_back = [request["headers"]["cookie"] for request in seen if request["target"] == "/echo"]
    assert len(set(sent_back)) == len(sent_back)


@pytest.mark.parametrize(
    ("load", "logins"), [({"users": 5}, 5), ({"rate": "50/s"}, 2), ({"rate": "50/s", "sessions": 6}, 6)]
)
def test_users_log_in_once_each_outside_the_figures(loadproof, server, load, logins):
    plan = plan_for(server.url, ME, login=LOGIN, identities=PEOPLE, load=load | {"duration": "0.4s"})
    ran = loadproof.run(plan, "--workers", 2).ended(0)
    assert (server.count("/login"), ran.metrics["requests"]) == (logins, server.count("/me"))


def test_a_token_from_the_login_and_an_identitys_headers_go_with_every_step(loadproof, server):
    identities = {"ann": {"headers": {"X-Tenant": "{{identity.tenant}}"}, "vars": {"tenant": "north"}}}
    plan = plan_for(
        server.url, "/echo", login=LOGIN, identities=identities, http={"auth": {"bearer": "{{key}}"}}, load=ONCE
    )
    loadproof.run(plan).ended(0)
    state = server.state()
    assert state["seen"][0]["headers"]["authorization"] == f"Bearer {state['tokens'][0]}"
    assert state["seen"][0]["headers"]["x-tenant"] == "north"


def test_the_data_that_a_login_took_stays_with_its_user(loadproof, server):
    loadproof.write("name\nann\nben\ncyd\n", "accounts.csv")
    login = [{"post": "/login", "form": {"name": "{{account.name}}", "password": "open-sesame"}}]
    step = {"get": "/me", "expect": {"json": {"$.user": "{{account.name}}"}}}
    loadproof.run(plan_for(server.url, step, login=login, data={"account": {"file": "accounts.csv"}})).ended(0)
    assert server.count("/login") == 3


@pytest.mark.parametrize("path", ["/me", "/page"], ids=["by 401", "by a redirect to the login page"])
def test_an_expired_login_is_renewed(loadproof, server, path):
    login = [LOGIN[0] | {"post": "/login?life=1"}]
    plan = plan_for(
        server.url, ME | {"get": path}, login=login, identities=PEOPLE, load={"rate": "100/s", "duration": "2.5s"}
    )
    ran = loadproof.run(plan).ended(0)
    assert (ran.metrics["good"], ran.result["redirects"]) == (250, [])
    assert 4 <= ran.metrics["relogins"] == len(server.state()["tokens"]) - 2 <= 8


def test_a_login_that_fails_sends_no_load(loadproof, server):
    login = [{"post": "/login", "form": {"name": "ann", "password": "guess"}}]
    ran = loadproof.run(plan_for(server.url, "/me", login=login)).ended(3)
    assert "status 401" in ran.gate("logged-in")["reason"]
    assert server.count("/me") == 0


def test_a_login_that_only_seems_to_work_does_not_pass_on_the_login_page(loadproof, server):
    login = [{"post": "/login?refusal=200", "form": {"name": "ann", "password": "guess"}}]
    assert loadproof.run(plan_for(server.url, "/page", login=login)).ended(1).metrics["wrong"] == 20


CREATE = {"post": "/things", "save": {"thing": "$.id"}}


def test_the_teardown_removes_each_thing_as_the_user_who_made_it(loadproof, server):
    plan = plan_for(
        server.url,
        CREATE,
        login=LOGIN,
        identities=PEOPLE,
        teardown=[{"delete": "/things/{{thing}}"}, {"post": "/done"}],
    )
    ran = loadproof.run(plan, "--workers", 2).ended(0)
    assert (server.state()["things"], server.count("/done"), ran.metrics["requests"]) == ({}, 1, 20)


def test_the_teardown_goes_on_past_a_failure_and_names_what_is_left(loadproof, server):
    plan = plan_for(
        server.url, CREATE, login=LOGIN, identities=PEOPLE, teardown=[{"delete": "/things/{{thing}}?keep=3"}]
    )
    ran = loadproof.run(plan).ended(3)
    assert list(server.state()["things"]) == ["3"]
    assert "thing=3: status 403" in ran.gate("cleaned-up")["reason"]
    waived = loadproof.run(plan | {"teardown": [{"get": "/status?is=500"}], "waive": {"cleaned-up": "wiped nightly"}})
    assert "Waived: wiped nightly" in waived.ended(0).out


def test_a_service_that_the_teardown_brings_down_fails_the_run(loadproof):
    ran = loadproof.run(plan_for("app", "/", teardown=[{"get": "/exit?at=0"}, {"think": "0.1s"}, {"get": "/"}]))
    assert ran.ended(1).criterion("no service exits")["reason"] == "app exited with code 7"


def test_a_service_on_a_unix_socket(loadproof):
    service = {"run": [sys.executable, SERVER, "{{run.scratch}}/s"], "socket": "{{run.scratch}}/s", "ready": "/"}
    assert loadproof.run(plan_for("app", "/redirect?to=/a", services={"app": service})).ended(0).metrics["good"] == 20


def test_tls_with_an_own_authority_and_a_client_certificate_against_nginx(loadproof):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(loadproof.folder / "ca.pem")
    for name, host in (("server.pem", "127.0.0.1"), ("client.pem", "client.test")):
        authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(loadproof.folder / name)
    temp = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    loadproof.write(
        "daemon off; pid pid; events {} http { access_log off; " + temp + " server {"
        "listen 127.0.0.1:{{services.web.port}} ssl;"
        "ssl_verify_client on; ssl_client_certificate {{run.folder}}/ca.pem;"
        "ssl_certificate {{run.folder}}/server.pem; ssl_certificate_key {{run.folder}}/server.pem; return 200 hi; } }",
        "nginx.conf",
    )
    web = {
        "run": f"{need('nginx')} -p {{{{run.scratch}}}} -c nginx.conf -e stderr",
        "files": ["nginx.conf"],
        "scheme": "https",
    }
    plan = plan_for("web", {"get": "/", "expect": {"contains": "hi"}}, services={"web": web})
    loadproof.run(plan | {"http": {"tls": {"ca": "ca.pem", "cert": "client.pem"}}}).ended(0)
    loadproof.run(plan | {"http": {"tls": {"insecure": True, "cert": "client.pem"}}}).ended(0)
    assert "status 400" in loadproof.run(plan | {"http": {"tls": {"ca": "ca.pem"}}}).ended(1).out
    assert "certificate refused" in loadproof.run(plan).ended(1).out


def test_expect_compares_numbers_under_load(loadproof, server):
    step = {"get": "/orders/{{id}}", "expect": {"numbers": {"$.id": ["> 1", "<= 3"]}}}
    ran = loadproof.run(plan_for(server.url, step, data={"id": {"int": [1, 4], "order": "cycle"}})).ended(1)
    assert (ran.metrics["good"], ran.metrics["wrong"]) == (10, 10)
    assert sorted(error["cause"] for error in ran.result["errors"]) == ["$.id is not <= 3", "$.id is not > 1"]


def test_a_journey_with_no_weight_needs_no_variable_and_has_no_row(loadproof, server):
    plan = plan_for(server.url, "/a")
    step = {"name": "wipe", "delete": "/all", "auth": {"bearer": "{{env.UNSET_TOKEN}}"}}
    plan["journeys"]["off"] = {"weight": 0, "steps": [step, {"get": "/b"}]}
    ran = loadproof.run(plan).ended(0)
    assert "wipe" not in ran.out and "no data" not in ran.out
    assert "Journeys with no weight: off" in ran.out
    assert "UNSET_TOKEN is not set" in loadproof("run", "--set", "journeys.off.weight=1").ended(2).err


def test_a_saved_part_of_a_url_can_be_decoded_so_that_it_is_not_escaped_twice(loadproof, server):
    save = {"tag": {"header": "Location", "regex": "[^/]+$", "decode": True}}
    first = {"get": "/redirect?to=/tags/urn%253Atag", "expect": {"status": "3xx"}, "save": save}
    loadproof.run(plan_for(server.url, first, "/tags/{{tag}}")).ended(0)
    assert server.count("/tags/urn%3Atag") == 20
