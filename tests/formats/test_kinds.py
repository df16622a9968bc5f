import codecs
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.formats.kinds import kind_of
from loadproof.language.problems import PlanError

LINE = '127.0.0.1 - - [10/Oct/2024:13:55:36 +0000] "GET /a HTTP/1.1" 200 5 "-" "curl/8.5.0"\n'
SAMPLES = [
    ("openapi", f"# Ours\nopenapi: 3.1.0\ninfo:\n  description: |\n    curl http://a.test\n    {LINE}paths: {{}}\n"),
    ("openapi", json.dumps({"definitions": {"log": {"x": "y" * 300_000}}, "paths": {}, "swagger": "2.0"}, indent=1)),
    ("openapi", '{"openapi": "3.0.3", "info": {"title": "cut sho'),
    ("har", json.dumps({"log": {"entries": [{"response": {"openapi": "3.0.0", "paths": {}}}]}}, indent=1)),
    ("postman", json.dumps({"info": {"_postman_id": "1"}, "item": []})),
    ("postman", json.dumps({"collection": {"item": [{"request": "http://a.test"}]}})),
    ("curl", "# Log in\n$ curl -X POST \\\n http://a.test\n"),
    ("curl", """curl http://a.test -d '{\n "openapi": "3.0.0", "paths": {}}'"""),
    ("access-log", LINE * 3),
    ("goreplay", "1 8e091765ae902fef 1700000000000000000 0\nGET /a HTTP/1.1\r\nHost: a\r\n\r\n\n🐵🙈🙉\n"),
]
SAVED = [
    str.encode,
    lambda text: gzip.compress(text.encode()),
    lambda text: codecs.BOM_UTF8 + text.replace("\r", "").replace("\n", "\r\n").encode(),
    lambda text: text.encode("utf-16"),
]


@pytest.mark.parametrize(("kind", "text"), SAMPLES, ids=[kind for kind, _ in SAMPLES])
def test_a_kind_is_told_by_content_however_the_file_is_named_or_saved(kind, text, tmp_path):
    for saved in SAVED:
        (path := tmp_path / "recording.har").write_bytes(saved(text))
        assert kind_of(path) == kind


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "is empty"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"PK\x03\x04", "Unpack it"),
        (gzip.compress(LINE.encode())[:30], "cut short"),
        (b'{"dependencies": {"swagger": "0.7.5"}}', "no kind"),
        (b"journeys:\n  a: {}", "a plan already"),
    ],
)
def test_another_file_is_refused_with_the_cause(content, cause, tmp_path):
    (path := tmp_path / "openapi.yaml").write_bytes(content)
    with pytest.raises(PlanError, match=cause):
        kind_of(path)


@given(st.sampled_from([b"", b"\x1f\x8b", b"\x1f\x8b\x08\0", b"\xff\xfe", b"{", b"1 a "]), st.binary())
def test_any_bytes_give_a_kind_or_a_problem_that_names_the_file(tmp_path_factory, start, rest):
    (path := tmp_path_factory.getbasetemp() / "any").write_bytes(start + rest)
    try:
        outcome = kind_of(path)
    except PlanError as error:
        outcome = error.problems[0].source
    assert outcome in {str(path), *(kind for kind, _ in SAMPLES)}
