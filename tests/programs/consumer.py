"""An HTTP server that uses up what it is asked to. It listens on $PORT, and keeps its files in the folder argv[1].

A request that the system refuses gets 503, with the error's name.
"""

import errno
import json
import os
import resource
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

FOLDER = Path(sys.argv[1])
MEBIBYTE = 2**20
held = {}
children = []


def idle():
    pass


def burn(ms):
    until = time.thread_time() + ms / 1000
    while time.thread_time() < until:
        pass


def hold(mib):
    if mib not in held:
        held[mib] = b"x" * (mib * MEBIBYTE)


def borrow(mib):
    return len(b"x" * (mib * MEBIBYTE))


def append(kib):
    with (FOLDER / "log").open("ab") as file:
        file.write(b"x" * (kib * 1024))


def sync(kib):
    descriptor = os.open(FOLDER / "synced", os.O_WRONLY | os.O_CREAT)
    try:
        os.write(descriptor, os.urandom(kib * 1024))
        os.fdatasync(descriptor)
    finally:
        os.close(descriptor)


def seeded():
    return (FOLDER / "seed").stat().st_size


def hoard(files):
    descriptors = []
    try:
        for _ in range(files):
            descriptors.append(os.open(os.devnull, os.O_RDONLY))
    finally:
        time.sleep(0.01)
        for descriptor in descriptors:
            os.close(descriptor)


def spawn(count):
    """How many of that many processes it could start."""
    started = []
    try:
        for _ in range(count):
            started.append(subprocess.Popen(["sleep", "60"]))
    except BlockingIOError:
        pass
    for process in started:
        process.kill()
        process.wait()
    return len(started)


def fork_when_capped(cap):
    """It starts one child while it has this limit. It fails while that child has another limit than its own."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit[0] == cap and not children:
        children.append(subprocess.Popen(["sleep", "600"]))
        (FOLDER / "forked").touch()
    if any(resource.prlimit(child.pid, resource.RLIMIT_NOFILE) != limit for child in children):
        raise OSError(errno.EMFILE, "a child has another limit")


ROUTES = {each.__name__: each for each in (idle, burn, hold, borrow, append, sync, seeded, hoard, spawn)}
ROUTES["fork"] = fork_when_capped


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        try:
            status, value = 200, ROUTES[url.path[1:]](**{name: int(text) for name, text in parse_qsl(url.query)})
        except OSError as error:
            status, value = 503, errno.errorcode[error.errno]
            print(value, flush=True)
        body = json.dumps({"value": value}).encode()
        self.wfile.write(b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body))


class Server(ThreadingHTTPServer):
    request_queue_size = 512


FOLDER.mkdir(exist_ok=True)
Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
