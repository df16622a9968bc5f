"""A service whose cost follows the size of its table. It listens on $PORT.

    ledger.py FILE setup ROWS    makes the table
    ledger.py FILE serve         /by-id/N finds a row by its key, and /by-code/N by a column that has no index

A reply takes 20 ms, and another 20 ms for each 1,000 rows that it had to visit, whatever the machine's speed.
"""

import os
import sqlite3
import sys
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FILE, COMMAND = sys.argv[1:3]
QUERIES = {"by-id": "SELECT id FROM entries WHERE id = ?", "by-code": "SELECT id FROM entries WHERE code = ?"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        _, route, number = self.path.split("/")
        with closing(sqlite3.connect(FILE)) as database:
            found = database.execute(QUERIES[route], (int(number),)).fetchall()
        time.sleep(0.02 + 0.02 * self.server.rows / 1000 * (route == "by-code"))
        self.send_response(200 if found else 404)
        self.send_header("Content-Length", "0")
        self.end_headers()


if COMMAND == "setup":
    with closing(sqlite3.connect(FILE)) as database, database:
        database.execute("CREATE TABLE entries (id INTEGER PRIMARY KEY, code INTEGER)")
        database.executemany("INSERT INTO entries VALUES (?, ?)", ((n, n) for n in range(1, int(sys.argv[3]) + 1)))
else:
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
    with closing(sqlite3.connect(FILE)) as database:
        [server.rows] = database.execute("SELECT count(*) FROM entries").fetchone()
    server.serve_forever()
