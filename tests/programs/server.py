"""An HTTP server whose behaviour is known by construction. It shares no code with loadproof.

It listens on $PORT (0 for any), and prints the port. Times in queries are in seconds.
"""

import asyncio
import json
import os
import random
import secrets
import socket
import struct
import sys
import time
from collections import Counter
from itertools import count
from urllib.parse import parse_qsl, urlsplit

counts = Counter()
seen = []
first_seen = {}
sessions = {}
things = {}
numbers = count(1)
queue_free_at = 0.0


def reply(status=200, body=None, **headers):
    content = body if isinstance(body, bytes) else json.dumps({"ok": True} if body is None else body).encode()
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} X\r\n{lines}Content-Length: {len(content)}\r\n\r\n".encode() + content


def user_of(headers):
    cookies = dict(pair.strip().split("=", 1) for pair in headers.get("cookie", "").split(";") if "=" in pair)
    session = sessions.get(cookies.get("session") or headers.get("authorization", "").removeprefix("Bearer "))
    return session[0] if session and time.monotonic() < session[1] else None


async def timed(path, query):
    """Routes that take their time."""
    global queue_free_at
    age = time.monotonic() - first_seen.setdefault("any", time.monotonic())
    if path == "/delay" or (path == "/tail" and counts[path] % int(query["every"]) == 0):
        await asyncio.sleep(float(query["for"]))
    elif path == "/stall" and 0 <= age - float(query["at"]) < float(query["for"]):
        await asyncio.sleep(float(query["at"]) + float(query["for"]) - age)
    elif path == "/queue":
        queue_free_at = max(queue_free_at, time.monotonic()) + 1 / float(query["rate"])
        await asyncio.sleep(queue_free_at - time.monotonic())
    elif path == "/exit" and age >= float(query["at"]):
        print("giving up now", flush=True)
        os._exit(7)
    return reply()


def with_login(method, path, query, headers, body):
    user = user_of(headers)
    if path == "/login" and method == "GET":
        return reply(200, b"<form>Please log in</form>")
    if path == "/login":
        form = dict(parse_qsl(body.decode()))
        if form.get("password") != "open-sesame":
            return reply(int(query.get("refusal", 401)), {"error": "wrong password"})
        token = secrets.token_hex(12)
        sessions[token] = (form["name"], time.monotonic() + float(query.get("life", 1000)))
        print(f"welcome {form['name']} with {token}", flush=True)
        return reply(200, {"key": token}, Set_Cookie=f"session={token}; HttpOnly")
    if user is None:
        return reply(302, b"", Location=f"/login?next={path}") if path == "/page" else reply(401)
    if path == "/things" and method == "POST":
        things[number := str(next(numbers))] = user
        return reply(201, {"id": int(number)}, Location=f"/things/{number}")
    if path.startswith("/things/"):
        number = path.removeprefix("/things/")
        if things.get(number) != user or number == query.get("keep"):
            return reply(403 if number in things else 404)
        if method == "DELETE":
            del things[number]
    return reply(200, {"user": user})


async def answer(method, target, headers, body):
    path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
    if path == "/state":
        return reply(200, {"counts": counts, "seen": seen, "things": things, "tokens": list(sessions)})
    counts[path] += 1
    request = {"method": method, "target": target, "query": query, "headers": headers, "body": body.decode("latin-1")}
    if path.startswith("/echo"):
        seen.append(request)
        print(request, flush=True)
        return reply(int(query.get("status", 200)), request)
    if path in ("/login", "/me", "/page") or path.startswith("/things"):
        return with_login(method, path, query, headers, body)
    if path == "/status":
        return reply(int(query["is"]), query.get("body", "").encode())
    if path == "/visit":
        seen.append(request)
        return reply(200, Set_Cookie=f"visit=visit-number-{next(numbers)}")
    if path == "/redirect":
        return reply(302, b"", Location=query["to"])
    if path.startswith("/orders/"):
        return reply(200, {"id": int(path.removeprefix("/orders/"))})
    return await timed(path, query)


async def converse(reader, writer):
    try:
        while True:
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
            body = await reader.readexactly(int(headers.get("content-length", 0)))
            writer.write(await answer(*first.split()[:2], headers, body))
            if " /reset " in first:  # Some time around the next request.
                await asyncio.sleep(random.choice([0, 0.001]))
                writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                raise ConnectionError
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main():
    if len(sys.argv) > 1:
        server = await asyncio.start_unix_server(converse, sys.argv[1])
    else:
        address = os.environ.get("TEST_HOST", "127.0.0.1"), int(os.environ["PORT"])
        server = await asyncio.start_server(converse, *address, backlog=4096)
        print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
