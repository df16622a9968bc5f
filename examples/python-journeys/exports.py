"""A small service: an export is accepted at once, and written to SQLite a little later."""

import json
import os
import sqlite3
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

DATABASE = sys.argv[1]
numbers = count(1)
waiting: set[int] = set()


def finish(number: int, rows: int) -> None:
    with closing(sqlite3.connect(DATABASE)) as database, database:
        database.execute("INSERT INTO exports VALUES (?, ?)", (number, rows))
    waiting.discard(number)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        rows = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["rows"]
        waiting.add(number := next(numbers))
        threading.Timer(0.1, finish, (number, rows)).start()
        self.answer(202, {"id": number, "waiting": len(waiting)})

    def do_GET(self) -> None:
        self.answer(200, {"state": "waiting" if int(self.path.rpartition("/")[2]) in waiting else "done"})

    def answer(self, status: int, document: object) -> None:
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    with closing(sqlite3.connect(DATABASE)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE exports (id INTEGER PRIMARY KEY, rows)")
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
