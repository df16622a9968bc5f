"""Services through the command line. The fixture checks after each test that nothing was left."""

import os
import re
import signal
import socket
import subprocess
import sys

import pytest

from loadproof.rig.processes import identify, send
from tests.running import SERVER, SERVICE, plan_for

RUN = f"{sys.executable} {SERVER}"


def with_app(**service):
    return plan_for("app", "/", services={"app": service})


def test_services_start_in_order_with_their_ports_files_and_environment(loadproof):
    loadproof.write("db={{services.db.port}} admin={{services.app.ports.admin}} $kept\r\n", "app.conf")
    services = {
        "app": {
            "needs": ["db"],
            "ports": ["admin"],
            "files": ["app.conf"],
            "env": {"NOTE": "0123 on $PORT"},
            "setup": "cat {{run.scratch}}/made {{run.scratch}}/app.conf > seen; echo $NOTE $PORT >> seen",
            "run": RUN,
            "ready": "/",
        },
        "db": {
            "run": "sleep 0.3; echo made > {{run.scratch}}/made; echo up on $PORT; sleep 99",
            "ready": {"log": "^up"},
        },
        "cache": {"run": "touch {{run.scratch}}/c; sleep 99", "ready": {"command": "test -e {{run.scratch}}/c"}},
    }
    ran = loadproof.run(plan_for("app", "/", services=services)).ended(0)
    db, app = ((ran.folder / f"logs/{name}.log").read_text().split()[-1] for name in ("db", "app"))
    made, config, note = (loadproof.folder / "seen").read_text().splitlines()
    admin = config.split()[1].removeprefix("admin=")
    assert (made, config, note) == ("made", f"db={db} admin={admin} $kept", f"0123 on {app} {app}")
    assert len({db, app, admin}) == 3


def test_a_value_in_a_command_is_never_run(loadproof):
    loadproof.env["NOTE"] = note = "a'; touch pwned; echo \"$(touch pwned)"
    loadproof.run(with_app(setup="printf %s {{env.NOTE}} > seen", run=RUN)).ended(0)
    assert ((loadproof.folder / "seen").read_text(), (loadproof.folder / "pwned").exists()) == (note, False)


@pytest.mark.parametrize(
    ("service", "words"),
    [
        ({"run": "echo no database >&2; exit 3"}, ["app exited with code 3 before it was ready", "| no database"]),
        ({"run": "no-such-program"}, ["command not found"]),
        ({"run": ["no-such-program"]}, ["could not be started (no-such-program: No such file"]),
        ({"run": "true"}, ["exited with code 0"]),
        (
            {"run": RUN, "setup": "echo cannot migrate; false"},
            ["the setup of app exited with code 1", "| cannot migrate"],
        ),
        ({"run": RUN, "setup": "sleep 99", "setup_timeout": "0.5s"}, ["took over 0.5 s"]),
        ({"run": "echo waiting; sleep 99", "ready": {"timeout": "1.5s"}}, ["nothing accepts connections", "| waiting"]),
        ({"run": RUN, "ready": {"path": "/status?is=503", "timeout": "2s"}}, ["answers 503"]),
    ],
)
def test_a_start_that_fails_is_blocked_and_shows_why(loadproof, service, words):
    ran = loadproof.run(with_app(**service) | {"require": ["p99 < 1s"]}).ended(4)
    assert ran.result["verdict"] == "ENVIRONMENT-BLOCKED"
    assert [text for text in words if text not in ran.out] == []


def test_a_stranger_on_a_fixed_port_is_never_taken_for_the_service(loadproof):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        ran = loadproof.run(with_app(run=RUN, port=stranger.getsockname()[1])).ended(4)
    assert "something already listens" in ran.out


def test_a_service_that_exits_under_load_fails_the_run_even_if_no_request_needs_it(loadproof):
    side = {
        "run": "echo up; while ! grep -qs Tick .loadproof/runs/*/evidence.jsonl; do sleep 0.1; done; echo bye; exit 7"
    }
    services = {"app": SERVICE, "side": side | {"ready": {"log": "up"}}}
    ran = loadproof.run(plan_for("app", "/", services=services, load={"rate": "20/s", "duration": "2.5s"})).ended(1)
    assert (ran.criterion("no service exits")["reason"], ran.metrics["errors"]) == ("side exited with code 7", 0)
    assert "| bye" in ran.out


def test_descendants_that_hide_or_resist_are_ended_too(loadproof):
    hiding = "(setsid sleep 999 &); (trap '' TERM; sleep 999) & sleep 999 & kill -STOP $!; "
    loadproof.run(with_app(setup="(setsid sleep 999 &)", run=hiding + RUN)).ended(0)
    assert loadproof.processes() == []
    assert list(loadproof.temp.iterdir()) == []


def test_a_service_that_goes_into_the_background_is_still_the_service(loadproof):
    ran = loadproof.run(with_app(run=f"setsid {RUN} &")).ended(0)
    assert ran.metrics["rss_peak"] > 5_000_000


def test_usage_covers_the_whole_tree(loadproof):
    hog = (
        "import os, threading, time; held = b'x' * 80_000_000; files = [open(os.devnull) for _ in range(50)];"
        "[threading.Thread(target=time.sleep, args=(99,)).start() for _ in range(9)]; print('full')\nwhile True: pass"
    )
    services = {"app": SERVICE, "hog": {"run": f'{sys.executable} -c "{hog}" & sleep 99', "ready": {"log": "full"}}}
    plan = plan_for(
        "app", "/", services=services, load={"rate": "20/s", "duration": "1.5s"}, require=["rss_peak < 70MB"]
    )
    ran = loadproof.run(plan).ended(1)
    hog, app = ran.part(service="hog"), ran.part(service="app")
    assert ran.criterion("rss_peak < 70MB")["reason"].endswith("for hog")
    assert (hog["children_peak"], hog["threads_peak"], app["children_peak"]) == (2, 12, 0)
    assert hog["fds_peak"] > 50 > app["fds_peak"]
    assert hog["cpu"] > 0.2 > app["cpu"]


@pytest.mark.parametrize("way", ["pid", "pidfile", "port"])
def test_a_watched_process_is_measured_and_left_running(loadproof, server, way):
    loadproof.write(f"{server.process.pid}\n", "app.pid")
    watch = {"pid": server.process.pid, "pidfile": "app.pid", "port": server.port}
    ran = loadproof.run(plan_for(server.url, "/", watch={"mine": {way: watch[way]}}, require=["rss_peak > 5MB"])).ended(
        0
    )
    assert (ran.part(service="mine")["children_peak"], server.count()) == (0, 20)


def test_watching_what_does_not_run_is_blocked(loadproof, server):
    assert "no process has the pid" in loadproof.run(plan_for(server.url, "/", watch={"gone": 2**31 - 1})).ended(4).out


def test_a_signal_goes_only_to_the_process_that_was_recorded():
    with subprocess.Popen(["sleep", "99"]) as process:
        identity = identify(process.pid)
        send(identity._replace(started=identity.started - 1), signal.SIGKILL)
        send(identity, signal.SIGTERM)
        assert process.wait() == -signal.SIGTERM
    assert identify(os.getpid()) is not None
    assert identify(process.pid) is None


def test_a_flood_of_output_is_cut_at_the_limit_and_its_end_is_kept(loadproof):
    ran = loadproof.run(with_app(setup="yes 'a line of a log' | head -c 50000000; echo; echo the end; exit 1", run=RUN))
    log = (ran.ended(4).folder / "logs/app.log").read_text()
    assert 32 * 2**20 <= len(log) < 33 * 2**20
    assert "[The log passed 32 MiB" in log
    assert log.endswith("the end\n")
    assert "| the end" in ran.out


def test_only_a_service_that_is_known_to_speak_http_is_shown_with_a_url(loadproof):
    services = {"app": SERVICE | {"ready": "/"}, "db": SERVICE}
    ran = loadproof.run(plan_for("app", "/", services=services)).ended(0)
    assert re.search(r"app: ready on http://127\.0\.0\.1:\d+ after", ran.err)
    assert re.search(r"db: ready on 127\.0\.0\.1:\d+ after", ran.err)
