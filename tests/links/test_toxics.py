"""The real toxiproxy-python client drives `loadproof proxy` through every toxic."""

import time
import warnings

import pytest

from tests.links.linking import Ends, assert_silent, assert_works, crossing_seconds, read, read_to_close
from tests.links.proxying import port_of, served

with warnings.catch_warnings(action="ignore"):  # Its dependencies are not ours to mend.
    from toxiproxy import Toxiproxy
    from toxiproxy.exceptions import InvalidToxic, NotFound, ProxyExists

FOREVER_MS = 600_000


@pytest.fixture(scope="module")
def client():
    with served() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        toxiproxy = Toxiproxy()
        toxiproxy.update_api_consumer("127.0.0.1", server.port)
        yield toxiproxy


@pytest.fixture
def ends():
    with Ends() as made:
        yield made


@pytest.fixture
def proxy(client, ends):
    created = client.create(upstream=f"localhost:{ends.service_port}", name="test")
    ends.port = port_of(created.listen)
    yield created
    client.destroy_all()


def test_latency(proxy, ends):
    caller, service = ends.pair()
    proxy.add_toxic(type="latency", attributes={"latency": 200, "jitter": 50})
    assert 0.15 <= crossing_seconds(service, caller) < 10
    proxy.add_toxic(type="latency", stream="upstream", attributes={"latency": FOREVER_MS})
    caller.sendall(b"held")
    assert_silent(service)
    assert proxy.destroy_toxic("latency_upstream")
    assert read(service, 4) == b"held"


def test_bandwidth_is_in_kilobytes_and_stalls_at_0(proxy, ends):
    caller, service = ends.pair()
    proxy.add_toxic(type="bandwidth", attributes={"rate": 100})
    assert 0.29 <= crossing_seconds(service, caller, bytes(30_000)) < 10
    proxy.add_toxic(type="bandwidth", name="stall")
    service.sendall(b"held")
    assert_silent(caller)
    proxy.destroy_toxic("stall")
    assert read(caller, 4) == b"held"


def test_slow_close(proxy, ends):
    caller, service = ends.pair()
    proxy.add_toxic(type="slow_close", attributes={"delay": FOREVER_MS})
    assert_works(caller, service)
    service.close()
    assert_silent(caller)
    proxy.destroy_toxic("slow_close_downstream")
    assert read_to_close(caller) == b""


def test_timeout_discards_and_then_closes(proxy, ends):
    proxy.add_toxic(type="timeout", attributes={"timeout": 300})
    began = time.monotonic()
    caller, service = ends.pair()
    service.sendall(b"lost")
    assert read_to_close(caller) == b""
    assert time.monotonic() - began >= 0.3
    proxy.destroy_toxic("timeout_downstream")
    assert_works(*ends.pair())


def test_timeout_0_stays_open_until_it_is_removed(proxy, ends):
    caller, service = ends.pair()
    proxy.add_toxic(type="timeout")
    service.sendall(b"lost")
    crossing_seconds(caller, service)
    assert_silent(caller)
    proxy.destroy_toxic("timeout_downstream")
    assert read_to_close(caller) == b""


def test_reset_peer_waits_for_data_and_then_for_its_timeout(proxy, ends):
    caller, service = ends.pair()
    proxy.add_toxic(type="reset_peer", attributes={"timeout": 200})
    assert_silent(caller, seconds=0.3)
    began = time.monotonic()
    service.sendall(b"lost")
    with pytest.raises(ConnectionResetError):
        caller.recv(1)
    assert time.monotonic() - began >= 0.2
    spared = ends.pair()
    proxy.destroy_toxic("reset_peer_downstream")
    assert_works(*spared)


def test_slicer_has_its_delay_in_microseconds(proxy, ends):
    caller, service = ends.pair()
    proxy.add_toxic(type="slicer", name="a", attributes={"average_size": 8, "size_variation": 2, "delay": 20_000})
    assert 0.18 <= crossing_seconds(service, caller, bytes(range(100))) < 10
    proxy.add_toxic(type="slicer", name="b", attributes={"average_size": 3, "delay": FOREVER_MS * 1000})
    service.sendall(b"abcde")
    assert caller.recv(9) == b"abc"
    proxy.destroy_toxic("b")
    assert read(caller, 2) == b"de"


def test_limit_data(proxy, ends):
    proxy.add_toxic(type="limit_data", attributes={"bytes": 4})
    caller, service = ends.pair()
    service.sendall(b"abcdefgh")
    assert read_to_close(caller) == b"abcd"
    proxy.destroy_toxic("limit_data_downstream")
    assert_works(*ends.pair())


def test_noop_toxicity_0_and_senseless_attributes_let_traffic_pass(proxy, ends):
    proxy.add_toxic(type="noop")
    proxy.add_toxic(type="reset_peer", toxicity=0)
    proxy.add_toxic(type="slicer")
    proxy.add_toxic(type="latency", attributes={"latency": -5, "unknown": 1})
    caller, service = ends.pair()
    assert_works(caller, service)
    service.close()
    assert read_to_close(caller) == b""
    assert proxy.get_toxic("latency_downstream").attributes == {"latency": -5, "jitter": 0}


def test_down_closes_the_port_and_its_connections_and_keeps_the_toxics(proxy, ends):
    proxy.add_toxic(type="latency", attributes={"latency": 100})
    caller, _ = ends.pair()
    with proxy.down():
        assert read_to_close(caller) == b""
        with pytest.raises(ConnectionRefusedError):
            ends.call()
    assert crossing_seconds(*ends.pair()[::-1]) >= 0.1


def test_reset_enables_every_proxy_and_removes_every_toxic(client, proxy, ends):
    proxy.add_toxic(type="timeout")
    proxy.disable()
    assert client.reset()
    assert client.get_proxy("test").enabled and not proxy.toxics()
    assert_works(*ends.pair())


def test_the_client_recognises_the_errors(client, proxy):
    assert client.running() and b'"version":"2.' in client.version()
    proxy.add_toxic(type="noop")
    with pytest.raises(ProxyExists):
        proxy.add_toxic(type="noop")
    with pytest.raises(InvalidToxic):
        proxy.add_toxic(type="nonsense")
    with pytest.raises(NotFound):
        proxy.destroy_toxic("absent")
