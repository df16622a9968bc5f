"""Binding a link's port, and the addresses of its upstream."""

import errno
import os
import socket

from loadproof.language.guard import is_localhost
from loadproof.links.effects import LinkError


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def candidates(host: str) -> list[str]:
    """A name that is reserved for loopback is never looked up."""
    return ["127.0.0.1", "::1"] if is_localhost(host) else [host]


def bound(host: str, port: int, kind: socket.SocketKind) -> socket.socket:
    """A socket that does not block. Raises OSError."""
    made = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, kind)
    try:
        made.setblocking(False)
        made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)
        made.bind((host, port))
    except OSError:
        made.close()
        raise
    return made


def cannot_listen(host: str, port: int, error: OSError) -> LinkError:
    fix = " Stop what is using the port, or choose another." if error.errno == errno.EADDRINUSE else ""
    cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error.strerror or error)
    return LinkError(f"cannot listen on {authority(host, port)}: {cause.lower()}.{fix}")
