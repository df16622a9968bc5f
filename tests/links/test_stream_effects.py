"""Each effect on a stream is seen, on a connection that was open before it, and then is seen to be gone."""

import errno
import select
import socket
import time

import pytest

from loadproof.links import effects
from loadproof.links.effects import Touched
from tests.links.linking import (
    FOREVER,
    PATIENCE,
    Linked,
    assert_reset,
    assert_silent,
    assert_works,
    crossing_seconds,
    read,
    read_to_close,
)

HARSH = [
    (effects.Latency, {"delay": FOREVER, "direction": "both"}),
    (effects.Bandwidth, {"bytes_per_second": 0.001}),
    (effects.Blackhole, {}),
    (effects.Reset, {}),
    (effects.Refuse, {}),
    (effects.Truncate, {"after_bytes": 0}),
    (effects.Slice, {"size": 1, "delay": FOREVER}),
    (effects.SlowClose, {"delay": FOREVER}),
    (effects.Corrupt, {}),
]


@pytest.fixture
def link():
    with Linked() as linked:
        yield linked


def test_latency_delays_its_own_direction_and_delays_overlap(link):
    caller, service = link.pair()
    link.apply(effects.Latency(delay=FOREVER, direction="upstream"))
    caller.sendall(b"held")
    crossing_seconds(service, caller)
    assert_silent(service)
    link.apply(effects.Latency(delay=0.3, direction="upstream"))
    assert read(service, 4) == b"held"
    began = time.monotonic()
    for _ in range(50):
        caller.sendall(b"x")
        time.sleep(0.002)
    assert read(service, 50) == b"x" * 50
    assert 0.4 <= time.monotonic() - began < 7
    link.apply(effects.Latency(delay=FOREVER, direction="upstream"))
    assert link.remove() == Touched(1, "delayed 54 B on 1 connection")
    assert_works(caller, service)


def test_jitter_spreads_the_delays(link):
    link.apply(effects.Latency(delay=0.1, jitter=0.09))
    caller, service = link.pair()
    delays = [crossing_seconds(service, caller) for _ in range(12)]
    assert 0.01 <= min(delays) < 0.1 < max(delays)
    assert max(delays) - min(delays) > 0.05


def test_bandwidth_paces_a_stream(link):
    caller, service = link.pair()
    link.apply(effects.Bandwidth(bytes_per_second=100_000))
    assert 0.39 <= crossing_seconds(service, caller, b"x" * 40_000) < 5
    link.apply(effects.Bandwidth(bytes_per_second=0.001))
    assert link.remove() == Touched(1, "slowed 39.1 KiB on 1 connection")
    assert_works(caller, service)


def test_a_blackhole_holds_data_and_closes_and_loses_neither(link):
    caller, service = link.pair()
    link.apply(effects.Blackhole())
    late_caller, late_service = link.pair()
    caller.sendall(b"up")
    service.sendall(b"down")
    service.shutdown(socket.SHUT_WR)
    late_caller.close()
    assert_silent(caller, service, late_service)
    assert link.remove() == Touched(1, "held 6 B on 1 connection")
    assert (read_to_close(caller), read(service, 2), read_to_close(late_service)) == (b"down", b"up", b"")


def test_reset_hits_open_connections_at_once_and_new_ones_when_they_send(link):
    opened = link.pair()
    link.apply(effects.Reset(direction="downstream"))
    for end in opened:
        assert_reset(end)
    caller, service = link.pair()
    crossing_seconds(caller, service)
    service.sendall(b"reply")
    with pytest.raises(ConnectionResetError):
        caller.recv(1)
    assert link.remove() == Touched(2, "reset 2 connections")
    assert_works(*link.pair())


@pytest.mark.parametrize("was_open", [True, False])
def test_refuse_closes_the_port_once_it_has_proof_and_keeps_it(link, was_open):
    caller = link.pair()[0] if was_open else None
    link.apply(effects.Refuse())
    with pytest.raises(ConnectionResetError):
        (caller or link.call()).recv(1)
    with pytest.raises(ConnectionRefusedError):
        link.call()
    with pytest.raises(OSError) as taken:
        socket.create_server(("127.0.0.1", link.port)).close()
    assert taken.value.errno == errno.EADDRINUSE
    assert link.remove() == Touched(1, "cut or turned away at least 1 connection")
    assert_works(*link.pair())


def test_truncate_passes_exactly_so_many_more_bytes(link):
    caller, service = link.pair()
    assert_works(caller, service)
    link.apply(effects.Truncate(after_bytes=5))
    crossing_seconds(service, caller, b"abc")
    service.sendall(b"defgh")
    assert (read_to_close(caller), read_to_close(service)) == (b"de", b"")
    assert link.remove() == Touched(1, "cut 1 connection short")
    assert_works(*link.pair())


def test_slice_sends_small_pieces_apart(link):
    caller, service = link.pair()
    link.apply(effects.Slice(size=3, delay=0.05))
    assert crossing_seconds(service, caller, b"abcdefghijkl") >= 0.15
    link.apply(effects.Slice(size=3, delay=FOREVER))
    caller, service = link.pair()
    service.sendall(b"abcdefgh")
    assert caller.recv(100) == b"abc"
    assert link.remove() == Touched(2, "sliced 20 B on 2 connections")
    assert caller.recv(100) == b"defgh"


def test_slow_close_passes_data_and_delays_the_close(link):
    caller, service = link.pair()
    link.apply(effects.SlowClose(delay=0.3))
    crossing_seconds(service, caller)
    began = time.monotonic()
    service.close()
    assert read_to_close(caller) == b""
    assert time.monotonic() - began >= 0.3
    link.apply(effects.SlowClose(delay=FOREVER))
    caller, service = link.pair()
    assert_works(caller, service)
    assert link.remove() == Touched(1, "delayed the close of 1 connection")
    service.close()
    assert read_to_close(caller) == b""


def test_corrupt_changes_one_byte_of_each_chunk(link):
    caller, service = link.pair()
    link.apply(effects.Corrupt())
    for _ in range(50):
        service.sendall(bytes(20))
        assert read(caller, 20).count(0) == 19
    crossing_seconds(caller, service)
    assert link.remove() == Touched(1, "changed 50 B on 1 connection")
    assert_works(caller, service)


def test_probability_0_is_no_fault(link):
    for kind, settings in HARSH:
        opened = link.pair()
        link.apply(kind(probability=0, **settings))
        for caller, service in (opened, link.pair()):
            assert_works(caller, service)
            service.close()
            assert read_to_close(caller) == b""
        assert link.remove().count == 0


def test_an_effect_that_met_no_traffic_has_touched_nothing(link):
    for kind, settings in HARSH:
        link.apply(kind(**settings))
        assert link.remove().count == 0


@pytest.mark.parametrize(
    "effect",
    [
        effects.Latency(delay=0),
        effects.Bandwidth(bytes_per_second=1e9),
        effects.Truncate(after_bytes=1000),
        effects.Slice(size=1000),
        effects.SlowClose(delay=1),
    ],
    ids=lambda effect: type(effect).__name__,
)
def test_an_effect_too_weak_for_its_traffic_has_touched_nothing(link, effect):
    link.apply(effect)
    assert_works(*link.pair())
    assert link.remove().count == 0


def corrupted(pairs):
    """What each connection's caller gets for eight zeros, where that is something else."""
    for _, service in pairs:
        service.sendall(bytes(8))
    return {number: data for number, (caller, _) in enumerate(pairs) if any(data := read(caller, 8))}


def test_a_seed_replays_whatever_went_before_and_whenever_connections_opened():
    def run(seed, before, opened):
        with Linked(seed=seed) as link:
            for _ in range(before):
                link.apply(effects.Reset(), "earlier")
                caller, _ = link.pair()
                caller.sendall(b"x")
                assert_reset(caller)
                link.remove("earlier")
            pairs = [link.pair() for _ in range(opened)]
            link.apply(effects.Corrupt(probability=0.5))
            return corrupted(pairs + [link.pair() for _ in range(60 - opened)])

    first = run(7, 0, 0)
    assert 15 < len(first) < 45
    assert run(7, 3, 25) == first != run(8, 0, 0)


def test_a_ramp_keeps_its_draws_and_goes_on_counting(link):
    pairs = [link.pair() for _ in range(100)]
    link.apply(effects.Corrupt(probability=0.2))
    few = set(corrupted(pairs))
    link.apply(effects.Corrupt(probability=0.5))
    many = set(corrupted(pairs))
    link.apply(effects.Corrupt(probability=0.2))
    assert set(corrupted(pairs)) == few < many
    assert 8 < len(few) < 35 < len(many) < 65
    assert link.remove().count == len(many)


def test_refusing_a_share_resets_that_share_and_keeps_the_port_open(link):
    link.apply(effects.Refuse(probability=0.5))
    refused = 0
    for _ in range(60):
        try:
            caller = link.call()
            if caller in select.select([caller, link.service], [], [], PATIENCE)[0]:
                caller.recv(1)
            assert_works(caller, link.own(link.service.accept()[0]))
        except ConnectionResetError:
            refused += 1
    assert 15 < refused == link.remove().count < 45
