import json
import socket
import subprocess
from collections import Counter
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadproof import read_plan
from loadproof.authoring.from_log import census, draft_from_log
from loadproof.language.problems import PlanError
from tests.formats.captures import reply, request
from tests.running import need, wait_for

NGINX = r"""
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
  log_format json escape=json '{"msec":"$msec","request":"$request","status":"$status","host":"$host"}';
  access_log combined.log;
  access_log json.log json;
  server {
    listen 127.0.0.1:PORT;
    location ~ ^/orders/[0-9]$ { return 200 order; }
    location ~ ^/products/[a-z]+-[0-9]+$ { return 200 product; }
    location = /search { return 200 found; }
    location = /old { return 301 http://moved.invalid/; }
    location = /orders { return 201; }
    location / { return 404; }
  }
}
"""


@contextmanager
def nginx(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "nginx.conf").write_text(NGINX.replace("PORT", str(port)))
    with subprocess.Popen([need("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_for((folder / "nginx.pid").exists)
            yield port
        finally:
            process.terminate()


def drafted(folder, *entries):
    """Each entry is a request, its status, and how often it came."""
    lines = [(line, status) for line, status, count in entries for _ in range(count)]
    (folder / "access.log").write_text(
        "".join(
            f'1.2.3.4 - - [{1735138680 + index / 50:.3f}] "{line} HTTP/1.1" {status} 1\n'
            for index, (line, status) in enumerate(lines)
        )
    )
    return draft_from_log(folder / "access.log", "access-log")


def captured(folder, *records):
    (folder / "requests.gor").write_bytes(b"".join(records))
    return draft_from_log(folder / "requests.gor", "goreplay")


def weights(draft):
    return {name: journey["weight"] for name, journey in draft.sections["journeys"].items()}


def step(draft, name):
    return draft.sections["journeys"][name]["steps"][0]


def rows(draft, source):
    return [json.loads(line) for line in draft.files[draft.sections["data"][source]["file"]].splitlines()]


@pytest.mark.parametrize("log", ["combined.log", "json.log"])
def test_a_log_written_by_nginx_becomes_a_plan_that_runs_with_no_edit(loadproof, tmp_path_factory, log):
    folder = tmp_path_factory.mktemp("nginx")
    with nginx(folder) as port:
        with socket.create_connection(("127.0.0.1", port)) as stray:
            stray.sendall(b"\x16\x03\x01\x02\x00\x01\r\n")
            stray.recv(1000)
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for n in range(40):
                reads = [f"/orders/{n % 3}", f"/orders/{n}", f"/products/hat-{n}", "/old", "/app.css", "/.env"]
                reads += ["/search?q=jane%40corp.io", '/search?q="caf%C3%A9"+{{x}}']
                for method, path in [*(("GET", path) for path in reads), ("POST", "/orders"), ("DELETE", "/orders/1")]:
                    connection.request(method, path)
                    connection.getresponse().read()
        wait_for(lambda: (folder / log).read_bytes().count(b"\n") == 401)
        said = loadproof("init", "--from", folder / log, "--target", f"http://127.0.0.1:{port}").ended(0)
        assert "TLS handshakes" in said.out + said.err
        short = ["--set", "load.rate=200/s", "--set", "load.duration=2s", "--set", "load.warmup=0"]
        ran = loadproof("run", *short).ended(0)
    sent = (folder / "combined.log").read_text().splitlines()[401:]
    assert len(sent) == ran.metrics["good"] == 400
    assert {line.split()[5] for line in sent} == {'"GET'}
    assert {line.split()[8] for line in sent} == {"200", "301", "404"}
    assert any("q=%22caf%C3%A9%22%20%7B%7Bx%7D%7D " in line for line in sent)
    assert any("%40example.com " in line for line in sent)
    assert not any("jane" in line or ".env" in line or ".css" in line for line in sent)


def test_weights_values_and_rate_are_the_logs(tmp_path):
    tail = [(f"GET /orders/{number}", 200, 1) for number in range(2, 2002)]
    draft = drafted(tmp_path, ("GET /orders/1", 304, 6000), *tail, ("GET /?utm_source=mail", 200, 1000))
    assert weights(draft) == {"GET /orders/{id}": 8000, "GET /": 1000}
    assert step(draft, "GET /orders/{id}")["expect"] == {"status": 200}
    ids = Counter(row["id"] for row in rows(draft, "get_orders"))
    assert ids.total() == census.MOST_ROWS
    assert 0.72 < ids["1"] / ids.total() < 0.78
    assert draft.sections["load"]["rate"] == "50/s"


def test_only_the_requests_that_were_refused_may_be_refused_again(tmp_path):
    found = [("GET /a/1", 200, 50), ("GET /a/2", 200, 5), ("GET /a/3", 404, 5), ("GET /a/3", 200, 5)]
    draft = drafted(tmp_path, *found, ("GET /a/2", 404, 5), ("GET /a/4", 503, 5))
    assert step(draft, "GET /a/{id}")["expect"] == {"status": 200}
    assert {row["id"] for row in rows(draft, "get_a")} == {"1", "3"}
    assert step(draft, "GET /a/{id} 404")["expect"] == {"status": [200, 404]}
    assert any("5 requests of these journeys got a 5xx" in advice for advice in draft.advice)


def test_every_request_is_in_a_journey_or_counted_with_a_reason(tmp_path):
    off = {
        "POST /orders": "does not hold its body",
        "DELETE /cart": "destructive",
        "GET /logout": "destructive",
        "GET /item?action=delete": "destructive",
        "GET /broken": "never got a proper reply",
    }
    entries = [(line, 500 if "broken" in line else 200, 3) for line in off]
    entries += [("GET /a.js", 200, 4), ("GET /healthz", 200, 5), ("GET /.git/config", 404, 6), ("GET /%FF", 200, 7)]
    draft = drafted(tmp_path, ("GET /dropdown", 200, 400), ("GET /typo", 404, 1), ("TRACE /", 405, 2), *entries)
    assert [name for name, weight in weights(draft).items() if weight] == ["GET /dropdown"]
    for line, reason in off.items():
        assert reason in draft.comments["journeys", line.partition("=")[0]]
    assert sorted(draft.skipped.values()) == [1, 2, 4, 5, 6, 7]
    assert draft.summary == "Of 440 requests in access.log, 415 became 6 journeys, 5 of them switched off."


def test_a_rare_journey_is_raised_until_a_run_meets_it(tmp_path):
    draft = drafted(tmp_path, ("GET /usual", 200, 5999), ("GET /rare", 200, 1))
    assert draft.sections["load"] == {"rate": "50/s", "warmup": "5s", "duration": "120s"}
    assert weights(draft)["GET /rare"] == 10
    assert "Seen once" in draft.comments["journeys", "GET /rare"]


@pytest.mark.parametrize("entry", [("POST /orders", 201, 5), ("GET /private", 401, 5), ("GET /a.css", 200, 5)])
def test_a_log_with_nothing_to_test_is_refused(tmp_path, entry):
    with pytest.raises(PlanError, match=r"none of its requests makes a test\. Left out: .* \(5\)\."):
        drafted(tmp_path, entry)


def test_samples_shrink_to_their_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(census, "_MOST_SAMPLED_BYTES", 100_000)
    draft = drafted(tmp_path, *((f"GET /a/{number}", 200, 1) for number in range(5000)))
    ids = [int(row["id"]) for row in rows(draft, "get_a")]
    assert 100 < len(ids) < 320
    assert 2000 < sum(ids) / len(ids) < 3000


def test_a_capture_keeps_its_bodies_but_no_credential_person_or_host(tmp_path):
    headers = {"Host": "shop.corp.io", "Authorization": "Bearer hunter2a", "X-Forwarded-For": "203.0.113.9"}
    headers |= {"Cookie": "sid=hunter2b", "X-Tenant": "north", "Referer": "https://shop.corp.io/"}
    records = []
    for n in range(3):
        order = {"n": n, "note": "{{hi}}", "card": 4539578763621486, "users": [{"password": f"hunter2{n}"}] * (n + 1)}
        order |= {"who": {"email": f"jane{n}@corp.io", "phone": "4158675309"}, "tags": ["bob@corp.io"] * n}
        records += [request(n, "POST /orders?access_token=hunter2c", headers, json.dumps(order)), reply(n, 201)]
    draft = captured(
        tmp_path,
        *records,
        request(4, "POST /login", headers, "user=jane%40corp.io&user%5Bpassword%5D=hunter2d"),
        request(5, "POST /soap", headers, "<a><Password>hunter2e</Password></a>"),
        request(6, "GET /verify/hunter2f0123456789abc?next=/a%3Ftoken%3Dhunter2g", headers),
        request(7, "GET /users/jane@corp.io/phones/4158675309?jane@corp.io", headers),
    )
    for private in ("hunter2", "corp.io", "jane", "203.0.113", "4158675309", "4539578763621486"):
        assert private not in repr(draft)
    assert draft.sections["http"] == {
        "auth": {"bearer": "{{env.TOKEN}}"},
        "headers": {"Cookie": "{{env.COOKIE}}", "X-Tenant": "north"},
    }
    body = step(draft, "POST /orders?access_token")["json"]
    assert (body["note"], body["users"]) == ('{{"{{"}}hi}}', [{"password": "{{env.PASSWORD}}"}])
    assert [(row["n"], len(row["tags"])) for row in rows(draft, "post_orders")] == [(0, 0), (1, 1), (2, 2)]
    assert step(draft, "POST /login")["form"]["user[password]"] == "{{env.USER_PASSWORD}}"
    assert weights(draft)["POST /soap"] == 0
    assert set(draft.variables) == {"TOKEN", "COOKIE", "ACCESS_TOKEN", "PASSWORD", "USER_PASSWORD", "PATH_TOKEN"}


PIECES = [*"/?&=%{}+.a7é\\", "{{", "%7B%7B", "%00", "%0A", "%FF", "token", "a@b.io", "4158675309", "phone=", ".json"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner)
)
REQUEST = st.tuples(
    st.sampled_from(["GET", "POST"]),
    TEXT,
    st.dictionaries(st.sampled_from(["Content-Type", "X-A", "Authorization", "Accept"]), TEXT),
    TEXT | JSON.map(json.dumps),
    st.sampled_from([200, 302, 404, 500]),
)


@settings(max_examples=60)
@given(st.lists(REQUEST, max_size=5))
def test_any_capture_gives_a_valid_plan_or_a_clear_error(tmp_path, monkeypatch, requests):
    records = [
        request(key, f"{method} /{target}", headers, body) + reply(key, status)
        for key, (method, target, headers, body, status) in enumerate(requests)
    ]
    draft = None
    with suppress(PlanError):
        draft = captured(tmp_path, *records)
    if draft:
        for name, content in draft.files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content)
        for variable in draft.variables:
            monkeypatch.setenv(variable, "stand-in")
        plan = draft.sections | {"target": "http://127.0.0.1:1"}
        (tmp_path / "plan.json").write_text(json.dumps(plan, ensure_ascii=False))
        assert read_plan(tmp_path / "plan.json").journeys
