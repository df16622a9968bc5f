"""The same work, written for each tool."""

import json
import sys
from pathlib import Path

USERS = 64
LOADPROOF = str(Path(sys.executable).with_name("loadproof"))

_K6 = """import http from 'k6/http';
import {check} from 'k6';
export const options = {thresholds: {checks: ['rate==1']}};
"""
_K6_PLAIN = "export default function () { check(http.get('URL'), {ok: r => r.status === 200}); }"
# The name tag keeps k6 from making a time series of each URL, which would slow it down.
_K6_CHECKED = """export default function () {
  const id = 1 + Math.floor(Math.random() * 100000);
  const reply = http.get(`URL/orders/${id}`, {tags: {name: 'order'}});
  check(reply, {ok: r => r.status === 200 && r.json('id') === id});
}"""
_PYTHON = """async def read(session):
    id = session.data["id"]
    reply = await session.get(f"/orders/{id}", name="order", status=200)
    assert reply.json()["id"] == id
"""
_LOCUST = """from locust import FastHttpUser, task
class User(FastHttpUser):
    @task
    def get(self):
        self.client.get("/")
"""


def loadproof_load(url: str, seconds: int, *shape: str) -> list[str]:
    return [LOADPROOF, "load", url, *(shape or ("--users", str(USERS))), "--workers", "1", "--duration", f"{seconds}s"]


def loadproof_plan(folder: Path, url: str, load: dict[str, object], *, unique: bool = False) -> list[str]:
    ids = {"int": [1, 10**9], "order": "unique"} if unique else {"int": [1, 100000]}
    step = {"name": "order", "get": "/orders/{{id}}", "expect": {"status": 200, "json": {"$.id": "{{id}}"}}}
    plan = {"target": url, "data": {"id": ids}, "journeys": {"read": {"steps": [step]}}, "load": load}
    (folder / "plan.json").write_text(json.dumps(plan))
    return [LOADPROOF, "run", "plan.json", "--workers", "1"]


def loadproof_python(folder: Path, url: str, load: dict[str, object]) -> list[str]:
    journeys = {"read": {"python": "orders.py:read"}}
    plan = {"target": url, "data": {"id": {"int": [1, 100000]}}, "journeys": journeys, "load": load}
    (folder / "orders.py").write_text(_PYTHON)
    (folder / "python.json").write_text(json.dumps(plan))
    return [LOADPROOF, "run", "python.json", "--workers", "1"]


def k6(folder: Path, url: str, seconds: int, *, checked: bool) -> list[str]:
    (folder / "k6.js").write_text(_K6 + (_K6_CHECKED if checked else _K6_PLAIN).replace("URL", url))
    return ["k6", "run", "--no-usage-report", "--address=", "--quiet", "-u", str(USERS), "-d", f"{seconds}s", "k6.js"]


def wrk(url: str, seconds: int) -> list[str]:
    return ["wrk", "-t1", f"-c{USERS}", f"-d{seconds}s", url]


def locust(folder: Path, url: str, seconds: int) -> list[str]:
    (folder / "locustfile.py").write_text(_LOCUST)
    users = ["-u", str(USERS), "-r", str(USERS)]
    return ["locust", "--headless", "--only-summary", *users, "-t", f"{seconds}s", "-H", url]
