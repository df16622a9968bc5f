"""Where a plan's links lead. The checks before a run and the rig both ask here."""

import re
from collections.abc import Mapping
from pathlib import Path

from loadproof.language.problems import no_such
from loadproof.language.templates import Scope, render
from loadproof.language.urls import Origin, is_absolute, parse_url
from loadproof.plan.faults import Link


def upstream_of(link: Link, scope: Scope, services: Mapping[str, Origin], folder: Path) -> Origin:
    text = render(link.to, scope)
    if text in services:
        # It may turn out to listen on either loopback address.
        origin = services[text] if link.protocol == "udp" else services[text]._replace(host="localhost")
    elif text.startswith(("unix:", "http://", "https://")):
        origin = parse_url(text).origin
    elif not is_absolute(text) and re.fullmatch(r"[^/@\s]+:[0-9]+", text):
        origin = parse_url(f"http://{text}").origin
    elif re.search(r"[.:/]", text) or text == "localhost" or text.isdigit() or not services:
        raise ValueError(f'"{text[:80]}" is not a service or an address. Write it like 127.0.0.1:6379.')
    else:
        raise ValueError(no_such("service", text, services))
    if origin.socket and link.protocol == "udp":
        raise ValueError("a udp link cannot lead to a Unix socket. Give host:port.")
    if origin.scheme == "https" and link.protocol == "http":
        raise ValueError("an http link cannot read requests within TLS. Use protocol: tcp, or plain HTTP.")
    return origin._replace(socket=str(folder / origin.socket)) if origin.socket else origin
