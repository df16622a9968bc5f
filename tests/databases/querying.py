"""Plans around tests/programs/ledger_shop.py, on each kind of database."""

import shutil
import sys
from pathlib import Path

from tests.running import ROOT, unavailable

SHOP = [sys.executable, str(ROOT / "tests" / "programs" / "ledger_shop.py")]
SCRIPT = ["sh", str(ROOT / "examples" / "django-postgres-redis" / "postgres.sh")]
URL = "postgresql://postgres@127.0.0.1:{{services.postgres.port}}/postgres"
FILE = "{{run.scratch}}/shop.db"


def postgres_service(*options):
    if not shutil.which("initdb") and not list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        unavailable("PostgreSQL is not installed")
    return {
        "setup": [*SCRIPT, "init"],
        "run": [*SCRIPT, "run", "-c", "fsync=off", *options],
        "env": {"PGDATA": "{{run.scratch}}/postgres"},
        "ready": {"log": "ready to accept connections"},
    }


def shop_plan(engine, *paths, indexed=False, **more):
    app = {"setup": [*SHOP, "setup", *["indexed"] * indexed], "run": SHOP, "env": {"DATABASE": FILE}}
    services = {"app": app}
    if engine == "postgres":
        services = {"postgres": postgres_service(), "app": app | {"env": {"DATABASE": URL}, "needs": ["postgres"]}}
    steps = [{"name": path, "post" if path == "touch" else "get": f"/{path}?id={{{{id}}}}"} for path in paths]
    return {
        "services": services,
        "target": "app",
        "databases": {"shop": {engine: URL if engine == "postgres" else FILE}},
        "data": {"id": {"int": [1, 999]}},
        "journeys": {"main": {"steps": steps}},
        "load": {"rate": "10/s", "duration": "1s"},
    } | more
