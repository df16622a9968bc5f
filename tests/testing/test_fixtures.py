"""The fixtures, in a user's own suite."""

import shlex
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from loadproof.testing import open_rig
from tests.running import SERVER, SERVICE, in_a_namespace, plan_for, wait_for
from tests.testing.suites import RIG, Tested, run_pytest, start_pytest, write_tests


def test_a_rig_is_a_plans_services_and_links_and_no_load(loadproof, server):
    faults = [{"type": "kill", "service": "app", "at": "0.1s"}]
    loadproof.write(plan_for(server.url, "/{{env.NOT_SET}}", faults=faults, **RIG))
    write_tests(
        loadproof,
        f"""
        def test_the_only_link(rig, link):
            assert link is rig.links["front"] and rig.scratch.is_dir()
            with link.latency("1ms"):
                get(link.url)
        @pytest.mark.loadproof_rig(overrides=["links=null"])
        def test_the_only_service(link):
            with pytest.raises(OSError), link.reset():
                get(link.url)
        @pytest.mark.loadproof_link("127.0.0.1:{server.port}", protocol="http")
        def test_an_address(link):
            with link.status(204, path="/gone"):
                assert (get(link.url + "/gone"), get(link.url + "/seen")) == (204, 200)
        def test_a_port(link_to):
            get(link_to({server.port}).url + "/seen")
        """,
    )
    assert list(run_pytest(loadproof).ended(0).kinds.values()) == ["passed"] * 4
    assert server.state()["counts"] == {"/seen": 2}
    assert not (loadproof.folder / ".loadproof").exists()


def test_nothing_wrong_passes_silently(loadproof):
    loadproof.write("services:\n  app:\n    run: x\nlink:\n  front: ap\n", "slip.yaml")
    write_tests(
        loadproof,
        f"""
        on_app = pytest.mark.loadproof_rig({RIG!r})
        @on_app
        def test_no_with(link):
            link.latency("200ms")
        @on_app
        def test_crash(rig, link):
            with pytest.raises(OSError):
                get(link.url + "/exit?at=-1")
            time.sleep(0.6)
        @on_app
        def test_own_failure(link):
            get(link.url + "/echo/last-words")
            time.sleep(0.1)
            assert False
        def test_no_plan(link): pass
        @pytest.mark.loadproof_rig("slip.yaml")
        def test_slip(rig): pass
        @pytest.mark.loadproof_rig({{"services": {{"app": {{"run": "echo no config; exit 3"}}}}}})
        def test_blocked(rig): pass
        @pytest.mark.loadproof_rig({{"links": {{"a": "127.0.0.1:1"}}, "environment": "production"}})
        def test_production(rig): pass
        @pytest.mark.loadproof_link("127.0.0.1:1", protokol="http")
        def test_marker(link): pass
        @pytest.mark.loadproof_rig({{"links": {{"a": "127.0.0.1:1", "b": "127.0.0.1:1"}}}})
        def test_two(link): pass
        """,
    )
    tested = run_pytest(loadproof).ended(1)
    expected = {
        "test_no_with": 'test_it.py:9: latency on front was never applied. Write "with"',
        "test_crash": "app exited with code 7, and no fault had ended it.\nIts last output:",
        "test_own_failure": "assert False",
        "test_no_plan": "test_it.py:20: the test needs a rig, and there is no loadproof.yaml.",
        "test_slip": 'slip.yaml:4: link: no key is named "link". Did you mean "links"?',
        "test_blocked": "ENVIRONMENT-BLOCKED: app exited with code 3 before it was ready.\nIts last output:",
        "test_production": "pass --loadproof-approve.",
        "test_marker": "loadproof_link takes only these: to, protocol.",
        "test_two": 'link could be any of a, b. Choose one: @pytest.mark.loadproof_link("a").',
    }
    assert {name: text for name, text in expected.items() if text not in tested.troubles[name]} == {}, tested.out
    assert "'target': '/echo/last-words'" in tested.out.partition("Captured output of app teardown")[2]
    assert "src/loadproof" not in tested.out


def test_the_guard_holds(loadproof):
    write_tests(
        loadproof,
        """
        FAR = {"links": {"far": "192.0.2.1:80"}}
        def test_bare(link_to):
            link_to("192.0.2.1:80")
        @pytest.mark.loadproof_rig(FAR)
        def test_not_allowed(link): pass
        @pytest.mark.loadproof_rig(FAR | {"allow": "192.0.2.1"})
        def test_no_environment(link):
            link.reset()
        @pytest.mark.loadproof_rig(FAR | {"allow": "192.0.2.1", "environment": "staging"})
        def test_allowed(link):
            with link.reset(may_miss=True): pass
        """,
    )
    troubles = run_pytest(loadproof, prefix=in_a_namespace("true")).ended(1).troubles
    assert "test_it.py:8: to: 192.0.2.1 is not this machine's loopback" in troubles["test_bare"]
    assert "pass --loadproof-allow 192.0.2.1" in troubles["test_not_allowed"]
    assert "this can reach beyond this machine" in troubles["test_no_environment"]
    assert troubles["test_allowed"] == ""


def begin_a_pause(loadproof, then="time.sleep(60)"):
    loadproof.write(RIG)
    write_tests(
        loadproof,
        f"""
        def test_first(rig, link):
            with link.blackhole(may_miss=True), rig.services["app"].pause():
                pathlib.Path("is-on").touch()
                {then}
        def test_second(): pass
        """,
    )
    process = start_pytest(loadproof)
    wait_for((loadproof.folder / "is-on").exists)
    assert loadproof.stopped()
    return process


def test_ctrl_c_in_a_block_stops_pytest_and_the_rig(loadproof):
    process = begin_a_pause(loadproof)
    process.send_signal(signal.SIGINT)
    assert "test_second" not in Tested(loadproof, process).ended(2).kinds
    assert (loadproof.processes(), list(loadproof.temp.iterdir())) == ([], [])


def test_nothing_is_left_when_pytest_is_killed_even_if_it_had_forked(loadproof):
    process = begin_a_pause(loadproof, "__import__('warnings').simplefilter('ignore'); os.fork(); time.sleep(60)")
    wait_for(lambda: len([each for each in loadproof.processes() if "pytest" in each.cmdline()]) == 2)
    process.kill()
    wait_for(lambda: len(loadproof.processes()) == 1 and not list(loadproof.temp.iterdir()))
    [child] = loadproof.processes()
    assert "pytest" in child.cmdline()
    child.kill()


def test_the_kill_switch_ends_the_rig_and_then_pytest(loadproof):
    process = begin_a_pause(loadproof, "while not os.path.exists('go-on'): time.sleep(0.02)")
    assert "was stopped" in loadproof("stop").ended(0).out
    assert [each.pid for each in loadproof.processes()] == [process.pid]
    (loadproof.folder / "go-on").touch()
    tested = Tested(loadproof, process).ended(2)
    assert "loadproof stop ended a rig" in tested.out
    assert "test_second" not in tested.kinds


def test_a_rigs_database_is_seeded():
    schema = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('create table notes (id integer primary key)')"
    app = SERVICE | {"setup": [sys.executable, "-c", schema, "{{run.scratch}}/a.db"]}
    plan = {"services": {"app": app}, "databases": {"a": {"sqlite": "{{run.scratch}}/a.db", "seed": 50}}}
    with open_rig(plan) as rig, closing(sqlite3.connect(rig.scratch / "a.db")) as database:
        assert database.execute("select count(*) from notes").fetchone() == (50,)
    assert not rig.scratch.exists()


def test_a_service_that_does_not_come_back_fails_the_test():
    once = 'mkdir {{run.scratch}}/lock && exec "{{run.python}}" ' + shlex.quote(SERVER)
    with open_rig({"services": {"app": {"run": once}}}) as rig:
        down = r"(?s)kill on app was not undone: app is down.*File exists"
        with pytest.raises(pytest.fail.Exception, match=down), rig.services["app"].kill():
            pass
