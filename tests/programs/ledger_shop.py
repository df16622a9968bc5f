"""A shop whose queries are known by construction. DATABASE is a SQLite file or a PostgreSQL URL.

`setup [indexed]` makes 200 customers and 30,000 orders. Then:

/order?id=    1 query, by key                       /page      ORDER BY id LIMIT 101
/search?id=   1 query, by email; 30 rows match      /lazy      20 orders, then each one's customer
/touch?id=    an UPDATE by email (POST)             /eager     the same, in one join
/nothing      no query                              /fresh     1 query, on a new connection
"""

import json
import os
import sqlite3
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

DATABASE = os.environ["DATABASE"]
ORDERS = 30_000
LOCK = threading.Lock()


def connect():
    if not DATABASE.startswith("postgresql:"):
        database = sqlite3.connect(DATABASE, check_same_thread=False, isolation_level=None)
        database.execute("PRAGMA synchronous = OFF")
        return database
    import psycopg

    return psycopg.connect(DATABASE, autocommit=True)


def ask(sql, *values):
    with LOCK:
        cursor = database.execute(sql.replace("?", "%s") if DATABASE.startswith("postgresql:") else sql, values)
        return cursor.fetchall() if cursor.description else []


def set_up(is_indexed):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) SELECT {} FROM n"
    ask("CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT)")
    ask("CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, email TEXT, touches INTEGER)")
    ask("INSERT INTO customers " + numbers.format(200, "i, 'name ' || i"))
    ask("INSERT INTO orders " + numbers.format(ORDERS, "i, 1 + i / 151, 'private' || (i - i / 1000 * 1000), 0"))
    if is_indexed:
        ask("CREATE INDEX orders_by_email ON orders (email)")
    ask("ANALYZE")


def answer(path, number):
    if path == "/order":
        return ask("SELECT * FROM orders WHERE id = ?", number)
    if path == "/search":
        return ask(f"SELECT o.id FROM orders o /* private comment */ WHERE o.email = 'private{number}'")
    if path == "/touch":
        return ask("UPDATE orders SET touches = touches + 1 WHERE email = ?", f"private{number}")
    if path == "/touches":
        return ask("SELECT sum(touches) FROM orders")[0][0]
    if path == "/fresh":
        with closing(connect()) as own:
            return own.execute("SELECT 1").fetchall()
    if path == "/page":
        return ask("SELECT * FROM orders ORDER BY id LIMIT 101")
    if path == "/lazy":
        orders = ask("SELECT customer FROM orders ORDER BY id LIMIT 20")
        return [ask("SELECT name FROM customers WHERE id = ?", customer) for (customer,) in orders]
    if path == "/eager":
        return ask("SELECT name FROM orders o JOIN customers c ON c.id = o.customer ORDER BY o.id LIMIT 20")
    return []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        url = urlsplit(self.path)
        body = json.dumps({"answer": answer(url.path, int(parse_qs(url.query).get("id", [1])[0]))}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


database = connect()
if sys.argv[1:2] == ["setup"]:
    set_up("indexed" in sys.argv)
else:
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
