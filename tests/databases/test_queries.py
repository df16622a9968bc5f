"""Recording queries through the command line, with real databases."""

import shutil
import sys

import pytest

from tests.databases.querying import FILE, SHOP, URL, postgres_service, shop_plan
from tests.running import ROOT, need

engines = pytest.mark.parametrize("engine", ["sqlite", "postgres"])


def findings(ran):
    return {each["kind"]: each for each in ran.result["findings"] if each["kind"] in ("table-scan", "n-plus-one")}


@engines
def test_a_missing_index_and_a_loop_are_found_and_laid_to_their_steps(loadproof, engine):
    require = ["queries(step=lazy) < 5", "rows_scanned(step=search) < 1000"]
    ran = loadproof.run(shop_plan(engine, "search", "lazy", require=require)).ended(1)
    scan, loop = findings(ran)["table-scan"], findings(ran)["n-plus-one"]
    assert (scan["id"], scan["severity"]) == ("table-scan:shop:orders:email", "high")
    assert "SELECT o.id FROM orders o WHERE o.email = ?" in scan["title"]
    assert "ON orders (email)" in scan["next"]
    assert "20 times for each request of lazy" in loop["title"]
    assert ran.metrics["queries"] == 11
    assert [ran.criterion(text)["observed"] for text in require] == [21, pytest.approx(30_000, rel=0.1)]
    assert not [path for path, text in ran.stored_text().items() if "private" in text]


@engines
def test_the_repaired_twin_passes_and_a_limit_is_no_scan(loadproof, engine):
    load = {"rate": "10/s", "warmup": "0.5s", "duration": "1s"}
    plan = shop_plan(engine, "search", "eager", "page", indexed=True, load=load, require=["rows_scanned < 200"])
    ran = loadproof.run(plan).ended(0)
    assert not findings(ran)
    assert ran.part(database="shop")["queries"] == pytest.approx(1, abs=0.2)
    assert "ORDER BY id LIMIT ?" in ran.out


@engines
def test_a_write_that_scans_is_found_and_never_repeated(loadproof, engine):
    teardown = [{"get": "/touches", "expect": {"json": {"$.answer": 300}}}]
    plan = shop_plan(engine, "order", "touch", teardown=teardown, require=["queries(step=order) < 9"])
    ran = loadproof.run(plan | {"accept": {"table-scan:shop:orders:email": "planted"}}).ended(0)
    assert "UPDATE orders" in findings(ran)["table-scan"]["title"]


@engines
def test_no_statement_is_inconclusive(loadproof, engine):
    ran = loadproof.run(shop_plan(engine, "nothing", require=["queries < 5"])).ended(3)
    assert "no statement was seen in shop" in ran.gate("queries-recorded")["reason"]
    assert ran.metrics["queries"] is None


def test_a_service_without_the_hook_is_inconclusive_unless_recording_is_off(loadproof):
    plan = shop_plan("sqlite", "search")
    plan["services"]["app"]["run"] = [sys.executable, "-I", SHOP[1]]
    assert "never announced itself in app" in loadproof.run(plan).ended(3).gate("queries-recorded")["reason"]
    assert "queries" not in loadproof("run", "--set", "databases.shop.record_queries=false").ended(0).metrics


def test_a_session_that_began_too_early_is_inconclusive(loadproof):
    plan = shop_plan("postgres", "order")
    app = plan["services"]["app"]
    del app["needs"]
    app["setup"] = f"until {' '.join(SHOP)} setup 2>/dev/null; do sleep 0.2; done"
    assert "needs: [postgres]" in loadproof.run(plan).ended(3).gate("queries-recorded")["reason"]


def test_a_server_that_hides_its_log_is_blocked(loadproof):
    plan = shop_plan("postgres", "order")
    plan["services"]["postgres"] = postgres_service("-c", "log_line_prefix=%m")
    assert "Take that setting off" in loadproof.run(plan).ended(4).out


def test_a_server_that_cannot_start_still_shows_why(loadproof):
    plan = shop_plan("postgres", "order")
    plan["services"]["postgres"] = postgres_service("-c", "no_such_setting=1")
    assert "no_such_setting" in loadproof.run(plan).ended(4).out


@pytest.mark.parametrize("database", [{"sqlite": "shop.db"}, {"sqlite": "{{run.scratch}}/../shop.db"}])
def test_a_file_outside_the_scratch_folder_is_refused(loadproof, database):
    ran = loadproof.run(shop_plan("sqlite", "order", databases={"shop": database})).ended(4)
    assert "not the rig's own" in ran.out


def test_a_port_that_is_not_the_rigs_is_refused_unopened(loadproof, server):
    url = f"postgresql://postgres@127.0.0.1:{server.port}/postgres"
    ran = loadproof.run(shop_plan("sqlite", "order", databases={"shop": {"postgres": url}})).ended(4)
    assert "not the rig's own" in ran.out


def test_mistakes_in_the_plan_are_listed(loadproof):
    databases = {
        "both": {"sqlite": FILE, "postgres": URL.replace("postgres.port", "app.port")},
        "misspelt": {"sqlite": FILE, "used_by": "ap"},
        "unclear": {"sqlite": "{{run.scratch}}/other.db"},
        "off": {"sqlite": FILE, "record_queries": False},
    }
    plan = shop_plan("sqlite", "order", databases=databases, require=["queries(database=off) < 2"])
    plan["services"]["proxy"] = {"run": "true"}
    said = loadproof.run(plan).ended(2).err
    for words in ("one of sqlite", 'Did you mean "app"', "unclear: say which services", "needs record_queries"):
        assert words in said
    assert "needs a database" in loadproof.run(plan | {"databases": {}, "require": ["queries < 2"]}).ended(2).err


@pytest.mark.parametrize("is_indexed", [False, True])
def test_datasettes_missing_index_is_named(loadproof, is_indexed):
    shutil.copy(ROOT / "examples" / "datasette" / "seed.py", loadproof.folder)
    drop = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('DROP INDEX IF EXISTS orders_by_email')"
    app = {
        "setup": f"{sys.executable} seed.py {FILE}" + f' && {sys.executable} -c "{drop}" {FILE}' * (not is_indexed),
        "run": f"{need('datasette')} serve {FILE} -h 127.0.0.1 -p $PORT --setting suggest_facets off",
        "ready": "/-/versions.json",
    }
    steps = [{"get": "/shop/orders.json?email=customer%2B{{id}}@example.com"}, {"get": "/shop/orders.json"}]
    ran = loadproof.run(shop_plan("sqlite", services={"app": app}, journeys={"main": {"steps": steps}}))
    ran.ended(0 if is_indexed else 1)
    assert [each["id"] for each in findings(ran).values()] == ["table-scan:shop:orders:email"] * (not is_indexed)


@engines
def test_the_recording_goes_on_after_a_crash(loadproof, engine):
    service = "postgres" if engine == "postgres" else "app"
    faults = [{"type": "kill", "service": service, "at": "1s", "duration": "0.1s"}]
    plan = shop_plan(engine, "fresh", faults=faults, load={"rate": "10/s", "duration": "6s"}, healthy=["errors < 50%"])
    ran = loadproof.run(plan)
    assert ran.gate("queries-recorded")["outcome"] == "pass"
    assert ran.metrics["queries"] * ran.metrics["requests"] == pytest.approx(ran.metrics["good"], abs=8)
    assert ran.metrics["good"] > 20
