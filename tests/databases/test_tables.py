"""min_rows and seed, from the plan to the verdict."""

import json
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from loadproof.evidence.topics.tables import TablesCounted
from loadproof.language.problems import PlanError
from loadproof.plan.parsing import parse_value
from loadproof.plan.tree import Document
from loadproof.runner.reading import Changes, check
from tests.judge.histories import Judged, evenly, history
from tests.running import SERVICE, plan_for

SCHEMA = """
CREATE TABLE countries (code TEXT PRIMARY KEY);
INSERT INTO countries VALUES ('NZ'), ('PE');
CREATE TABLE orders (id INTEGER PRIMARY KEY, country TEXT NOT NULL REFERENCES countries, number TEXT UNIQUE);
"""
MAKE = [sys.executable, "-c", "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])"]
FILE = "{{run.scratch}}/shop.db"
SMALL = {"countries": "a look-up table"}


def judged(*counts):
    planned, *rest = history(evenly([5] * 100))
    return Judged([planned, *counts, *rest])


def gate_of(result):
    return next((gate for gate in result.judgement.gates if gate.name == "enough-rows"), None)


def test_one_large_table_does_not_hide_the_empty_ones():
    rows = {"countries": 2, "customers": 999, "items": 0, "orders": 5_000_000}
    result = judged(TablesCounted("shop", rows, SMALL, 1000))
    assert (result.verdict, result.shut) == ("INCONCLUSIVE", ["enough-rows"])
    assert gate_of(result).reason.startswith("shop has under 1,000 rows in customers (999), items (0). ")


def test_enough_rows_pass_and_the_report_gives_the_reasons_for_exceptions():
    result = judged(TablesCounted("shop", {"countries": 2, "orders": 1000}, SMALL, 1000))
    assert (result.verdict, gate_of(result).outcome) == ("PASS", "pass")
    rows = result.judgement.blocks[-1].rows
    assert [(row.cells[:2], row.notes) for row in rows] == [
        (("orders", "1,000"), ()),
        (("countries", "2"), ("stays small: a look-up table",)),
    ]


@pytest.mark.parametrize(
    ("count", "words"),
    [
        (TablesCounted("logs", {}, {}, 10), "logs has no tables"),
        (TablesCounted("logs", {"countries": 2}, SMALL, 10), "names every table of logs"),
        (TablesCounted("logs", {"lines": 10}, {}, 10, ["line"]), '"line", and logs has no such table. Write "lines"'),
    ],
)
def test_a_check_of_nothing_or_a_misspelt_exception_does_not_pass(count, words):
    result = judged(TablesCounted("shop", {"orders": 10}, {}, 10), count)
    assert result.shut == ["enough-rows"]
    assert words in gate_of(result).reason


def test_without_min_rows_there_is_no_gate_and_the_result_says_so():
    result = judged(TablesCounted("shop", {"orders": 0}, {}))
    assert (result.verdict, gate_of(result)) == ("PASS", None)
    assert any("min_rows" in text for text in result.judgement.not_tested)


def shop(setup=None, **database):
    plan = plan_for("app", "/", databases={"shop": {"sqlite": FILE, "record_queries": False, **database}})
    return plan | {"services": {"app": SERVICE | {"setup": setup or [*MAKE, FILE, SCHEMA]}}}


def seeding(**columns):
    return {"seed": {"tables": {"orders": {"rows": 1, "columns": columns}}}}


@pytest.mark.parametrize(
    ("database", "words"),
    [
        ({"min_rows": "lots"}, 'min_rows: "lots" is not a number of rows'),
        ({"min_rows": -1}, "is not a number of rows"),
        ({"seed": 10**10}, "over the limit of 1,000,000,000 rows"),
        ({"seed": "{{run.size}}"}, 'no value is named "size"'),
        ({"seed": {}}, "it would add nothing"),
        ({"seed": {"tables": {"orders": "10%"}}}, "a share of seed.rows, which is missing"),
        ({"small_tables": {"countries": " "}}, "small_tables.countries: the reason is empty"),
        ({"small_tables": {"countries": False}}, 'small_tables.countries: "false" is no reason'),
        (seeding(a="{{rows}}"), 'columns.a: {{rows}}: no value is named "rows". Did you mean "row"?'),
        (seeding(a={"value": 1, "int": [1, 2]}), "value and int exclude each other"),
        (seeding(a={"choise": [1]}), 'Did you mean "choice"?'),
        (seeding(a=[]), "nothing to choose from"),
    ],
)
def test_a_mistake_in_the_plan_starts_nothing(tmp_path, database, words):
    with pytest.raises(PlanError) as caught:
        check(Document(parse_value(json.dumps(shop(**database)), "plan")[0], "plan", tmp_path), (), Changes())
    assert words in str(caught.value)


def test_empty_tables_are_inconclusive_and_seeded_ones_pass(loadproof):
    plan = shop(min_rows=2000, small_tables=SMALL)
    ran = loadproof.run(plan).ended(3)
    assert "under 2,000 rows in orders (0)" in ran.gate("enough-rows")["reason"]

    plan["databases"]["shop"]["seed"] = {"tables": {"orders": {"columns": {"number": "no-{{row}}"}}}}
    # The service starts only if the rows are there by then.
    is_there = "SELECT 1 FROM orders WHERE number = 'no-2000'"
    probe = f'import sqlite3, sys; assert sqlite3.connect(sys.argv[1]).execute("{is_there}").fetchone()'
    plan["services"]["app"]["run"] = ["sh", "-c", '"$1" -c "$0" "$3" && exec "$1" "$2"', probe, *SERVICE["run"], FILE]
    ran = loadproof.run(plan).ended(0)
    assert "shop: seeded 2,000 rows into 1 table" in ran.err
    assert "stays small: a look-up table" in ran.out
    assert loadproof("report", ran.folder.relative_to(loadproof.folder)).ended(0).out == ran.out


@pytest.mark.parametrize("way", ["named", "linked"])
def test_a_database_outside_the_rig_is_never_written(loadproof, way):
    own = loadproof.folder / "own.db"
    with closing(sqlite3.connect(own)) as connection:
        connection.executescript(SCHEMA)
    before = own.read_bytes()
    plan = shop(["ln", "-s", str(own), FILE], seed=10) if way == "linked" else shop(sqlite=str(own), seed=10)
    ran = loadproof.run(plan)
    assert ran.code in (2, 4) and "scratch" in ran.out + ran.err, ran
    assert own.read_bytes() == before


def test_a_missing_library_blocks_the_run_with_the_command_that_installs_it(loadproof):
    (loadproof.folder / "sitecustomize.py").write_text("import sys; sys.modules['faker'] = None")
    loadproof.env["PYTHONPATH"] = str(loadproof.folder)
    assert "pip install 'loadproof[seed]'" in loadproof.run(shop(seed=10)).ended(4).result["reason"]


def test_ctrl_c_ends_a_long_seeding(loadproof):
    process = loadproof.begin_saying(shop(seed=10**9, small_tables=SMALL), "shop: seeding orders")
    process.send_signal(signal.SIGINT)
    process.wait(30)
    assert loadproof.finish(process).ended(130).result["interrupted"]
