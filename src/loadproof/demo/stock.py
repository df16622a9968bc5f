"""The shop's one dependency: how many of a product are left."""

import re

from loadproof.demo.serving import JsonHandler, serve


class Stock(JsonHandler):
    def do_GET(self) -> None:
        if match := re.fullmatch(r"/stock/([0-9]{1,9})", self.path):
            self.answer(200, {"product": int(match[1]), "left": 5 + int(match[1]) * 7 % 40})
        else:
            self.answer(404, {"error": "no such product"})


if __name__ == "__main__":
    serve(Stock)
