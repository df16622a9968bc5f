"""Databases that only seem to be the rig's. Nothing is written to them."""

import time
from pathlib import Path

import pytest

from loadproof.databases.ownership import confirm_own
from loadproof.rig.commands import BlockedError
from tests.databases.querying import FILE, URL
from tests.databases.seedbeds import postgres_bed, postgres_server, sqlite_bed
from tests.running import SERVICE, plan_for

SCHEMA = "CREATE TABLE notes (id SERIAL PRIMARY KEY, title TEXT)"
TUNNEL = """
import asyncio, os, sys

async def copy(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()

async def relay(reader, writer):
    far = await asyncio.open_connection("127.0.0.1", int(sys.argv[1]))
    await asyncio.gather(copy(reader, far[1]), copy(far[0], writer))

async def main():
    await (await asyncio.start_server(relay, "127.0.0.1", int(os.environ["PORT"]))).serve_forever()

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def port():
    with postgres_server() as port:
        yield port


def test_a_hard_link_to_another_file_is_not_seeded(loadproof, tmp_path):
    with sqlite_bed(tmp_path) as bed:
        bed.make(SCHEMA)
        app = SERVICE | {"setup": ["ln", str(bed.database.path), FILE]}
        plan = plan_for("app", "/", services={"app": app}, databases={"shop": {"sqlite": FILE, "seed": 5}})
        assert "is a hard link" in loadproof.run(plan).ended(4).result["reason"]
        assert bed.one("SELECT count(*) FROM notes") == 0


@pytest.mark.parametrize("use", [{"seed": 5, "record_queries": False}, {}], ids=["seeded", "recorded"])
def test_a_server_behind_a_tunnel_is_left_as_it_was(loadproof, port, use):
    with postgres_bed(port) as bed:
        bed.make(SCHEMA)
        url = URL.removesuffix("postgres") + bed.database.parameters["dbname"]
        tunnel = {"run": ["{{run.python}}", "-c", TUNNEL, str(port)]}
        services = {"postgres": tunnel, "app": SERVICE | {"needs": ["postgres"]}}
        plan = plan_for("app", "/", services=services, databases={"shop": {"postgres": url, **use}})
        assert "was running before this run began" in loadproof.run(plan).ended(4).result["reason"]
        assert bed.one("SELECT count(*) FROM notes") == 0
        assert bed.all("SELECT name FROM pg_file_settings WHERE sourcefile ~ 'auto.conf$'") == []


def test_a_new_server_must_have_its_cluster_within_the_scratch_folder(port, tmp_path):
    with postgres_bed(port) as bed:
        long_ago = time.time() - 3600
        confirm_own(bed.database, Path(bed.one("SHOW data_directory")).parent, long_ago)
        with pytest.raises(BlockedError, match="would outlast the run"):
            confirm_own(bed.database, tmp_path, long_ago)
