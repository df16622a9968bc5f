"""Real, empty databases for the seeder to fill."""

import asyncio
import os
import secrets
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import psycopg

from loadproof.databases import seeding
from loadproof.databases.locating import PostgresDatabase, SqliteFile
from loadproof.databases.seeding.request import Request
from loadproof.plan.tables import Tables
from tests.running import ROOT, wait_for
from tests.test_fault_examples import need_postgresql

POSTGRES_SH = ROOT / "examples/django-postgres-redis/postgres.sh"
TODAY = 1_767_225_600  # The first of January 2026.


@contextmanager
def postgres_server():
    """Gives its port."""
    need_postgresql()
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
    folder = Path(tempfile.mkdtemp(prefix="lp"))
    folder.chmod(0o711)
    quiet = {"env": os.environ | {"PGDATA": str(folder / "data"), "PORT": str(port)}, "stdout": subprocess.DEVNULL}
    try:
        subprocess.run(["sh", POSTGRES_SH, "init"], check=True, **quiet)
        with subprocess.Popen(["sh", POSTGRES_SH, "run", "-F"], stderr=subprocess.DEVNULL, **quiet) as server:
            try:
                wait_for(lambda: subprocess.run(["sh", POSTGRES_SH, "ready"], **quiet).returncode == 0)
                yield port
            finally:
                server.send_signal(signal.SIGINT)
    finally:
        shutil.rmtree(folder)


class Seedbed:
    def __init__(self, database, connection):
        self.database = database
        self.connection = connection
        self.is_postgres = isinstance(database, PostgresDatabase)

    def make(self, script):
        """SERIAL stands for each one's own kind of generated key."""
        if self.is_postgres:
            self.connection.execute(script)
        else:
            self.connection.executescript(script.replace("SERIAL PRIMARY KEY", "INTEGER PRIMARY KEY AUTOINCREMENT"))

    def seeding(self, seed, *, run_seed=1, **more):
        section = Tables.model_validate({"seed": seed, **more})
        request = Request(section, section.seed, {"run": {"size": 300, "id": 'a "run"'}}, str(run_seed), TODAY)
        return seeding.seed(self.database, request, lambda text: None)

    def seed(self, seed, **more):
        return asyncio.run(self.seeding(seed, **more))

    def all(self, query):
        return self.connection.execute(query).fetchall()

    def column(self, query):
        return [row[0] for row in self.all(query)]

    def one(self, query):
        [row] = self.all(query)
        return row if len(row) > 1 else row[0]


@contextmanager
def sqlite_bed(folder):
    path = folder / "shop #1?.db"
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute("PRAGMA user_version = 1")
    try:
        yield Seedbed(SqliteFile("shop", (), path), connection)
    finally:
        connection.close()


@contextmanager
def postgres_bed(port):
    name = f"shop_{secrets.token_hex(4)}"
    parameters = {"host": "127.0.0.1", "hostaddr": "127.0.0.1", "port": str(port), "user": "postgres"}
    with psycopg.connect(**parameters, dbname="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    parameters["dbname"] = name
    with psycopg.connect(**parameters, autocommit=True) as connection:
        yield Seedbed(PostgresDatabase("shop", (), SimpleNamespace(name="postgres"), parameters), connection)
