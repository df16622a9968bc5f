"""A real `loadproof proxy`, on a free port."""

import json
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection

COMMAND = [sys.executable, "-m", "loadproof", "proxy"]


class Served:
    def __init__(self, process):
        self.process = process
        self.said = ""
        while not (found := re.search(r"API at http://127\.0\.0\.1:(\d+)", self.said)):
            line = process.stderr.readline()
            assert line, self.said
            self.said += line
        self.port = int(found[1])

    def ask(self, method, path, content=None, headers=None):
        """The status, and the body as JSON."""
        body = json.dumps(content) if isinstance(content, dict | list) else content
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=20)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, json.loads(response.read() or "null")


@contextmanager
def served(*flags):
    with subprocess.Popen([*COMMAND, "--port", "0", *flags], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Served(process)
            process.terminate()
            assert (process.wait(20), process.stderr.read()) == (0, "")
        finally:
            process.kill()


def port_of(listen):
    return int(listen.rpartition(":")[2])
