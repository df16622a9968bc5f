"""A service whose every reply is scripted by the query, by how often that very request has come.

    /any?status=500,200&delay=0.3,0     the first gets a 500 after 0.3 s, and all later ones a 200 at once
    /version?is=a,b                     tells revision a, and from then on b

/state lists the requests so far. It listens on $PORT (0 for any), and prints the port.
"""

import json
import os
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

seen = []
lines = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def reply(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url, line = urlsplit(self.path), f"{self.command} {self.path}"
        scripts = {name: text.split(",") for name, text in parse_qsl(url.query)}
        now = {name: script[min(lines.count(line), len(script) - 1)] for name, script in scripts.items()}
        if url.path != "/state":
            lines.append(line)
            seen.append(f"{self.command} {url.path}")
        if "exit" in now:
            os._exit(7)
        time.sleep(float(now.get("delay", 0)))
        content = now.get("body", json.dumps({"seen": seen, "id": len(seen), "commit": now.get("is")})).encode()
        with suppress(ConnectionError):
            self.send_response(int(now.get("status", 200)))
            self.send_header("X-Build", f"build {now.get('is')} of today")
            if "to" in now:
                self.send_header("Location", now["to"])
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = reply

    def log_message(self, *words):
        pass


server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
print(server.server_port, flush=True)
server.serve_forever()
