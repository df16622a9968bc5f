"""Both ends of a UDP link. With no argument it is a DNS server on $PORT, which knows every name.

With the port of one, it is an HTTP server that looks up each path's name there, and says what came back.
"""

import json
import os
import socket
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import dns.message
import dns.rcode
import dns.rrset

ADDRESS = "127.0.0.1", int(os.environ["PORT"])


def answer_queries():
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(ADDRESS)
        while True:
            wire, caller = listener.recvfrom(512)
            query = dns.message.from_wire(wire)
            response = dns.message.make_response(query)
            response.answer.append(dns.rrset.from_text(query.question[0].name, 1, "IN", "A", "127.0.0.1"))
            listener.sendto(response.to_wire(), caller)


def look_up(name):
    answers = []
    with socket.socket(type=socket.SOCK_DGRAM) as asking, suppress(TimeoutError):
        asking.settimeout(0.6)
        asking.sendto(dns.message.make_query(name, "A").to_wire(), ("127.0.0.1", int(sys.argv[1])))
        while True:
            answers.append(dns.rcode.to_text(dns.message.from_wire(asking.recv(512)).rcode()))
            asking.settimeout(0.02)
    return answers


class Caller(BaseHTTPRequestHandler):
    def do_GET(self):
        answers = look_up(self.path[1:])
        statuses = {"NOERROR": 200, "": 504, "SERVFAIL": 502, "NXDOMAIN": 404, "NOERROR NOERROR": 409}
        self.send_response(statuses[" ".join(answers)])
        self.end_headers()
        self.wfile.write(json.dumps(answers).encode())

    def log_message(self, *words):
        pass


ThreadingHTTPServer(ADDRESS, Caller).serve_forever() if sys.argv[1:] else answer_queries()
