import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.guest.sql import is_query, is_read, postgres_shape, sqlite_shape


@pytest.mark.parametrize("shape", [sqlite_shape, postgres_shape])
@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT a1 FROM t2\n WHERE x = 'it''s' AND y > 1.5e-3;", "SELECT a1 FROM t2 WHERE x = ? AND y > ?"),
        ("SELECT 1 -- it's secret\nFROM t /* token='x' */", "SELECT ? FROM t"),
        ("SELECT '--', 'secret' FROM t", "SELECT ?, ? FROM t"),
        ('SELECT "it\'s 1" FROM t WHERE "t"."a" = "u"."b"', 'SELECT "it\'s 1" FROM t WHERE "t"."a" = "u"."b"'),
        ("SELECT * FROM t WHERE id IN (1, 2, -3) OR b = x'ff'", "SELECT * FROM t WHERE id IN (?) OR b = ?"),
        ("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')", "INSERT INTO t VALUES (?, ?)"),
        ("SELECT 'never closed", "SELECT ?"),
        ("SELECT '" + "secret " * 100_000 + "'", "SELECT ?"),
    ],
    ids=lambda text: text[:20],
)
def test_a_shape_has_no_values(shape, sql, expected):
    assert shape(sql) == expected


def test_each_dialect_has_its_own_ways_to_write_a_value():
    assert postgres_shape(r"SELECT E'a\'b', $$c'$$, $x$ $$ d $x$, $1::int /* /* e */ f */") == "SELECT ?, ?, ?, ?::int"
    assert sqlite_shape('SELECT [a b] WHERE a = :name OR b = "text" OR c IN ("d", "e")') == (
        "SELECT [a b] WHERE a = ? OR b = ? OR c IN (?)"
    )
    assert sqlite_shape('INSERT INTO "t" ("a") VALUES (now(), "text")') == 'INSERT INTO "t" ("a") VALUES (now(), ?)'


@pytest.mark.parametrize(
    ("shape", "sql"),
    [
        (postgres_shape, "SELECT 1 /* a /* b /* c */ secret */ secret */"),
        (postgres_shape, "SELECT E'a'\n'b\\' secret'"),
        (sqlite_shape, 'SELECT 1 WHERE a IS "secret" OR a IS NOT "secret" OR a BETWEEN "secret" AND "secret"'),
        (sqlite_shape, 'SELECT 1 WHERE a LIKE "%" || "secret" || "%"'),
    ],
)
def test_rarer_ways_to_write_a_value_are_taken_out_too(shape, sql):
    assert "secret" not in shape(sql)


@given(st.text(alphabet="ab'\"\\$-/*\n;(),? 1é"))
def test_no_text_changes_the_shape(text):
    sql = "SELECT a FROM t WHERE b = '" + text.replace("'", "''") + "' AND c = 1"
    assert sqlite_shape(sql) == postgres_shape(sql) == "SELECT a FROM t WHERE b = ? AND c = ?"


def test_only_what_touches_rows_is_a_query():
    assert not any(map(is_query, ["BEGIN", "PRAGMA x", "CREATE TRIGGER t BEGIN SELECT ?; DELETE FROM u; END"]))
    assert all(map(is_read, ["select ?", "WITH a AS (SELECT ?) SELECT ?", "SELECT updated FROM t FOR UPDATE"]))
    assert not any(map(is_read, ["UPDATE t SET a = ?", "WITH a AS (DELETE FROM t) SELECT ?"]))
