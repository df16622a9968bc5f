"""Make the account, the bucket and the collection that the seeded records belong to, through Kinto's own API."""

import base64
import json
import os

from pyramid.paster import get_app
from webob import Request

PASSWORD = os.environ["WRITER_PASSWORD"]
SIGNED_IN = {"Authorization": "Basic " + base64.b64encode(f"writer:{PASSWORD}".encode()).decode()}

kinto = get_app("kinto.ini")
for path, data, headers in [
    ("/v1/accounts/writer", {"password": PASSWORD}, {}),
    ("/v1/buckets/app", {}, SIGNED_IN),
    ("/v1/buckets/app/collections/notes", {}, SIGNED_IN),
]:
    body = json.dumps({"data": data}).encode()
    request = Request.blank(path, method="PUT", headers=headers, content_type="application/json", body=body)
    reply = request.get_response(kinto)
    if reply.status_code != 201:
        raise SystemExit(f"PUT {path} answered {reply.status}: {reply.text}")
