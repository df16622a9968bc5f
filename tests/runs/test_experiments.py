"""What surrounds the faults of a run: the steady state, the dry run, and what the reports say."""

import json
import re

from tests.faults.plans import fault, fault_of, plan_with, through_a_link
from tests.report.test_reports import Page
from tests.running import SERVICE

MARKING = fault("command", run="touch applied", undo="true")


def test_nothing_is_injected_into_an_unhealthy_service(loadproof):
    ran = loadproof.run(plan_with(MARKING, step="/delay?for=0.4", service=SERVICE)).ended(3)
    assert "nothing was injected, since the baseline was not healthy" in ran.gate("steady-state")["reason"]
    assert (ran.result["faults"], (loadproof.folder / "applied").exists()) == ([], False)


def test_with_no_healthy_it_is_derived_from_the_baseline_and_shown(loadproof):
    ran = loadproof.run(plan_with(MARKING, step="/delay?for=0.2", service=SERVICE, healthy=[])).ended(0)
    assert 600 <= int(re.search(r"p95 < (\d+)ms, errors < 1% \(derived from the baseline\)", ran.out)[1]) < 1500


def test_a_dry_run_prints_the_targets_and_the_timeline_and_starts_nothing(loadproof):
    ramp = fault("latency", link="front", ramp={"delay": ["10ms", "1s"]}, at="2s", duration="2s")
    plan = through_a_link(fault("kill", name="crash", service="app", at="5s"), ramp, MARKING, seconds=10)
    ran = loadproof.run(plan, "--dry-run").ended(0)
    assert [" ".join(line.split()) for line in ran.out.splitlines() if line.startswith("#")] == [
        "# Timeline, from the end of the warm-up:",
        "# 0 s the baseline begins",
        "# 1 s health is checked: errors < 1%; p50 < 250ms",
        "# 1 s command: command, with run touch applied",
        "# 2 s command: undone by true",
        "# 2 s latency: latency on link front (tcp, to app), with delay 10 ms",
        "# 3 s latency: latency on link front (tcp, to app), with delay 1 s",
        "# 4 s latency: undone",
        "# 5 s crash: kill on service app",
        "# 6 s crash: app is started again",
        "# 10 s the load ends, and health must be back",
    ]
    assert [path.name for path in loadproof.folder.iterdir()] == ["loadproof.yaml"]
    assert len(json.loads(loadproof("run", "--dry-run", "--json").ended(0).out)["faults"]) == 3


def test_every_report_shows_the_fault_and_says_what_users_got(loadproof):
    outage = fault("status", name="<b>outage</b>", link="front", status=502, at="2s", duration="2s")
    plan = through_a_link(outage, seconds=10, rate=50) | {"links": {"front": {"to": "app", "protocol": "http"}}}
    ran = loadproof.run(plan).ended(0)
    summary = fault_of(ran)["summary"]
    seconds, harmed = re.match(r"for ([\d.]+) s, (\d+) of \d+ requests got status 502", summary).groups()
    assert 1.8 < float(seconds) < 2.5
    assert int(harmed) == ran.metrics["bad_status"] > 90
    [band] = re.findall(r"(?m)^<b>outage</b> +([.#~]+) ", ran.out)
    assert 0.18 < band.index("#") / len(band) < 0.25 > band.count("#") / len(band) > 0.17
    page = Page((ran.folder / "report.html").read_text())
    for text in (" ".join(ran.out.split()), page.text, (ran.folder / "report.md").read_text()):
        assert summary[1:].partition(";")[0] in text
    assert 'class="band lane' in (ran.folder / "report.html").read_text()
    assert page.text.count("<b>outage</b>") >= 2
    phases = [part["filters"]["phase"] for part in ran.result["breakdown"] if [*part["filters"]] == ["phase"]]
    assert phases == ["baseline", "fault", "recovery", "after"]
    assert sum(ran.part(phase=phase)["requests"] for phase in phases) == ran.metrics["requests"] == 500
    assert json.loads(loadproof("report", "--json").out) == ran.result
