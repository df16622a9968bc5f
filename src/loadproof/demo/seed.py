"""Fill a new SQLite file with the shop's orders: `python -m loadproof.demo.seed shop.db`."""

import sqlite3
import sys
from contextlib import closing
from random import Random

ORDERS = 100_000
PRODUCTS = 500
CUSTOMERS = ("alice", "bob")


def seed(path: str) -> None:
    random = Random(1)
    rows = (
        (number, CUSTOMERS[number % 2], random.randint(1, PRODUCTS), random.randint(1, 5), random.randint(199, 19999))
        for number in range(1, ORDERS + 1)
    )
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "CREATE TABLE orders "
            "(id INTEGER PRIMARY KEY, customer TEXT, product INTEGER, quantity INTEGER, cents INTEGER)"
        )
        database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?)", rows)
        database.execute("CREATE INDEX orders_by_product ON orders (product, customer)")


if __name__ == "__main__":
    seed(sys.argv[1])
