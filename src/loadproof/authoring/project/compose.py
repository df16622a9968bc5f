"""A compose file. Containers are not started, so what is of use is the port that the service publishes."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from loadproof.authoring.project.files import text_of
from loadproof.authoring.project.findings import Notes
from loadproof.language.problems import PlanError
from loadproof.plan.parsing import parse_value

_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_BACKING_IMAGES = re.compile(
    r"postgres|postgis|mysql|mariadb|mongo|redis|valkey|memcached|rabbitmq|kafka|zookeeper|nats|elasticsearch|opensearch"
    r"|kibana|minio|mail|adminer|pgadmin|grafana|prometheus|jaeger|localstack|keycloak|clickhouse|cassandra|mssql"
)
_NOT_HTTP_PORTS = frozenset({22, 25, 1433, 3306, 5432, 5672, 5678, 6379, 9092, 9229, 11211, 27017, 35729, 50051})
_MAPPING = re.compile(
    r"(?:(?P<host>\[[\w:]*\]|[\w.]+):)?(?P<published>\d{1,5})(?:-\d+)?:(?P<own>\d{1,5})(?:-\d+)?(?:/tcp)?"
)
_LOOPBACK = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "127.0.0.1": "127.0.0.1", "[::]": "[::1]", "[::1]": "[::1]"}


class Compose(NamedTuple):
    source: str
    url: str | None
    others: tuple[str, ...]  # The containers that the URL does not lead to.


def read_compose(folder: Path, notes: Notes) -> Compose | None:
    name = next((name for name in _NAMES if (folder / name).is_file()), None)
    if name is None:
        return None
    services = _services(folder / name, notes)
    for service, changes in _services(folder / name.replace(".y", ".override.y"), notes).items():
        before = services.get(service, {})
        services[service] = before | changes | {"ports": [*_ports(changes), *_ports(before)]}
    settings = dict(re.findall(r"""(?m)^[ \t]*(\w+)=["']?(\d{1,5})["']?[ \t]*$""", text_of(folder / ".env")))
    # The project's own image comes before a stock one.
    for service, keys in sorted(services.items(), key=lambda entry: "build" not in entry[1]):
        is_backing = "build" not in keys and _BACKING_IMAGES.search(str(keys.get("image")))
        urls = [url for port in _ports(keys) if (url := _url(port, settings))]
        if urls and not is_backing and not keys.get("profiles"):
            notes.found.append(f'{name}: the container "{service}" publishes {urls[0]}')
            return Compose(name, urls[0], tuple(other for other in services if other != service))
    if services:
        notes.found.append(f"{name}: no container publishes a fixed HTTP port on loopback")
    return Compose(name, None, tuple(services))


def _services(path: Path, notes: Notes) -> dict[str, dict[str, Any]]:
    try:
        root, _ = parse_value(text_of(path), path.name)
    except PlanError as error:
        notes.skipped[f"{path.name} cannot be read as YAML, at line {error.problems[-1].line}"] += 1
        return {}
    services = root.get("services") if isinstance(root, dict) else None
    if not isinstance(services, dict):
        return {}
    return {name: dict(keys) for name, keys in services.items() if isinstance(keys, dict)}


def _ports(service: dict[str, Any]) -> list[Any]:
    return list(service["ports"]) if isinstance(service.get("ports"), list) else []


def _url(port: object, settings: dict[str, str]) -> str | None:
    if isinstance(port, dict):
        host = f"{port['host_ip']}:" if port.get("host_ip") else ""
        port = f"{host}{port.get('published')}:{port.get('target')}/{port.get('protocol') or 'tcp'}"
    filled = re.sub(r"\$\{?(\w+)(?::?-([^}]*))?\}?", lambda use: settings.get(use[1], use[2] or "?"), str(port))
    mapping = _MAPPING.fullmatch(filled)
    if not mapping or mapping["host"] not in _LOOPBACK or int(mapping["own"]) in _NOT_HTTP_PORTS:
        return None
    scheme = "https" if mapping["own"] in ("443", "8443") else "http"
    published = int(mapping["published"])
    return f"{scheme}://{_LOOPBACK[mapping['host']]}:{published}" if 0 < published < 2**16 else None
