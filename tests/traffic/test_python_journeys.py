"""Journeys in Python, through the command line and against a real server."""

import sys
import textwrap

import pytest

from loadproof import PlanError, read_plan
from loadproof.evidence.events import Tick
from loadproof.evidence.secrets import Masker
from loadproof.evidence.traffic import Cell, Requests
from loadproof.experiment.compiling import compile_workload
from loadproof.traffic.naming import StepNumbers
from loadproof.traffic.python.composing import pattern_of
from tests.running import ROOT, SERVICE, plan_for

LOAD = {"rate": "50/s", "duration": "0.4s"}
TOKEN_SERVER = """\
import os, secrets
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote
tokens = set()  # Each is good for one request.
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        used = {each for each in tokens if each in unquote(f"{self.path} {self.headers} {body}")}
        tokens.difference_update(used)
        token = secrets.token_hex(8) + "+/="
        if self.path == "/login":
            tokens.add(token)
        self.send_response(200 if used or self.path == "/login" else 401)
        self.end_headers()
        self.wfile.write(b'{"token": "%b"}' % token.encode())
    do_POST = do_GET
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def plan_with(folder, code, target="http://127.0.0.1:1", **more):
    """Each async function at the code's top level is a journey."""
    code = textwrap.dedent(code).lstrip("\n")
    (folder / "shop.py").write_text(code)
    names = [line.split()[2].partition("(")[0] for line in code.splitlines() if line.startswith("async def ")]
    return {"target": target, "journeys": {name: {"python": f"shop.py:{name}"} for name in names}, "load": LOAD} | more


def causes(ran):
    return {each["step"]: (each["ending"], each["cause"]) for each in ran.result["errors"]}


def test_the_example_passes(loadproof):
    ran = loadproof("run", ROOT / "examples/python-journeys/loadproof.yaml", "--set", "load.duration=1.5s").ended(0)
    assert ran.part(step="exported")["requests"] == ran.part(step="ask")["requests"] == 30
    assert ran.part(step="exported")["min"] > 50
    assert ran.metrics["custom.backlog"] >= 1


def test_requests_carry_the_plans_headers_data_login_and_cookies(loadproof, server):
    code = """
    import asyncio, os
    async def buy(s):
        print("token", s.data["token"], s.secret("made-up-secret"))
        os.write(1, b"not a report\\n" * 10000), os.write(2, b"nor this\\n" * 10000)
        assert (await s.get("/me", name="me")).json() == {"user": "ann"}
        await s.think(0.05)
        await s.post("/echo/é 7", name="echo", query={"q": ["a&b", s.data["id"]]}, json=[1], headers={"X-Own": "a\\nb"})
        await asyncio.gather(s.get("/orders/1"), s.get("/orders/22"))
    """
    login = {"post": "/login?life=0.3", "form": {"name": "ann", "password": "open-sesame"}, "save": {"token": "$.key"}}
    more = {"login": [login], "data": {"id": {"int": [1, 999]}}, "http": {"headers": {"X-Id": "{{id}}"}}}
    ran = loadproof.run(plan_with(loadproof.folder, code, server.url, **more), "--workers", 2).ended(0)
    assert [ran.part(step=name)["good"] for name in ("me", "echo", "GET /orders/{id}")] == [20, 20, 40]
    assert ran.metrics["relogins"] > 0
    state = server.state()
    seen = state["seen"][0]
    assert seen["target"] == f"/echo/%C3%A9%207?q=a%26b&q={seen['headers']['x-id']}"
    assert (seen["body"], seen["headers"]["x-own"], seen["headers"]["cookie"][:8]) == ("[1]", "a%0Ab", "session=")
    stored = "".join(ran.stored_text().values())
    assert "The first lines that journeys printed" in ran.out
    assert [secret for secret in ("made-up-secret", *state["tokens"]) if secret in stored] == []


def test_a_token_that_the_journey_sends_is_exchanged_after_a_new_login(loadproof):
    loadproof.write(TOKEN_SERVER, "app.py")
    code = """
    async def buy(s):
        token = s.data["token"]
        await s.get("/", name="header", headers={"Authorization": f"Bearer {token}"})
        await s.get(f"/{token}", name="path")
        await s.get("/", name="query", query={"token": token})
        await s.post("/", name="form", form={"token": token})
        await s.post("/", name="json", json={"token": s.data["token"]})
    """
    more = {
        "services": {"app": {"run": [sys.executable, "app.py"]}},
        "login": [{"post": "/login", "save": {"token": "$.token"}}],
        "load": {"users": 1, "duration": "0.5s"},
    }
    ran = loadproof.run(plan_with(loadproof.folder, code, "app", **more)).ended(0)
    assert ran.metrics["relogins"] >= ran.metrics["good"] - 1 >= 3


def test_a_task_that_the_loads_end_cuts_short_fails_no_check(loadproof, server):
    code = """
    import asyncio
    async def buy(s):
        got = []
        async def one():
            got.append([await s.get("/delay?for=0.4") for _ in range(2)])
        async with asyncio.TaskGroup() as group:
            group.create_task(one())
        s.check(got, "nothing came") if s.random.random() < 0.5 else got[0]
    """
    load = {"users": 8, "duration": "0.3s"}
    ran = loadproof.run(plan_with(loadproof.folder, code, server.url, load=load), "--seed", 1).ended(0)
    assert ran.metrics["requests"] == ran.metrics["good"] == 8


def test_a_check_beside_a_timed_step_makes_its_own_request_wrong(loadproof, server):
    code = """
    import asyncio
    async def buy(s):
        checked = asyncio.Event()
        async def wait():
            async with s.step("wait"): await checked.wait()
        async def order():
            await s.get("/orders/1", name="order")
            checked.set()
            s.check(False, "it is not mine")
        await asyncio.gather(wait(), order())
    """
    ran = loadproof.run(plan_with(loadproof.folder, code, server.url)).ended(1)
    assert causes(ran) == {"order": ("wrong", "it is not mine")}
    assert ran.part(step="order")["wrong"] == ran.part(step="wait")["good"] == 20


def test_every_step_ends_as_one_ending(loadproof, server):
    code = """
    import asyncio, contextlib, time
    async def status(s): await s.get("/status?is=500", name="status")
    async def checked(s):
        await s.get("/orders/1", name="checked")
        s.check(False, "it is not mine")
    async def asserted(s): assert (await s.get("/orders/1", name="asserted")).json()["id"] == 2
    async def empty(s): (await s.get("/status?is=200", name="empty")).json()
    async def slow(s): await s.get("/delay?for=3", name="slow", timeout=0.1)
    async def broken(s): await s.call("broken", int, "x")
    async def never(s): await s.poll("never", lambda: asyncio.sleep(0), every=0.02, timeout=0.1)
    async def grouped(s):
        async with s.step("grouped"), asyncio.TaskGroup() as group:
            group.create_task(asyncio.to_thread(lambda: [][0]))
    async def limited(s):
        async with s.step("limited"), asyncio.timeout(0.01): await asyncio.sleep(9)
    async def caught(s):
        with contextlib.suppress(s.StepFailed):
            await s.get("/status?is=404", name="caught")
        await s.call("sleep", time.sleep, 0.1)
    """
    ran = loadproof.run(plan_with(loadproof.folder, code, server.url), "--set", "load.rate=200/s", "--seed", 1).ended(1)
    assert causes(ran) == {
        "status": ("bad_status", "status 500"),
        "checked": ("wrong", "it is not mine"),
        "asserted": ("wrong", "the assert at shop.py:6 failed"),
        "empty": ("wrong", "the body is empty, where JSON is expected"),
        "slow": ("timed_out", "timed out after 0.1 s, waiting for the reply"),
        "broken": ("failed", "ValueError at shop.py:9"),
        "never": ("timed_out", "timed out after 0.1 s"),
        "grouped": ("failed", "IndexError at shop.py:13"),
        "limited": ("timed_out", "TimeoutError at shop.py:15"),
        "caught": ("bad_status", "status 404"),
    }
    slept = ran.part(step="sleep")
    assert slept["min"] >= 100
    assert ran.metrics["requests"] == 80 + slept["good"] == 80 + ran.metrics["good"]


def test_an_exception_is_shown_once_with_its_count_and_line(loadproof, server):
    code = """
    async def buy(s):
        {}[s.random.random()]
    """
    ran = loadproof.run(plan_with(loadproof.folder, code, server.url)).ended(3)
    assert ran.out.count("KeyError") == 1
    assert ran.gate("load-delivered")["reason"].startswith('journey "buy" raised KeyError at shop.py:2: 0.')
    assert ran.gate("load-delivered")["reason"].endswith("(20 times)")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("raise SystemExit(0)", "raised SystemExit at shop.py:4"),
        ("await asyncio.Event().wait()", "was still waiting at shop.py:4"),
        ("time.sleep(0.4)", "the code at shop.py:4 blocked"),
        ("while True: pass", "the code at shop.py:4 blocked"),
        ("async with s.step('nap'): time.sleep(0.005)", 'blocked every other user in its step "nap"'),
        ("asyncio.create_task(asyncio.to_thread(lambda: 1 / 0))", "awaited raised ZeroDivisionError at shop.py:4"),
        ("s.record('typo', 1)", 'no metric is named "typo"'),
        ("pass\nimport no_such_module", "not loaded: ModuleNotFoundError at shop.py:5"),
    ],
)
def test_a_journey_with_a_defect_is_never_green(loadproof, server, line, said):
    code = f"import asyncio, time\nasync def buy(s):\n    await s.get('/orders/1')\n    {line}"
    load = {"users": 2, "duration": "0.6s", "drain": "0.5s"}
    ran = loadproof.run(plan_with(loadproof.folder, code, server.url, load=load)).ended(3)
    assert said in ran.gate("load-delivered")["reason"]


def test_what_never_ran_or_was_never_recorded_is_unknown(loadproof, server):
    code = """
    async def buy(s):
        await s.get("/orders/1", name="order")
        s.record("wait", 30)
    async def idle(s): pass
    """
    require = ["custom.wait < 31ms", "custom.wait.max < 20ms", "custom.size < 1kB", "errors(step=refund) < 1%"]
    more = {"metrics": {"wait": "ms", "size": "bytes"}, "require": [*require, "custom.wait.p99 < 1s"]}
    ran = loadproof.run(plan_with(loadproof.folder, code, server.url, **more), "--seed", 1).ended(1)
    assert [each["outcome"] for each in ran.result["criteria"][:5]] == ["pass", "fail", "unknown", "unknown", "unknown"]
    assert (ran.metrics["custom.wait"], ran.metrics["custom.size"]) == (30, None)
    assert ran.criterion("every step has a good request")["reason"].endswith("nothing was measured for idle")
    assert 'journey "idle" made no step' in ran.gate("load-delivered")["reason"]


def test_a_pause_of_the_service_is_seen_in_its_phase(loadproof):
    code = 'async def buy(s): await s.get("/orders/1", name="order")'
    more = {
        "services": {"app": SERVICE},
        "load": {"rate": "50/s", "duration": "6s"},
        "faults": [{"type": "pause", "service": "app", "at": "1.5s", "duration": "0.5s"}],
        "healthy": ["errors < 1%", "p50(step=order) < 300ms"],
    }
    ran = loadproof.run(plan_with(loadproof.folder, code, "app", **more)).ended(0)
    assert ran.part(step="order", phase="fault")["max"] > 400


def test_a_step_polls_until_its_timeout_but_not_past_a_server_error(loadproof, server):
    poll = {"timeout": "0.3s", "every": "50ms"}
    journeys = {
        str(code): {"steps": [{"name": str(code), "get": f"/status?is={code}", "poll": poll}]} for code in (404, 500)
    }
    ran = loadproof.run(plan_for(server.url, journeys=journeys), "--seed", 1).ended(1)
    assert causes(ran) == {
        "404": ("timed_out", "still not true after polling for 0.3 s: status 404"),
        "500": ("bad_status", "status 500"),
    }
    assert ran.metrics["requests"] == 20 < server.count("/status")
    assert ran.part(step="404")["min"] >= 300


@pytest.mark.parametrize(
    ("code", "more", "said"),
    [
        ("async def by(s): ...", {}, 'no async function is named "buy". Did you mean "by"?'),
        ("\ndef buy(s): ...", {}, "shop.py:2: buy is not an async function"),
        ("async def buy(): ...", {}, "must take one argument"),
        ("def buy(s):\n await s", {}, "shop.py:2: 'await' outside async function"),
        ("", {"journeys": {"buy": {"python": "gone.py:buy"}}}, "gone.py cannot be read"),
        ("", {"journeys": {"buy": {"python": "shop.py"}}}, "Write it like shop.py:buy"),
        ("async def buy(s): ...", {"require": ["custom.lag < 1"]}, 'no metric is named "lag"'),
        ("async def buy(s): ...", {"require": ["custom.lag < 1"], "metrics": {"lag": "ms"}}, "like 200ms"),
        ("async def buy(s): ...", {"smoke": {}}, "a smoke gate must know its steps"),
    ],
)
def test_a_mistake_is_a_plan_error(loadproof, code, more, said):
    plan = plan_with(loadproof.folder, "async def buy(s): ...") | more
    (loadproof.folder / "shop.py").write_text(code)
    loadproof.write(plan)
    with pytest.raises(PlanError) as caught:
        read_plan(loadproof.folder / "loadproof.yaml")
    assert said in str(caught.value)


def test_reading_a_plan_runs_no_code_and_workers_get_one_numbering(loadproof):
    loadproof.write(plan_with(loadproof.folder, "raise SystemExit(1)\nasync def buy(s): ..."))
    plan = read_plan(loadproof.folder / "loadproof.yaml")
    numbers = StepNumbers(compile_workload(plan, {"run": {"scratch": ""}}, {}, loadproof.folder, 0), Masker())
    first = Tick(worker=0, number=0, clock=1, named={0: "a"})
    second = Tick(worker=1, number=0, clock=1, named={0: "b", 1: "a"}, cells=[Cell(0, 0, "baseline", Requests())])
    numbers.renumber(first)
    numbers.renumber(second)
    assert (second.named, second.cells[0].series) == ({1: "b", 0: "a"}, 1)


def test_a_request_with_no_name_goes_by_its_path():
    assert pattern_of("/v2/users/a@b.c/orders/17?key=x") == "/v2/users/{id}/orders/{id}"
    assert pattern_of("http://127.0.0.1:8000/orders/7") == "http://127.0.0.1/orders/{id}"
