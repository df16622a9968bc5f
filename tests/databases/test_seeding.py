"""The seeder, on real SQLite and real PostgreSQL."""

import asyncio
import json
import os
import subprocess
import sys
import tracemalloc
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.databases.counting import count
from loadproof.databases.seeding.drawing import combinations, rank_at
from loadproof.rig.commands import BlockedError
from tests.databases.seedbeds import postgres_bed, postgres_server, sqlite_bed

SHOP = """
CREATE TABLE customers (
    id SERIAL PRIMARY KEY, email VARCHAR(40) NOT NULL UNIQUE, name TEXT NOT NULL, country CHAR(2),
    is_active BOOLEAN NOT NULL, plan TEXT NOT NULL DEFAULT 'free', deleted_at TIMESTAMP);
CREATE TABLE orders (
    id SERIAL PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers, total NUMERIC(5, 2) NOT NULL,
    created_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP);
"""


@pytest.fixture(scope="module")
def port():
    with postgres_server() as port:
        yield port


@pytest.fixture
def postgres(port):
    with postgres_bed(port) as bed:
        yield bed


@pytest.fixture
def sqlite(tmp_path):
    with sqlite_bed(tmp_path) as bed:
        yield bed


@pytest.fixture(params=["sqlite", "postgres"])
def bed(request):
    return request.getfixturevalue(request.param)


def refusal(bed, seed, **more):
    with pytest.raises(BlockedError) as caught:
        bed.seed(seed, **more)
    return str(caught.value)


def test_rows_are_plausible_and_keep_their_keys(bed):
    bed.make(SHOP)
    assert bed.seed({"rows": 3000, "tables": {"customers": "10%"}, "batch": 700}) == {"customers": 300, "orders": 3000}
    assert bed.one("SELECT count(*) FROM orders JOIN customers c ON c.id = customer_id") == 3000
    assert bed.column("SELECT id FROM customers ORDER BY id") == list(range(1, 301))
    for email, name, country, *rest in bed.all(
        "SELECT email, name, country, is_active, plan, deleted_at FROM customers"
    ):
        assert email.endswith("@example.com")
        assert name[0].isupper() and " " in name
        assert len(country) == 2 and country.isupper()
        assert rest == [True, "free", None]
    lowest, highest, first, last = bed.one(
        "SELECT min(total), max(total), min(created_at), max(created_at) FROM orders"
    )
    assert 1 <= lowest < 10 and 990 < highest < 1000
    assert "2024-01" < str(first) < "2024-02" and "2025-12" < str(last) < "2026-01-02"


def test_foreign_keys_are_skewed_unless_told_otherwise(bed):
    bed.make(SHOP + "CREATE TABLE visits (customer_id INTEGER NOT NULL REFERENCES customers (id));")
    bed.seed({"rows": 5000, "tables": {"customers": 500, "visits": {"columns": {"customer_id": {"skew": 0}}}}})
    busiest = "SELECT count(*) / 5000.0 FROM {} WHERE customer_id <= 50"
    assert float(bed.one(busiest.format("orders"))) == pytest.approx(0.63, abs=0.03)  # ln 51 / ln 501
    assert float(bed.one(busiest.format("visits"))) == pytest.approx(0.10, abs=0.02)


def test_the_service_can_go_on_inserting_and_the_planner_has_statistics(bed):
    bed.make(SHOP + "INSERT INTO customers (email, name, is_active) VALUES ('a@example.com', 'A', true);")
    bed.seed(200)
    added = "INSERT INTO customers (email, name, is_active) VALUES ('b@example.com', 'B', true) RETURNING id"
    assert bed.one(added) == 202
    assert bed.one("SELECT count(*) FROM orders WHERE customer_id = 1") > 0  # The setup's own row is a parent too.
    if bed.is_postgres:
        assert bed.one("SELECT reltuples FROM pg_class WHERE relname = 'orders'") == 200
        assert bed.one("SELECT count(*) FROM pg_stats WHERE tablename = 'orders'") == 4
    else:
        assert bed.one("SELECT stat FROM sqlite_stat1 WHERE tbl = 'orders'") == "200"


def test_one_seed_gives_the_same_rows(bed):
    def rows(run_seed):
        bed.make("DROP TABLE IF EXISTS orders; DROP TABLE IF EXISTS customers;" + SHOP)
        bed.seed(50, run_seed=run_seed)
        return bed.all("SELECT * FROM orders JOIN customers c ON c.id = customer_id ORDER BY 1")

    assert rows(1) == rows(1) != rows(2)


def test_unique_keys_of_every_shape_hold(bed):
    bed.make("""
        CREATE TABLE users (id SERIAL PRIMARY KEY, code CHAR(2) NOT NULL UNIQUE, login TEXT NOT NULL, guid UUID UNIQUE);
        CREATE UNIQUE INDEX by_login ON users (lower(login));
        CREATE TABLE profiles (user_id INTEGER PRIMARY KEY REFERENCES users);
        CREATE TABLE tags (name VARCHAR(12) PRIMARY KEY);
        CREATE TABLE tagged (
            user_id INTEGER REFERENCES users, tag VARCHAR(12) REFERENCES tags, PRIMARY KEY (user_id, tag));
        CREATE TABLE days (user_id INTEGER NOT NULL REFERENCES users, day DATE NOT NULL, UNIQUE (user_id, day));
        CREATE TABLE votes (user_id INTEGER, tag VARCHAR(12), FOREIGN KEY (user_id, tag) REFERENCES tagged);
        CREATE TABLE cards (user_id INTEGER NOT NULL REFERENCES users, is_main BOOLEAN NOT NULL);
        CREATE UNIQUE INDEX one_main ON cards (user_id) WHERE is_main;
        INSERT INTO users (code, login) VALUES ('05', 'first');
        INSERT INTO tags VALUES ('old');
        INSERT INTO tagged VALUES (1, 'old');
    """)
    bed.seed({"rows": 2000, "tables": {"users": 400, "profiles": 401, "tags": 19}, "batch": 300})
    counts = {"cards": 2000, "days": 2000, "profiles": 401, "tagged": 2001, "tags": 20, "users": 401, "votes": 2000}
    assert asyncio.run(count(bed.database)) == counts
    assert bed.one("SELECT count(*) FROM votes JOIN tagged USING (user_id, tag)") == 2000
    each = bed.column("SELECT count(*) FROM tagged GROUP BY user_id ORDER BY user_id")
    assert each[0] == 20 and sum(each[:40]) > 3 * sum(each[-40:])
    assert str(bed.one("SELECT min(day) FROM days")) > "2024"


def test_a_table_that_refers_to_itself_forms_trees(bed):
    bed.make("""
        CREATE TABLE notes (id SERIAL PRIMARY KEY, parent_id INTEGER REFERENCES notes (id));
        CREATE TABLE staff (badge UUID PRIMARY KEY, boss UUID NOT NULL REFERENCES staff);
        CREATE TABLE pages (id SERIAL PRIMARY KEY, previous INTEGER UNIQUE REFERENCES pages);
    """)
    bed.seed({"rows": 1000, "batch": 128})
    assert bed.one("SELECT count(*) FROM notes WHERE parent_id >= id") == 0
    assert 50 < bed.one("SELECT count(*) FROM notes WHERE parent_id IS NULL") < 150
    assert bed.one("SELECT count(*) FROM staff s JOIN staff b ON b.badge = s.boss") == 1000
    assert bed.one("SELECT count(DISTINCT previous) FROM pages") > 800


CYCLE = """
    CREATE TABLE teams (id SERIAL PRIMARY KEY, captain_id INTEGER NOT NULL {inline});
    CREATE TABLE players (
        id SERIAL PRIMARY KEY, team_id INTEGER NOT NULL REFERENCES teams, shirt TEXT NOT NULL {check});
"""


def make_cycle(bed, check=""):
    bed.make(CYCLE.format(inline="REFERENCES players" * (not bed.is_postgres), check=check))
    if bed.is_postgres:
        bed.make("ALTER TABLE teams ADD FOREIGN KEY (captain_id) REFERENCES players ON DELETE CASCADE")


def test_tables_that_refer_to_each_other_are_both_filled(bed):
    make_cycle(bed)
    bed.seed({"tables": {"teams": 40, "players": 500}, "batch": 30})
    assert bed.one("SELECT count(*) FROM teams JOIN players p ON p.id = captain_id") == 40
    assert bed.one("SELECT count(*) FROM players JOIN teams t ON t.id = team_id") == 500


@pytest.mark.parametrize("check", ["", "CHECK (shirt ~ '^[0-9]$')"], ids=["filled", "refused"])
def test_a_cycle_keeps_its_constraints_however_it_ends(postgres, check):
    make_cycle(postgres, check)
    query = "SELECT conname, convalidated, pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY 1"
    before = postgres.all(query)
    assert "players.shirt" in refusal(postgres, 50) if check else postgres.seed(50)
    assert len(before) == 2 and postgres.all(query) == before


def test_keys_that_share_a_tenant_stay_within_it(bed):
    bed.make("""
        CREATE TABLE tenants (id SERIAL PRIMARY KEY);
        CREATE TABLE buyers (tenant_id INTEGER REFERENCES tenants, id INTEGER, PRIMARY KEY (tenant_id, id));
        CREATE TABLE goods (tenant_id INTEGER REFERENCES tenants, id INTEGER, PRIMARY KEY (tenant_id, id));
        CREATE TABLE sales (
            tenant_id INTEGER NOT NULL REFERENCES tenants, buyer_id INTEGER NOT NULL, good_id INTEGER NOT NULL,
            FOREIGN KEY (tenant_id, buyer_id) REFERENCES buyers, FOREIGN KEY (tenant_id, good_id) REFERENCES goods);
    """)
    bed.seed({"rows": 100, "tables": {"tenants": 30, "sales": 1000}})
    joins = "JOIN buyers b ON b.id = buyer_id JOIN goods g ON g.id = good_id"
    agreeing = f"SELECT count(*) FROM sales s {joins} WHERE b.tenant_id = s.tenant_id AND g.tenant_id = s.tenant_id"
    assert bed.one(agreeing) == 1000
    assert bed.one("SELECT count(DISTINCT tenant_id) FROM sales") > 5


def test_simple_checks_lengths_and_generated_columns_are_kept(bed):
    bed.make("""
        CREATE TABLE stays (
            id SERIAL PRIMARY KEY,
            state VARCHAR(9) NOT NULL DEFAULT 'held' CHECK (state IN ('held', 'it''s paid', 'gone')),
            side TEXT CHECK (side = 'left' OR side = 'right'),
            floor INTEGER NOT NULL CHECK (floor BETWEEN -3 AND -1),
            room INTEGER NOT NULL CHECK (5000 < room AND room <= 5002),
            tax NUMERIC(4, 3) CHECK (tax IS NULL OR (tax > 0 AND tax < 0.25)),
            pin TEXT NOT NULL CHECK (length(pin) = 30),
            "Odd ""name"" %s" VARCHAR(3) NOT NULL,
            arrival DATE NOT NULL CHECK (arrival >= '2030-01-01'),
            opened TIMESTAMP NOT NULL, closed TIMESTAMP NOT NULL,
            double_room INTEGER GENERATED ALWAYS AS (room * 2) STORED,
            CONSTRAINT in_order CHECK (opened < closed), CHECK (state = 'held' OR closed IS NOT NULL));
        CREATE TABLE follows (
            fan INTEGER REFERENCES stays, star INTEGER REFERENCES stays, PRIMARY KEY (fan, star), CHECK (fan <> star));
        CREATE TABLE ticks (note TEXT DEFAULT 'x');
    """)
    assert bed.seed(600) == {"follows": 600, "stays": 600, "ticks": 600}
    assert bed.one("SELECT count(*), max(id) FROM stays") == (600, 600)
    assert bed.one("SELECT count(*) FROM follows") == bed.one("SELECT count(*) FROM ticks WHERE note = 'x'") == 600
    found = [set(values) for values in zip(*bed.all("SELECT state, side, floor, double_room FROM stays"), strict=True)]
    assert found == [{"held", "it's paid", "gone"}, {"left", "right"}, {-3, -2, -1}, {10002, 10004}]
    assert bed.one('SELECT max(length("Odd ""name"" %s")) FROM stays') == 3


def test_the_types_of_postgresql_get_values(postgres):
    postgres.make("""
        CREATE TYPE mood AS ENUM ('sad', 'fine');
        CREATE DOMAIN grade AS smallint NOT NULL CHECK (VALUE BETWEEN 7 AND 9);
        CREATE SCHEMA "Other";
        CREATE TABLE "Other".things (
            id bigint GENERATED ALWAYS AS IDENTITY (START WITH 500) PRIMARY KEY,
            ticket serial, m mood NOT NULL, g grade,
            a uuid NOT NULL DEFAULT gen_random_uuid(), b bytea NOT NULL, c jsonb NOT NULL, d inet NOT NULL UNIQUE,
            e interval NOT NULL, f timetz NOT NULL, h text[] NOT NULL, i real NOT NULL, j money NOT NULL,
            k timestamptz NOT NULL UNIQUE, l tsvector NOT NULL, n cidr NOT NULL, o point, p int UNIQUE DEFERRABLE);
        CREATE TABLE events (id serial PRIMARY KEY, thing bigint NOT NULL REFERENCES "Other".things)
            PARTITION BY HASH (id);
        CREATE TABLE events_0 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE events_1 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        CREATE TABLE seen (event int NOT NULL REFERENCES events);
        CREATE VIEW everything AS SELECT * FROM events;
    """)
    postgres.seed(150)
    postgres.seed(150)
    assert asyncio.run(count(postgres.database)) == {"Other.things": 300, "events": 300, "seen": 300}
    query = (
        'SELECT min(id), max(id), count(DISTINCT m), min(g), max(g), count(o), count(DISTINCT a) FROM "Other".things'
    )
    assert postgres.one(query) == (500, 799, 2, 7, 9, 0, 300)
    assert postgres.one("""SELECT nextval('"Other".things_id_seq'), nextval('"Other".things_ticket_seq')""") == (
        800,
        301,
    )


def test_the_loose_types_of_sqlite_go_by_name(sqlite):
    sqlite.make("""
        CREATE TABLE Things (ID INTEGER PRIMARY KEY, createdAt TEXT, seen_at INTEGER, is_deleted INTEGER, anything,
            extra TEXT CHECK (JSON_VALID("extra") OR "extra" IS NULL), size TEXT CHECK (size IN ("S", "M")));
        CREATE TABLE parts (id char(32) PRIMARY KEY, thing REFERENCES things (id)) WITHOUT ROWID;
        CREATE VIRTUAL TABLE search USING fts5(body);
    """)
    assert sqlite.seed(100) == {"Things": 100, "parts": 100}
    dated = "date(createdAt) > '2024' AND date(seen_at, 'unixepoch') > '2024' AND is_deleted = 0 AND anything <> ''"
    assert sqlite.one(f"SELECT count(*) FROM parts JOIN things t ON t.id = thing WHERE {dated}") == 100
    assert all(len(bytes.fromhex(key)) == 16 for key in sqlite.column("SELECT id FROM parts"))


def test_a_plan_chooses_values_so_that_journeys_can_find_the_rows(bed):
    bed.make("""
        CREATE TABLE docs (slug TEXT PRIMARY KEY, n INTEGER, kind TEXT, body JSON, stars INTEGER, bank TEXT UNIQUE,
            note TEXT, made TEXT, at TIMESTAMP DEFAULT '2001-02-03 04:05:06', label TEXT);
        INSERT INTO docs (slug) VALUES ('own');
    """)
    hostile = "x'); DROP TABLE docs; --\t\\N\n%s"
    columns = {
        "slug": "doc-{{row}}",
        "n": "{{row}}",
        "kind": ["a", "b"],
        "body": {"value": {"n": "{{row}}", "title": "Doc {{row}} of {{run.id}}"}},
        "stars": {"int": [10, 12]},
        "bank": {"fake": "iban"},
        "note": {"nulls": "50%"},
        "made": hostile,
        "at": {"default": True},
        "label": ["x{{row}}", "y{{row}}"],
    }
    bed.seed({"tables": {"docs": {"rows": "{{run.size}}", "columns": columns}}, "batch": 77})
    rows = bed.all("SELECT slug, CAST(body AS TEXT), made, CAST(at AS TEXT) FROM docs WHERE slug <> 'own' ORDER BY n")
    assert [(slug, json.loads(body), *rest) for slug, body, *rest in rows] == [
        (f"doc-{n}", {"n": n, "title": f'Doc {n} of a "run"'}, hostile, "2001-02-03 04:05:06") for n in range(1, 301)
    ]
    spread = "count(DISTINCT kind), min(stars), max(stars), count(DISTINCT bank), count(DISTINCT substr(label, 1, 1))"
    assert bed.one(f"SELECT {spread} FROM docs") == (2, 10, 12, 300, 2)
    assert 110 < bed.one("SELECT count(note) FROM docs") < 190


def test_small_tables_and_ledgers_of_migrations_are_left_alone(bed):
    bed.make(SHOP + "CREATE TABLE alembic_version (v TEXT); CREATE TABLE ref_a (v TEXT); CREATE TABLE ref_b (v TEXT);")
    added = bed.seed({"tables": {"ref_b": 3}}, min_rows=20, small_tables={"ref_*": "look-up tables"})
    assert added == {"customers": 20, "orders": 20, "ref_b": 3}


def columns(table, rows=50, **given):
    return {"rows": 50, "tables": {table: {"rows": rows, "columns": given}}}


@pytest.mark.parametrize(
    ("seed", "words"),
    [
        ({"tables": {"ordrs": 5}}, ['seed.tables: no table is named "ordrs". Did you mean "orders"?']),
        (columns("orders", totl=1), ['seed.tables.orders.columns: no column is named "totl". Did you mean "total"?']),
        (
            {"tables": {"orders": 5}},
            ["orders.customer_id cannot be NULL", "customers, which is empty", "customers: 100"],
        ),
        (columns("customers", email=["a", "b"]), ["customers.email is unique", "only 2 possible values for 50 rows"]),
        (columns("customers", name={"nulls": "1%"}), ["customers.name cannot be NULL. Remove nulls"]),
        (columns("customers", name={"default": True}), ["customers.name refused", "tables.customers.columns.name"]),
        (columns("customers", name={"fake": "frist_name"}), ["columns.name: Faker has no", '"first_name"?']),
        (columns("orders", customer_id=999), ["orders.customer_id", "seed.tables.orders.columns.customer_id"]),
        ({"rows": "{{run.id}}"}, ["seed.rows:", "is not a number of rows"]),
    ],
)
def test_a_mistake_is_named_with_its_fix(bed, seed, words):
    bed.make(SHOP)
    message = refusal(bed, seed)
    assert [each for each in words if each not in message] == [], message


def test_a_check_that_is_not_understood_is_named_and_can_be_met(bed):
    bed.make("CREATE TABLE parts (size INTEGER, code TEXT NOT NULL CONSTRAINT coded CHECK (code LIKE 'P-%'))")
    message = refusal(bed, 10)
    assert "parts.code refused a row" in message and "'P-%'" in message and "tables.parts.columns.code" in message
    assert bed.seed(columns("parts", code="P-{{row}}")) == {"parts": 50}


def test_what_cannot_be_filled_ends_with_the_reason(bed):
    assert "it has no tables" in refusal(bed, 10)
    bed.make("CREATE TABLE spans (low INTEGER CHECK (low > 9), high INTEGER CHECK (high < 9), CHECK (low < high))")
    assert "only 0 of 500 rows fit into spans: low < high must hold" in refusal(bed, 500)
    assert 'no table is named "span"' in refusal(bed, 5, small_tables={"span": "a look-up table"})


def test_an_unknown_type_is_named_before_anything_is_written(postgres):
    postgres.make("CREATE TABLE a (n int); CREATE TABLE places (spot point NOT NULL)")
    assert "places.spot is of the type point" in refusal(postgres, 10)
    assert postgres.one("SELECT count(*) FROM a") == 0
    assert postgres.seed(columns("places", spot="({{row}},1)"))["places"] == 50


def test_a_database_that_fails_is_not_blamed_on_a_value(postgres):
    postgres.make("""
        CREATE TABLE a (n int);
        CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NEW; END';
        CREATE TRIGGER die BEFORE INSERT ON a FOR EACH ROW EXECUTE FUNCTION die()""")
    assert "writing to a failed (" in refusal(postgres, 10)


def make_endless(bed):
    """A table whose 250th row never finishes going in."""
    bed.make("CREATE TABLE slow (id SERIAL PRIMARY KEY)")
    if bed.is_postgres:
        bed.make("""
            CREATE FUNCTION nap() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(3600); RETURN NEW; END' LANGUAGE plpgsql;
            CREATE TRIGGER nap BEFORE INSERT ON slow FOR EACH ROW WHEN (NEW.id = 250) EXECUTE FUNCTION nap()""")
    else:
        bed.make("""
            CREATE TRIGGER nap BEFORE INSERT ON slow WHEN NEW.id = 250 BEGIN
                SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n);
            END""")


def test_the_deadline_ends_a_statement_and_each_batch_was_committed(bed):
    bed.make("CREATE TABLE quick (n INTEGER)")
    bed.seed(1)  # So that the imports do not count against the deadline.
    make_endless(bed)
    message = refusal(bed, {"tables": {"slow": 1000}, "batch": 100, "timeout": "3s"})
    assert "in 3 s: it had written 200 of 1,000 rows to slow. Raise seed.timeout" in message
    assert bed.one("SELECT count(*) FROM slow") == 200


def test_cancelling_ends_a_statement_and_frees_the_table(bed):
    make_endless(bed)

    async def cancel():
        task = asyncio.create_task(bed.seeding({"rows": 1000, "batch": 100}))
        while not task.done() and bed.one("SELECT count(*) FROM slow") < 200:
            await asyncio.sleep(0.05)
        await asyncio.sleep(0.1)
        task.cancel()
        await asyncio.wait([task], timeout=30)
        return task.cancelled()

    assert asyncio.run(cancel())
    bed.make("SET lock_timeout = '30s'; " * bed.is_postgres + "DROP TABLE slow")


def test_what_is_held_does_not_grow_with_the_rows(sqlite):
    def peak(rows):
        sqlite.make("""
            DROP TABLE IF EXISTS a; DROP TABLE IF EXISTS pairs; CREATE TABLE a (id INTEGER PRIMARY KEY);
            CREATE TABLE pairs (x INTEGER REFERENCES a, y INTEGER REFERENCES a, UNIQUE (x, y))""")
        tracemalloc.start()
        try:
            sqlite.seed({"rows": rows, "batch": 1000})
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)  # It imports.
    assert peak(40_000) < 1.5 * peak(4000)


DJANGO = """
import json, sys, django
from django.conf import settings
from django.core.management import call_command
apps = [f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes", "sessions", "messages")]
settings.configure(INSTALLED_APPS=apps, DATABASES={"default": json.loads(sys.argv[1])}, SECRET_KEY="test")
django.setup()
if sys.argv[2] == "migrate":
    call_command("migrate", verbosity=0)
else:
    from django.contrib.admin.models import LogEntry
    from django.contrib.auth.models import User
    django.db.connection.check_constraints()
    for user in User.objects.all()[:20]:
        user.full_clean()
    entries = [entry for entry in LogEntry.objects.select_related() if entry.user.email and entry.content_type.model]
    print(len(entries), User.objects.create_user("new").pk, User.objects.get(pk=1).groups.count() > 10)
"""


def test_django_can_use_its_seeded_schema(bed):
    if bed.is_postgres:
        known = bed.database.parameters
        place = {"NAME": known["dbname"], "USER": known["user"], "HOST": known["host"], "PORT": known["port"]}
    else:
        place = {"NAME": os.fspath(bed.database.path)}
    place["ENGINE"] = "django.db.backends." + ("postgresql" if bed.is_postgres else "sqlite3")

    def django(action):
        return subprocess.check_output([sys.executable, "-c", DJANGO, json.dumps(place), action], text=True)

    django("migrate")
    small = {"auth_permission": "one for each model and action", "django_content_type": "one for each model"}
    assert len(bed.seed(1000, small_tables=small)) == 7
    assert django("use") == "1000 1001 True\n"


AXES = st.lists(st.tuples(st.integers(1, 12), st.sampled_from([0, 0.5, 1, 2, 10])), min_size=1, max_size=3)


@given(AXES, st.data())
def test_combinations_never_repeat_and_reach_their_total(axes, data):
    room = 1
    for size, _ in axes:
        room *= size
    total = data.draw(st.integers(0, room))
    made = Counter(combinations(Random(total), total, axes))
    assert len(made) == made.total() == total
    assert all(0 <= number < size for each in made for number, (size, _) in zip(each, axes, strict=True))


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 2**63), st.floats(0, 10))
def test_a_rank_is_always_in_range(share, size, skew):
    assert 0 <= rank_at(share, size, skew) < size
