"""Why an exchange gave no reply. Causes hold no changing detail, so that they group."""

import errno
import os
import socket
import ssl
from typing import Literal, NamedTuple

Shortage = Literal["descriptors", "ports", "memory"]

_SHORTAGES: dict[int | None, Shortage] = {
    errno.EMFILE: "descriptors",
    errno.ENFILE: "descriptors",
    errno.EADDRNOTAVAIL: "ports",
    errno.EADDRINUSE: "ports",
    errno.ENOBUFS: "memory",
    errno.ENOMEM: "memory",
}


class Failure(NamedTuple):
    cause: str
    detail: str = ""
    timed_out: bool = False
    shortage: Shortage | None = None  # Set when this machine is to blame, and not the service.


class BrokenReplyError(Exception):
    """A reply breaks HTTP or a limit. Its arguments are a failure's cause and detail."""


def failure_from(error: BaseException) -> Failure:
    if isinstance(error, ssl.SSLCertVerificationError):
        return Failure(f"certificate refused: {error.verify_message}", "For a private CA, set http.tls.ca.")
    if isinstance(error, ssl.SSLError):
        return Failure(f"TLS failed: {(error.reason or 'no reason given').lower().replace('_', ' ')}")
    if isinstance(error, socket.gaierror):
        return Failure("host name not found", str(error))
    if isinstance(error, OSError) and error.errno:
        return Failure(os.strerror(error.errno).lower(), shortage=_SHORTAGES.get(error.errno))
    if isinstance(error, ConnectionError):
        return Failure("connection closed during the TLS handshake")
    return Failure(type(error).__name__, str(error))
