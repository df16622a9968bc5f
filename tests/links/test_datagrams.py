"""A udp link, and DNS faults as a real resolver sees them."""

import socket
import threading
import time
from contextlib import suppress

import dns.exception
import dns.message
import dns.query
import dns.rcode
import dns.resolver
import dns.rrset
import psutil
import pytest

from loadproof.language.urls import Origin
from loadproof.links import effects
from loadproof.links.effects import Touched
from tests.links.linking import FOREVER, PATIENCE, Linked, assert_silent
from tests.running import unavailable


@pytest.fixture
def link():
    with Linked("udp") as linked:
        yield linked


def there_and_back(link, caller, data=b"ping"):
    caller.send(data)
    heard, address = link.service.recvfrom(2**16)
    link.service.sendto(heard, address)
    assert caller.recv(2**16) == data
    return address


def test_each_caller_gets_its_own_replies(link):
    callers = [link.call() for _ in range(3)]
    for caller, data in zip(callers, (b"", b"small", bytes(60_000)), strict=True):
        caller.send(data)
    for data, address in reversed([link.service.recvfrom(2**16) for _ in callers]):
        link.service.sendto(data, address)
    assert [len(caller.recv(2**16)) for caller in callers] == [0, 5, 60_000]


def test_loss_drops_datagrams_in_its_direction(link):
    caller = link.call()
    address = there_and_back(link, caller)
    link.apply(effects.Loss(direction="downstream"))
    link.service.sendto(b"lost", address)
    caller.send(b"kept")
    assert link.service.recv(100) == b"kept"
    assert_silent(caller)
    assert link.remove() == Touched(1, "dropped 1 datagram")
    there_and_back(link, caller)


def test_duplicate_sends_each_twice(link):
    caller = link.call()
    link.apply(effects.Duplicate(direction="upstream"))
    caller.send(b"one")
    assert [link.service.recv(100), link.service.recv(100)] == [b"one"] * 2
    assert link.remove() == Touched(1, "duplicated 1 datagram")
    there_and_back(link, caller)
    assert_silent(link.service)


def test_latency_delays_and_its_removal_sends_the_rest_in_order(link):
    caller = link.call()
    link.apply(effects.Latency(delay=0.1, direction="both"))
    began = time.monotonic()
    there_and_back(link, caller)
    assert time.monotonic() - began >= 0.2
    link.apply(effects.Latency(delay=FOREVER, jitter=100, direction="both"))
    for number in range(20):
        caller.send(bytes([number]))
    assert_silent(link.service)
    assert link.remove() == Touched(22, "delayed 22 datagrams")
    assert [link.service.recv(1)[0] for _ in range(20)] == list(range(20))
    there_and_back(link, caller)


def test_draws_are_for_each_datagram_and_replay_from_the_seed():
    def survivors(seed, probability):
        with Linked("udp", seed=seed) as link:
            caller = link.call()
            link.apply(effects.Loss(direction="upstream", probability=probability))
            for number in range(100):
                caller.send(bytes([number]))
            caller.send(b"later")
            time.sleep(0.1)
            link.apply(effects.Loss(probability=0))
            caller.send(b"end")
            return [data for data in iter(lambda: link.service.recv(9), b"end") if len(data) == 1]

    first = survivors(1, 0.5)
    assert 30 < len(first) < 70
    assert survivors(1, 0.5) == first != survivors(2, 0.5)
    assert len(survivors(1, 0)) == 100


def test_the_table_of_callers_is_bounded_and_keeps_the_busy_ones(link):
    busy = link.call()
    address = there_and_back(link, busy)
    for number in range(5000):
        with socket.socket(type=socket.SOCK_DGRAM) as caller:
            caller.bind((f"127.0.{1 + number // 250}.{1 + number % 250}", 0))
            caller.sendto(b"once", ("127.0.0.1", link.port))
        link.service.recv(9)
        if number % 500 == 0:
            assert there_and_back(link, busy) == address
    assert psutil.Process(link.host.pid).num_fds() < 4200


def test_localhost_reaches_a_service_that_has_only_ipv6():
    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as service:
        try:
            service.bind(("::1", 0))
        except OSError:
            unavailable("there is no IPv6 loopback")
        with Linked("udp", upstream=Origin("http", "localhost", service.getsockname()[1])) as link:
            link.service = link.own(service)
            there_and_back(link, link.call())
            there_and_back(link, link.call())


@pytest.fixture
def resolve(link):
    """Look a name up through the link, at a server for which every name is 127.0.0.9."""

    def serve():
        while (received := link.service.recvfrom(512))[0]:
            with suppress(dns.exception.DNSException):
                response = dns.message.make_response(dns.message.from_wire(received[0]))
                response.answer.append(dns.rrset.from_text(response.question[0].name, 60, "IN", "A", "127.0.0.9"))
                link.service.sendto(response.to_wire(), received[1])

    def look_up(name, seconds=PATIENCE):
        resolver = dns.resolver.Resolver(configure=False)
        resolver.port, resolver.nameservers, resolver.timeout = link.port, ["127.0.0.1"], seconds
        resolver.use_edns(0)
        return resolver.resolve(name, lifetime=seconds)[0].address

    server = threading.Thread(target=serve)
    server.start()
    yield look_up
    link.service.sendto(b"", link.service.getsockname())
    server.join()


@pytest.mark.parametrize(
    ("answer", "error", "text"),
    [
        ("drop", dns.resolver.LifetimeTimeout, "dropped 1 DNS look-up"),
        ("servfail", dns.resolver.NoNameservers, "answered 1 DNS look-up with SERVFAIL"),
        ("nxdomain", dns.resolver.NXDOMAIN, "answered 1 DNS look-up with NXDOMAIN"),
    ],
)
def test_a_dns_fault_falls_on_its_domain_alone(link, resolve, answer, error, text):
    link.apply(effects.Dns(answer=answer, domain="*.Shop.test."))
    with pytest.raises(error):
        resolve("DB.shop.test", 0.3 if answer == "drop" else PATIENCE)
    assert resolve("shop.test") == resolve("db.other.test") == "127.0.0.9"
    assert link.remove() == Touched(1, text)
    assert resolve("db.shop.test") == "127.0.0.9"


def test_a_dns_refusal_meets_the_faults_of_the_way_back(link):
    link.apply(effects.Latency(delay=0.2, direction="downstream"), "slow")
    link.apply(effects.Dns(answer="servfail"))
    began = time.monotonic()
    response = dns.query.udp(dns.message.make_query("a.test", "A"), "127.0.0.1", PATIENCE, link.port)
    assert response.rcode() == dns.rcode.SERVFAIL
    assert time.monotonic() - began >= 0.2


def test_a_dns_fault_lets_other_datagrams_pass(link):
    link.apply(effects.Dns(answer="nxdomain"))
    query = dns.message.make_query("a.test", "A")
    wire = query.to_wire()
    caller = link.call()
    for data in (*(wire[:size] for size in range(len(wire))), dns.message.make_response(query).to_wire(), b"\xff" * 40):
        there_and_back(link, caller, data)
    assert link.remove().count == 0
