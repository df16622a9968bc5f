"""A shop with two customers. It reads SHOP_DATABASE, STOCK_PORT and PORT from its environment."""

import json
import os
import re
import secrets
import sqlite3
import threading
from functools import cache
from http.client import HTTPConnection, HTTPException
from typing import Any

from loadproof.demo.seed import CUSTOMERS
from loadproof.demo.serving import JsonHandler, serve

Answer = tuple[int, object]

_sessions: dict[str, str] = {}
_database_lock = threading.Lock()


@cache
def _database() -> sqlite3.Connection:
    database = sqlite3.connect(os.environ["SHOP_DATABASE"], check_same_thread=False, isolation_level=None)
    database.row_factory = sqlite3.Row
    database.execute("PRAGMA synchronous = OFF")
    database.execute("PRAGMA journal_mode = WAL")
    return database


def query(statement: str, *values: object) -> list[dict[str, Any]]:
    with _database_lock:
        return [dict(row) for row in _database().execute(statement, values)]


class Shop(JsonHandler):
    _stock: HTTPConnection | None = None

    def do_GET(self) -> None:
        self.answer(*self._route(self.read_json()))

    do_POST = do_DELETE = do_GET

    def finish(self) -> None:
        if self._stock:
            self._stock.close()
        super().finish()

    def _route(self, document: Any) -> Answer:
        request = f"{self.command} {self.path}"
        fields = document if isinstance(document, dict) else {}
        if request == "GET /health":
            return 200, {"orders": query("SELECT max(id) AS last FROM orders")[0]["last"]}
        if request == "POST /login":
            return _log_in(fields)
        customer = _sessions.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
        if customer is None:
            return 401, {"error": "log in first"}
        if match := re.fullmatch(r"GET /products/([0-9]{1,9})", request):
            return self._product(int(match[1]))
        if match := re.fullmatch(r"GET /orders\?product=([0-9]{1,9})", request):
            statement = "SELECT * FROM orders WHERE product = ? AND customer = ? ORDER BY id DESC LIMIT 20"
            return 200, {"orders": query(statement, int(match[1]), customer)}
        if match := re.fullmatch(r"(GET|DELETE) /orders/([0-9]{1,9})", request):
            return _order(match[1], int(match[2]), customer)
        if request == "POST /orders":
            return self._buy(fields, customer)
        return 404, {"error": "no such page"}

    def _product(self, product: int) -> Answer:
        self._stock = self._stock or HTTPConnection("127.0.0.1", int(os.environ["STOCK_PORT"]), timeout=2)
        try:
            self._stock.request("GET", f"/stock/{product}")
            return 200, {"id": product, "left": json.load(self._stock.getresponse())["left"]}
        except (OSError, HTTPException, ValueError, KeyError):
            self._stock.close()
            return 502, {"error": "the stock service does not answer"}

    def _buy(self, fields: dict[str, Any], customer: str) -> Answer:
        product, quantity = fields.get("product"), fields.get("quantity")
        if not all(isinstance(number, int) and 0 < number < 10**9 for number in (product, quantity)):
            return 422, {"error": "product and quantity are positive numbers"}
        if (stock := self._product(fields["product"]))[0] != 200:
            return stock
        with _database_lock:
            row = (customer, product, quantity, 499 * fields["quantity"])
            return 201, {"id": _database().execute("INSERT INTO orders VALUES (NULL, ?, ?, ?, ?)", row).lastrowid}


def _log_in(fields: dict[str, Any]) -> Answer:
    name = fields.get("name")
    if name not in CUSTOMERS or fields.get("password") != f"{name}-demo-password":
        return 401, {"error": "wrong name or password"}
    token = secrets.token_hex(16)
    _sessions[token] = name
    return 200, {"token": token}


def _order(method: str, number: int, customer: str) -> Answer:
    found = query("SELECT * FROM orders WHERE id = ? AND customer = ?", number, customer)
    if found and method == "DELETE":
        query("DELETE FROM orders WHERE id = ?", number)
    return (200, found[0]) if found else (404, {"error": "no such order"})


if __name__ == "__main__":
    serve(Shop)
