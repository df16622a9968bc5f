"""A service that gives way under too many requests at once. Each takes 100 ms. It listens on $PORT.

brittle.py exit N     it exits when more than N are open
brittle.py hoard N    past N, it takes memory until the kernel kills it
brittle.py jam N      past N, it never answers again
brittle.py shed N     past N, it refuses at once with 503
"""

import asyncio
import os
import sys

WAY, MOST = sys.argv[1], int(sys.argv[2])
open_requests = 0
is_jammed = False


async def status():
    global open_requests, is_jammed
    if open_requests >= MOST:
        if WAY == "shed":
            return 503
        if WAY == "exit":
            print("too many at once", flush=True)
            os._exit(7)
        if WAY == "hoard":
            return len([b"x" * 2**20 for _ in range(512)])
        is_jammed = True
    open_requests += 1
    await asyncio.sleep(3600 if is_jammed else 0.1)
    open_requests -= 1
    return 200


async def converse(reader, writer):
    try:
        while await reader.readuntil(b"\r\n\r\n"):
            writer.write(f"HTTP/1.1 {await status()} X\r\nContent-Length: 0\r\n\r\n".encode())
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main():
    server = await asyncio.start_server(converse, "127.0.0.1", int(os.environ["PORT"]), backlog=4096)
    await server.serve_forever()


asyncio.run(main())
