"""A small service for notes: SQLite behind a pool of connections, a cache, and deep health checks.

Usage: notes.py FOLDER, with PORT and REVISION in the environment. CONNECTIONS_HELD=4 plants a leak of connections.
"""

import json
import os
import queue
import shutil
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
POOL_SIZE = 5
pool = queue.Queue()
cache = {}


@contextmanager
def database() -> Iterator[sqlite3.Connection]:
    connection = pool.get(timeout=5)
    try:
        with connection:
            yield connection
    finally:
        pool.put(connection)


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return round((time.perf_counter() - began) * 1000, 3)


def count_notes() -> int:
    with database() as connection:
        return connection.execute("SELECT count(*) FROM notes").fetchone()[0]


def probe_cache() -> None:
    cache["probe"] = stamp = time.time()
    if cache["probe"] != stamp:
        raise RuntimeError("the cache gave another value")


def probe_disk() -> dict:
    usage = shutil.disk_usage(FOLDER)
    return {"free_share": round(usage.free / (usage.used + usage.free), 4)}


HEALTH = {
    "/health/live": lambda: {"status": "ok"},
    "/health/database": lambda: {"status": "ok", "query_ms": milliseconds(count_notes)},
    "/health/pool": lambda: {"size": POOL_SIZE, "used_share": round(1 - pool.qsize() / POOL_SIZE, 4)},
    "/health/cache": lambda: {"round_trip_ms": milliseconds(probe_cache)},
    "/health/disk": probe_disk,
    "/version": lambda: {"commit": os.environ["REVISION"]},
}


def note(number: str) -> tuple[int, dict]:
    if number not in cache:
        with database() as connection:
            row = connection.execute("SELECT id, text FROM notes WHERE id = ?", [number]).fetchone()
        if row is None:
            return 404, {"error": "no such note"}
        cache[number] = {"id": row[0], "text": row[1]}
    return 200, cache[number]


def answer(method: str, path: str, body: dict) -> tuple[int, dict]:
    number = path.removeprefix("/notes/")
    if method == "GET" and path in HEALTH:
        return 200, HEALTH[path]()
    if method == "GET" and path == "/notes":
        return 200, {"count": count_notes()}
    if method == "POST" and path == "/notes":
        if not isinstance(body.get("text"), str):
            return 422, {"error": "a note needs a text"}
        with database() as connection:
            return 201, {"id": connection.execute("INSERT INTO notes (text) VALUES (?)", [body["text"]]).lastrowid}
    if method == "GET" and number.isdecimal():
        return note(number)
    if method == "DELETE" and number.isdecimal():
        cache.pop(number, None)
        with database() as connection:
            return 200, {"deleted": connection.execute("DELETE FROM notes WHERE id = ?", [number]).rowcount}
    return 404, {"error": "no such page"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def reply(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, document = answer(self.command, self.path, body)
        content = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_DELETE = reply


if __name__ == "__main__":
    for _ in range(POOL_SIZE):
        pool.put(sqlite3.connect(FOLDER / "notes.db", check_same_thread=False))
    held = [pool.get() for _ in range(int(os.environ.get("CONNECTIONS_HELD", 0)))]
    with database() as first:
        first.execute("CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, text TEXT NOT NULL)")
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
