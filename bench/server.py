"""The nginx that every generator is measured against. Its own count of requests is the one that is used."""

import os
import resource
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events { worker_connections 12000; }
http {
  access_log off; keepalive_requests 1000000000; default_type application/json;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {
    listen 127.0.0.1:PORT backlog=4096;
    location = /status { stub_status; }
    location / { return 200 '{"id":7,"status":"shipped","total":1234.5,"currency":"EUR","n":3}'; }
    location ~ ^/orders/([0-9]+)$ { return 200 '{"id":$1,"status":"shipped","total":1234.5,"currency":"EUR"}'; }
    location = /large { root .; sendfile on; }
    location = /traced {
      add_header X-Request-Id $connection-$connection_requests;
      return 200 '{"id":7,"status":"shipped","total":1234.5,"currency":"EUR","n":3}';
    }
  }
}
"""


@dataclass(frozen=True)
class Nginx:
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def requests(self) -> int:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=5)
        try:
            connection.request("GET", "/status")
            return int(connection.getresponse().read().splitlines()[2].split()[2])
        finally:
            connection.close()


@contextmanager
def nginx(core: int, folder: Path) -> Iterator[Nginx]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        server = Nginx(probe.getsockname()[1])
    (folder / "nginx.conf").write_text(_CONFIG.replace("PORT", str(server.port)))
    with (folder / "large").open("wb") as large:
        large.truncate(4 * 2**30)  # A hole, which takes no room.
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    command = ["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command, preexec_fn=lambda: os.sched_setaffinity(0, {core})) as process:
        try:
            while process.poll() is None:
                try:
                    server.requests()
                    break
                except ConnectionError:
                    time.sleep(0.05)
            yield server
        finally:
            process.terminate()
