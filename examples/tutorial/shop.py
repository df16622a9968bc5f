"""A small shop for the tutorial. It keeps 100,000 orders in the SQLite file DATABASE, and listens on PORT."""

import json
import os
import sqlite3
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, customer INTEGER, item TEXT);
-- CREATE INDEX IF NOT EXISTS orders_by_customer ON orders (customer);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
INSERT OR IGNORE INTO orders SELECT i, 1 + i % 10000, 'tea' FROM n;
"""

database = sqlite3.connect(os.environ.get("DATABASE", ":memory:"), check_same_thread=False, isolation_level=None)
database.row_factory = sqlite3.Row
lock = threading.Lock()


def ask(sql: str, *values: object) -> list[dict[str, object]]:
    with lock:
        return [dict(row) for row in database.execute(sql, values)]


class Shop(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path == "/orders":
            [customer] = parse_qs(url.query).get("customer", ["0"])
            self.reply(200, {"orders": ask("SELECT * FROM orders WHERE customer = ?", customer)})
        elif found := ask("SELECT * FROM orders WHERE id = ?", url.path.removeprefix("/orders/")):
            self.reply(200, found[0])
        else:
            self.reply(404, {"error": "no such order"})

    def reply(self, status: int, document: object) -> None:
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    database.executescript(SCHEMA)
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Shop).serve_forever()
