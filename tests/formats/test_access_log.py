import gzip
import json
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.formats.access_log import LONGEST_LINE, is_access_log, read_access_log
from loadproof.language.problems import PlanError

AT = 1735138691
COMMON = '10.0.0.1 - - [25/Dec/2024:15:58:11 +0100] "GET /orders/7?x=1 HTTP/1.1" 200 512'
COMBINED = f'{COMMON} "https://shop.test/" "curl/8.5"'
FIELDS = {"request_method": "GET", "uri": "/orders/7", "args": "x=1", "status": 200}


def read(folder, content):
    (folder / "log").write_bytes(content if isinstance(content, bytes) else content.encode(errors="surrogateescape"))
    skipped = Counter()
    return list(read_access_log(folder / "log", skipped)), skipped


@pytest.mark.parametrize(
    ("line", "at"),
    [
        (COMMON, AT),
        (COMBINED, AT),
        (f"shop.test:443 {COMBINED}", AT),
        (COMBINED.replace("10.0.0.1 - -", "2001:db8::1 - Jane Doe"), AT),
        (f'{COMBINED} "10.1.1.1, 10.2.2.2" 0.004 upstream', AT),
        (f"{COMBINED} {AT}.750 rt=0.500", AT + 0.25),
        (f"Dec 25 14:58:11 web nginx: {COMBINED}", AT),
        ('10.0.0.1 [2024-12-25T15:58:11+01:00] "GET /orders/7?x=1 HTTP/2.0" 200', AT),
        (f'{AT}.250 10.0.0.1 "GET http://other.test/orders/7?x=1 HTTP/1.0" 200 -', AT + 0.25),
        ('"GET /orders/7?x=1 HTTP/1.1" 200', None),
        (json.dumps({"request": "GET /orders/7?x=1 HTTP/1.1", "status": "200", "msec": f"{AT}.250"}), AT + 0.25),
        (json.dumps(FIELDS | {"time": "2024-12-25T14:58:11Z", "request_time": "0.500"}), AT - 0.5),
        (json.dumps(FIELDS | {"time_local": "25/Dec/2024:14:58:11 +0000"}), AT),
        (json.dumps({"log": COMBINED + "\n", "stream": "stdout"}), AT),
    ],
)
def test_every_format_gives_the_same_request(tmp_path, line, at):
    (exchange,), skipped = read(tmp_path, line + "\n")
    assert (exchange.method, exchange.url, exchange.reply.status, exchange.at) == ("GET", "/orders/7?x=1", 200, at)
    assert not skipped
    assert is_access_log(line)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode("utf-16-be"),
        lambda text: gzip.compress(text.encode("utf-16")),
        lambda text: bytes(5000) + text.encode(),
    ],
)
def test_a_file_saved_another_way_reads_the_same(tmp_path, save):
    text = f"{COMBINED}\n\n{COMMON}\n"
    assert read(tmp_path, save(text)) == read(tmp_path, text)


def test_escapes_give_back_what_was_sent(tmp_path):
    lines = [COMMON.replace("/orders/7", path) for path in (r"/caf\xC3\xA9/\x22", r"/café/\"", "/a b/{{x}}")]
    lines.append(r'{"request":"GET /caf\xC3\xA9/\x22?x=1 HTTP/1.1"}')
    urls = [each.url.partition("?")[0] for each in read(tmp_path, "\n".join(lines))[0]]
    assert urls == ["/caf%C3%A9/%22", "/caf%C3%A9/%22", "/a%20b/%7B%7Bx%7D%7D", "/caf%C3%A9/%22"]


def test_junk_is_counted_by_its_cause(tmp_path):
    requests = (r"\x16\x03\x01\x02", "", "-", "SSH-2.0-Go", "OPTIONS * HTTP/1.0")
    junk = [f'10.0.0.1 - - [25/Dec/2024:14:58:11 +0000] "{request}" 400 0 "-" "-"' for request in requests]
    junk += ["2024/12/25 14:58:11 [error] 7#7: open() failed", "A title", "x" * (2 * LONGEST_LINE + 9)]
    (exchange,), skipped = read(tmp_path, "\n".join([*junk, COMMON]))
    assert exchange.line == 9
    assert skipped == {
        "TLS handshakes sent to a plain HTTP port": 1,
        "connections that sent no request": 2,
        "malformed requests, which the server refused": 1,
        "requests for no path, such as OPTIONS * and CONNECT": 1,
        "lines of an error log": 1,
        "lines in no known log format": 1,
        "lines longer than 1 MiB": 1,
    }
    assert is_access_log("\n".join([*junk, COMMON]))


def test_a_packed_log_that_stops_short_is_read_as_far_as_it_goes(tmp_path):
    packed = gzip.compress("".join(f"{COMMON} {number**3}\n" for number in range(5000)).encode())
    exchanges, skipped = read(tmp_path, packed[: len(packed) // 2])
    assert 2000 < len(exchanges) < 3000
    assert skipped == {"the end of the gzip file, which is cut short": 1}


def test_a_file_without_requests_is_refused_with_the_cause(tmp_path):
    with pytest.raises(PlanError, match=r"log: no request .* lines of an error log \(1\)\. A line needs"):
        read(tmp_path, "2024/12/25 14:58:11 [error] 7#7: open() failed")


@pytest.mark.parametrize("text", ["", "curl http://127.0.0.1/", '{"method": "GET", "url": "/a"}', "a\n" * 20 + COMMON])
def test_other_text_is_no_log(text):
    assert not is_access_log(text)


@given(
    st.sampled_from([COMBINED, f"{COMBINED} {AT}.750 rt=0.500", json.dumps(FIELDS | {"time": AT})]),
    st.lists(st.tuples(st.integers(0, 150), st.integers(0, 3), st.binary(max_size=4) | st.sampled_from([b"\\", b'"']))),
    st.booleans(),
)
def test_a_damaged_log_gives_sendable_requests_or_a_clear_error(tmp_path, line, edits, is_packed):
    content = bytearray(gzip.compress(line.encode(), mtime=0) if is_packed else line.encode())
    for place, length, new in edits:
        content[place : place + length] = new
    with suppress(PlanError):
        for exchange in read(tmp_path, bytes(content))[0]:
            assert exchange.url.startswith("/")
            assert all("!" <= letter <= "~" for letter in exchange.url)
