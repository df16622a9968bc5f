"""One build of a service. It answers after $DELAY seconds, and fails every $FAIL_EVERY-th request at once.

It appends $BUILD to the file $DIARY as it starts, and then each path that it is asked for.
"""

import asyncio
import os
from itertools import count
from pathlib import Path

DELAY = float(os.environ["DELAY"])
FAIL_EVERY = int(os.environ.get("FAIL_EVERY", 0))
numbers = count(1)


def note(text):
    with Path(os.environ.get("DIARY", os.devnull)).open("a") as diary:
        diary.write(text)


async def converse(reader, writer):
    try:
        while True:
            note(" " + (await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
            fails = FAIL_EVERY and next(numbers) % FAIL_EVERY == 0
            await asyncio.sleep(0 if fails else DELAY)
            writer.write(b"HTTP/1.1 %d X\r\nContent-Length: 2\r\n\r\nok" % (500 if fails else 200))
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main():
    note("\n" + os.environ.get("BUILD", ""))
    server = await asyncio.start_server(converse, "127.0.0.1", int(os.environ["PORT"]))
    await server.serve_forever()


asyncio.run(main())
