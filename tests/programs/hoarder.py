"""An HTTP server that keeps things, for good or for a while. It listens on $PORT. The path says what it keeps.

With an argument, a supervisor replaces its one worker after that many requests.
"""

import asyncio
import os
import socket
import sys
import threading
from collections import OrderedDict
from itertools import count
from urllib.parse import parse_qsl, urlsplit

kept = []
entries = OrderedDict()
served = count(1)


def nothing():
    pass


def leak(size, key=None):
    kept.append(os.urandom(int(size)))


def cache(size, most, key):
    entries[key] = entries.pop(key, None) or os.urandom(int(size))
    if len(entries) > int(most):
        entries.popitem(last=False)


def descriptor(most, key=None):
    if len(kept) < int(most):
        kept.append(os.open(os.devnull, os.O_RDONLY))


def open_files(key):
    entries[key] = entries.get(key) or os.open(os.devnull, os.O_RDONLY)


def thread(most):
    if threading.active_count() < int(most):
        threading.Thread(target=threading.Event().wait, daemon=True).start()


def child(reaped):
    pid = os.posix_spawn("/bin/true", ["true"], {})
    if int(reaped):
        os.waitpid(pid, 0)


ROUTES = {each.__name__: each for each in (nothing, leak, cache, descriptor, open_files, thread, child)}


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.unread = transport, b""

    def data_received(self, data):
        *heads, self.unread = (self.unread + data).split(b"\r\n\r\n")
        for head in heads:
            url = urlsplit(head.split()[1].decode())
            is_last = sys.argv[1:] == [str(next(served))]
            ROUTES[url.path[1:]](**dict(parse_qsl(url.query)))
            self.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            if is_last:
                os._exit(0)


async def serve(listener):
    await (await asyncio.get_running_loop().create_server(Connection, sock=listener, backlog=1024)).serve_forever()


listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])), backlog=1024)
while sys.argv[1:] and os.fork():
    os.wait()
asyncio.run(serve(listener))
