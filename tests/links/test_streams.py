"""A link with no fault is invisible, and one with a fault keeps to TCP's rules."""

import os
import signal
import socket
import time
from contextlib import suppress
from random import Random

import psutil
import pytest

from loadproof.language.urls import Origin
from loadproof.links import effects
from tests.links.linking import (
    FOREVER,
    Linked,
    assert_reset,
    assert_silent,
    assert_works,
    free_port,
    read,
    read_to_close,
    reset,
    send_and_close_meanwhile,
    send_until_stuck,
)
from tests.running import unavailable, wait_for

DATA = Random(1).randbytes(3 * 2**20)


@pytest.fixture(params=["tcp", "http"])
def link(request):
    with Linked(request.param) as linked:
        yield linked


@pytest.mark.parametrize("effect", [None, effects.Latency(delay=0.02, jitter=0.02, direction="both")])
def test_either_side_can_close_its_half_and_still_hear_the_other(link, effect):
    if effect:
        link.apply(effect)
    for first, second in (link.pair(), link.pair()[::-1]):
        for sender, receiver in ((first, second), (second, first)):
            sending = send_and_close_meanwhile(sender, DATA)
            assert read_to_close(receiver) == DATA
            sending.join()


def test_an_rst_is_passed_on_as_an_rst(link):
    for leaving, staying in (link.pair(), link.pair()[::-1]):
        assert_works(leaving, staying)
        reset(leaving)
        assert_reset(staying)


@pytest.mark.parametrize("crossing", [b"", b"this write fails"])
def test_an_rst_that_comes_together_with_data_follows_the_data(link, crossing):
    caller, service = link.pair()
    assert_works(caller, service)
    link.remove()  # A turn of its loop, so that it meets what follows in order.
    os.kill(link.host.pid, signal.SIGSTOP)
    wait_for(lambda: psutil.Process(link.host.pid).status() == psutil.STATUS_STOPPED)
    caller.sendall(crossing)
    service.sendall(b"last words")
    reset(service)
    os.kill(link.host.pid, signal.SIGCONT)
    assert read(caller, 10) == b"last words"
    assert_reset(caller)


def test_a_caller_is_reset_while_the_upstream_is_down():
    port = free_port()
    with Linked(upstream=Origin("http", "localhost", port)) as link:
        with pytest.raises(ConnectionResetError):
            link.call().recv(1)
        link.service = link.own(socket.create_server(("127.0.0.1", port)))
        assert_works(*link.pair())


def test_localhost_reaches_a_service_that_has_only_ipv6():
    try:
        service = socket.create_server(("::1", 0), family=socket.AF_INET6)
    except OSError:
        unavailable("there is no IPv6 loopback")
    with Linked(upstream=Origin("http", "localhost", service.getsockname()[1])) as link:
        link.service = link.own(service)
        assert_works(*link.pair())
        assert_works(*link.pair())


def test_the_upstream_can_be_a_unix_socket(tmp_path):
    path = str(tmp_path / "s")
    with Linked(upstream=Origin("http", "localhost", 80, path)) as link:
        link.service = link.own(socket.create_server(path, family=socket.AF_UNIX))
        caller, service = link.pair()
        assert_works(caller, service)
        service.close()
        assert read_to_close(caller) == b""


@pytest.mark.parametrize(
    "effect",
    [None, effects.Latency(delay=FOREVER), effects.Blackhole(), effects.Bandwidth(bytes_per_second=10)],
    ids=lambda effect: type(effect).__name__,
)
def test_a_sender_is_held_back_and_nothing_is_lost(effect):
    with Linked() as link:
        caller, service = link.pair()
        if effect:
            link.apply(effect)
        sent = send_until_stuck(service, DATA)
        assert sent < 2**27  # What the kernel's buffers hold, and a little.
        link.remove()
        service.close()
        assert read_to_close(caller) == (DATA * (1 + sent // len(DATA)))[:sent]


def test_effects_that_come_and_go_under_traffic_keep_the_stream_whole(link):
    random = Random(2)
    choices = [
        effects.Latency(delay=0.01, jitter=0.01),
        effects.Latency(delay=FOREVER, direction="both"),
        effects.Bandwidth(bytes_per_second=2e6),
        effects.Slice(size=700, variation=500),
        effects.Blackhole(),
        effects.SlowClose(delay=1),
    ]
    caller, service = link.pair()
    for start in range(0, 300_000, 1000):
        service.sendall(DATA[start : start + 1000])
        name = random.choice("abcd")
        link.apply(random.choice(choices), name) if random.random() < 0.6 else link.remove(name)
    service.close()
    for name in "abcd":
        link.remove(name)
    assert read_to_close(caller) == DATA[:300_000]


def test_removal_returns_at_once_with_seconds_of_heavy_traffic_queued():
    with Linked() as link:
        link.apply(effects.Latency(delay=6))
        pairs = [link.pair() for _ in range(20)]
        for start in range(0, 500_000, 1000):
            for _, service in pairs:
                service.sendall(DATA[start : start + 1000])
        began = time.monotonic()
        assert link.remove().count == 20
        for caller, _ in pairs:
            assert read(caller, 500_000) == DATA[:500_000]
        assert time.monotonic() - began < 3


def test_effects_add_up_and_end_one_by_one(link):
    caller, service = link.pair()
    link.apply(effects.Blackhole(), "hole")
    link.apply(effects.Latency(delay=FOREVER), "slow")
    link.apply(effects.Truncate(after_bytes=3), "cut")
    service.sendall(b"abcdef")
    assert_silent(caller)
    assert link.remove("hole").count == 1
    assert_silent(caller)
    assert link.remove("slow").count == 1
    assert read_to_close(caller) == b"abc"


def test_no_descriptor_outlasts_its_connection_however_that_ends(link):
    process = psutil.Process(link.host.pid)
    assert_works(*(first := link.pair()))
    before = process.num_fds()
    endings = [effects.Truncate(after_bytes=1), effects.Reset(), effects.SlowClose(delay=0.05), effects.Blackhole()]
    for effect in [effects.Corrupt(probability=0), *endings]:
        for leave in (reset, socket.socket.close):
            caller, service = link.pair()
            link.apply(effect)
            with suppress(ConnectionError):
                service.sendall(b"data")
            leave(caller)
            leave(service)
            link.remove()
    for end in first:
        end.close()
    wait_for(lambda: process.num_fds() <= before - 2)
