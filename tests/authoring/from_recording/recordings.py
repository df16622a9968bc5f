"""Written-out recordings, and drafts of them that are checked as plans."""

import json
import os
from datetime import UTC, datetime
from unittest.mock import patch
from urllib.parse import urlencode

from loadproof.authoring.from_recording import draft_from_recording
from loadproof.plan.parsing import parse_value
from loadproof.plan.tree import Document
from loadproof.runner.reading import Changes, check

HOST = "https://shop.test"


def entry(line, status=200, *, sent=None, form=None, body=None, reply=None, headers=None, at=None):
    """`sent` and `headers` are the request's and the reply's headers. A reply that is text is a page."""
    method, url = line.split()
    request = {"method": method, "url": url if "://" in url else HOST + url, "headers": pairs(sent)}
    if form:
        request["postData"] = {"mimeType": "application/x-www-form-urlencoded", "text": urlencode(form)}
    elif body is not None:
        request["postData"] = {"mimeType": "application/json", "text": json.dumps(body)}
    content = {}
    if reply is not None:
        is_page = isinstance(reply, str)
        content = {"mimeType": "text/html" if is_page else "application/json"}
        content["text"] = reply if is_page else json.dumps(reply)
    start = {} if at is None else {"startedDateTime": datetime.fromtimestamp(1.7e9 + at, UTC).isoformat(), "time": 100}
    return start | {"request": request, "response": {"status": status, "headers": pairs(headers), "content": content}}


def pairs(headers):
    return [{"name": name, "value": value} for name, value in (headers or {}).items()]


def drafted(folder, kind, content):
    path = folder / "recording"
    path.write_text(content if isinstance(content, str) else json.dumps(content), newline="")
    draft = draft_from_recording(path, kind)
    for name, data in draft.files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    plan = {"target": "http://127.0.0.1:1", "load": {"rate": "1/s", "duration": "1s"}} | draft.sections
    with patch.dict(os.environ, dict.fromkeys(draft.variables, "/value")):
        check(Document(parse_value(json.dumps(plan), "plan")[0], "plan", folder), (), Changes())
    return draft


def from_har(folder, *entries):
    return drafted(folder, "har", {"log": {"entries": entries}})


def steps(draft, journey="main"):
    return draft.sections["journeys"][journey]["steps"]


def paths(draft, journey="main"):
    """Each step's method and path, or its pause."""
    return [" ".join(next(pair for pair in step.items() if pair[0] != "name")) for step in steps(draft, journey)]
