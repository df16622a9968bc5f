"""`loadproof proxy`: its routes and codes, its config file, and what it refuses."""

import json
import signal
import subprocess

import pytest

from loadproof.links.toxiproxy.fields import ApiError
from loadproof.links.toxiproxy.reach import Reach
from tests.links.linking import Ends, assert_silent, assert_works, crossing_seconds, free_port, read, read_to_close
from tests.links.proxying import COMMAND, port_of, served


@pytest.fixture(scope="module")
def server():
    with served() as running:
        yield running


@pytest.fixture
def ends():
    with Ends() as made:
        made.upstream = f"127.0.0.1:{made.service_port}"
        yield made


@pytest.fixture
def ask(server, ends):
    """There is one proxy, named p."""
    status, proxy = server.ask("POST", "/proxies", {"name": "p", "upstream": ends.upstream})
    ends.port = port_of(proxy["listen"])
    listen = f"127.0.0.1:{ends.port}"
    assert status == 201
    assert proxy == {"name": "p", "listen": listen, "upstream": ends.upstream, "enabled": True, "toxics": []}
    yield server.ask
    for name in server.ask("GET", "/proxies")[1]:
        assert server.ask("DELETE", f"/proxies/{name}") == (204, None)


@pytest.mark.parametrize(
    ("method", "path", "content", "status", "message"),
    [
        ("POST", "/proxies", "{", 400, "bad request body: "),
        ("POST", "/proxies", "[" * 100_000, 400, "bad request body: "),
        ("POST", "/proxies", [], 400, "bad request body: "),
        ("POST", "/proxies", {"name": 1}, 400, "bad request body: name must be a string"),
        ("POST", "/proxies", {"upstream": "localhost:1"}, 400, "missing required field: name"),
        ("POST", "/proxies", {"name": "q"}, 400, "missing required field: upstream"),
        ("POST", "/proxies", {"name": "q", "upstream": "localhost"}, 400, "bad request body: upstream: "),
        ("POST", "/proxies", {"name": "q", "upstream": ":9", "listen": "localhost:9"}, 400, "bad request body: the"),
        ("POST", "/proxies", {"name": "p", "upstream": "localhost:1"}, 409, "proxy already exists"),
        ("POST", "/populate", [{"name": "q", "upstream": ":1"}, {}], 400, "missing required field: name at proxy 2"),
        ("GET", "/proxies/q", None, 404, "proxy not found"),
        ("POST", "/proxies/q/toxics", {"type": "noop"}, 404, "proxy not found"),
        ("PATCH", "/proxies/p/toxics/t", {}, 404, "toxic not found"),
        ("POST", "/proxies/p/toxics", {}, 400, "invalid toxic type"),
        ("POST", "/proxies/p/toxics", {"type": "noop", "stream": "both"}, 400, "stream was invalid, can be either"),
        ("POST", "/proxies/p/toxics", {"type": "latency", "attributes": {"latency": "1"}}, 400, "bad request body: "),
        ("POST", "/proxies/p/toxics", {"type": "latency", "attributes": {"latency": 1.5}}, 400, "bad request body: "),
        ("POST", "/proxies/p/toxics", '{"type": "noop", "toxicity": NaN}', 400, "bad request body: "),
        ("GET", "/metrics", None, 404, "page not found"),
        ("GET", "/reset", None, 405, "method not allowed"),
        ("POST", "/proxies", " " * 2**21, 413, "request body too large"),
        ("POST", "/proxies", (b" " * 2**16,) * 32, 413, "request body too large"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_mistake_gets_toxiproxys_code_and_changes_nothing(ask, method, path, content, status, message):
    before = ask("GET", "/proxies")
    code, error = ask(method, path, content)
    assert code == error["status"] == status and error["error"].startswith(message)
    assert ask("GET", "/proxies") == before


@pytest.mark.parametrize("headers", [{"User-Agent": "Mozilla/5.0"}, {"Origin": "null"}])
def test_a_browser_is_refused(ask, headers):
    assert ask("DELETE", "/proxies/p", headers=headers)[0] == 403
    assert ask("GET", "/proxies/p")[0] == 200


def test_toxics_have_defaults_are_listed_upstream_first_and_update_in_part(ask, ends):
    attributes = {"latency": 600_000, "jitter": 5}
    toxic = {"name": "latency_downstream", "type": "latency", "stream": "downstream", "toxicity": 1}
    added = ask("POST", "/proxies/p/toxics", {"Type": "latency", "name": None, "attributes": attributes})
    assert added == (200, toxic | {"attributes": attributes})
    ask("POST", "/proxies/p/toxics", {"type": "noop", "name": "a/b c", "stream": "UpStream"})
    assert [each["name"] for each in ask("GET", "/proxies/p/toxics")[1]] == ["a/b c", "latency_downstream"]
    assert ask("DELETE", "/proxies/p/toxics/a%2Fb%20c") == (204, None)
    caller, service = ends.pair()
    service.sendall(b"held")
    assert_silent(caller)
    path = "/proxies/p/toxics/latency_downstream"
    ask("PATCH", path, {"attributes": {"latency": 10}, "stream": "upstream", "name": "other"})
    assert read(caller, 4) == b"held"
    updated = (200, toxic | {"toxicity": 0.5, "attributes": {"latency": 10, "jitter": 5}})
    assert ask("POST", path, {"toxicity": 0.5}) == ask("GET", path) == updated


def test_the_count_of_limit_data_survives_an_update(ask, ends):
    ask("POST", "/proxies/p/toxics", {"type": "limit_data", "name": "t", "attributes": {"bytes": 100}})
    caller, service = ends.pair()
    crossing_seconds(service, caller, b"abc")
    ask("PATCH", "/proxies/p/toxics/t", {"attributes": {"bytes": 5}})
    service.sendall(b"defgh")
    assert read_to_close(caller) == b"de"


def test_only_a_change_of_address_drops_connections(ask, ends):
    caller, service = ends.pair()
    proxy = ask("GET", "/proxies/p")[1]
    assert ask("POST", "/proxies/p", proxy | {"name": "other"}) == (200, proxy)
    assert_works(caller, service)
    change = {"upstream": f"localhost:{ends.service_port}"}
    assert ask("PATCH", "/proxies/p", change) == (200, proxy | change)
    assert read_to_close(caller) == b""
    assert_works(*ends.pair())


def test_populate_leaves_what_is_the_same_and_stops_at_a_port_in_use(ask, ends):
    ask("POST", "/proxies/p/toxics", {"type": "noop"})
    proxy = ask("GET", "/proxies/p")[1]
    same = {"name": "p", "listen": f"localhost:{ends.port}", "upstream": ends.upstream, "enabled": False}
    assert ask("POST", "/populate", [same]) == (201, {"proxies": [proxy]})
    taken = {"name": "q", "listen": ends.upstream, "upstream": "localhost:1"}
    status, result = ask("POST", "/populate", [same | {"upstream": "localhost:1"}, taken])
    assert status == result["status"] == 500 and "address already in use" in result["error"]
    assert result["proxies"] == [proxy | {"upstream": "localhost:1", "enabled": False, "toxics": []}]
    assert list(ask("GET", "/proxies")[1]) == ["p"]


def test_one_connection_takes_an_offered_upgrade_100_continue_and_then_rubbish(ask, server, ends):
    ends.port = server.port
    caller = ends.call()
    fields = b"Connection: Upgrade\r\nUpgrade: h2c\r\nExpect: 100-continue\r\nContent-Length: 15\r\n\r\n"
    caller.sendall(b"POST /proxies/p/toxics HTTP/1.1\r\n" + fields)
    assert read(caller, 25) == b"HTTP/1.1 100 Continue\r\n\r\n"
    caller.sendall(b'{"type":"noop"}rubbish\r\n\r\n')
    replies = read_to_close(caller).split(b"HTTP/1.1 ")[1:]
    assert [reply[:3] for reply in replies] == [b"200", b"400"] and b"X-Toxiproxy-Request-Id: " in replies[0]


def test_an_upstream_beyond_loopback_must_be_allowed():
    assert Reach("127.0.0.1", []).upstream("[::1]:5432")[1:3] == ("::1", 5432)
    assert Reach("127.0.0.1", ["db.invalid:5432"]).upstream("DB.invalid:5432").host == "db.invalid"
    for reach in (Reach("127.0.0.1", []), Reach("0.0.0.0", []), Reach("127.0.0.1", ["db.invalid:1"])):
        with pytest.raises(ApiError, match=r"--allow db\.invalid"):
            reach.upstream("db.invalid:5432")


def test_a_proxy_listens_beyond_loopback_only_when_asked():
    private = Reach("127.0.0.1", [])
    assert {private.listen(text) for text in ("0.0.0.0:80", "[::]:80", ":80", "localhost:80")} == {("127.0.0.1", 80)}
    with pytest.raises(ApiError, match=r"--allow 192\.0\.2\.1"):
        private.listen("192.0.2.1:80")
    assert Reach("0.0.0.0", []).listen("[::]:80") == ("::", 80)
    assert Reach("127.0.0.1", ["0.0.0.0"]).listen(":80") == ("0.0.0.0", 80)
    assert Reach("192.0.2.1", []).listen("192.0.2.1:80") == ("192.0.2.1", 80)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_file_opens_its_proxies_and_ctrl_c_ends_them(tmp_path, ends, encoding):
    ends.port = free_port()
    entries = [
        {"name": "café", "listen": f"localhost:{ends.port}", "upstream": ends.upstream},
        {"name": "off", "listen": ends.upstream, "upstream": "localhost:1", "enabled": False},
    ]
    (tmp_path / "c.json").write_text(json.dumps(entries, ensure_ascii=False, indent=1), encoding, newline="\r\n")
    with served("--config", tmp_path / "c.json") as server:
        assert list(server.ask("GET", "/proxies")[1]) == ["café", "off"]
        caller, service = ends.pair()
        assert_works(caller, service)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(20) == 0
        assert read_to_close(caller) == b""


@pytest.mark.parametrize(
    ("text", "messages"),
    [
        (None, ["c.json: it cannot be read (No such file"]),
        ('[\n{"name": "a",}]', ["c.json:", "it is not JSON", "Write a list"]),
        ('{"name": "a"}', ["c.json: it is not a list"]),
        (" " * 2**21, ["over the limit of 1 MiB"]),
        ('[{"name": "a"}, 7, {"name": "b", "upstream": "x"}]', ["[0].upstream: it is missing", "[1]: ", "3 problems"]),
        ('[{"name": "a", "upstream": "localhost:1", "listen": "TAKEN"}]', ["[0].listen: cannot listen on"]),
    ],
    ids=["absent", "syntax", "shape", "size", "entries", "port"],
)
def test_a_bad_config_file_is_exit_2_with_place_cause_and_fix(tmp_path, ends, text, messages):
    if text:
        (tmp_path / "c.json").write_text(text.replace("TAKEN", ends.upstream))
    command = [*COMMAND, "--port", "0", "--config", "c.json"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=30)
    assert ended.returncode == 2
    assert [message for message in messages if message not in ended.stderr] == []


def test_a_bad_flag_is_exit_2(ends):
    for flags, message in (
        (["--port", str(ends.service_port)], "address already in use"),
        (["--port", "0", "--allow", "*"], '--allow: "*" is not a host'),
        (["--port", "0", "--host", "localhost:1"], "Give that with --port"),
    ):
        ended = subprocess.run([*COMMAND, *flags], capture_output=True, text=True, timeout=30)
        assert ended.returncode == 2 and message in ended.stderr


def test_the_seed_replays_toxicity(ends):
    def cut_connections(seed):
        with served("--seed", seed) as server:
            ends.port = port_of(server.ask("POST", "/proxies", {"name": "p", "upstream": ends.upstream})[1]["listen"])
            server.ask("POST", "/proxies/p/toxics", {"type": "limit_data", "toxicity": 0.5})
            pairs = [ends.pair() for _ in range(30)]
            for _, service in pairs:
                service.sendall(b"x")
            return [caller.recv(1) for caller, _ in pairs]

    assert cut_connections("1") == cut_connections("1") != cut_connections("2")
