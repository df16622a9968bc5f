"""An ASGI application with a coroutine, a lock and a pool to break. /ping uses none of them."""

import asyncio

lock = asyncio.Lock()
slots = asyncio.Semaphore(3)


async def fetch():
    return b"tea"


async def app(scope, receive, send):
    body = b"pong"
    if scope["path"] == "/order":
        async with lock, slots:
            pass
        body = await fetch()
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": body})
