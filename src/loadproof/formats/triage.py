"""Which requests of a log are no part of a service's work."""

import re
from functools import lru_cache

from loadproof.formats.exchanges import Exchange

READS = ("GET", "HEAD", "OPTIONS")
WRITES = ("POST", "PUT", "PATCH")

_SENDABLE = frozenset((*READS, *WRITES, "DELETE"))
_ASSET_ENDINGS = frozenset(
    (
        *("css", "js", "mjs", "map", "wasm", "webmanifest", "woff", "woff2", "ttf", "otf", "eot"),
        *("png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "bmp", "mp3", "mp4", "webm", "ogg"),
    )
)
_PROBE_PATH = re.compile(
    r"/(?:-/|_|actuator/)?(?:health[yz]?|health[_-]?check|livez|readyz|metrics|server-status|nginx_status)/?"
    r"|/__(?:lb)?heartbeat__|/robots\.txt"
)
_PROBE_AGENT = re.compile(
    r"kube-probe|HealthCheck|Health Check|GoogleHC|UptimeRobot|Pingdom|StatusCake|Prometheus/|Blackbox"
    r"|check_http|internal dummy connection"
)
_SCANNED_PATH = re.compile(r"(?i)/\.(?!well-known)|/wp-|/cgi-bin/|phpmyadmin|\.(?:php\d?|aspx?|jsp|cgi|bak|sql|env)$")
_CLIMBING = re.compile(r"(?i)(?:/|%2f)(?:\.|%2e){2}(?:/|%2f|%5c|$)")


def is_asset_path(path: str) -> bool:
    return path.rpartition(".")[2].lower() in _ASSET_ENDINGS


def why_left_out(exchange: Exchange, path: str) -> str | None:
    """`path` is its URL without the query."""
    if exchange.method not in _SENDABLE:
        return "requests with a method that a plan cannot send, such as PROPFIND"
    if exchange.method in READS and is_asset_path(path):
        return "static assets"
    if _PROBE_PATH.fullmatch(path) or _is_monitor(header(exchange, "user-agent")[:300]):
        return "health checks and monitoring"
    if (exchange.reply and _is_scan(path, exchange.reply.status)) or _climbs(path):
        return "scanners' probes, such as /.env"
    return None


def header(exchange: Exchange, lower_case_name: str) -> str:
    for name, value in exchange.headers:
        if name.lower() == lower_case_name:
            return value
    return ""


@lru_cache(512)
def _is_monitor(agent: str) -> bool:
    return _PROBE_AGENT.search(agent) is not None


def _is_scan(path: str, status: int) -> bool:
    return status in (400, 403, 404, 405, 444) and _SCANNED_PATH.search(path) is not None


def _climbs(path: str) -> bool:
    return (".." in path or "%2" in path) and _CLIMBING.search(path) is not None
