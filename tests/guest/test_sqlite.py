"""The recording of SQLite's statements, in a real interpreter. Its database has 20,000 orders."""

import sqlite3
from contextlib import closing

import msgspec
import pytest

from loadproof.evidence.topics.queries import Walk
from loadproof.experiment.collectors.queries.sqlite import KIND, Report
from loadproof.guest.sqlite.ledger import MOST_SHAPES

ROWS = 20_000
SCHEMA = f"""
    CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, email TEXT, cents INTEGER, state TEXT);
    CREATE TABLE tags (label TEXT, id INTEGER PRIMARY KEY) WITHOUT ROWID;
    CREATE INDEX by_state ON orders (state);
    CREATE VIEW mails AS SELECT id, email AS address FROM orders;
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})
    INSERT INTO orders SELECT i, i % 100, 'e' || (i % 1000), i * 7919 % 10007, 'paid' FROM n;
    INSERT INTO customers SELECT id, 'c' || id FROM orders LIMIT 100;
    INSERT INTO tags SELECT email, id FROM orders;
"""


class Service:
    def __init__(self, host, has_counters):
        path = host.folder / "my shop.db"
        with closing(sqlite3.connect(path)) as database:
            database.executescript(SCHEMA)
        self.host = host.install(KIND).start("import sqlite3\ndb = sqlite3.connect('my shop.db', isolation_level=None)")
        if not has_counters:
            host("sqlite3.Connection._loadproof_has_counters = lambda self: False")
        self.error = 0.001 if host("db._loadproof_has_counters()") else 0.35
        host.order({"kind": KIND, "path": str(path.resolve())}, "queries")

    def statements(self):
        self.host.order(None, "queries")
        reports = self.host.board.reports("queries")
        return [each for report in reports for each in msgspec.json.decode(report, type=Report).statements]

    def run(self, sql):
        self.host(f"len(db.execute({sql!r}).fetchall())")
        (statement,) = self.statements()
        return statement


@pytest.fixture(params=[True, False], ids=["counters", "steps"])
def service(host, request):
    return Service(host, request.param)


@pytest.mark.parametrize(
    ("sql", "walk"),
    [
        ("SELECT * FROM orders WHERE cents > 5 AND email = 'e7'; -- note", Walk("orders", ["email", "cents"])),
        ("SELECT count(*) FROM mails m WHERE m.address = 'e7'", Walk("orders", ["email"])),
        ("SELECT id FROM orders ORDER BY cents LIMIT 5", Walk("orders", ["cents"])),
        ("SELECT id FROM tags WHERE label = 'e7'", Walk("tags", ["label"])),
        ("UPDATE orders SET cents = 0 WHERE email = 'e7'", Walk("orders", ["email"])),
        ("SELECT id FROM orders WHERE lower(email) = 'e7'", Walk("orders", ["email"], is_plain=False)),
        ("SELECT id FROM orders WHERE email = 'e7' OR cents = 1", Walk("orders", ["email", "cents"], is_plain=False)),
        ("SELECT sum(cents) FROM orders", Walk("orders", [])),
        ("SELECT 1 FROM orders o, customers c WHERE c.id = customer AND name = 'c7'", Walk("orders", ["customer"])),
    ],
)
def test_a_full_scan_is_measured_and_its_columns_are_named(service, sql, walk):
    statement = service.run(sql)
    assert statement.rows == pytest.approx(ROWS, rel=service.error)
    assert statement.walk == walk
    assert "SCAN" in " ".join(statement.plan)


def test_a_long_walk_through_an_index_is_estimated(service):
    statement = service.run("SELECT id FROM orders WHERE state = 'paid' AND email = 'e7'")
    assert "SEARCH" in statement.plan[0]
    assert statement.rows == pytest.approx(ROWS, rel=0.2)
    assert statement.is_estimate
    assert statement.walk == Walk("orders", ["email"])


def test_a_scan_that_stops_early_visits_few_rows(service):
    statement = service.run("SELECT * FROM orders ORDER BY id LIMIT 101")
    assert "SCAN" in statement.plan[0]
    assert (statement.rows, statement.returned) == (101, 101)


def test_rows_that_the_service_never_asks_for_are_not_visited(service):
    assert service.host("db.execute('SELECT id FROM orders WHERE cents > 0').fetchone()") == [1]
    assert service.host("sum(1 for row in db.execute('SELECT id FROM orders WHERE email = ?', ['e7']))") == 20
    first, every = service.statements()
    assert first.rows < 5
    assert (every.rows, every.returned) == (pytest.approx(ROWS, rel=service.error), 20)


def test_every_call_is_counted_and_no_write_is_repeated(service):
    service.host("for n in range(500): db.execute(f'UPDATE customers SET name = name || 1 WHERE id = 7 /* {n} */')")
    service.host("db.executemany('INSERT INTO customers (name) VALUES (?)', (['new'] for _ in range(3))).rowcount")
    service.host("db.execute('BEGIN'); db.execute('PRAGMA schema_version'); None")
    assert [each.calls for each in service.statements()] == [500, 1]
    assert service.host("db.execute('SELECT max(length(name)), count(*) FROM customers').fetchone()") == [502, 103]


def test_the_services_own_factories_and_time_limit_still_work(service):
    answers = service.host("""
        class Mine(sqlite3.Connection):
            pass
        class Percent(sqlite3.Cursor):
            def execute(self, sql, values):
                return super().execute(sql.replace('%s', '?'), values)
        mine = sqlite3.dbapi2.connect('file:my%20shop.db?mode=ro', uri=True, factory=Mine)
        mine.row_factory, mine.text_factory = lambda cursor, row: {'first': row[0]}, bytes
        answers = mine.cursor(Percent).execute('SELECT count(*) FROM orders WHERE email = %s', ['e7']).fetchall()
        mine.set_progress_handler(lambda: 1, 5000)
        for _ in range(20):
            try:
                mine.execute('SELECT sum(cents) FROM orders')
            except sqlite3.OperationalError as error:
                answers.append(str(error))
        answers
    """)
    assert answers == [{"first": 20}, *["interrupted"] * 20]
    assert service.statements()[0].walk == Walk("orders", ["email"])


def test_a_mistake_is_the_services_own_error(service):
    source = "try: db.execute('SELECT * FROM nowhere')\nexcept sqlite3.Error as error: said = str(error)\nsaid"
    assert service.host(source) == "no such table: nowhere"
    assert service.statements()[0].rows == 0


def test_threads_can_share_a_connection(service):
    service.host("""
        from concurrent.futures import ThreadPoolExecutor
        shared = sqlite3.connect('my shop.db', check_same_thread=False)
        def search(n):
            return shared.execute(f'SELECT count(*) AS n{n} FROM orders WHERE email = ?', ['e7']).fetchall()
    """)
    assert service.host("list(ThreadPoolExecutor(4).map(search, range(40)))") == [[[20]]] * 40
    assert len(service.statements()) == 40


def test_other_databases_are_left_out_and_shapes_are_bounded(service):
    service.host("sqlite3.connect(':memory:').execute('SELECT 1').fetchall()")
    service.host("for n in range(2000): db.execute(f'SELECT id AS a{n} FROM customers LIMIT 1')")
    statements = service.statements()
    assert (len(statements), sum(each.calls for each in statements)) == (MOST_SHAPES + 1, 2000)
