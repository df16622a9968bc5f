"""The cases for links: speed beside HAProxy, the accuracy of a delay, and memory under slow readers.

The relay has one core to itself. The generator shares the other with nginx, and only the relay's CPU counts.
"""

import json
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from bench import generators, relays
from bench.measuring import measure
from bench.relays import Relay
from bench.server import Nginx
from bench.table import Line, ratio_line
from loadproof.links.effects import Latency

_SECONDS = 10
_DELAY = Latency(delay=0.05, direction="downstream")
_SLOW_READERS = 16
_SIP_BYTES = 2**16
_SIP_SECONDS = 0.05


class LinkBench:
    def __init__(self, server: Nginx, cores: Sequence[int], folder: Path, repeats: int) -> None:
        self._server = server
        self._relay_core, self._other_core = cores[0], cores[-1]
        self._folder = folder
        self._repeats = repeats

    def lines(self) -> Iterator[Line]:
        yield from self._speed()
        yield self._delay()
        yield self._memory()

    def _speed(self) -> Iterator[Line]:
        upstream, core = self._server.port, self._relay_core
        with (
            relays.link(upstream, core, "tcp") as tcp,
            relays.link(upstream, core, "http") as http,
            relays.haproxy(upstream, core, self._folder) as haproxy,
        ):
            rounds = [[self._per_cpu_second(each) for each in (tcp, http, haproxy)] for _ in range(self._repeats)]
        *ours, theirs = speeds = [median(runs) for runs in zip(*rounds, strict=True)]
        names = ("A tcp link", "An http link", "One HAProxy thread, mode tcp")
        for name, speed in zip(names, speeds, strict=True):
            yield Line(name, f"{speed:,.0f} requests per CPU-second")
        for name, speed in zip(names, ours, strict=False):
            yield ratio_line(f"{name} against HAProxy", speed / theirs, 0.6)

    def _per_cpu_second(self, relay: Relay) -> float:
        requests, cpu_seconds = self._server.requests(), relay.cpu_seconds()
        output = measure(generators.wrk(relay.url, _SECONDS), self._other_core, self._folder).output
        if "Socket errors" in output or "Non-2xx" in output:
            raise SystemExit(f"requests failed in {relay.process.name()}:\n{output}")
        return (self._server.requests() - requests - 1) / (relay.cpu_seconds() - cpu_seconds)

    def _delay(self) -> Line:
        """The figure is all that the caller sees, so it includes nginx and the relay itself."""
        with relays.link(self._server.port, self._relay_core, "tcp", _DELAY) as relay:
            command = [*generators.loadproof_load(relay.url, _SECONDS, "--rate", "1000/s"), "--json"]
            outputs = [measure(command, self._other_core, self._folder).output for _ in range(self._repeats)]
        p50 = median(json.loads(output)["metrics"]["p50"] for output in outputs)
        return Line("p50 with 50 ms injected, at 1,000/s", f"{p50:.2f} ms", "within 2 ms", abs(p50 - 50) <= 2)

    def _memory(self) -> Line:
        with relays.link(self._server.port, self._relay_core, "tcp") as relay, ExitStack() as stack:
            address = ("127.0.0.1", relay.port)
            readers = [stack.enter_context(socket.create_connection(address, 10)) for _ in range(_SLOW_READERS)]
            idle = relay.process.memory_info().rss / 1e6
            for reader in readers:
                reader.sendall(b"GET /large HTTP/1.1\r\nHost: bench\r\n\r\n")
            early, late = (_peak_while_sipping(relay, readers, seconds) for seconds in (_SECONDS / 2, 2 * _SECONDS))
        figure = (
            f"{idle:.0f} MB idle, {early:.0f} MB after {_SECONDS / 2:g} s, {late:.0f} MB after {2.5 * _SECONDS:g} s"
        )
        met = late < early * 1.1 and late - idle < _SLOW_READERS
        case = f"A link's memory with {_SLOW_READERS} slow readers of 4 GiB each"
        return Line(case, figure, "within 10%, and under 1 MB a reader", met)


def _peak_while_sipping(relay: Relay, readers: Sequence[socket.socket], seconds: float) -> float:
    """In megabytes."""
    peak = 0
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        if not all(reader.recv(_SIP_BYTES) for reader in readers):
            raise SystemExit("a slow reader's download ended early")
        peak = max(peak, relay.process.memory_info().rss)
        time.sleep(_SIP_SECONDS)
    return peak / 1e6
