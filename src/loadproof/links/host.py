"""The links' process. Orders come on standard input and answers go to standard output.

It ends at once when its input closes, so no link and no effect outlives the runner.
"""

import asyncio
import os
import sys
from collections.abc import Callable

import msgspec
import uvloop

from loadproof.language.problems import no_such
from loadproof.links.effects import LinkError, LinkSpec
from loadproof.links.http.link import HttpLink
from loadproof.links.link import Link
from loadproof.links.messages import Answer, Apply, Open, Order
from loadproof.links.process import prepare_process
from loadproof.links.tcp.link import StreamLink
from loadproof.links.udp.link import DatagramLink
from loadproof.wire.alarms import Alarms

_KINDS: dict[str, Callable[[LinkSpec, str, int, Alarms], Link]] = {
    "tcp": StreamLink,
    "http": HttpLink,
    "udp": DatagramLink,
}


def _obey(order: Order, links: dict[str, Link], alarms: Alarms) -> Answer:
    if isinstance(order, Open):
        # Those that name a port go first, so that no other is given it by chance.
        for spec in sorted(order.specs, key=lambda spec: not spec.port):
            try:
                links[spec.name] = _KINDS[spec.protocol](spec, "127.0.0.1", order.seed, alarms)
            except LinkError as error:
                raise LinkError(f'link "{spec.name}" {error}') from None
        return Answer(ports={spec.name: links[spec.name].port for spec in order.specs})
    if order.link not in links:
        raise LinkError(no_such("link", order.link, links))
    if isinstance(order, Apply):
        links[order.link].apply(order.name, order.effect)
        return Answer()
    return Answer(touched=links[order.link].remove(order.name))


async def _main() -> None:
    prepare_process()
    orders = asyncio.StreamReader(limit=2**31)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(orders), sys.stdin.buffer)
    decoder: msgspec.json.Decoder[Order] = msgspec.json.Decoder(Order)
    links: dict[str, Link] = {}
    alarms = Alarms()
    while (line := await orders.readline()).endswith(b"\n"):
        try:
            answer = _obey(decoder.decode(line), links, alarms)
        except (LinkError, msgspec.ValidationError) as error:
            answer = Answer(error=str(error))
        sys.stdout.buffer.write(msgspec.json.encode(answer) + b"\n")
        sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    uvloop.run(_main())
