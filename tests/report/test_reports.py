import os
import re
import subprocess
from html.parser import HTMLParser
from random import Random
from urllib.parse import quote
from xml.etree import ElementTree

import msgspec
import pytest
from markdown_it import MarkdownIt

from loadproof.evidence import events
from loadproof.evidence.display import Timeline
from loadproof.evidence.folder import Manifest, RunFolder
from loadproof.report.charts import timeline_chart
from loadproof.runner.accounts import publish
from tests.judge.histories import Judged, evenly, history, looping, stalling, terms
from tests.running import need, plan_for

HOSTILE = "<script>alert(1)</script><img src=x>\x1b[2J\x1b]0;t\x07\x9b\u202e"
HOSTILE += " [red]x[/red] [a](http://b.test) @all \\| `` ]]> {{x}}"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data if self.lasttag not in ("style", "title") else ""


def stored(tmp_path, evidence, *require):
    folder = RunFolder.create(tmp_path, "test")
    folder.freeze(Manifest(id="1", name="test", mode="load", seed=1, reproduce="loadproof run", environment={}), "")
    lines = (msgspec.json.encode(event) + b"\n" for event in (terms(*require), *evidence, events.Finished()))
    (folder.path / "evidence.jsonl").write_bytes(b"".join(lines))
    publish(folder)
    return folder.path


def test_text_from_a_service_stays_text_in_every_output(loadproof):
    steps = [{"name": "<b>a|b</b>", "get": f"/status?is=500&body={quote(HOSTILE, safe='')}"}]
    plan = plan_for("app", *steps, name="<i>x</i>")
    plan["services"]["app"] = plan["services"]["app"] | {"setup": ["printf", "%s", HOSTILE.replace("{{x}}", "")]}
    ran = loadproof.run(plan).ended(1)
    for text in (ran.out, ran.err, *ran.stored_text().values()):
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", text)
    assert r"\x1b[2J\x1b]0;t\x07\x9b\u202e [red]x[/red]" in ran.out
    html = Page((ran.folder / "report.html").read_text())
    markdown = Page(MarkdownIt("commonmark").enable("table").render((ran.folder / "report.md").read_text()))
    for page in (html, markdown):
        assert ({"script", "img", "a"} & set(page.tags), page.links) == (set(), [])
        assert [
            text
            for text in ("<script>alert(1)</script>", "<b>a|b</b>", "<i>x</i>", "]]> {{x}}")
            if text not in page.text
        ] == []
    assert ElementTree.parse(ran.folder / "junit.xml").getroot().get("name") == "<i>x</i>"


def test_junit_has_a_case_for_each_criterion_and_gate_and_unknown_is_not_green(tmp_path):
    folder = stored(tmp_path, history(evenly([5] * 50)), "p50 < 1s", "max < 1ms", "p99 < 1s")
    suite = ElementTree.parse(folder / "junit.xml").find("testsuite")
    cases = {case.get("name"): [child.tag for child in case if child.tag != "system-out"] for case in suite}
    assert [cases[name] for name in ("p50 < 1s", "max < 1ms", "p99 < 1s")] == [[], ["failure"], ["error"]]
    assert (cases["enough-samples"], cases["load-delivered"], cases["errors < 0.1% (implied)"]) == (["error"], [], [])
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == [str(len(cases)), "1", "2"]


def test_a_stall_is_a_gap_in_the_chart_and_no_line_bridges_it():
    judged = Judged(history(looping(5, 9, stalling(2.9, 2.2)), users=5, seconds=9))
    [timeline] = [block for block in judged.judgement.blocks if isinstance(block, Timeline)]
    rate, latency = timeline.panels[:2]
    assert (rate.series[0].values[3:5], latency.series[1].values[3:5]) == ((0, 0), (None, None))
    assert latency.series[2].values[2] == pytest.approx(2200, rel=0.01)
    chart = timeline_chart(timeline, with_readings=True)
    assert [trace.path.count("M") for trace in chart.plots[1].traces] == [2, 2, 2]
    assert [(band.label, round(band.percent)) for band in chart.bands] == [("stall, 2.2 s", 32)]


def test_the_page_for_an_hours_run_is_small_and_has_the_verdict_first(tmp_path):
    random = Random(1)
    steps, processes = [f"step {n}" for n in range(10)], [f"service{n}" for n in range(10)]
    samples = [
        each for step in range(10) for each in evenly([random.expovariate(0.1) for _ in range(3600)], 3600, step=step)
    ]
    evidence = history(samples, steps=steps, seconds=3600, processes=processes)
    evidence += [
        events.Usage(
            at=at,
            service=name,
            cpu_seconds=at / 2 + random.random(),
            rss_bytes=random.randrange(10**9),
            descriptors=1,
            threads=1,
            children=0,
        )
        for at in range(0, 3600, 2)
        for name in processes
    ]
    path = stored(tmp_path, evidence) / "report.html"
    assert path.stat().st_size < 1_000_000
    page = Page(path.read_text())
    assert page.text.split()[0] == "PASS"
    assert ("script" in page.tags, page.links, page.tags.count("svg")) == (False, [], 6)


def test_chromium_shows_the_page(tmp_path):
    page = stored(tmp_path, history(looping(5, 9, stalling(3, 2)), users=5, seconds=9), "p99 < 100ms") / "report.html"
    quiet = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync"]
    flags = [
        *quiet,
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path}/profile",
    ]

    def picture(scheme):
        path = tmp_path / f"{scheme}.png"
        shot = [f"--blink-settings=preferredColorScheme={scheme}", "--window-size=1100,1500", f"--screenshot={path}"]
        sandbox = ["--no-sandbox"] * (os.geteuid() == 0)
        command = [need("chromium"), "--headless", *sandbox, *flags, *shot, page.as_uri()]
        subprocess.run(command, capture_output=True, check=True, timeout=120)
        return path.read_bytes()

    dark, light = picture(0), picture(1)
    assert dark != light
    assert min(len(dark), len(light)) > 50_000  # An empty page packs to a tenth of that.
