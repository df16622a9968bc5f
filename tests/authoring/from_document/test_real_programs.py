"""A program's own document becomes a plan that passes against it, with no edit but credentials."""

import base64
import json
import socket
import subprocess
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.authoring.from_recording.browsing import gunicorn
from tests.running import need, python_with_httpbin, wait_for

# A shorter load than the plan's own, whose seed still draws every journey.
SHORT = ["--seed", "1", "--set", "load={warmup: 1s, duration: 6s}"]


def ask(port, method, path, body=None):
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
        return connection.getresponse().read()
    return None


@contextmanager
def serving(command, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([word.format(port=port) for word in command], cwd=folder, **quiet) as process:
        try:
            yield port
        finally:
            process.kill()


def import_and_run(loadproof, port, document):
    (loadproof.folder / "api.json").write_bytes(wait_for(lambda: ask(port, "GET", document)))
    loadproof("init", "--from", "api.json", "--target", f"http://127.0.0.1:{port}").ended(0)
    ran = loadproof("run", *SHORT).ended(0)
    steps = [each for each in ran.result["breakdown"] if list(each["filters"]) == ["step"]]
    return {each["filters"]["step"] for each in steps if each["metrics"]["good"]}


def test_httpbin(loadproof):
    with gunicorn("httpbin:app", loadproof.folder / "server", python=python_with_httpbin()) as url:
        good = import_and_run(loadproof, urlsplit(url).port, "/spec.json")
    assert len(good) > 30 and {"POST /post", "GET /redirect/1", "GET /image"} <= good
    assert not [name for name in good if "redirect-to" in name or "DELETE" in name]
    assert "httpbin.org" not in (loadproof.folder / "loadproof.yaml").read_text()


def test_kinto(loadproof):
    home = loadproof.folder / "kinto"
    home.mkdir()
    setup = [need("kinto"), "init", "--ini", "kinto.ini", "--backend", "memory", "--cache-backend", "memory"]
    subprocess.run(setup, cwd=home, check=True, capture_output=True)
    loadproof.env["API_AUTHORIZATION"] = "Basic " + base64.b64encode(b"admin:for-a-test").decode()
    with serving(["kinto", "start", "--ini", "kinto.ini", "--port", "{port}"], home) as port:
        wait_for(lambda: ask(port, "PUT", "/v1/accounts/admin", {"data": {"password": "for-a-test"}}))
        good = import_and_run(loadproof, port, "/v1/__api__")
    record = "/v1/buckets/{{new-bucket}}/collections/{{new-collection}}/records/{{new-record}}"
    assert {f"PUT {record}", f"GET {record}", f"PATCH {record}", "GET /v1/buckets, wide"} <= good
    assert not [name for name in good if "DELETE" in name]
