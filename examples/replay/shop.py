"""A catalogue of 200 products, for the made-up traffic in access.log."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

KINDS = ("hat", "red scarf", "boots")
PRODUCTS = {f"/products/{number}": {"id": number, "name": KINDS[number % 3]} for number in range(1, 201)}


class Shop(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        names = parse_qs(url.query).get("q", [])
        matches = [each for each in PRODUCTS.values() if each["name"] in names]
        found = matches if url.path == "/search" else PRODUCTS.get(url.path)
        body = json.dumps(found).encode()
        self.send_response(404 if found is None else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Shop).serve_forever()
