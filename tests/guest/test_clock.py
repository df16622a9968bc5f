import sys
import time

import pytest

from tests.guest.hosting import Host, skew

DAY = 86400
READS = """
    import calendar, logging, pickle, sqlite3, time
    from datetime import date, datetime, timedelta, timezone
    from time import time as now, time_ns
    earlier = datetime.now

    def parsed(text): return time.mktime(time.strptime(text))
    def reads():
        return {
            "time": now(),
            "time_ns": time_ns() / 1e9,
            "clock_gettime": time.clock_gettime(time.CLOCK_REALTIME),
            "clock_gettime_ns": time.clock_gettime_ns(time.CLOCK_REALTIME) / 1e9,
            "gmtime": calendar.timegm(time.gmtime()),
            "localtime": time.mktime(time.localtime(None)),
            "strftime": parsed(time.strftime("%a %b %d %H:%M:%S %Y")),
            "ctime": parsed(time.ctime()),
            "asctime": parsed(time.asctime()),
            "now": earlier().timestamp(),
            "now in a zone": datetime.now(tz=timezone(timedelta(hours=5))).timestamp(),
            "utcnow": datetime.utcnow().replace(tzinfo=timezone.utc).timestamp(),
            "today": datetime.today().timestamp(),
            "a log record": logging.makeLogRecord({}).created,
        }
"""


@pytest.fixture(scope="module")
def clocked(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("clock")) as host:
        yield host.install("clock").start(READS, TZ="XYZ-3", PYTHONWARNINGS="ignore::DeprecationWarning")


def shifts_in_days(host):
    return {name: round((value - time.time()) / DAY, 2) for name, value in host("reads()").items()}


def test_every_way_to_read_the_wall_clock_is_skewed_and_then_true(clocked):
    true = shifts_in_days(clocked)
    assert set(true.values()) == {0}
    for days in (400, -3):
        clocked.order(skew(days * DAY))
        assert shifts_in_days(clocked) == dict.fromkeys(true, days)
        assert clocked(f"date.today() - date.fromtimestamp({time.time()} + {days * DAY}) <= timedelta(1)")
        assert clocked(f"date.today() >= date.fromtimestamp({time.time()} + {days * DAY})")
    seen = clocked.lift()
    assert (seen.count("reads"), seen.count("by logging")) == (2 * (len(true) + 2), 2)
    assert shifts_in_days(clocked) == true


def test_the_monotonic_clock_and_given_times_are_left_alone(clocked):
    clocked.order(skew(400 * DAY), "alone")
    before = time.clock_gettime(time.CLOCK_MONOTONIC)
    assert all(
        0 <= each - before < 60 for each in clocked("time.monotonic(), time.clock_gettime(time.CLOCK_MONOTONIC)")
    )
    assert clocked("time.gmtime(0)[0], time.strftime('%Y', time.localtime(0)), time.ctime(0)[-4:]") == [
        1970,
        *["1970"] * 2,
    ]
    assert clocked.lift("alone").count("reads") == 0


@pytest.mark.parametrize("order", [None, skew(400 * DAY)], ids=["idle", "skewed"])
def test_datetimes_are_still_the_real_thing(clocked, order):
    clocked.order(order, "real")
    assert (
        clocked("""
        class Mine(datetime): pass
        moment = datetime.now()
        database = sqlite3.connect(":memory:", detect_types=sqlite3.PARSE_COLNAMES)
        [
            type(moment) is datetime is type(datetime.min) and isinstance(moment, date),
            type(Mine.now()) is type(Mine.utcnow()) is type(Mine.today()) is Mine and type(date.today()) is date,
            pickle.loads(pickle.dumps(moment)) == moment and b"loadproof" not in pickle.dumps([moment, now, earlier]),
            pickle.loads(pickle.dumps([now, earlier])) == [now, earlier],
            database.execute('select ? as "at [timestamp]"', [moment]).fetchone()[0] == moment,
            logging.Formatter("%(asctime)s").format(logging.makeLogRecord({}))[:4] == str(moment.year),
            database.close() is None,
        ]
    """)
        == [True] * 7
    )
    clocked.lift("real")


def test_pydantic_django_and_sqlalchemy_work_on_the_skewed_clock(host):
    host.install("clock").start(
        """
        import time, django, pydantic, sqlalchemy as sa
        from datetime import date, datetime
        from django.conf import settings
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
        settings.configure(SECRET_KEY="x", USE_TZ=True, DATABASES={"default": database})
        django.setup()
        from django.core import signing
        from django.db import connection, models
        from django.db.migrations.writer import MigrationWriter

        class Row(models.Model):
            at = models.DateTimeField(auto_now_add=True)
            day = models.DateField(default=date.today)
            class Meta: app_label = "shop"
        with connection.schema_editor() as editor:
            editor.create_model(Row)

        class Event(pydantic.BaseModel, strict=True):
            at: datetime = pydantic.Field(default_factory=datetime.now, validate_default=True)
            stamp: float = pydantic.Field(default_factory=time.time)

        table = sa.Table("t", sa.MetaData(), sa.Column("at", sa.DateTime, default=datetime.now),
                         sa.Column("stamp", sa.Float, default=time.time))
        engine = sa.create_engine("sqlite://").connect()
        table.create(engine)
        token = signing.dumps("valid")

        def reads():
            row = Row.objects.get(pk=Row.objects.create().pk)
            event = Event.model_validate_json(Event().model_dump_json())
            at, stamp = engine.execute(table.insert().returning(table)).one()
            return dict(enumerate([row.at.timestamp(), event.at.timestamp(), event.stamp, at.timestamp(), stamp]))
        """,
        python=sys.executable,
    )
    host.order(skew(400 * DAY))
    assert set(shifts_in_days(host).values()) == {400}
    assert host("signing.loads(token, max_age=3600)").startswith("SignatureExpired")
    assert host("MigrationWriter.serialize(date.today)[0]") == "datetime.date.today"
    host.lift()
    assert set(shifts_in_days(host).values()) == {0}
    assert host("signing.loads(token, max_age=3600)") == "valid"


def test_the_clock_is_not_replaced_for_other_faults(host):
    host.install("functions", "holding").start("import time, datetime")
    assert set(host("type(time.time).__name__, type(datetime.datetime.now).__name__")) == {"builtin_function_or_method"}
