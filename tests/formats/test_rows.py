import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.formats.rows import DataFileError, read_rows

CLEAN = 'email,name,zip\na@example.com,"Müller, A",01234\nb@example.com,Zoë,99999\n'
ROWS = [{"name": "Müller, A", "zip": "01234"}, {"name": "Zoë", "zip": "99999"}]
SEMICOLONS = "email;name;zip\na@example.com;Müller, A;01234\nb@example.com;Zoë;99999\n"


def read(tmp_path, content, columns=("name", "zip"), name="data.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_rows(tmp_path / name, columns, **options))


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param(SEMICOLONS, id="semicolons"),
        pytest.param(SEMICOLONS.replace(";", "\t"), id="tabs"),
        pytest.param("sep=;\n" + SEMICOLONS, id="stated separator"),
        pytest.param(CLEAN.encode("utf-8-sig"), id="byte-order mark"),
        pytest.param(CLEAN.replace("\n", "\r\n").encode("utf-16"), id="UTF-16"),
        pytest.param(CLEAN.encode("utf-16-be"), id="UTF-16 with no mark"),
        pytest.param(CLEAN.encode("cp1252"), id="Windows-1252"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(CLEAN.replace("\n", "\r"), id="CR"),
        pytest.param(CLEAN.strip(), id="no last newline"),
        pytest.param("\n" + CLEAN.replace("\n", "\n\n,,\n"), id="empty rows"),
        pytest.param("Customers, exported on Monday\n\n" + CLEAN, id="title"),
        pytest.param("Customers;;\n;;\n" + SEMICOLONS, id="title from a spreadsheet"),
        pytest.param(CLEAN.replace("\n", ",,\n"), id="empty columns"),
        pytest.param(CLEAN.replace("email,name,zip", "Email, Name, ZIP"), id="header as typed"),
        pytest.param(SEMICOLONS.replace(";", " ; "), id="padded"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, content):
    assert read(tmp_path, content) == ROWS


def test_one_column_may_have_a_title_and_commas_in_quotes(tmp_path):
    assert read(tmp_path, 'All our names\nname\n"a, b"\nc\n', ["name"]) == [{"name": "a, b"}, {"name": "c"}]


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        (CLEAN.replace("zip", "zipp"), 1, 'no column is named "zip". Did you mean "zipp"'),
        (CLEAN + "c@example.com,Smith, C,1\n", 4, "4 values and the header has 3"),
        (CLEAN + "c@example.com\n", 4, "1 values? and the header has 3"),
        (CLEAN + 'c@example.com,"open,1\nd@example.com,D,2\n', 4, "quoted value is broken"),
        ("name,zip,zip\na,1,2\n", 1, "two columns"),
        ("name,zip\n", None, "no rows"),
        ("", None, "empty"),
        (b"PK\x03\x04\x14\x00\x06\x00" + bytes(range(1, 256)), None, "not text"),
        ("name,zip\n" + "x" * 2**21, 2, "over 1,048,576 characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_refused_with_its_line(tmp_path, content, line, message):
    with pytest.raises(DataFileError, match=message) as raised:
        read(tmp_path, content)
    assert raised.value.line == line


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_lines_keep_their_types(tmp_path, encoding):
    content = '{"id": 1, "tags": ["ö"]}\r\n\r\n{"id": 2.5, "tags": null}'.encode(encoding)
    expected = [{"id": 1, "tags": ["ö"]}, {"id": 2.5, "tags": None}]
    assert read(tmp_path, content, [], "data.jsonl", whole=True) == expected


@pytest.mark.parametrize(("line", "message"), [("{oops", "not JSON"), ('{"idd": 2}', "no field"), ("[{}]", "array")])
def test_a_broken_json_line_is_named(tmp_path, line, message):
    with pytest.raises(DataFileError, match=message) as raised:
        read(tmp_path, '{"id": 1}\n' + line, ["id"], "data.jsonl")
    assert raised.value.line == 2


@given(
    st.lists(st.tuples(*[st.text('xyö ,;"\n|', min_size=1).map("<{}>".format)] * 2), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
)
def test_whatever_a_csv_writer_writes_reads_back(tmp_path, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("name", "zip"), *rows])
    assert read(tmp_path, text.getvalue()) == [{"name": name, "zip": code} for name, code in rows]
