"""The client against real sockets, whose other end says exactly what each test scripts."""

import asyncio
import gzip
import inspect
import socket
import ssl
import tracemalloc
import zlib
from contextlib import AsyncExitStack, suppress
from functools import wraps

import pytest
import trustme
import uvloop
from hypothesis import given, settings
from hypothesis import strategies as st

from loadproof.language.urls import parse_url
from loadproof.wire.client import AwaitedClient
from loadproof.wire.failures import Failure
from loadproof.wire.network import Network, Settings
from loadproof.wire.request import Call
from tests.running import unavailable

CLOSE = object()


def reply(body=b"ok", status=200, *fields):
    lines = "".join(f"{field}\r\n" for field in fields)
    return f"HTTP/1.1 {status} X\r\n{lines}Content-Length: {len(body)}\r\n\r\n".encode() + body


class Peer:
    """Gives its replies in turn, and then the last one for ever. A reply is bytes, or pieces of them."""

    def __init__(self, replies):
        self.replies = list(replies)
        self.requests = []
        self.connections = 0
        self.tasks = []

    async def converse(self, reader, writer):
        self.connections += 1
        self.tasks.append(asyncio.current_task())
        with suppress(asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                length = int(head.partition("Content-Length: ")[2].partition("\r")[0] or 0)
                self.requests.append(head + (await reader.readexactly(length)).decode())
                answer = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
                for piece in [answer] if isinstance(answer, bytes) else answer:
                    if piece is CLOSE:
                        raise ConnectionError
                    writer.write(piece)
                    await writer.drain()
                    await asyncio.sleep(0.001 if len(piece) < 1000 else 0)
        writer.close()


class Bed(AsyncExitStack):
    async def serve(self, *replies, host="127.0.0.1", tls=None):
        peer = Peer(replies)
        try:
            server = await asyncio.start_server(peer.converse, host, 0, ssl=tls)
        except OSError:
            unavailable(f"{host} is not an address of this machine")
        self.callback(server.close)
        self.callback(lambda: [task.cancel() for task in peer.tasks])
        peer.port = server.sockets[0].getsockname()[1]
        peer.url = f"http{'s' * bool(tls)}://{f'[{host}]' if ':' in host else host}:{peer.port}"
        return peer

    def client(self, **settings):
        client = AwaitedClient(Network(Settings(**settings)))
        self.callback(client.close)

        async def fetch(url, method="GET", fields="", body="", timeout=20, keep=True):
            origin, target, _ = parse_url(url)
            framing = f"Content-Type: text/plain\r\nContent-Length: {len(body)}\r\n" if body else ""
            wire = f"{method} {target} HTTP/1.1\r\nHost: {origin.authority}\r\n{fields}{framing}\r\n{body}"
            answer = await client.fetch(Call(origin, method, timeout, 5, keep), wire.encode())
            return answer if isinstance(answer, Failure) else (answer[0].status, answer[1])

        fetch.client = client.client
        return fetch


def on_a_loop(test):
    async def run(values, arguments):
        async with Bed() as bed:
            await test(bed, *values, **arguments)
        await asyncio.sleep(0.005)

    @wraps(test)
    def wrapper(*values, **arguments):
        uvloop.run(run(values, arguments))

    signature = inspect.signature(test)
    wrapper.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
    return wrapper


@pytest.mark.parametrize("framing", [b"Content-Length: 1000", b"Transfer-Encoding: chunked", b"X: y"])
@on_a_loop
async def test_a_reply_to_head_ends_with_its_headers_and_the_connection_is_reused(bed, framing):
    peer = await bed.serve(*[b"HTTP/1.1 200 OK\r\n" + framing + b"\r\n\r\n"] * 2, reply())
    fetch = bed.client()
    assert [await fetch(peer.url, method) for method in ("HEAD", "HEAD", "GET")] == [(200, b"")] * 2 + [(200, b"ok")]
    assert peer.connections == 1


@pytest.mark.parametrize("status", [204, 304])
@pytest.mark.parametrize("framing", ["", "Content-Length: 20\r\n"])
@on_a_loop
async def test_a_reply_that_has_no_body_is_good_whatever_its_encoding(bed, status, framing):
    peer = await bed.serve(f"HTTP/1.1 {status} X\r\nContent-Encoding: gzip\r\n{framing}\r\n".encode())
    fetch = bed.client()
    assert [await fetch(peer.url), await fetch(peer.url), peer.connections] == [(status, b""), (status, b""), 1]


@pytest.mark.parametrize("keep", [True, False])
@pytest.mark.parametrize(
    "body", [b"not gzip", gzip.compress(b"hello" * 99)[:-9], gzip.compress(b"hello")[:-8] + bytes(8)]
)
@on_a_loop
async def test_corrupt_gzip_is_a_failure_even_if_no_check_reads_it(bed, body, keep):
    peer = await bed.serve(reply(body, 200, "Content-Encoding: gzip"))
    assert (await bed.client()(peer.url, keep=keep)).cause == "corrupt compressed body"


@pytest.mark.parametrize(("method", "retries"), [("GET", 1), ("PUT", 1), ("POST", 0), ("PATCH", 0)])
@on_a_loop
async def test_a_connection_closed_as_it_is_reused_is_retried_once_if_idempotent(bed, method, retries):
    peer = await bed.serve(reply(), [CLOSE], reply())
    fetch = bed.client()
    await fetch(peer.url)
    assert await fetch(peer.url, method) == ((200, b"ok") if retries else Failure("connection closed with no reply"))
    assert (fetch.client.retries, len(peer.requests), peer.connections) == (retries, 2 + retries, 1 + retries)


@on_a_loop
async def test_the_retry_is_not_retried(bed):
    peer = await bed.serve(reply(), [CLOSE])
    fetch = bed.client()
    await fetch(peer.url)
    assert isinstance(await fetch(peer.url), Failure)
    assert len(peer.requests) == 3


@on_a_loop
async def test_a_body_cut_short_is_one_failure_and_the_client_carries_on(bed):
    peer = await bed.serve(reply(), [reply(b"x" * 1000)[:-990], CLOSE], reply())
    fetch = bed.client()
    cut = Failure("connection closed in the middle of a reply", "after 10 bytes of the body")
    assert [await fetch(peer.url) for _ in range(3)] == [(200, b"ok"), cut, (200, b"ok")]
    assert len(peer.requests) == 3


@on_a_loop
async def test_each_host_gets_only_its_own_cookie_and_credentials(bed):
    a, b = await bed.serve(), await bed.serve(host="127.0.0.2")
    a.replies = [reply(b"", 302, "Set-Cookie: a=1", f"Location: {b.url}/"), reply(), reply()]
    b.replies = [
        reply(b"", 302, "Set-Cookie: b=2", "Set-Cookie: c=3; Domain=127.0.0.1", f"Location: {a.url}/"),
        reply(),
    ]
    fetch = bed.client()
    assert await fetch(a.url, fields="Authorization: Bearer x\r\nX-Api-Key: y\r\nCookie: own=z\r\n") == (200, b"ok")
    await fetch(b.url)
    assert b.requests[0] == f"GET / HTTP/1.1\r\nHost: 127.0.0.2:{b.port}\r\n\r\n"
    assert a.requests[1].endswith("\r\nCookie: a=1\r\n\r\n")
    assert b.requests[1].endswith("\r\nCookie: b=2\r\n\r\n")


@on_a_loop
async def test_cookies_follow_path_and_expiry(bed):
    fields = ["all=1; Path=/", "here=2", "deep=3; Path=/a/b", "old=4; Path=/; Expires=Thu, 01 Jan 1970 00:00:00 GMT"]
    peer = await bed.serve(
        reply(b"", 200, *(f"Set-Cookie: {field}" for field in fields)),
        reply(),
        reply(b"", 200, "set-cookie: all=; Path=/; Max-Age=0"),
    )
    fetch = bed.client()
    for path in ("/a/page", "/a/b/c", "/ab", "/"):
        await fetch(peer.url + path, fields="Cookie: own=0\r\n" * (path == "/ab"))
    cookies = [request.partition("Cookie: ")[2].strip() for request in peer.requests]
    assert cookies == ["", "deep=3; here=2; all=1", "own=0; all=1", ""]


@pytest.mark.parametrize(("status", "second"), [(301, "GET"), (302, "GET"), (303, "GET"), (307, "POST"), (308, "POST")])
@on_a_loop
async def test_a_redirect_keeps_method_and_body_only_where_the_status_says(bed, status, second):
    peer = await bed.serve(reply(b"", status, "Location: ../c d?e#f"), reply())
    assert await bed.client()(peer.url + "/a/b/", "POST", body="data") == (200, b"ok")
    assert peer.requests[1].startswith(f"{second} /a/c%20d?e HTTP/1.1\r\n")
    assert ("Content-Type" in peer.requests[1]) == peer.requests[1].endswith("data") == (second == "POST")


@on_a_loop
async def test_a_circle_of_redirects_ends(bed):
    peer = await bed.serve(reply(b"", 302, "Location: /"))
    assert ((await bed.client()(peer.url)).cause, len(peer.requests)) == ("more than 5 redirects", 6)


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
@on_a_loop
async def test_localhost_works_whichever_address_the_server_has(bed, host):
    peer = await bed.serve(reply(), host=host)
    assert await bed.client()(f"http://localhost:{peer.port}") == await bed.client()(peer.url) == (200, b"ok")


@on_a_loop
async def test_a_closed_port_is_the_services_failure_and_no_shortage(bed):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        assert await bed.client()(f"http://localhost:{held.getsockname()[1]}") == Failure("connection refused")


def endless(head, piece):
    yield head
    for _ in range(2000):
        yield piece


BOMB = gzip.compress(bytes(50 * 2**20)) * 4
TOO_MUCH = {
    "chunks": lambda: endless(
        b"HTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n", b"10000\r\n%b\r\n" % bytes(65536)
    ),
    "until close": lambda: endless(b"HTTP/1.1 200 X\r\n\r\n", bytes(65536)),
    "huge": lambda: endless(b"HTTP/1.1 200 X\r\nContent-Length: 99999999999\r\n\r\n", bytes(65536)),
    "bomb": lambda: reply(BOMB, 200, "Content-Encoding: gzip"),
    "head": lambda: endless(b"HTTP/1.1 200 X\r\n", b"X: %b\r\n" % (b"y" * 60000)),
    "interim replies": lambda: endless(b"", b"HTTP/1.1 100 Continue\r\n\r\n" * 1000),
    "trailers": lambda: endless(b"HTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n", b"X: y\r\n" * 9999),
}


@pytest.mark.parametrize("kind", TOO_MUCH)
@on_a_loop
async def test_too_much_is_cut_at_the_limit_and_never_held(bed, kind):
    peer = await bed.serve(TOO_MUCH[kind]())
    tracemalloc.start()
    try:
        failure = await bed.client(max_body_bytes=2**20)(peer.url)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert failure.cause in ("body over the limit of 1 MiB", "head over the limit of 256 KiB")
    assert peak < 8 * 2**20


WAYS_TO_SAY_HELLO = [
    reply(b"hello"),
    reply(gzip.compress(b"hel") + gzip.compress(b"lo"), 200, "Content-Encoding: gzip"),
    reply(zlib.compress(b"hello"), 200, "content-encoding: deflate"),
    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;a=b\r\nhe\r\n3\r\nllo\r\n0\r\nTrailer: x\r\n\r\n",
    b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + reply(b"hello"),
    b"HTTP/1.1 200\r\nX: folded\r\n line\r\ncontent-length:5\r\n\r\nhello",
    b"HTTP/1.1 200 OK\nContent-Length: 5\n\nhello",
    b"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 5\r\n\r\nhello",
]


@settings(max_examples=120)
@given(data=st.sampled_from(WAYS_TO_SAY_HELLO), cuts=st.sets(st.integers(1, 110), max_size=3))
@on_a_loop
async def test_a_reply_is_the_same_wherever_the_network_cuts_it(bed, data, cuts):
    edges = [0, *sorted(cut for cut in cuts if cut < len(data)), len(data)]
    peer = await bed.serve(data, [data[edges[at] : edges[at + 1]] for at in range(len(edges) - 1)], data)
    fetch = bed.client()
    assert [await fetch(peer.url) for _ in range(3)] == [(200, b"hello")] * 3
    assert peer.connections == 1


@pytest.mark.parametrize(
    "answer",
    [
        [b"HTTP/1.0 200 OK\r\n\r\nhel", b"lo", CLOSE],
        reply(b"hello", 200, "Connection: close"),
        reply(b"hello") + reply(b"unasked"),
        reply(b"hello") + b"junk",
    ],
    ids=["until close", "told to close", "a second reply", "junk after it"],
)
@on_a_loop
async def test_a_connection_that_cannot_be_trusted_again_is_not_reused(bed, answer):
    peer = await bed.serve(answer)
    fetch = bed.client()
    assert [await fetch(peer.url, "POST"), await fetch(peer.url, "POST")] == [(200, b"hello")] * 2
    assert peer.connections == 2


@pytest.mark.parametrize(
    "answer",
    [
        b"SSH-2.0-OpenSSH\r\n",
        reply(b"ok", 200, "Content-Length: 3"),
        reply(b"ok", 200, "Transfer-Encoding: chunked"),
        reply(b"ok", 200, "Bad Name: x"),
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nxyz\r\n",
    ],
)
@on_a_loop
async def test_a_malformed_reply_fails_and_spoils_nothing(bed, answer):
    peer = await bed.serve(answer, reply())
    fetch = bed.client()
    assert (await fetch(peer.url)).cause in ("malformed reply", "the reply is not HTTP/1.1")
    assert await fetch(peer.url) == (200, b"ok")


@on_a_loop
async def test_a_late_reply_is_not_taken_for_the_next_one(bed):
    peer = await bed.serve([b"HTTP/1.1 200 OK\r\n"], reply(b"second"))
    fetch = bed.client()
    assert (await fetch(peer.url, timeout=0.2)).timed_out
    assert (await fetch(peer.url), peer.connections) == ((200, b"second"), 2)


@on_a_loop
async def test_tls_is_verified_and_client_certificates_are_sent(bed, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca := str(tmp_path / "ca.pem"))
    authority.issue_cert("client.test").private_key_and_cert_chain_pem.write_to_path(cert := str(tmp_path / "me.pem"))
    contexts = [ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) for _ in range(2)]
    for context in contexts:
        authority.issue_cert("localhost").configure_cert(context)
        authority.configure_trust(context)
    contexts[1].verify_mode = ssl.CERT_REQUIRED
    anyone, known_only = [f"https://localhost:{(await bed.serve(reply(), tls=each)).port}" for each in contexts]

    assert await bed.client(ca_file=ca)(anyone) == await bed.client(insecure=True)(anyone) == (200, b"ok")
    assert (await bed.client()(anyone)).cause.startswith("certificate refused")
    assert "mismatch" in (await bed.client(ca_file=ca)(anyone.replace("localhost", "127.0.0.1"))).cause
    assert await bed.client(ca_file=ca, cert_file=cert)(known_only) == (200, b"ok")
    assert isinstance(await bed.client(ca_file=ca)(known_only), Failure)


@on_a_loop
async def test_a_switch_of_protocols_ends_the_exchange_whatever_follows(bed):
    upgrade = b"HTTP/1.1 101 X\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
    peer = await bed.serve([upgrade + b"\x89\x00" * 5000, CLOSE], reply())
    fetch = bed.client()
    assert [await fetch(peer.url), await fetch(peer.url, "POST")] == [(101, b""), (200, b"ok")]
