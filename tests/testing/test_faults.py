"""Faults as with blocks, on one real rig."""

import asyncio
import inspect
import re
import socket
import time
from contextlib import closing, contextmanager
from datetime import timedelta
from http.client import HTTPConnection, HTTPException, IncompleteRead

import pytest

from loadproof.plan.fault_types import FAULT_TYPES
from loadproof.testing import Link, Service, open_link, open_rig
from tests.running import SERVICE, wait_for


@pytest.fixture(scope="module")
def rig():
    services = {"app": SERVICE | {"env": {"COLOUR": "red"}}}
    with open_rig({"services": services, "links": {"web": {"to": "app", "protocol": "http"}, "raw": "app"}}) as rig:
        yield rig


@pytest.fixture
def link(rig):
    return rig.links["web"]


@pytest.fixture
def app(rig):
    return rig.services["app"]


def get(place, path="/orders/7", timeout=20):
    with closing(HTTPConnection(place.host, place.port, timeout=timeout)) as connection:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, reply.read()


def seconds_of(action, *arguments):
    began = time.monotonic()
    action(*arguments)
    return time.monotonic() - began


@contextmanager
def failing(text):
    with pytest.raises(pytest.fail.Exception, match=re.escape(text)) as caught:
        yield caught


SOUND = (200, b'{"id": 7}')


@pytest.mark.parametrize(
    "fault",
    [
        lambda link: link.latency("200ms"),
        lambda link: link.latency(timedelta(milliseconds=210), jitter="10ms", direction="upstream"),
        lambda link: link.delay("200ms", method="get", path="/orders/*"),
        lambda link: link.bandwidth("150B/s"),
        lambda link: link.slice("10B", delay="60ms"),
    ],
)
def test_a_reply_is_slowed(link, fault):
    with fault(link) as slow:
        assert seconds_of(get, link) >= 0.19
    assert slow.touched
    assert re.match("delayed|slowed|sliced", slow.proof)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (lambda link: link.blackhole(), TimeoutError),
        (lambda link: link.reset(), ConnectionError),
        (lambda link: link.refuse(), ConnectionError),
        (lambda link: link.truncate("0B"), HTTPException),
        (lambda link: link.cut_body(), IncompleteRead),
    ],
)
def test_a_fault_is_undone_when_its_block_raises(link, fault, error):
    with pytest.raises(error), fault(link):
        get(link, timeout=0.3 if error is TimeoutError else 20)
    assert get(link) == SOUND


def test_replies_are_changed_and_blocks_nest(link):
    with link.alter_body("8", find="7"):
        with link.status(429, body="later", path="/orders/*"):
            assert get(link) == (429, b"later")
        assert get(link) == (200, b'{"id": 8}')
    assert get(link) == SOUND


def test_two_faults_of_one_type_are_two(link):
    with link.latency("100ms"), link.latency("150ms"):
        assert seconds_of(get, link) >= 0.24


def test_the_draws_are_the_same_whatever_ran_before(link):
    def statuses():
        with link.status(503, probability="50%"):
            return [get(link)[0] for _ in range(20)]

    first = statuses()
    assert set(first) == {200, 503}
    assert statuses() == first


def test_a_link_by_itself_carries_datagrams():
    with socket.socket(type=socket.SOCK_DGRAM) as server, socket.socket(type=socket.SOCK_DGRAM) as caller:
        server.bind(("127.0.0.1", 0))
        server.settimeout(20)
        with open_link(server.getsockname(), protocol="udp") as link, link.duplicate(direction="upstream"):
            caller.sendto(b"a", (link.host, link.port))
            assert [server.recv(9), server.recv(9)] == [b"a", b"a"]
    with failing("its rig is closed"), link.loss():
        pass


def test_datagrams_are_lost_and_look_ups_answered():
    question = b"\0\7\1\0\0\1\0\0\0\0\0\0\2db\4test\0\0\1\0\1"
    with socket.socket(type=socket.SOCK_DGRAM) as server, socket.socket(type=socket.SOCK_DGRAM) as caller:
        server.bind(("127.0.0.1", 0))
        server.settimeout(0.3)
        caller.settimeout(20)
        with open_link(server.getsockname(), protocol="udp") as link:
            caller.connect((link.host, link.port))
            with link.loss(direction="upstream"):
                caller.send(b"lost")
                with pytest.raises(TimeoutError):
                    server.recv(99)
            with link.dns("nxdomain", domain="db.test"):
                caller.send(question)
                answer = caller.recv(99)
            assert (answer[:2], answer[3] & 15) == (question[:2], 3)
            server.settimeout(20)
            caller.send(b"sound")
            assert server.recv(99) == b"sound"


def test_bytes_are_corrupted_and_a_close_is_held_back():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        open_link(server.getsockname()) as link,
        socket.create_connection((link.host, link.port), 20) as caller,
        server.accept()[0] as served,
    ):
        with link.corrupt():
            served.sendall(b"a")
            assert caller.recv(9) not in (b"a", b"")
        with link.slow_close("200ms"):
            served.sendall(b"b")
            assert caller.recv(9) == b"b"
            assert seconds_of(lambda: served.close() or caller.recv(9)) >= 0.19


def test_each_fault_takes_the_keys_that_it_has_in_a_plan():
    for name, kind in FAULT_TYPES.items():
        if kind.aim == "link" or kind.holds == "processes":
            parameters = inspect.signature(getattr(Link if kind.aim == "link" else Service, name)).parameters
            more = parameters["more"].annotation.__args__[0].__annotations__ if "more" in parameters else ()
            assert {*parameters, *more} - {"self", "more", "may_miss"} == {*kind.needs, *kind.takes} - {"duration"}


def test_a_killed_service_is_ready_again_after_the_block(app, link):
    with app.kill() as killed, pytest.raises(ConnectionRefusedError):
        get(app)
    assert re.fullmatch(r"app \(pid \d+\) was killed", killed.proof)
    assert get(link) == SOUND


def test_a_paused_service_answers_after_the_block(app):
    with pytest.raises(TimeoutError), app.pause():
        get(app, timeout=0.2)
    assert get(app) == SOUND


def test_a_service_is_restarted_in_three_ways(app):
    get(app)
    app.restart()
    assert b'"counts": {}' in get(app, "/state")[1]
    with app.terminate() as ended:
        pass
    with app.unset_env("COLOUR") as bare:
        pass
    assert "after SIGTERM" in ended.proof
    assert "without COLOUR" in bare.proof
    get(app, "/echo/hello")
    wait_for(lambda: "/echo/hello" in app.last_output)


def test_a_test_may_freeze_the_clock(app, monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 1e9)
    app.restart()
    assert get(app) == SOUND


def test_an_async_test_keeps_its_loop_and_a_cancelled_block_is_undone(link, app):
    async def hang(is_on):
        async with link.status(503):
            assert (await asyncio.to_thread(get, link))[0] == 503
            is_on.set()
            await asyncio.Future()

    async def test():
        with link.latency("200ms"):
            assert await asyncio.to_thread(seconds_of, get, link) >= 0.19
        async with app.kill():
            ticking = asyncio.create_task(asyncio.sleep(0))
        assert ticking.done()
        task = asyncio.create_task(hang(is_on := asyncio.Event()))
        await is_on.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(test())
    assert get(link) == SOUND


def test_a_fault_that_touched_nothing_fails_the_test(link, app):
    with failing("latency on web touched nothing: delayed 0 B on 0 connections. Check that"), link.latency("1s"):
        get(app)
    with failing("there was no worker 2 of app"), app.kill(worker=2):
        pass
    with link.latency("1s", may_miss=True) as missed:
        get(app)
    assert not missed.touched


def test_an_expected_error_does_not_hide_that_the_fault_missed(link):
    with failing("reset on web touched nothing") as caught, pytest.raises(Exception, match="port"), link.reset():
        raise ConnectionError("the wrong port")
    assert isinstance(caught.value.__cause__, ConnectionError)


@pytest.mark.parametrize(
    ("mistake", "text"),
    [
        (lambda rig: rig.links["web"].latency(200), 'latency.delay: "200" '),
        (lambda rig: rig.links["web"].latency(None), "latency.delay: latency needs this key."),
        (lambda rig: rig.links["web"].reset(probabilty=1), 'Did you mean "probability"?'),
        (lambda rig: rig.links["web"].latency("1s", path="/"), "use type: delay."),
        (lambda rig: rig.links["web"].latency("1s", duration="1s"), "only a plan's fault has this key."),
        (lambda rig: rig.links["raw"].status(503), "status needs a link with protocol: http, and raw is tcp."),
        (lambda rig: rig.services["app"].unset_env("COLOR"), 'Did you mean "COLOUR"?'),
        (lambda rig: rig.services["ap"], 'no service is named "ap". Did you mean "app"?'),
    ],
)
def test_a_mistake_gets_the_plans_message_at_the_tests_line(rig, mistake, text):
    with failing(text) as caught:
        mistake(rig)
    assert f"test_faults.py:{mistake.__code__.co_firstlineno}: " in str(caught.value)


def test_faults_keep_within_the_blast_radius_and_out_of_each_others_way(link, app):
    with app.pause(), failing("pause has the processes of app"), app.kill():
        pass
    slow = [link.latency("1ms") for _ in range(5)]
    with slow[0], slow[1], slow[2], slow[3]:
        with failing("blast_radius.faults allows 4"), slow[4]:
            pass
        with failing("is on already"), slow[0]:
            pass
        assert get(link) == SOUND
