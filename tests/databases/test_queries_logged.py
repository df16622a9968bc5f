"""Reading a real PostgreSQL's log, as the tap gets it."""

import os
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from loadproof.databases.locating import PostgresDatabase, connect
from loadproof.databases.postgres_log import settings
from loadproof.databases.postgres_log.ledger import Ledger
from loadproof.databases.postgres_log.tap import Tap
from loadproof.evidence.topics.queries import Walk
from loadproof.rig.commands import Invocation
from tests.databases.querying import postgres_service
from tests.running import wait_for

ROWS = 20_000
SCHEMA = f"""
    CREATE TABLE customers AS SELECT i AS id, 'c' || i AS name FROM generate_series(0, 999) i;
    ALTER TABLE customers ADD PRIMARY KEY (id);
    CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers, "eMail" varchar(20), cents int);
    INSERT INTO orders SELECT i, i % 900, 'private' || i % 1000, i * 7919 % 10007 FROM generate_series(1, {ROWS}) i;
    ANALYZE
"""


class Server:
    def __init__(self, database, tap, folder):
        self.database, self.tap, self.folder = database, tap, folder
        wait_for(lambda: "ready to accept" in self.log())
        with connect(database) as connection:
            connection.execute(SCHEMA)
        self.loaded = settings.load_module(database)
        settings.log_plans(database, self.loaded, 1)

    def log(self):
        return (self.folder / "log").read_text()

    def record(self, *statements, **options):
        self.tap.keep("postgres", ledger := Ledger())
        with connect(self.database, **{"application_name": "shop"} | options) as connection:
            for sql in statements:
                connection.execute(sql)
        self.tap.keep("postgres", None)
        return ledger.statements


@pytest.fixture(scope="module")
def postgres():
    service = postgres_service()
    with tempfile.TemporaryDirectory() as name, socket.socket() as holder:
        (folder := Path(name)).chmod(0o711)
        holder.bind(("127.0.0.1", 0))
        port = str(holder.getsockname()[1])
        env = os.environ | {"PGDATA": f"{name}/data", "PORT": port}
        subprocess.run(service["setup"], env=env, check=True, capture_output=True)
        tap = Tap(folder / "pipe", os.open(folder / "log", os.O_WRONLY | os.O_CREAT))
        address = {"host": "127.0.0.1", "hostaddr": "127.0.0.1", "port": port, "user": "postgres", "dbname": "postgres"}
        holder.close()
        with subprocess.Popen(tap(Invocation(tuple(service["run"]), env, folder)).argv, env=env) as process:
            try:
                yield Server(PostgresDatabase("shop", (), SimpleNamespace(name="postgres"), address), tap, folder)
            finally:
                process.terminate()
                tap.close()


@pytest.mark.parametrize(
    ("sql", "walk"),
    [
        ("""SELECT * FROM orders WHERE cents > 5 AND "eMail" = 'private7'""", Walk("orders", ["eMail", "cents"])),
        ("SELECT count(*) FROM orders WHERE cents IN (1, 2)", Walk("orders", ["cents"])),
        ("SELECT id FROM orders ORDER BY cents DESC LIMIT 5", Walk("orders", ["cents"])),
        ("SELECT 1 FROM orders o JOIN customers c ON c.id = customer WHERE name = 'c7'", Walk("orders", ["customer"])),
        ("""SELECT id FROM orders WHERE lower("eMail") = 'private7'""", Walk("orders", ["eMail"], is_plain=False)),
        ("""SELECT id FROM orders WHERE "eMail" LIKE '%e7'""", Walk("orders", ["eMail"], is_plain=False)),
        ("SELECT customer, sum(cents) FROM orders GROUP BY 1 ORDER BY 2 LIMIT 3", Walk("orders", [])),
    ],
)
def test_a_scan_is_measured_and_its_columns_are_named(postgres, sql, walk):
    (statement,) = postgres.record(sql)
    assert ROWS <= statement.rows <= ROWS + 1000
    assert statement.walk == walk
    assert "private" not in f"{statement}{postgres.log()}"


def test_the_scan_behind_a_foreign_key_is_seen_but_is_no_query_of_the_service(postgres):
    *_, check, delete = postgres.record("DELETE FROM customers WHERE id = 950")
    assert (check.is_nested, check.rows, check.walk) == (True, ROWS, Walk("orders", ["customer"]))
    assert (delete.is_nested, delete.rows, delete.returned) == (False, 1, 1)
    assert "CONTEXT" not in postgres.log()


def test_a_statement_longer_than_the_pipe_is_read_whole(postgres):
    long, short = postgres.record(f"SELECT '{'private ' * 400_000}'", "SELECT 1 FROM orders WHERE id = 1")
    assert (long.text, short.rows, postgres.tap.unreadable) == ("SELECT ?", 1, 0)
    assert "private" not in postgres.log()


def test_other_databases_and_loadproofs_own_sessions_are_left_out(postgres):
    assert postgres.record("SELECT 1", dbname="template1") == []
    assert postgres.record("SELECT 1", application_name="loadproof") == []


def test_the_servers_own_messages_go_on_as_they_were(postgres):
    with suppress(Exception):
        postgres.record("SELECT 1", "SELECT * FROM nowhere")
    line = wait_for(lambda: [line for line in postgres.log().splitlines() if "does not exist" in line])[0]
    assert line[:4].isdigit()


def test_a_sample_stands_for_the_whole(postgres):
    settings.log_plans(postgres.database, postgres.loaded, 0.25)
    try:
        (statement,) = postgres.record(*["SELECT 1"] * 4000)
    finally:
        settings.log_plans(postgres.database, postgres.loaded, 1)
    assert statement.calls == pytest.approx(4000, rel=0.2)  # Seven standard deviations.
    assert statement.variance == statement.calls * 3
