"""Replays through the command line. Where timing matters, the witness is the log of a real nginx."""

import gzip
import json
import random
import signal
import socket
import subprocess
from collections import Counter
from contextlib import suppress
from statistics import median
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from loadproof import PlanError, read_plan
from loadproof.formats.replay.survey import SURVEYED
from tests.formats import captures
from tests.running import ROOT, SERVICE, need, wait_for

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
  log_format arrivals '$msec $request_method $request_uri';
  access_log arrivals.log arrivals;
  access_log access.log combined;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen 127.0.0.1:PORT;
    location /missing { return 404; }
    location = /old { return 302 /new; }
    location / { return 200 ok; }
  }
}
"""


class Nginx:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.folder = folder

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def arrivals(self):
        lines = (line.split(" ", 1) for line in (self.folder / "arrivals.log").read_text().splitlines())
        return [(float(at), request) for at, request in lines]


@pytest.fixture
def nginx(tmp_path_factory):
    server = Nginx(tmp_path_factory.mktemp("nginx"))
    (server.folder / "nginx.conf").write_text(NGINX.replace("PORT", str(server.port)))
    with subprocess.Popen([need("nginx"), "-p", server.folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_for(server.is_up)
            yield server
        finally:
            process.terminate()


def line(second, request, status=200):
    time = f"25/Dec/2025:10:{second // 60:02}:{second % 60:02} +0000"
    return f'203.0.113.9 - - [{time}] "{request} HTTP/1.1" {status} 2 "-" "Mozilla/5.0"\n'


def steady(seconds, each, request="GET /orders/7", status=200):
    return "".join(line(second, request, status) for second in range(seconds) for _ in range(each))


def replay(loadproof, content, target, *words, load=None, **more):
    (loadproof.folder / "traffic").write_bytes(content if isinstance(content, bytes) else content.encode())
    return loadproof.run({"target": target, "load": {"replay": "traffic", **(load or {})}, **more}, *words)


@pytest.mark.parametrize(("speed", "workers"), [(1, 1), (2.5, 3)])
def test_a_log_keeps_its_bursts_gaps_and_skew(loadproof, nginx, speed, workers):
    draw = random.Random(1)
    counts = {0: 10, 1: 200, 4: 40}
    ids = {second: draw.choices(range(1, 51), [1 / n**2 for n in range(1, 51)], k=k) for second, k in counts.items()}
    lines = [line(second, f"GET /orders/{id}?s={second}") for second in counts for id in ids[second]]
    lines.append(lines.pop(3))  # A slow request, written when it ended.
    ran = replay(loadproof, "".join(lines), nginx.url, "--workers", workers, load={"speed": speed}).ended(0)

    arrivals = nginx.arrivals()
    assert Counter(request for _, request in arrivals) == Counter(each.split('"')[1][:-9] for each in lines)
    due = [(second + index / count) / speed for second, count in counts.items() for index in range(count)]
    offsets = [at - each for (at, _), each in zip(arrivals, due, strict=True)]
    errors = sorted(abs(each - median(offsets)) for each in offsets)
    # As a burst, or at an even rate, most would be further off than the worst may be here.
    assert errors[len(errors) // 2] < 0.02 and errors[-1] < 0.19
    assert ran.gate("load-delivered")["reason"] == "250 of the 250 requests due were sent"
    assert ran.part(step="GET /orders/{id}")["good"] == 250


def test_a_capture_keeps_its_times_within_a_second(loadproof, nginx):
    times = [0, 0.01, 0.02, 0.8, 0.81, 1.5]
    capture = b"".join(captures.request(n, f"GET /n/{n}", seconds=at) for n, at in enumerate(times))
    replay(loadproof, gzip.compress(capture), nginx.url).ended(0)
    arrivals = [at for at, _ in nginx.arrivals()]
    assert [at - arrivals[0] for at in arrivals] == pytest.approx(times, abs=0.2)


def test_a_log_that_nginx_wrote(loadproof, nginx):
    for path in (*(f"/orders/{id}" for id in range(20)), "/missing", "/old", "/a.css", "/find?q=%22a%22"):
        with suppress(HTTPError), urlopen(nginx.url + path):
            pass
    urlopen(Request(f"{nginx.url}/orders/1", method="DELETE")).close()
    wait_for(lambda: len(nginx.arrivals()) == 26)
    ran = replay(loadproof, (nginx.folder / "access.log").read_bytes(), nginx.url, load={"speed": 2}).ended(0)
    requests = [request for _, request in nginx.arrivals()]
    assert sorted(requests[26:]) == sorted(set(requests[:26]) - {"GET /a.css", "DELETE /orders/1"})
    assert "in a second; 2 left out)" in ran.out
    assert "Left out of traffic (1): static assets" in ran.out
    assert "Left out of traffic (1): requests that look destructive" in ran.out
    assert loadproof("report").ended(0).out == ran.out


def test_a_status_is_good_only_below_400_or_as_recorded(loadproof, server):
    lines = steady(1, 3, "GET /status?is=404", 404) + steady(1, 2, "GET /status?is=404") + steady(1, 4, status=404)
    ran = replay(loadproof, lines + line(0, "GET /status?is=500", 404), server.url, load={"speed": 5}).ended(1)
    assert (ran.metrics["good"], ran.metrics["bad_status"]) == (7, 3)


def test_an_outage_that_is_repeated_fails_and_one_that_is_mended_passes(loadproof, server):
    lines = "".join(line(0, f"GET /status?is={status}", status) for status in (429, 500, 503))
    assert replay(loadproof, lines, server.url, load={"speed": 5}).ended(1).metrics["good"] == 0
    replay(loadproof, steady(1, 3, status=503), server.url, load={"speed": 5}).ended(0)


def test_a_redirect_is_not_good_where_the_file_has_a_success(loadproof, nginx):
    lines = steady(1, 3, "GET /old") + steady(1, 2, "GET /old", 302)
    ran = replay(loadproof, lines, nginx.url, load={"speed": 5}).ended(1)
    assert (ran.metrics["good"], ran.metrics["bad_status"]) == (2, 3)


def test_recorded_secrets_are_neither_sent_nor_stored_and_the_plans_are_used(loadproof, server):
    recorded = {"Host": "shop.invalid", "Authorization": "Bearer hunter2", "Cookie": "s=hunter2", "X-Tenant": "old"}
    typed = recorded | {"Content-Type": "application/json"}
    capture = (
        captures.request(1, "GET /a?token=hunter2&to=ann@corp.test&status=418", recorded)
        + captures.request(2, "POST /b", typed, '{"email": "ann@corp.test"}', 0.1)
        + captures.request(3, "POST /c", typed, '{"password": "hunter2"}', 0.2)
    )
    login = [{"post": f"{server.url}/login", "form": {"name": "bo", "password": "open-sesame"}, "save": {"k": "$.key"}}]
    http = {"auth": {"bearer": "{{k}}"}, "headers": {"X-Tenant": "new"}}
    ran = replay(loadproof, capture, f"{server.url}/echo?v=2", load={"include": "writes"}, login=login, http=http)
    state = server.state()
    read, write = state["seen"]
    assert read["query"] == {"to": json.loads(write["body"])["email"], "status": "418", "v": "2"}
    assert (write["target"], write["headers"]["content-type"]) == ("/echo/b?v=2", "application/json")
    assert read["headers"]["authorization"] == f"Bearer {state['tokens'][0]}"
    assert (read["headers"]["host"], read["headers"]["x-tenant"]) == (f"127.0.0.1:{server.port}", "new")
    everything = json.dumps(state) + "".join(ran.ended(1).stored_text().values())
    assert not [each for each in ("hunter2", "corp.test", "shop.invalid") if each in everything]


def test_an_expired_login_is_renewed_and_the_same_request_repeated(loadproof, server):
    login = [{"post": "/login?life=0.5", "form": {"name": "bo", "password": "open-sesame"}}]
    ran = replay(loadproof, steady(1, 10, "GET /me"), server.url, login=login).ended(0)
    assert (ran.metrics["good"], ran.metrics["relogins"] > 0) == (10, True)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_har_goes_to_the_target_without_other_sites(loadproof, server, pack):
    urls = ("https://www.shop.invalid/echo/a", "https://ads.invalid/echo/b", "https://api.shop.invalid/echo/c")
    entries = [
        {"startedDateTime": f"2025-01-01T00:00:00.{n}Z", "request": {"method": "GET", "url": url}}
        for n, url in enumerate(urls)
    ]
    ran = replay(loadproof, pack(json.dumps({"log": {"entries": entries}}).encode()), server.url).ended(0)
    assert [each["target"] for each in server.state()["seen"]] == ["/echo/a", "/echo/c"]
    assert "other sites than shop.invalid" in ran.out


def test_warmup_is_the_start_of_the_file_and_duration_cuts_its_end(loadproof, server):
    lines = line(0, "GET /echo") + steady(60, 10)
    ran = replay(loadproof, lines, server.url, load={"speed": 10, "warmup": "0.5s", "duration": "1s"}).ended(0)
    assert (ran.metrics["requests"], server.count()) == (100, 151)
    assert "The rest of traffic" in ran.out


def test_faults_keep_the_replays_clock_and_a_rare_request_may_fall_into_one(loadproof):
    more = {
        "services": {"app": SERVICE},
        "links": {"front": {"to": "app", "protocol": "http"}},
        "faults": [{"type": "status", "link": "front", "status": 503, "at": "2s", "duration": "1s"}],
        "healthy": ["errors < 5%"],
    }
    lines = steady(70, 6) + line(25, "GET /echo")
    ran = replay(loadproof, lines, "front", load={"speed": 10}, **more).ended(0)
    assert ran.part(step="GET /echo")["bad_status"] == 1
    assert ran.part(phase="baseline")["errors"] == 0
    assert ran.metrics["bad_status"] == pytest.approx(61, abs=15)


def test_a_replay_that_fell_behind_is_not_a_pass(loadproof, server):
    (loadproof.folder / "traffic").write_text(steady(2, 20))
    process = loadproof.begin({"target": server.url, "load": {"replay": "traffic"}}, until="LoadStarted")
    [worker] = loadproof.workers()
    wait_for(server.count)
    worker.suspend()
    with suppress(subprocess.TimeoutExpired):
        process.wait(3.3)
    worker.resume()
    gate = loadproof.finish(process).ended(3).gate("load-delivered")
    assert gate["outcome"] == "fail"
    assert gate["reason"].startswith(f"{server.count()} of the 40 requests due were sent")


def test_an_interrupted_replay_is_not_a_pass(loadproof, server):
    (loadproof.folder / "traffic").write_text(steady(60, 20))
    process = loadproof.begin({"target": server.url, "load": {"replay": "traffic"}}, until='"Tick"')
    process.send_signal(signal.SIGINT)
    ran = loadproof.finish(process).ended(130)
    assert (ran.result["verdict"], ran.gate("load-delivered")["outcome"]) == ("INCONCLUSIVE", "fail")


def test_what_only_the_end_of_a_long_file_shows_blocks_the_run(loadproof, server):
    ran = replay(loadproof, steady(1, SURVEYED + 1), server.url, require=["max(step=nope) < 1s"]).ended(4)
    assert ('no step is named "nope"' in ran.out, server.count()) == (True, 0)


def test_a_growth_run_replays_the_whole_file_at_each_size(loadproof, server):
    more = {"growth": {"sizes": [10, 100]}, "http": {"headers": {"X-Size": "{{run.size}}"}}}
    replay(loadproof, steady(1, 5, "GET /echo"), server.url, load={"speed": 5}, **more)
    assert [each["headers"]["x-size"] for each in server.state()["seen"]] == ["10"] * 5 + ["100"] * 5


def test_the_example(loadproof):
    ran = loadproof("run", ROOT / "examples/replay/loadproof.yaml", "--set", "load.speed=20").ended(0)
    assert ran.part(step="GET /products/{id}")["good"] > 100


PAUSE = {"services": {"app": SERVICE}, "faults": [{"type": "pause", "service": "app", "at": "5s", "duration": "1s"}]}


@pytest.mark.parametrize(
    ("content", "load", "more", "message"),
    [
        (None, {}, {}, "traffic: it cannot be read"),
        ("", {}, {}, "traffic: it is empty"),
        ("name,price\nhat,3\n", {}, {}, "no kind that can be replayed"),
        ("curl http://127.0.0.1/", {}, {}, "no timing to replay"),
        (steady(1, 2, "POST /orders"), {}, {}, 'add "writes" to load.include'),
        ('1.2.3.4 "GET / HTTP/1.1" 200 2\n', {}, {}, "requests with no time"),
        (steady(2, 1) + line(0, "GET /").replace("2025", "2020"), {}, {}, "the limit is 30"),
        (steady(1, 200, status=404) + line(0, "GET /"), {}, {}, "200 of its 201 measured requests got a 4xx"),
        (steady(2, 1), {"warmup": "5s"}, {}, "no request after its warm-up"),
        (steady(2, 1), {}, PAUSE, "the replay ends at 2 s"),
        (steady(2, 1), {}, {"require": 'max(step="GET /order/{id}") < 1s'}, 'Did you mean "GET /orders/{id}"'),
        (steady(2, 1), {}, {"require": "max(journey=a) < 1s"}, "a replay has no journeys"),
        (steady(2, 1), {}, {"target": None}, "never goes to the hosts in its file"),
        (steady(2, 1), {"rate": "1/s"}, {}, "rate and replay exclude each other"),
        (steady(2, 1), {"spike": "5x"}, {}, "takes its timing from its file"),
        (steady(2, 1), {"speed": 0}, {}, "load.speed"),
        (steady(2, 1), {"replay": None, "rate": "1/s", "speed": 2}, {}, "belongs to a replay"),
        (steady(2, 1), {}, {"smoke": {}}, "chooses its own load"),
        (steady(2, 1), {}, {"capacity": {}}, "chooses its own load"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_mistake_is_a_plan_error(tmp_path, monkeypatch, content, load, more, message):
    monkeypatch.chdir(tmp_path)
    if content is not None:
        (tmp_path / "traffic").write_text(content)
    with pytest.raises(PlanError) as raised:
        read_plan({"target": "http://127.0.0.1:1", "load": {"replay": "traffic", **load}, **more})
    assert message in str(raised.value)


def test_a_replay_and_a_rate_replace_each_other_with_their_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "traffic").write_text(steady(2, 1))
    load = {"rate": "5/s", "arrivals": "poisson", "duration": "20s", "spike": "3x"}
    plan = {"target": "http://127.0.0.1:1", "journeys": {"a": {"steps": [{"get": "/"}]}}, "load": load}
    to_replay = ["load.replay=traffic", "load.speed=2"]
    assert read_plan(plan, overrides=to_replay).load.model_fields_set == {"replay", "speed", "duration"}
    assert read_plan(plan, overrides=[*to_replay, "load.rate=1/s"]).load.model_fields_set == {"rate", "duration"}
