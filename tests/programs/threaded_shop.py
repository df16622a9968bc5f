"""A WSGI application with a function, locks, a pool and a clock to break. Run as a script, it serves on $PORT.

Each kind of trouble has a status of its own.
"""

import json
import os
import sys
import threading
import time
from datetime import datetime
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import sqlalchemy

STOCK_LOCK = threading.Lock()
TILL_LOCK = threading.RLock()
engine = sqlalchemy.create_engine(
    "sqlite://", poolclass=sqlalchemy.QueuePool, pool_size=4, max_overflow=0, pool_timeout=0.2,
    connect_args={"check_same_thread": False},
)  # fmt: skip
EPOCH = float(os.environ["TRUE_TIME"])


class Prices:
    def find(self, item):
        return len(item)


def never_called():
    raise AssertionError


def order(find=Prices().find):  # noqa: B008
    if abs(datetime.now().timestamp() - EPOCH) > 3600 or abs(time.time() - EPOCH) > 3600:
        return "401 Expired", {}
    with STOCK_LOCK, TILL_LOCK:
        pass
    try:
        price = find("tea")
        with engine.connect() as connection:
            return "200 OK", {"price": connection.scalar(sqlalchemy.select(price))}
    except sqlalchemy.exc.TimeoutError:
        return "503 No connection", {}
    except ConnectionError as error:
        print(f"{os.getpid()} caught {error!r}", flush=True)
        return "502 No price", {}


def count_stock():
    return 1


def sell():
    with STOCK_LOCK:
        stock = count_stock()
        with TILL_LOCK:
            return "200 OK", {"stock": stock}


def refund():
    with STOCK_LOCK, TILL_LOCK:
        return "200 OK", {}


def refund_backwards():
    """The planted defect: it takes the locks in the other order than `sell`."""
    with TILL_LOCK, STOCK_LOCK:
        return "200 OK", {}


def hook():
    return "200 OK", {
        "hooked": any("loadproof" in name for name in sys.modules),
        "path": os.environ.get("PYTHONPATH"),
        "customized": getattr(sys.modules.get("sitecustomize"), "MINE", False),
    }


ROUTES = {f"/{view.__name__}": view for view in (order, sell, refund, refund_backwards, hook)}


def app(environ, start_response):
    status, document = ROUTES[environ["PATH_INFO"]]()
    body = json.dumps(document).encode()
    start_response(status, [("Content-Length", str(len(body)))])
    return [body]


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 256


class Quiet(WSGIRequestHandler):
    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    make_server("127.0.0.1", int(os.environ["PORT"]), app, Server, Quiet).serve_forever()
