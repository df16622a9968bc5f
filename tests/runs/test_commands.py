import json
import os
import pty
import re
import shlex
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

import loadproof as package
from tests.running import plan_for

SHORT = ("--rate", "50/s", "--duration", "0.2s")


def test_load_sends_what_its_flags_say_and_its_printed_plan_does_the_same(loadproof, server):
    words = [
        "load",
        f"127.0.0.1:{server.port}/echo?a=1",
        *SHORT,
        "--method",
        "put",
        "--header",
        "X-A: b: c",
        "--body",
        '{"a":{"b":1}}',
    ]
    loadproof(*words).ended(0)
    loadproof.run(loadproof(*words, "--print-plan").ended(0).out).ended(0)
    seen = server.state()["seen"]
    assert seen == [seen[0]] * 20
    assert (seen[0]["method"], seen[0]["target"], seen[0]["body"]) == ("PUT", "/echo?a=1", '{"a":{"b":1}}')
    assert (seen[0]["headers"]["x-a"], seen[0]["headers"]["content-type"]) == ("b: c", "application/json")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run"], "loadproof.yaml: the plan cannot be read"),
        (["load", "http://127.0.0.1:1", "--rate", "200"], '--rate: load.rate: "200" needs a unit'),
        (["load", "http://127.0.0.1:1", "--rate", "5/s", "--users", "2"], "exclude each other"),
        (["load", "ftp://127.0.0.1"], "is not an HTTP URL"),
        (["load", "http://127.0.0.1:1", "--workers", "0"], "out of range"),
        (["load", "http://127.0.0.1:1", "--out", "/dev/null/x"], "no run folder can be made"),
        (["report"], "there are no runs yet"),
        (["report", "."], "Name a folder that a run made"),
    ],
)
def test_a_mistaken_command_is_exit_2_with_one_message(loadproof, words, message):
    ran = loadproof(*words, "--json").ended(2)
    assert (message in ran.err, ran.out, ran.folder) == (True, "", None)


def test_the_next_command_runs_as_printed_and_runs_are_numbered_and_private(loadproof, server):
    subprocess.run(["git", "init", "-q"], cwd=loadproof.folder, check=True)
    first = loadproof("load", server.url, *SHORT, "--require", "max < 9s").ended(0)
    second = loadproof(*shlex.split(first.out.splitlines()[-1].removeprefix("Next: loadproof "))).ended(0)
    assert (second.result["id"], second.result["seed"]) == ("0002-load", first.result["seed"])
    assert second.folder.stat().st_mode & 0o777 == 0o700
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=loadproof.folder) == b""


def test_a_dry_run_starts_nothing(loadproof, server):
    ran = loadproof.run(plan_for(server.url, "/"), "--dry-run", "--set", "load.users=3").ended(0)
    assert ("users: 3" in ran.out, ran.folder, server.count()) == (True, None, 0)


def test_report_rebuilds_the_same_files_from_the_evidence(loadproof):
    ran = loadproof.run(plan_for("app", "/", "/status?is=500")).ended(1)
    before = ran.stored_text()
    for name in ("result.json", "report.html", "report.md", "junit.xml"):
        (ran.folder / name).unlink()
    again = loadproof("report", ".loadproof/runs/" + ran.folder.name).ended(1)
    assert (again.stored_text(), again.out) == (before, ran.out)
    manifest = ran.folder / "run.json"
    manifest.write_text(manifest.read_text().replace('"format": 1', '"format": 99'))
    assert "Upgrade loadproof" in loadproof("report").ended(2).err


def in_a_terminal(loadproof, *words):
    ours, theirs = pty.openpty()
    process = loadproof.start(*words, stdout=theirs, stderr=theirs)
    os.close(theirs)
    output = b""
    with suppress(OSError):
        while data := os.read(ours, 65536):
            output += data
    os.close(ours)
    assert process.wait() == 0
    return output.decode()


def test_a_terminal_gets_a_live_view_and_colour_unless_that_is_switched_off(loadproof, server):
    words = ("load", server.url, "--rate", "50/s", "--duration", "1.5s")
    loadproof.env["TERM"] = "xterm"
    loadproof.env.pop("NO_COLOR", None)
    live = in_a_terminal(loadproof, *words)
    assert "p99 each second" in live
    assert "\x1b[32mPASS" in live
    loadproof.env["NO_COLOR"] = "1"
    assert not re.search(r"\x1b\[(?:\d+;)*[349]\d[;m]", in_a_terminal(loadproof, *words))


def test_a_pipe_gets_plain_lines(loadproof, server):
    ran = loadproof("load", server.url, "--rate", "50/s", "--duration", "5.5s").ended(0)
    assert re.search(r"(?m)^0:05 of 0:06  rate [\d.]+/s  p50 .* errors 0$", ran.err)
    assert "\x1b" not in ran.out + ran.err


def test_python_runs_a_plan_silently_from_any_thread(loadproof, server, capfd):
    loadproof.write("id\n7\n", "ids.csv")
    loadproof.write(plan_for(server.url, "/orders/{{row.id}}", data={"row": {"file": "ids.csv"}}))
    plan = package.read_plan(loadproof.folder / "loadproof.yaml", overrides=["load.rate=100/s"])
    results = []
    thread = threading.Thread(
        target=lambda: results.append(package.run(plan, require=["max < 9s"], out=loadproof.folder))
    )
    thread.start()
    thread.join()
    [result] = results
    assert isinstance(result, package.Result)
    assert (result.verdict, result.exit_code, result.metrics["requests"]) == ("PASS", 0, 40)
    assert json.loads(result.to_json())["criteria"][0]["text"] == "max < 9s"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("module", "banned"),
    [
        ("loadproof.traffic.worker", {"loadproof.plan", "pydantic", "scipy", "rich", "jinja2"}),
        ("loadproof.cli", {"pydantic", "numpy", "rich", "msgspec", "asyncio"}),
        ("loadproof.cli.actions", {"numpy", "scipy"}),
    ],
)
def test_what_must_start_quickly_imports_nothing_heavy(module, banned):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True)
    assert banned & set(loaded.split()) == set()


@pytest.mark.parametrize("more", [(), ("--json",)])
def test_a_reader_that_leaves_does_not_change_the_verdict(loadproof, server, more):
    reader, writer = os.pipe()
    os.close(reader)
    process = loadproof.start("load", server.url, *SHORT, *more, stdout=writer, stderr=writer)
    os.close(writer)
    assert process.wait() == 0
