"""An http link: all that HTTP/1 allows passes unchanged, and faults fall on single requests."""

import gzip
import time
import zlib
from http.client import HTTPResponse, IncompleteRead
from itertools import pairwise
from random import Random

import pytest

from loadproof.links import effects
from loadproof.links.effects import Touched
from tests.links.linking import (
    FOREVER,
    Linked,
    assert_silent,
    assert_works,
    crossing_seconds,
    read,
    read_to_close,
    send_until_stuck,
)

CHUNKS = b"5;note=1\r\nhello\r\n7\r\n, world\r\n0\r\nTrailing: yes\r\n\r\n"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + CHUNKS
BUSY = effects.Status(status=503, path="/busy")
BUSY_REPLY = b"HTTP/1.1 503 Service Unavailable\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: 0\r\n\r\n"


def request(target="/", method="GET", fields="", body=b""):
    return f"{method} {target} HTTP/1.1\r\nHost: a\r\n{fields}\r\n".encode() + body


def reply(body=b"hello, world", fields=""):
    return f"HTTP/1.1 200 OK\r\n{fields}Content-Length: {len(body)}\r\n\r\n".encode() + body


DECOY = request("/busy")  # As a body, it must not be taken for a request.
EXCHANGES = [
    (request(), reply()),
    (request(method="HEAD"), b"HTTP/1.1 200 OK\r\nContent-Length: 12\r\n\r\n"),
    (request(method="HEAD"), b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"),
    (request(), b"HTTP/1.1 204 No Content\r\n\r\n"),
    (request(), b"HTTP/1.1 304 Not Modified\r\nContent-Length: 12\r\n\r\n"),
    (request(), b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + CHUNKED),
    (request("/", "POST", f"content-LENGTH:{len(DECOY)} \r\n", DECOY), reply(reply())),
    (
        request("/", "PUT", "Transfer-Encoding: gzip, Chunked\r\n", b"%x\r\n%b\r\n0\r\n\r\n" % (len(DECOY), DECOY)),
        reply(),
    ),
    (request(fields="Upgrade: h2c\r\nConnection: upgrade\r\n"), reply()),
    (b"GET / HTTP/1.1\nHost: a\n\n", b"HTTP/1.1 200\nContent-Length: 2\n\nok"),
    (request(fields=f"Cookie: {'c' * 9000}\r\n"), reply(bytes(20_000), f"Set-Cookie: {'c' * 9000}\r\n")),
]


@pytest.fixture
def link():
    with Linked("http") as linked:
        yield linked


def ask(caller, service, answer, question=None):
    crossing_seconds(caller, service, question or request())
    service.sendall(answer)


def received(caller, method="GET"):
    """The next reply, as the standard library reads it."""
    with HTTPResponse(caller, method=method) as response:
        response.begin()
        return response.status, dict(response.getheaders()), response.read()


def send_in_pieces(end, data, random):
    cuts = sorted(random.sample(range(1, len(data)), random.choice([0, 1, 8])))
    for start, stop in pairwise([0, *cuts, len(data)]):
        end.sendall(data[start:stop])
        time.sleep(0.001)


@pytest.mark.parametrize("idle", [None, effects.AlterBody(find="absent"), effects.Status(status=500, path="/other")])
def test_every_framing_passes_unchanged_and_a_later_fault_finds_its_place(link, idle):
    random = Random(3)
    caller, service = link.pair()
    if idle:
        link.apply(idle, "idle")
    for question, answer in EXCHANGES * 4:
        for sender, receiver, data in ((caller, service, question), (service, caller, answer)):
            send_in_pieces(sender, data, random)
            assert read(receiver, len(data)) == data
        link.apply(BUSY)
        send_in_pieces(caller, DECOY, random)
        assert read(caller, len(BUSY_REPLY)) == BUSY_REPLY
        assert link.remove().count == 1
    assert link.remove("idle").count == 0


def test_the_links_own_replies_take_their_turn_in_a_pipeline(link):
    caller, service = link.pair()
    link.apply(BUSY)
    caller.sendall(b"".join(question + DECOY for question, _ in EXCHANGES))
    questions = b"".join(question for question, _ in EXCHANGES)
    assert read(service, len(questions)) == questions
    assert_silent(caller)
    service.sendall(b"".join(answer for _, answer in EXCHANGES))
    service.close()
    assert read_to_close(caller) == b"".join(answer + BUSY_REPLY for _, answer in EXCHANGES)


def test_status_answers_what_matches_and_the_service_never_sees_it(link):
    caller, service = link.pair()
    link.apply(effects.Status(status=429, retry_after=1.5, body='{"é": 1}', method="post", path="/orders/*"))
    for target in ("/orders/1?x=/y", "http://a/orders/2", "/%6Frders/3"):
        caller.sendall(request(target, "POST", "Transfer-Encoding: chunked\r\n", CHUNKS))
        status, fields, body = received(caller)
        assert (status, fields["Retry-After"], fields["Content-Type"]) == (429, "2", "application/json")
        assert body.decode() == '{"é": 1}'
    for question in (request("/orders/1"), request("/other?/orders/1", "POST")):
        ask(caller, service, reply(), question)
        assert received(caller)[0] == 200
    assert link.remove() == Touched(3, "answered 3 requests with 429")
    ask(caller, service, reply(), request("/orders/1", "POST"))
    assert received(caller)[0] == 200


def test_status_gives_no_body_to_head(link):
    caller, _ = link.pair()
    link.apply(effects.Status(status=503, body="busy"))
    caller.sendall(request(method="HEAD") + request(fields="Connection: close\r\n"))
    assert read_to_close(caller).count(b"busy") == 1


@pytest.mark.parametrize(
    "question",
    [
        b"GET /busy HTTP/1.0\r\n\r\n",
        request("/busy", fields="Connection: close\r\n") + request(),
        request("/busy", "POST", "Expect: 100-continue\r\nContent-Length: 4\r\n"),
        request("/busy", "POST", "Transfer-Encoding: chunked\r\n", b"no size\r\nrest"),
    ],
)
def test_status_closes_a_connection_that_cannot_go_on(link, question):
    caller, service = link.pair()
    link.apply(BUSY)
    caller.sendall(question)
    assert read_to_close(caller).startswith(b"HTTP/1.1 503 ")
    assert read_to_close(service) == b""


def test_100_continue_is_neither_held_nor_taken_for_the_reply(link):
    caller, service = link.pair()
    link.apply(effects.AlterBody(replace="other"))
    crossing_seconds(caller, service, request("/", "POST", "Expect: 100-continue\r\nContent-Length: 4\r\n"))
    crossing_seconds(service, caller, b"HTTP/1.1 100 Continue\r\n\r\n")
    ask(caller, service, reply(), b"body")
    assert received(caller)[2] == b"other"


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (request(fields="Upgrade: websocket\r\nConnection: upgrade\r\n"), b"HTTP/1.1 101 Switching\r\n\r\n\x81\x00"),
        (request("a:443", "CONNECT"), b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"),
        (b"\x16\x03\x01\x02\x00\x01", b"\x16\x03\x03"),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x00\x00\x00\x04"),
        (b"GET key\r\n", b"$-1\r\n"),
        (b"PING", b"HTTP"),
        (request(fields="Content-Length: 1\r\nContent-Length: 2\r\n"), b"what?"),
        (request(fields=f"Cookie: {'c' * 70_000}\r\n"), reply()),
        (request(), b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nno size\r\n"),
    ],
    ids=["upgrade", "connect", "tls", "http2", "redis", "word", "two lengths", "huge head", "bad chunk"],
)
def test_what_is_not_http_passes_untouched_from_then_on(link, question, answer):
    caller, service = link.pair()
    link.apply(BUSY)
    link.apply(effects.AlterBody(replace="other"), "alter")
    for up, down in ((question, answer), (DECOY, reply())):
        crossing_seconds(caller, service, up)
        crossing_seconds(service, caller, down)
    assert link.remove().count == link.remove("alter").count == 0


def test_a_service_that_speaks_first_is_heard(link):
    link.apply(BUSY)
    assert_works(*link.pair()[::-1])


def test_delay_holds_a_reply_and_those_behind_it_until_it_is_removed(link):
    caller, service = link.pair()
    link.apply(effects.Delay(delay=0.2, path="/slow"))
    crossing_seconds(caller, service, request("/slow"))
    assert crossing_seconds(service, caller, reply()) >= 0.2
    link.apply(effects.Delay(delay=FOREVER, path="/slow"))
    ask(caller, service, reply(b"1") + reply(b"2") + reply(b"3"), request() + request("/slow") + request())
    assert read(caller, len(reply(b"1"))) == reply(b"1")
    service.close()
    assert_silent(caller)
    assert link.remove() == Touched(2, "delayed 2 requests")
    assert read_to_close(caller) == reply(b"2") + reply(b"3")


@pytest.mark.parametrize(
    ("answer", "after_bytes", "end"),
    [(reply(), None, b"\nhello,"), (reply(), 0, b"12\r\n\r\n"), (CHUNKED, 7, b"7\r\n, "), (CHUNKED, None, b"\nhe")],
)
def test_cut_body_closes_part_way(link, answer, after_bytes, end):
    link.apply(effects.CutBody(after_bytes=after_bytes))
    caller, service = link.pair()
    ask(caller, service, answer)
    assert read_to_close(caller) == answer[: answer.index(end) + len(end)]
    caller, service = link.pair()
    ask(caller, service, answer)
    with pytest.raises(IncompleteRead):
        received(caller)
    assert link.remove() == Touched(2, "cut the reply to 2 requests")
    caller, service = link.pair()
    ask(caller, service, answer)
    assert received(caller)[2] == b"hello, world"


def test_a_body_that_ends_before_the_cut_is_not_touched(link):
    link.apply(effects.CutBody(after_bytes=12))
    caller, service = link.pair()
    for answer in (reply(), CHUNKED, reply(b"")):
        crossing_seconds(caller, service, request())
        crossing_seconds(service, caller, answer)
    assert link.remove().count == 0


@pytest.mark.parametrize(
    "answer",
    [
        reply(),
        CHUNKED,
        reply(gzip.compress(b"hello, world", mtime=0), "Content-Encoding: gzip\r\n"),
        reply(zlib.compress(b"hello, world"), "Content-Encoding: deflate\r\n"),
        b"HTTP/1.0 200 OK\r\n\r\nhello, world",
    ],
    ids=["length", "chunked", "gzip", "deflate", "until close"],
)
def test_alter_body_keeps_the_framing_valid(link, answer):
    def through():
        caller, service = link.pair()
        ask(caller, service, answer)
        service.close()
        return caller

    for find, expected in (("o, w", b"hell-orld"), (None, b"-")):
        link.apply(effects.AlterBody(find=find, replace="-"))
        assert received(through()) == (200, {"Content-Length": str(len(expected))}, expected)
    assert link.remove() == Touched(2, "altered the reply to 2 requests")
    assert read_to_close(through()) == answer


@pytest.mark.parametrize(
    ("answer", "remark"),
    [
        (reply(b"o" * 9 * 2**20), "over 8 MiB"),
        (reply(b"o", "Content-Encoding: br\r\n"), "could not be unpacked"),
        (reply(gzip.compress(b"o" * 2**24, mtime=0), "Content-Encoding: gzip\r\n"), "could not be unpacked"),
        (b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: o\n\n", "event streams"),
    ],
    ids=["large", "brotli", "bomb", "events"],
)
def test_a_body_that_cannot_be_altered_passes_and_the_proof_says_so(link, answer, remark):
    link.apply(effects.AlterBody(find="o", replace="0"))
    caller, service = link.pair()
    ask(caller, service, answer)
    assert read(caller, len(answer)) == answer
    touched = link.remove()
    assert touched.count == 0 and remark in touched.text


@pytest.mark.parametrize("ending", ["removal", "close"])
def test_a_reply_that_is_half_held_is_let_go(link, ending):
    link.apply(effects.AlterBody(find="hello", replace="bye"))
    caller, service = link.pair()
    ask(caller, service, CHUNKED[:-20])
    assert_silent(caller)
    link.remove() if ending == "removal" else service.close()
    assert read(caller, len(CHUNKED) - 20) == CHUNKED[:-20]


def test_faults_of_requests_and_of_the_stream_combine(link):
    link.apply(effects.Status(status=500, body="abcdef"), "status")
    link.apply(effects.CutBody(), "cut")
    link.apply(effects.AlterBody(find="a", replace="xyz"), "alter")
    link.apply(effects.Delay(delay=0.1), "delay")
    link.apply(effects.Latency(delay=0.1, direction="both"), "latency")
    caller, _ = link.pair()
    began = time.monotonic()
    caller.sendall(request())
    assert read_to_close(caller).endswith(b"Content-Length: 8\r\n\r\nxyzb")
    assert time.monotonic() - began >= 0.3
    assert [link.remove(name).count for name in ("status", "cut", "alter", "delay", "latency")] == [1] * 5


def test_a_caller_that_never_reads_the_links_own_replies_is_held_back(link):
    link.apply(BUSY)
    caller, _ = link.pair()
    question = request("/busy", fields=f"Padding: {'p' * 200}\r\n")
    sent = send_until_stuck(caller, question * 256)
    assert sent < 2**27
    assert read(caller, len(BUSY_REPLY) * (sent // len(question))) == BUSY_REPLY * (sent // len(question))


def test_draws_are_for_each_request_and_replay_from_the_seed():
    def statuses(seed, probability, connections):
        with Linked("http", seed=seed) as link:
            link.apply(effects.Status(status=503, probability=probability), "drawn")
            link.apply(effects.Status(status=200), "the rest")
            callers = [link.pair()[0] for _ in range(connections)]
            found = []
            for number in range(100):
                callers[number % connections].sendall(request())
                found.append(received(callers[number % connections])[0])
            assert link.remove("drawn").count == found.count(503)
            return found

    first = statuses(5, 0.3, 1)
    assert 15 < first.count(503) < 45
    assert statuses(5, 0.3, 7) == first != statuses(6, 0.3, 1)
    assert statuses(5, 0, 1) == [200] * 100
