"""Make a SQLite file with 100,000 synthetic orders from 1,000 customers. With INDEX=no, it lacks its index."""

import os
import sqlite3
import sys
from contextlib import closing

rows = ((number, f"customer+{number % 1000}@example.com", 199 + number * 37 % 20000) for number in range(1, 100_001))
with closing(sqlite3.connect(sys.argv[1])) as database, database:
    database.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, email TEXT, cents INTEGER)")
    database.executemany("INSERT INTO orders VALUES (?, ?, ?)", rows)
    if os.environ.get("INDEX") != "no":
        database.execute("CREATE INDEX orders_by_email ON orders (email)")
