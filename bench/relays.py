"""A link and HAProxy, each alone on one core in front of nginx."""

import asyncio
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from loadproof.language.urls import Origin
from loadproof.links.control import LinkHost
from loadproof.links.effects import Effect, LinkSpec

_HAPROXY = """
global
  nbthread 1
  maxconn 1000
listen relay
  mode tcp
  timeout connect 5s
  timeout client 1m
  timeout server 1m
  bind 127.0.0.1:{port}
  server nginx 127.0.0.1:{upstream}
"""


class Relay(NamedTuple):
    process: psutil.Process
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/"

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system


@contextmanager
def link(upstream: int, core: int, protocol: Literal["tcp", "http"], effect: Effect | None = None) -> Iterator[Relay]:
    with asyncio.Runner() as runner:
        host = LinkHost()
        try:
            ports = runner.run(host.start([LinkSpec("bench", protocol, Origin("http", "127.0.0.1", upstream))], 1))
            assert host.pid
            os.sched_setaffinity(host.pid, {core})
            if effect:
                runner.run(host.apply("bench", "fault", effect))
            yield Relay(psutil.Process(host.pid), ports["bench"])
        finally:
            runner.run(host.close())


@contextmanager
def haproxy(upstream: int, core: int, folder: Path) -> Iterator[Relay]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "haproxy.cfg").write_text(_HAPROXY.format(port=port, upstream=upstream))
    command = ["haproxy", "-db", "-f", str(folder / "haproxy.cfg")]
    with subprocess.Popen(command, preexec_fn=lambda: os.sched_setaffinity(0, {core})) as process:
        try:
            while not _accepts(port):
                if process.poll() is not None:
                    raise SystemExit(f"{command} exited with {process.returncode}")
                time.sleep(0.05)
            yield Relay(psutil.Process(process.pid), port)
        finally:
            process.terminate()


def _accepts(port: int) -> bool:
    with socket.socket() as caller:
        return caller.connect_ex(("127.0.0.1", port)) == 0
