"""The runner's handle on the links' process."""

import asyncio
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from loadproof.language.urls import Origin
from loadproof.links import effects
from loadproof.links.control import LinkError, LinkHost
from loadproof.links.effects import LinkSpec
from tests.links.linking import Ends, Linked, assert_works, free_port
from tests.running import wait_for

RUNNER = """
import asyncio, sys
from loadproof.language.urls import Origin
from loadproof.links.control import LinkHost
from loadproof.links.effects import LinkSpec

async def main():
    host = LinkHost()
    ports = await host.start([LinkSpec("a", "tcp", Origin("http", "127.0.0.1", int(sys.argv[1])))], 1)
    print(host.pid, ports["a"], flush=True)
    await asyncio.sleep(60)

asyncio.run(main())
"""


@pytest.fixture
def ends():
    with Ends() as made:
        yield made


def spec(ends, name="a", protocol="tcp", port=0):
    return LinkSpec(name, protocol, Origin("http", "127.0.0.1", ends.service_port), port)


def with_host(work):
    async def run():
        host = LinkHost()
        try:
            await work(host)
        finally:
            await host.close()
        return host

    return asyncio.run(run())


def test_one_process_carries_all_links_and_close_ends_it(ends):
    wanted = free_port()

    async def work(host):
        ports = await host.start([spec(ends), spec(ends, "b", "http", wanted), spec(ends, "c", "udp")], 1)
        assert list(ports) == ["a", "b", "c"] and ports["b"] == wanted
        await host.apply("a", "fault", effects.Blackhole())
        ends.port = ports["b"]
        assert_works(*ends.pair())
        assert os.getsid(host.pid) == host.pid

    host = with_host(work)
    assert not psutil.pid_exists(host.pid) and not host.lost.is_set()


def test_closing_is_safe_without_a_start_and_twice():
    assert with_host(LinkHost.close).pid is None


def test_a_port_that_is_taken_is_named(ends):
    with pytest.raises(LinkError, match=f'link "a" cannot listen on 127.0.0.1:{ends.service_port}: address already'):
        with_host(lambda host: host.start([spec(ends, port=ends.service_port)], 1))


def test_an_effect_of_another_protocol_is_refused_and_the_link_goes_on():
    with Linked() as link:
        with pytest.raises(LinkError, match="carries tcp, to which Status does not apply"):
            link.apply(effects.Status(status=500))
        assert link.remove().count == 0
        assert_works(*link.pair())


def test_calls_that_overlap_or_are_cancelled_get_their_own_answers(ends):
    async def work(host):
        await host.start([spec(ends)], 1)
        cancelled = asyncio.create_task(host.apply("a", "first", effects.Reset()))
        await asyncio.sleep(0)
        cancelled.cancel()
        calls = (host.apply("a", "second", effects.Corrupt()), host.remove("b", "x"), host.remove("a", "first"))
        applied, unknown, removed = await asyncio.gather(*calls, return_exceptions=True)
        assert (applied, removed.text) == (None, "reset 0 connections")
        assert 'no link is named "b"' in str(unknown)

    with_host(work)


def test_a_lost_process_fails_the_calls_that_wait_and_those_that_follow(ends):
    async def work(host):
        await host.start([spec(ends)], 1)
        os.kill(host.pid, signal.SIGSTOP)
        waiting = asyncio.create_task(host.remove("a", "x"))
        await asyncio.sleep(0)
        os.kill(host.pid, signal.SIGKILL)
        await asyncio.wait_for(host.lost.wait(), 20)
        for call in (waiting, host.apply("a", "x", effects.Reset())):
            with pytest.raises(LinkError, match="killed by signal 9"):
                await call

    with_host(work)


def test_the_links_end_when_the_runner_is_killed(ends):
    with subprocess.Popen([sys.executable, "-c", RUNNER, str(ends.service_port)], stdout=subprocess.PIPE) as runner:
        pid, ends.port = map(int, runner.stdout.readline().split())
        links = psutil.Process(pid)
        caller, service = ends.pair()
        assert_works(caller, service)
        runner.kill()
    assert caller.recv(1) == b""
    wait_for(lambda: has_ended(links))
    socket.create_server(("127.0.0.1", ends.port)).close()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_links_process_stays_light():
    code = "import sys, loadproof.links.host; print(*{'pydantic', 'rich', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
