"""An HTTP server on $PORT whose replies depend on a file (argv[1]) and on its environment.

With $WORKERS, it forks that many, which share its port, and replaces each one that ends unless $NO_REPLACEMENTS is set.
"""

import os
import signal
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Clerk(BaseHTTPRequestHandler):
    def do_GET(self):
        status, text = 200, str(os.getpid())
        if self.path == "/greeting":
            status, text = (200, os.environ["GREETING"]) if "GREETING" in os.environ else (503, "")
        elif self.path.startswith("/file"):
            try:
                status = 200 if Path(sys.argv[1]).read_bytes() == b"sound\n" else 500
            except FileNotFoundError:
                status = 404
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *words):
        pass


def leave(*signalled):
    print(f"{os.getpid()} leaves in good order", flush=True)
    os._exit(0)


def add_worker():
    if not os.fork():
        server.serve_forever()


signal.signal(signal.SIGTERM, signal.SIG_IGN if "DEAF" in os.environ else leave)
ThreadingHTTPServer.request_queue_size = 512
server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Clerk)
print(f"{os.getpid()} starts", flush=True)
if "WORKERS" not in os.environ:
    server.serve_forever()
for _ in range(int(os.environ["WORKERS"])):
    add_worker()
while True:
    pid, status = os.wait()
    print(f"worker {pid} ended with {os.waitstatus_to_exitcode(status)}", flush=True)
    if "NO_REPLACEMENTS" not in os.environ:
        add_worker()
