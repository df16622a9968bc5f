import gzip
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.formats.goreplay import LARGEST_RECORD, is_goreplay, read_goreplay
from loadproof.language.problems import PlanError
from tests.formats.captures import record, reply, request

CAPTURE = b"".join(
    [
        request(1, "GET /slow", {"Host": "shop.test"}),
        reply(3, 404, 2.5),
        request(2, "POST /orders", body="a=1\n\nb", seconds=1),
        reply(2, 100, 1),
        reply(2, 201, 1.25),
        record(3, 1, 2, "HTTP/1.1 500 From a replay"),
        request(3, "GET /overtaken", seconds=2),
        request(4, "GET /unanswered", seconds=3),
        reply(1, 200, 4),
    ]
)


def read(folder, content):
    (folder / "capture").write_bytes(content)
    skipped = Counter()
    return list(read_goreplay(folder / "capture", skipped)), skipped


@pytest.mark.parametrize("save", [bytes, gzip.compress, lambda content: b"\xef\xbb\xbf" + content[:-14]])
def test_requests_keep_their_order_and_get_their_own_replies(tmp_path, save):
    exchanges, skipped = read(tmp_path, save(CAPTURE))
    assert [(each.url, each.body, each.reply and each.reply.status, each.seconds) for each in exchanges] == [
        ("/slow", b"", 200, 4),
        ("/orders", b"a=1\n\nb", 201, 0.25),
        ("/overtaken", b"", 404, 0.5),
        ("/unanswered", b"", None, None),
    ]
    assert [each.at - exchanges[0].at for each in exchanges] == [0, 1, 2, 3]
    assert [each.line for each in exchanges[:2]] == [1, 12]
    assert not skipped
    assert is_goreplay(CAPTURE.decode())


def test_a_body_is_unchunked_and_unpacked(tmp_path):
    packed = gzip.compress(b"hello")
    chunks = b"3\r\n%b\r\n%x;x=1\r\n%b\r\n0\r\n\r\n" % (packed[:3], len(packed) - 3, packed[3:])
    headers = {"Transfer-Encoding": "chunked", "Content-Encoding": "gzip", "Accept": "*/*"}
    (exchange,), _ = read(tmp_path, request(1, "PUT /a", headers, chunks))
    assert (exchange.body, exchange.headers) == (b"hello", (("Accept", "*/*"),))


def test_what_cannot_be_sent_is_counted(tmp_path):
    large = bytes(LARGEST_RECORD + 3 * 2**20)
    records = [
        request(1, "POST /a", {"Content-Length": 99}, "short"),
        request(2, "POST /a", {"Content-Encoding": "br"}, "packed"),
        request(3, "POST /a", body=large),
        record(1, 4, 0, "\x16\x03\x01"),
        request(5, "GET /download"),
        reply(5, 200, body=large),
    ]
    (exchange,), skipped = read(tmp_path, b"".join(records))
    assert (exchange.url, exchange.reply.status) == ("/download", 200)
    assert list(skipped.values()) == [1, 1, 1, 1]
    assert "requests larger than 8 MiB" in skipped


def test_requests_without_replies_are_not_held_to_the_end(tmp_path):
    (tmp_path / "capture").write_bytes(b"".join(request(key, "GET /") for key in range(6000)) + b"junk")
    skipped = Counter()
    exchanges = read_goreplay(tmp_path / "capture", skipped)
    next(exchanges)
    assert not skipped
    assert len(list(exchanges)) == 5999
    assert skipped.total() == 1


def test_a_capture_of_replies_alone_is_refused(tmp_path):
    with pytest.raises(PlanError, match="no request was found in this GoReplay file"):
        read(tmp_path, reply(1, 200))


@given(st.lists(st.tuples(st.integers(0, len(CAPTURE)), st.integers(0, 30), st.binary(max_size=4))))
def test_a_damaged_capture_gives_requests_or_a_clear_error(tmp_path, edits):
    content = bytearray(CAPTURE)
    for place, length, new in edits:
        content[place : place + length] = new
    with suppress(PlanError):
        assert all(each.url.startswith("/") for each in read(tmp_path, bytes(content))[0])
