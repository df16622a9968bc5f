"""A real links' process with one link, and both ends of its traffic as plain sockets in the test's hands."""

import asyncio
import socket
import struct
import threading
import time
from contextlib import ExitStack, suppress

import pytest

from loadproof.language.urls import Origin
from loadproof.links.control import LinkHost
from loadproof.links.effects import LinkSpec

PATIENCE = 20
FOREVER = 600.0  # A delay that no test waits out.


class Ends(ExitStack):
    """A service's listening socket, and callers that reach it through `port`."""

    port = 0

    def __init__(self, kind=socket.SOCK_STREAM):
        super().__init__()
        self.kind = kind
        self.service = self.own(socket.socket(type=kind))
        self.service.bind(("127.0.0.1", 0))
        if kind == socket.SOCK_STREAM:
            self.service.listen(512)
        self.service_port = self.service.getsockname()[1]

    def own(self, made):
        made.settimeout(PATIENCE)
        return self.enter_context(made)

    def call(self):
        caller = self.own(socket.socket(type=self.kind))
        caller.connect(("127.0.0.1", self.port))
        return caller

    def pair(self):
        """A new connection's two ends: the caller's and the service's."""
        return self.call(), self.own(self.service.accept()[0])


class Linked(Ends):
    def __init__(self, protocol="tcp", seed=1, upstream=None):
        super().__init__(socket.SOCK_DGRAM if protocol == "udp" else socket.SOCK_STREAM)
        self._runner = self.enter_context(asyncio.Runner())
        self.host = LinkHost()
        self.callback(self._close_host)
        spec = LinkSpec("link", protocol, upstream or Origin("http", "127.0.0.1", self.service_port))
        self.port = self._runner.run(self.host.start([spec], seed))["link"]

    def apply(self, effect, name="fault"):
        self._runner.run(self.host.apply("link", name, effect))

    def remove(self, name="fault"):
        return self._runner.run(self.host.remove("link", name))

    def _close_host(self):
        try:
            self.remove("none")  # Raises if the process has crashed.
        finally:
            self._runner.run(self.host.close())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def read(end, size):
    data = bytearray()
    while len(data) < size and (more := end.recv(min(size - len(data), 2**20))):
        data += more
    return bytes(data)


def read_to_close(end):
    return read(end, 2**40)


def crossing_seconds(sender, receiver, data=b"ping"):
    began = time.monotonic()
    sender.sendall(data)
    assert read(receiver, len(data)) == data
    return time.monotonic() - began


def assert_works(caller, service):
    crossing_seconds(caller, service, b"question")
    crossing_seconds(service, caller, b"answer")


def assert_silent(*ends, seconds=0.2):
    time.sleep(seconds)
    for end in ends:
        end.setblocking(False)
        with pytest.raises(BlockingIOError):
            end.recv(1)
        end.settimeout(PATIENCE)


def assert_reset(end):
    with pytest.raises(ConnectionResetError):
        read_to_close(end)


def reset(end):
    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    end.close()


def send_until_stuck(end, block=b"x" * 2**16, most=2**28):
    """How many bytes were taken before the sender was held back for a while."""
    sent = 0
    end.settimeout(0.5)
    with suppress(TimeoutError):
        while sent < most:
            sent += end.send(block[sent % len(block) :])
    end.settimeout(PATIENCE)
    return sent


def send_and_close_meanwhile(end, data):
    def send():
        end.sendall(data)
        end.shutdown(socket.SHUT_WR)

    thread = threading.Thread(target=send, daemon=True)
    thread.start()
    return thread
