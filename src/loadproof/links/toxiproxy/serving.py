"""Running the API and its proxies, until a signal ends them."""

import asyncio
import secrets
import signal
from collections.abc import Callable, Sequence
from pathlib import Path

import uvloop

from loadproof.language.guard import is_localhost, is_loopback, parse_allowance
from loadproof.language.problems import PlanError, Problem
from loadproof.language.text import one_line
from loadproof.links.addresses import authority, cannot_listen
from loadproof.links.process import prepare_process
from loadproof.links.toxiproxy.config import populate
from loadproof.links.toxiproxy.conversation import Conversation
from loadproof.links.toxiproxy.proxies import Proxies
from loadproof.links.toxiproxy.reach import Reach


def serve(
    host: str, port: int, config: Path | None, seed: int | None, allowed: Sequence[str], say: Callable[[str], None]
) -> None:
    """Raises PlanError if a flag or the config file is wrong."""
    problems = []
    for flag, entry in (("--host", host), *(("--allow", entry) for entry in allowed)):
        try:
            if parse_allowance(entry)[1] is not None and flag == "--host":
                raise ValueError(f'"{entry}" has a port. Give that with --port.')
        except ValueError as error:
            problems.append(Problem(flag, None, "", str(error)))
    if problems:
        raise PlanError(problems)
    host = parse_allowance(host)[0]
    reach = Reach("127.0.0.1" if is_localhost(host) else host, allowed)
    uvloop.run(_serve(reach, port, config, secrets.randbelow(10_000) if seed is None else seed, say))


async def _serve(reach: Reach, port: int, config: Path | None, seed: int, say: Callable[[str], None]) -> None:
    prepare_process()
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    proxies = Proxies(reach, seed)
    host = reach.api_host
    try:
        if config:
            populate(proxies, config)
        try:
            server = await loop.create_server(lambda: Conversation(proxies), host, port)
        except OSError as error:
            raise PlanError([Problem("--host, --port", None, "", str(cannot_listen(host, port, error)))]) from None
        for name, proxy in proxies.by_name.items():
            listen, upstream = proxy.settings.route
            state = "" if proxy.settings.enabled else " (disabled)"
            say(one_line(f"{name}: {authority(*listen)} -> {upstream}{state}"))
        if not is_loopback(host):
            say("The API has no password: whoever can reach it can reach this machine's loopback services through it.")
        address = authority(host, server.sockets[0].getsockname()[1])
        say(f"Serving Toxiproxy's API at http://{address} with --seed {seed}. Ctrl-C ends it.")
        await stop.wait()
        server.close()
    finally:
        for proxy in proxies.by_name.values():
            proxy.enable(False)
