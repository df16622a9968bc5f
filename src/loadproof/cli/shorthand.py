"""`loadproof load` builds a plan from its flags, and takes the same road as any other."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from loadproof.language.problems import Problem, no_such
from loadproof.plan.steps import METHODS
from loadproof.plan.tree import Document, Map, Place, Plain, planted


class LoadFlags(NamedTuple):
    url: str
    rate: str | None
    users: str | None
    duration: str | None
    warmup: str | None
    timeout: str | None
    method: str | None
    header: Sequence[str]
    body: str | None
    insecure: bool

    def words(self) -> list[str]:
        """The command that was typed."""
        words = ["load", self.url]
        for name, value in list(self._asdict().items())[1:-1]:
            for each in [value] if isinstance(value, str) else value or ():
                words += [f"--{name}", each]
        return words + ["--insecure"] * self.insecure


def load_document(flags: LoadFlags) -> tuple[Document, list[Problem]]:
    problems: list[Problem] = []
    here = Place("URL")
    url = flags.url if re.match(r"\w+://|unix:|\{\{", flags.url) else f"http://{flags.url}"
    split = re.fullmatch(r"(unix:[^:]*):?(.*)|(\w+://[^/?#]*)(.*)", url, re.DOTALL)
    target, path = (split[1] or split[3], split[2] or split[4] or "") if split else (url, None)

    step = Map()
    method = (flags.method or ("get" if flags.body is None else "post")).lower()
    if method not in METHODS:
        problems.append(Problem("--method", None, "", no_such("method", method.upper(), map(str.upper, METHODS))))
        method = "get"
    step.put(method, url if path is None else "/" + path.removeprefix("/"), here)
    if headers := _headers(flags, problems):
        step.put("headers", headers, Place("--header"))
    if flags.body is not None:
        body = {"file": flags.body[1:]} if flags.body.startswith("@") else flags.body
        step.put("body", planted(body, Place("--body")), Place("--body"))

    load = Map()
    defaults = {"rate": "10/s" if flags.users is None else None, "duration": "10s"}
    for name in ("rate", "users", "duration", "warmup", "timeout"):
        value = defaults.get(name) if getattr(flags, name) is None else getattr(flags, name)
        if value is not None:
            load.put(name, Plain(value), Place(f"--{name}"))

    root: Map = planted({"name": "load", "target": target}, here)
    if flags.insecure:
        root.put("http", planted({"tls": {"insecure": True}}, here), here)
    root.put("journeys", planted({"load": {"steps": [step]}}, here), here)
    root.put("load", load, Place("--rate and --users"))
    return Document(root, "URL", Path.cwd()), problems


def _headers(flags: LoadFlags, problems: list[Problem]) -> Map:
    headers = Map()
    for text in flags.header:
        name, colon, value = (part.strip() for part in text.partition(":"))
        if not colon:
            problems.append(Problem("--header", None, "", "it has no colon. Write it like 'Accept: text/html'."))
        else:
            separator = "; " if name.lower() == "cookie" else ", "
            headers.put(name, headers[name] + separator + value if name in headers else value, Place("--header"))
    if flags.body and _is_json(flags.body) and "content-type" not in map(str.lower, headers):
        headers.put("Content-Type", "application/json", Place("--body"))
    return headers


def _is_json(body: str) -> bool:
    if body.startswith("@"):
        return body.lower().endswith(".json")
    try:
        return isinstance(json.loads(re.sub(r"\{\{[\w. -]+\}\}", "0", body)), dict | list)
    except (ValueError, RecursionError):
        return False
